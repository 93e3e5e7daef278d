package webhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/critical"
	"github.com/drover-capi/drover/controlplane/internal/desired"
	"github.com/drover-capi/drover/pkg/rke2"
)

// server is what a joining server has to be compatible with.
type server struct {
	version  string
	leaving  bool
	settings critical.Values
}

// checkAgainstServers refuses a change after which no new server could join. It goes by the servers and not by the
// previous spec, so that two steps cannot add up to a skipped minor, and a change can always be taken back.
func (h controlPlaneHook) checkAgainstServers(ctx context.Context, f *findings, old, cp *controlplanev1.RKE2ControlPlane) error {
	network, err := h.network(ctx, old)
	if err != nil {
		return err
	}
	wanted := settingsOf(cp, network)
	edits, newVersion := critical.Changes(settingsOf(old, network), wanted), cp.Spec.Version != old.Spec.Version
	if len(edits) == 0 && !newVersion {
		return nil
	}
	servers, err := h.running(ctx, old, network)
	if err != nil {
		return err
	}
	if newVersion {
		f.versionChange(&cp.Spec, servers)
	}
	f.criticalChanges(edits, wanted, servers)
	return nil
}

func settingsOf(cp *controlplanev1.RKE2ControlPlane, network clusterv1.ClusterNetwork) critical.Values {
	return critical.Settings(&cp.Spec.RKE2ConfigSpec, &cp.Spec.ServerConfig, network)
}

// network matters because the default of cluster-dns follows the Cluster's service range.
func (h controlPlaneHook) network(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) (clusterv1.ClusterNetwork, error) {
	var cluster clusterv1.Cluster
	if i := slices.IndexFunc(cp.OwnerReferences, func(r metav1.OwnerReference) bool { return r.Kind == clusterv1.ClusterKind }); i >= 0 {
		err := h.live.Get(ctx, client.ObjectKey{Namespace: cp.Namespace, Name: cp.OwnerReferences[i].Name}, &cluster)
		if client.IgnoreNotFound(err) != nil {
			return clusterv1.ClusterNetwork{}, fmt.Errorf("reading the Cluster: %w", err)
		}
	}
	return cluster.Spec.ClusterNetwork, nil
}

// running returns the servers that have joined. Until one has, a mistake in the spec can still be corrected.
func (h controlPlaneHook) running(ctx context.Context, cp *controlplanev1.RKE2ControlPlane, network clusterv1.ClusterNetwork) ([]server, error) {
	var machines clusterv1.MachineList
	if err := h.live.List(ctx, &machines, client.InNamespace(cp.Namespace), client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	owned := slices.DeleteFunc(machines.Items, func(m clusterv1.Machine) bool { return !metav1.IsControlledBy(&m, cp) })
	joined := slices.DeleteFunc(slices.Clone(owned), func(m clusterv1.Machine) bool { return !m.Status.NodeRef.IsDefined() })
	if len(joined) == 0 && initialized(cp) {
		// A move drops the Machines' status, and the founder starts before its Node is known.
		joined = owned
		if len(owned) == 0 {
			return []server{{version: cmp.Or(cp.Status.Version, cp.Spec.Version), settings: settingsOf(cp, network)}}, nil
		}
	}

	servers := make([]server, len(joined))
	for i := range joined {
		var err error
		if servers[i], err = h.describe(ctx, cp, &joined[i], network); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

func initialized(cp *controlplanev1.RKE2ControlPlane) bool {
	return ptr.Deref(cp.Status.Initialization.ControlPlaneInitialized, false) ||
		metav1.HasAnnotation(cp.ObjectMeta, controlplanev1.InitializedAnnotation)
}

func (h controlPlaneHook) describe(
	ctx context.Context, cp *controlplanev1.RKE2ControlPlane, machine *clusterv1.Machine, network clusterv1.ClusterNetwork,
) (server, error) {
	spec := &cp.Spec.RKE2ConfigSpec
	if name := machine.Spec.Bootstrap.ConfigRef.Name; name != "" {
		var config bootstrapv1.RKE2Config
		switch err := h.live.Get(ctx, client.ObjectKey{Namespace: cp.Namespace, Name: name}, &config); {
		case err == nil:
			spec = &config.Spec
		case client.IgnoreNotFound(err) != nil:
			return server{}, fmt.Errorf("reading RKE2Config %s: %w", name, err)
		}
	}
	// An air-gapped server runs what its image holds, whatever it was asked for.
	version := machine.Spec.Version
	if node := machine.Status.NodeInfo; node != nil {
		if _, err := rke2.ParseVersion(node.KubeletVersion); err == nil {
			version = node.KubeletVersion
		}
	}
	return server{
		version: version, leaving: !machine.DeletionTimestamp.IsZero(),
		settings: critical.Settings(spec, desired.ServerConfigOf(cp, machine), network),
	}, nil
}

// criticalChanges refuses each edited setting that some server has another value for.
func (f *findings) criticalChanges(edits []critical.Change, wanted critical.Values, servers []server) {
	var conflicts []critical.Change
	for _, s := range servers {
		conflicts = append(conflicts, critical.Changes(s.settings, wanted)...)
	}
	for _, edit := range edits {
		if i := slices.IndexFunc(conflicts, func(c critical.Change) bool { return c.Key == edit.Key }); i >= 0 {
			f.refuse(field.Forbidden(field.NewPath(edit.Field), fmt.Sprintf(
				"%s cannot change from %q to %q: a new server could not join the running ones", edit.Key, conflicts[i].From, edit.To)))
		}
	}
}
