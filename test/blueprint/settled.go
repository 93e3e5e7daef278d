package blueprint

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// Settled returns nil once a cluster has the servers that its spec asks for and every Machine is ready.
// Until then, it says what is missing.
func Settled(ctx context.Context, c client.Reader, cluster types.NamespacedName) error {
	plane, machines := &controlplanev1.RKE2ControlPlane{}, &clusterv1.MachineList{}
	if err := c.Get(ctx, cluster, plane); err != nil {
		return err
	}
	if err := c.List(ctx, machines, client.InNamespace(cluster.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}); err != nil {
		return err
	}
	if waiting := meta.FindStatusCondition(plane.Status.Conditions, controlplanev1.WaitingCondition); waiting != nil && waiting.Status == "True" {
		return fmt.Errorf("the control plane waits: %s", waiting.Message)
	}
	var servers int32
	for _, machine := range machines.Items {
		if !machine.DeletionTimestamp.IsZero() || !meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineReadyCondition) {
			return fmt.Errorf("%s is not ready", machine.Name)
		}
		if _, isServer := machine.Labels[clusterv1.MachineControlPlaneLabel]; !isServer {
			continue
		}
		if servers++; machine.Status.NodeInfo == nil || machine.Status.NodeInfo.KubeletVersion != plane.Spec.Version {
			return fmt.Errorf("%s does not run %s", machine.Name, plane.Spec.Version)
		}
	}
	wanted, upToDate := ptr.Deref(plane.Spec.Replicas, 1), ptr.Deref(plane.Status.UpToDateReplicas, 0)
	switch {
	case plane.Status.ObservedGeneration != plane.Generation:
		return errors.New("the control plane's status is older than its spec")
	case servers != wanted || upToDate != wanted:
		return fmt.Errorf("there are %d servers and %d are up to date, of %d wanted", servers, upToDate, wanted)
	case !meta.IsStatusConditionTrue(plane.Status.Conditions, controlplanev1.AvailableCondition):
		return errors.New("the control plane is not available")
	case meta.IsStatusConditionTrue(plane.Status.Conditions, controlplanev1.RollingOutCondition):
		return errors.New("the control plane is rolling out")
	}
	return nil
}
