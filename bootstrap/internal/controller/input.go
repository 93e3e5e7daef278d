package controller

import (
	"cmp"
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

// clusterView is a Cluster and its control plane, as one reader saw them.
type clusterView struct {
	cluster      *clusterv1.Cluster
	controlPlane *controlplanev1.RKE2ControlPlane
}

// input decides whether the node founds or joins, and gathers what that takes.
func (r *reconciler) input(ctx context.Context, s *subject) (render.Input, error) {
	if s.owner.deleting || !s.cluster.DeletionTimestamp.IsZero() {
		return render.Input{}, waitFor(clusterv1.DeletingReason,
			"No bootstrap data is made for a machine that is being deleted")
	}
	// Most passes of a waiting config end at the cache, and cost the API server nothing more.
	if _, _, err := roleIn(ctx, r.cached, s); err != nil {
		return render.Input{}, err
	}
	role, view, err := roleIn(ctx, r.live, s)
	if err != nil {
		return render.Input{}, err
	}
	in, err := r.describe(s, role, view)
	if err != nil {
		return render.Input{}, err
	}
	if !role.Joins() {
		return in, r.found(ctx, s, &in)
	}
	in.JoinHost = view.controlPlane.Status.AvailableServerIPs[0]
	if role == render.Joiner {
		if in.Tokens, err = r.tokens(ctx, s); err != nil {
			return in, err
		}
	}
	in.Tokens.CAHash, err = r.caHash(ctx, s)
	return in, err
}

// roleIn returns the node's role according to reader. Every server is a Founder while the cluster has not started, and
// a Restorer while it is restored; the lock then picks one.
func roleIn(ctx context.Context, reader client.Reader, s *subject) (render.Role, clusterView, error) {
	view, err := viewOf(ctx, reader, s)
	if err != nil {
		return "", view, err
	}
	switch phase := view.restore().Phase; {
	case phase == controlplanev1.RestoreFounding && s.owner.server:
		return render.Restorer, view, nil
	case phase == controlplanev1.RestoreFounding || phase == controlplanev1.RestoreClearing:
		return "", view, waitFor(bootstrapv1.WaitingForControlPlaneReason,
			"Waiting for the cluster to be restored from a snapshot")
	case !view.initialized() && s.owner.server:
		return render.Founder, view, nil
	case !view.initialized():
		return "", view, waitFor(bootstrapv1.WaitingForControlPlaneReason,
			"Waiting for the first server to start the cluster")
	case len(view.controlPlane.Status.AvailableServerIPs) == 0:
		return "", view, waitFor(bootstrapv1.WaitingForControlPlaneReason,
			"Waiting for RKE2ControlPlane %s to list a server to join in status.availableServerIPs",
			view.controlPlane.Name)
	case s.owner.server:
		return render.Joiner, view, nil
	default:
		return render.Worker, view, nil
	}
}

func viewOf(ctx context.Context, reader client.Reader, s *subject) (clusterView, error) {
	cluster := &clusterv1.Cluster{}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(s.cluster), cluster); err != nil {
		return clusterView{}, err
	}
	if !ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return clusterView{}, waitFor(bootstrapv1.WaitingForClusterInfrastructureReason,
			"Waiting for the infrastructure of Cluster %s", cluster.Name)
	}
	if cluster.Spec.ControlPlaneEndpoint.Host == "" {
		return clusterView{}, waitFor(bootstrapv1.WaitingForClusterInfrastructureReason,
			"Waiting for spec.controlPlaneEndpoint of Cluster %s", cluster.Name)
	}
	controlPlane, err := controlPlaneOf(ctx, reader, cluster)
	return clusterView{cluster: cluster, controlPlane: controlPlane}, err
}

func controlPlaneOf(
	ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster,
) (*controlplanev1.RKE2ControlPlane, error) {
	ref := cluster.Spec.ControlPlaneRef
	if ref.APIGroup != controlplanev1.GroupVersion.Group || ref.Kind != controlplanev1.Kind {
		return nil, waitFor(bootstrapv1.WaitingForControlPlaneReason,
			"Waiting for spec.controlPlaneRef of Cluster %s to name an RKE2ControlPlane", cluster.Name)
	}
	controlPlane := &controlplanev1.RKE2ControlPlane{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}, controlPlane)
	if apierrors.IsNotFound(err) {
		return nil, waitFor(bootstrapv1.WaitingForControlPlaneReason, "Waiting for RKE2ControlPlane %s to exist", ref.Name)
	}
	return controlPlane, err
}

func (v clusterView) initialized() bool { return v.controlPlane.HasStarted(v.cluster) }

// restore is the latest restore that began, if one did.
func (v clusterView) restore() controlplanev1.RestoreStatus {
	return ptr.Deref(v.controlPlane.BegunRestore(), controlplanev1.RestoreStatus{})
}

func (r *reconciler) describe(s *subject, role render.Role, view clusterView) (render.Input, error) {
	in := render.Input{
		Role:         role,
		Version:      cmp.Or(s.owner.spec.Version, view.controlPlane.Status.Version, view.controlPlane.Spec.Version),
		Namespace:    s.config.Namespace,
		AnyNamespace: r.AnyNamespace,
		Spec:         s.config.Spec,
		Server:       view.controlPlane.Spec.ServerConfig,
		Manifests:    view.controlPlane.Spec.ManifestsConfigMapReference,
		Network:      view.cluster.Spec.ClusterNetwork,
		EndpointHost: view.cluster.Spec.ControlPlaneEndpoint.Host,

		RegistrationHost: render.RegistrationHost(&view.controlPlane.Spec.SharedSpec),
	}
	if !s.owner.server {
		return in, nil
	}
	if role == render.Restorer {
		in.Snapshot = cmp.Or(view.restore().Copy, view.restore().Snapshot)
	}
	// A server gets the settings that its Machine records, even if the control plane has changed since.
	if err := recorded(s.owner, controlplanev1.ServerConfigAnnotation, &in.Server); err != nil {
		return in, err
	}
	if err := recorded(s.owner, controlplanev1.ClusterNetworkAnnotation, &in.Network); err != nil {
		return in, err
	}
	defaults := view.controlPlane.Annotations
	if role == render.Founder {
		defaults = nodespec.FoundingDefaults(in.Network)
	}
	in.Server = nodespec.InEffect(in.Server, defaults)
	return in, nil
}

// recorded replaces value by the JSON in an annotation of the owner, if it has that annotation.
func recorded[T any](o owner, annotation string, value *T) error {
	text, ok := o.annotations[annotation]
	if !ok {
		return nil
	}
	var parsed T
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return waitFor(bootstrapv1.InvalidConfigurationReason,
			"The annotation %s of Machine %s cannot be read: %v", annotation, o.name, err)
	}
	*value = parsed
	return nil
}
