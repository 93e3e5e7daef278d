package act

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

// moveLeader tries to move etcd leadership to each successor in turn, until one attempt succeeds.
func (a *Actor) moveLeader(ctx context.Context, step plan.Step) error {
	var errs []error
	for _, successor := range step.Via {
		err := a.Workload.WithEtcd(ctx, a.State.Machine(step.Machine).Node.Name,
			func(ctx context.Context, leader *etcd.Client) error {
				return leader.MoveLeader(ctx, uint64(a.State.Machine(successor).Etcd.Member))
			})
		if err == nil {
			return nil
		}
		errs = append(errs, fmt.Errorf("to %s: %w", successor, err))
	}
	return errors.Join(errs...)
}

// removeMember removes an etcd member through the first server in step.Via. It tries no other, so that the next attempt
// starts from new probes.
func (a *Actor) removeMember(ctx context.Context, step plan.Step) error {
	if a.State.Spec.Datastore == state.EtcdWithoutCredentials {
		return a.requestRemoval(ctx, a.Server(step.Machine).Node)
	}
	if len(step.Via) == 0 {
		return errors.New("no other member can be reached")
	}
	if step.StopServer {
		if err := a.requestRemoval(ctx, a.Server(step.Machine).Node); err != nil {
			// The host then listens until it is powered off, which is no reason to keep its member.
			ctrl.LoggerFrom(ctx).Info("Could not tell a host that its server is leaving",
				"Machine", step.Machine, "err", err)
		}
	}
	return a.Workload.WithEtcd(ctx, a.State.Machine(step.Via[0]).Node.Name,
		func(ctx context.Context, survivor *etcd.Client) error {
			return survivor.Remove(ctx, uint64(step.Member))
		})
}

func (a *Actor) addPlaceholder(ctx context.Context, step plan.Step) error {
	// Nothing listens on port 1, so the learner never catches up and can never be promoted.
	const peerURL = "https://" + state.PlaceholderHost + ":1"
	return a.Workload.WithEtcd(ctx, a.State.Machine(step.Via[0]).Node.Name,
		func(ctx context.Context, voter *etcd.Client) error {
			return voter.AddLearner(ctx, peerURL)
		})
}

// requestRemoval sets the annotation that makes RKE2 remove a Node's member and stop the host's control-plane pods. The
// patch names the UID, because on a new Node of the same name it would stop a server that has just joined.
func (a *Actor) requestRemoval(ctx context.Context, node *corev1.Node) error {
	if node == nil {
		return errors.New("its Node could not be read")
	}
	return a.patchNode(ctx, node.Name, nodeMetadata{
		UID:         node.UID,
		Annotations: map[string]string{rke2.RemoveMemberAnnotation: "true"},
	})
}

func (a *Actor) disarm(ctx context.Context, alarm state.Alarm) error {
	i := slices.IndexFunc(a.State.Machines, func(m state.Machine) bool { return m.Etcd.Quorate() })
	return a.Workload.WithEtcd(ctx, a.State.Machines[i].Node.Name, func(ctx context.Context, member *etcd.Client) error {
		return member.Disarm(ctx, uint64(alarm.Member), etcdserverpb.AlarmType(etcdserverpb.AlarmType_value[alarm.Kind]))
	})
}
