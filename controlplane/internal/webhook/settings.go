package webhook

import (
	"context"
	"fmt"
	"maps"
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
func (h controlPlaneHook) checkSettings(
	ctx context.Context, f *findings, old, cp *controlplanev1.RKE2ControlPlane, machines []clusterv1.Machine,
) error {
	network, err := h.network(ctx, old)
	if err != nil {
		return err
	}
	before, wanted := objects.WantedSettings(old, network), objects.WantedSettings(cp, network)
	if maps.Equal(before, wanted) {
		return nil
	}
	servers := make([]*objects.Server, len(machines))
	for i := range machines {
		servers[i] = &objects.Server{Machine: &machines[i]}
		if servers[i].Config, err = h.configOf(ctx, old.Namespace, &machines[i]); err != nil {
			return err
		}
	}

	running := objects.RunningSettings(old, network, servers...)
	refused := map[string]bool{}
	for _, server := range running {
		for _, change := range wanted.ChangesFrom(server, running...) {
			// A conflict that was stored before must not lock the object.
			stored := slices.ContainsFunc(before.ChangesFrom(server), func(c rke2.CriticalChange) bool {
				return c.Key == change.Key && c.To == change.To
			})
			if !stored && !refused[change.Key] {
				refused[change.Key] = true
				f.refuse(field.Forbidden(field.NewPath(change.Field),
					fmt.Sprintf("%s cannot change from %q to %q: %s", change.Key, change.From, change.To, change.Harm())))
			}
		}
	}
	return nil
}

// network returns the Cluster's network, because the default of cluster-dns follows its service range.
func (h controlPlaneHook) network(
	ctx context.Context, cp *controlplanev1.RKE2ControlPlane,
) (clusterv1.ClusterNetwork, error) {
	var cluster clusterv1.Cluster
	if name := objects.OwnerCluster(cp); name != "" {
		if err := h.live.Get(
			ctx, client.ObjectKey{Namespace: cp.Namespace, Name: name}, &cluster,
		); client.IgnoreNotFound(err) != nil {
			return clusterv1.ClusterNetwork{}, fmt.Errorf("reading the Cluster: %w", err)
		}
	}
	return cluster.Spec.ClusterNetwork, nil
}

// configOf returns nil for a Machine without an RKE2Config.
func (h controlPlaneHook) configOf(
	ctx context.Context, namespace string, machine *clusterv1.Machine,
) (*bootstrapv1.RKE2Config, error) {
	if name := machine.Spec.Bootstrap.ConfigRef.Name; name != "" {
		var config bootstrapv1.RKE2Config
		switch err := h.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &config); {
		case err == nil:
			return &config, nil
		case client.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("reading RKE2Config %s: %w", name, err)
		}
	}
	return nil, nil
}
