package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// readRestored compares the Nodes of a restored cluster with its Machines.
func (o *Observer) readRestored(ctx context.Context, seen *Observation) error {
	if seen.State.Intent.Restore.Phase != controlplanev1.RestoreTidying || !seen.Workload.Connected() {
		return nil
	}
	const timeout = 15 * time.Second
	listCtx, cancel := context.WithTimeout(ctx, cmp.Or(o.WorkloadBudget, timeout))
	defer cancel()
	var nodes corev1.NodeList
	var leases coordinationv1.LeaseList
	if seen.Workload.Live.List(listCtx, &nodes) != nil ||
		seen.Workload.Live.List(listCtx, &leases, client.InNamespace(corev1.NamespaceNodeLease)) != nil {
		return nil //nolint:nilerr // What the workload cluster does not tell is unknown.
	}
	cluster := seen.Inventory.Cluster
	var machines clusterv1.MachineList
	if err := o.Live.List(ctx, &machines, client.InNamespace(cluster.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}); err != nil {
		return fmt.Errorf("listing Machines: %w", err)
	}
	describeLeftovers(&seen.State.Workload, nodes.Items, machines.Items)
	seen.State.Workload.Workers = describeRestoredWorkers(nodes.Items, leases.Items, machines.Items)
	return nil
}

func describeLeftovers(observed *state.Workload, nodes []corev1.Node, machines []clusterv1.Machine) {
	leftovers := &state.Leftovers{}
	for i := range nodes {
		node := &nodes[i]
		owner := node.Annotations[clusterv1.MachineAnnotation]
		owns := func(m clusterv1.Machine) bool { return m.Name == owner || m.Status.NodeRef.Name == node.Name }
		if slices.ContainsFunc(machines, owns) {
			continue
		}
		if node.DeletionTimestamp.IsZero() {
			leftovers.Nodes = append(leftovers.Nodes, node.Name)
			observed.NodeUIDs[node.Name] = string(node.UID)
		} else {
			leftovers.Going = append(leftovers.Going, node.Name)
		}
		if owner == "" && !metav1.HasLabel(node.ObjectMeta, workload.ServerNodeLabel) {
			leftovers.Unmanaged = append(leftovers.Unmanaged, node.Name)
		}
	}
	observed.Leftovers = leftovers
}

func describeRestoredWorkers(
	nodes []corev1.Node, leases []coordinationv1.Lease, machines []clusterv1.Machine,
) []state.Worker {
	byProviderID, heartbeats := map[string]*corev1.Node{}, map[string]time.Time{}
	for i := range nodes {
		byProviderID[nodes[i].Spec.ProviderID] = &nodes[i]
	}
	for i := range leases {
		if renewed := leases[i].Spec.RenewTime; renewed != nil {
			heartbeats[leases[i].Name] = renewed.Time
		}
	}
	var workers []state.Worker
	for i := range machines {
		machine := &machines[i]
		if util.IsControlPlaneMachine(machine) || !machine.DeletionTimestamp.IsZero() || !machine.Status.NodeRef.IsDefined() {
			continue
		}
		worker := state.Worker{Machine: machine.Name, Version: machine.Spec.Version}
		if node := byProviderID[machine.Spec.ProviderID]; node != nil {
			worker.HasNode, worker.Heartbeat = true, heartbeats[node.Name]
			worker.Version = cmp.Or(worker.Version, node.Status.NodeInfo.KubeletVersion)
		}
		workers = append(workers, worker)
	}
	return workers
}
