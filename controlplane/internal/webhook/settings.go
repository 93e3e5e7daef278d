package webhook

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/rke2"
)

// checkSettings refuses each edited critical setting that some server has another value for.
func (h controlPlaneHook) checkSettings(ctx context.Context, f *findings, old, cp *controlplanev1.RKE2ControlPlane, servers []clusterv1.Machine) error {
	network, err := h.network(ctx, old)
	if err != nil {
		return err
	}
	wanted := rke2.CriticalSettingsOf(&cp.Spec.RKE2ConfigSpec, &cp.Spec.ServerConfig, network)
	edits := rke2.CriticalChanges(rke2.CriticalSettingsOf(&old.Spec.RKE2ConfigSpec, &old.Spec.ServerConfig, network), wanted)
	if len(edits) == 0 {
		return nil
	}

	var conflicts []rke2.CriticalChange
	for i := range servers {
		spec, err := h.configOf(ctx, old, &servers[i])
		if err != nil {
			return err
		}
		conflicts = append(conflicts, rke2.CriticalChanges(rke2.CriticalSettingsOf(spec, objects.ServerConfigOf(old, &servers[i]), network), wanted)...)
	}
	for _, edit := range edits {
		if i := slices.IndexFunc(conflicts, func(c rke2.CriticalChange) bool { return c.Key == edit.Key }); i >= 0 {
			f.refuse(field.Forbidden(field.NewPath(edit.Field), fmt.Sprintf(
				"%s cannot change from %q to %q: a new server could not join the running ones", edit.Key, conflicts[i].From, edit.To)))
		}
	}
	return nil
}

// network matters because the default of cluster-dns follows the Cluster's service range.
func (h controlPlaneHook) network(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) (clusterv1.ClusterNetwork, error) {
	var cluster clusterv1.Cluster
	if name := objects.OwnerCluster(cp); name != "" {
		if err := h.live.Get(ctx, client.ObjectKey{Namespace: cp.Namespace, Name: name}, &cluster); client.IgnoreNotFound(err) != nil {
			return clusterv1.ClusterNetwork{}, fmt.Errorf("reading the Cluster: %w", err)
		}
	}
	return cluster.Spec.ClusterNetwork, nil
}

// configOf takes a Machine without an RKE2Config to match its control plane.
func (h controlPlaneHook) configOf(ctx context.Context, cp *controlplanev1.RKE2ControlPlane, machine *clusterv1.Machine) (*bootstrapv1.RKE2ConfigSpec, error) {
	if name := machine.Spec.Bootstrap.ConfigRef.Name; name != "" {
		var config bootstrapv1.RKE2Config
		switch err := h.live.Get(ctx, client.ObjectKey{Namespace: cp.Namespace, Name: name}, &config); {
		case err == nil:
			return &config.Spec, nil
		case client.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("reading RKE2Config %s: %w", name, err)
		}
	}
	return &cp.Spec.RKE2ConfigSpec, nil
}
