package cli

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/render"
)

// capture observes one control plane through a reader, as the controller would.
func (m *management) capture(
	ctx context.Context, through client.Reader, key types.NamespacedName,
) (report.Capture, *objects.Inventory, error) {
	reader := &secretless{Reader: through}
	var capture report.Capture
	var linkErr error
	observer := &observe.Observer{
		Cached: reader, Live: reader, Mapper: m.mapper, AnyNamespace: m.anyNamespace, WorkloadBudget: m.workloadTimeout,
		// Half the budget each, so that there is time to ask the leader about a member that hangs.
		Timeouts: workload.Timeouts{Dial: m.workloadTimeout / 2, Call: m.workloadTimeout / 2},
		Connect: func(ctx context.Context, cluster types.NamespacedName) (link workload.Link) {
			link, linkErr = directLink(ctx, reader, cluster, m.workloadTimeout/2)
			link.Attempted = true
			return link
		},
	}
	seen, err := observer.ObserveOnce(ctx, key)
	if err != nil {
		return capture, nil, err
	}

	capture.Snapshot, capture.Controller = *seen.State, waitingCondition(seen.Inventory.ControlPlane)
	for i, server := range seen.Inventory.Servers {
		backdate(&capture.Snapshot.Machines[i], server)
	}
	capture.Workers, capture.Topology = workersOf(seen.Inventory.Cluster), pendingTopology(seen.Inventory.Cluster)
	if capture.Partial = reader.refused.Load(); capture.Partial {
		capture.Snapshot.Secrets, capture.Snapshot.Spec.Unrenderable = state.Secrets{}, ""
		capture.Unseen = []string{
			"Secrets and what they give access to: you may not read them, so the blockers are the controller's last word",
		}
		return capture, seen.Inventory, nil
	}
	if linkErr != nil {
		capture.Unseen = append(capture.Unseen, fmt.Sprintf("Nodes and etcd: %v", linkErr))
	}
	var machines []*clusterv1.Machine
	for _, server := range seen.Inventory.Servers {
		machines = append(machines, server.Machine)
	}
	capture.ChangedReferences = findChangedReferences(ctx, through, machines, &capture)
	return capture, seen.Inventory, nil
}

// edited is a reader that returns an edited control plane in place of the stored one.
type edited struct {
	client.Reader

	controlPlane *controlplanev1.RKE2ControlPlane
}

func (e edited) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	if cp, ok := into.(*controlplanev1.RKE2ControlPlane); ok {
		e.controlPlane.DeepCopyInto(cp)
		return nil
	}
	return e.Reader.Get(ctx, key, into, opts...)
}

// secretless is a reader that turns Forbidden into NotFound for Secrets, so that a user who may not read them still
// sees the rest.
type secretless struct {
	client.Reader

	refused atomic.Bool
}

func (s *secretless) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	err := s.Reader.Get(ctx, key, into, opts...)
	if _, secret := into.(*corev1.Secret); secret && apierrors.IsForbidden(err) {
		s.refused.Store(true)
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	return err
}

func waitingCondition(cp *controlplanev1.RKE2ControlPlane) *report.Waiting {
	waiting := conditions.Get(cp, controlplanev1.WaitingCondition)
	if waiting == nil {
		return nil
	}
	var blockers []report.Blocker
	for _, b := range cp.Status.Blockers {
		blockers = append(blockers, report.Blocker{
			Reason: string(b.Reason), Action: b.Action, Machine: b.Machine, What: b.What, Until: b.Until,
		})
	}
	return &report.Waiting{
		Reason: waiting.Reason, Message: waiting.Message, Since: waiting.LastTransitionTime.Time,
		Blockers: blockers, Stale: waiting.ObservedGeneration < cp.Generation,
	}
}

// backdate sets since when a member has been failing from its Machine's condition, because a new process cannot know
// that.
func backdate(machine *state.Machine, server *objects.Server) {
	if !machine.Etcd.FailingSince.IsZero() {
		machine.Etcd.FailingSince = time.Time{}
		healthy := conditions.Get(server.Machine, controlplanev1.EtcdMemberHealthyCondition)
		if healthy != nil && healthy.Status != metav1.ConditionTrue {
			machine.Etcd.FailingSince = healthy.LastTransitionTime.Time
		}
	}
}

func workersOf(cluster *clusterv1.Cluster) *report.Workers {
	if cluster == nil || cluster.Status.Workers == nil {
		return nil
	}
	counts := cluster.Status.Workers
	number := func(count *int32) int { return int(ptr.Deref(count, 0)) }
	if number(counts.DesiredReplicas)+number(counts.Replicas) == 0 {
		return nil
	}
	return &report.Workers{
		Replicas: number(counts.DesiredReplicas),
		Ready:    number(counts.ReadyReplicas),
		UpToDate: number(counts.UpToDateReplicas),
	}
}

// pendingTopology returns why Cluster API has not applied a Cluster's topology. Our own webhook may be the cause.
func pendingTopology(cluster *clusterv1.Cluster) *report.Topology {
	if cluster == nil || !conditions.IsFalse(cluster, clusterv1.ClusterTopologyReconciledCondition) {
		return nil
	}
	applied := conditions.Get(cluster, clusterv1.ClusterTopologyReconciledCondition)
	return &report.Topology{Reason: applied.Reason, Message: applied.Message}
}

// inspectWorkers notes the workers that have an older copy of a Secret or ConfigMap. It costs a read for each worker.
func (m *management) inspectWorkers(ctx context.Context, capture *report.Capture, cluster *clusterv1.Cluster) {
	if capture.Workers == nil || capture.Partial {
		return
	}
	var list clusterv1.MachineList
	ofCluster := client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}
	if err := m.List(ctx, &list, client.InNamespace(cluster.Namespace), ofCluster); err != nil {
		capture.Unseen = append(capture.Unseen, "the workers: "+err.Error())
	}
	var workers []*clusterv1.Machine
	for i := range list.Items {
		if !metav1.HasLabel(list.Items[i].ObjectMeta, clusterv1.MachineControlPlaneLabel) {
			workers = append(workers, &list.Items[i])
		}
	}
	capture.Workers.ChangedReferences = findChangedReferences(ctx, m, workers, capture)
}

// findChangedReferences lists, by Machine, the objects that have changed since it was rendered.
func findChangedReferences(
	ctx context.Context, reader client.Reader, machines []*clusterv1.Machine, capture *report.Capture,
) map[string][]string {
	const machinesAtOnce = 16
	lookup := render.Once(render.FromAPI(reader))
	changed, errs := make([][]render.Ref, len(machines)), make([]error, len(machines))
	var asking errgroup.Group
	asking.SetLimit(machinesAtOnce)
	for i, machine := range machines {
		asking.Go(func() error {
			changed[i], errs[i] = observe.ChangedReferences(ctx, reader, machine, lookup)
			return nil
		})
	}
	_ = asking.Wait() // Each error is told below.

	found := map[string][]string{}
	for i, machine := range machines {
		if errs[i] != nil {
			capture.Unseen = append(capture.Unseen, fmt.Sprintf("what %s was rendered from: %v", machine.Name, errs[i]))
		}
		for _, ref := range changed[i] {
			found[machine.Name] = append(found[machine.Name], ref.String())
		}
	}
	return found
}
