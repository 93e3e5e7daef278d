package observe

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/rke2"
)

// target is a server whose etcd can be probed. It holds copies, because the probes run concurrently with the reads of
// Nodes.
type target struct {
	machine, node string
	// removed is true of a deleted server whose member this process has removed.
	removed bool
	status  state.MemberStatus
}

func probeTargets(seen *Observation) []*target {
	var targets []*target
	for _, m := range seen.State.Machines {
		if m.Node.Name != "" && m.Deletion.Phase != state.Terminating {
			removed := m.Deleting() && seen.memory.byMachine[m.Name].removed
			targets = append(targets, &target{machine: m.Name, node: m.Node.Name, removed: removed})
		}
	}
	return targets
}

// probeMembers fills in the status of each target.
func (o *Observer) probeMembers(ctx context.Context, seen *Observation, targets []*target) {
	o.probeAll(ctx, seen, slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.removed }))
	// A membership change may have committed between two answers, or a removed server may be back.
	if !consistent(targets) {
		o.probeAll(ctx, seen, targets)
	}
	readLeadersPeers(ctx, seen, targets)
}

func (o *Observer) probeAll(ctx context.Context, seen *Observation, targets []*target) {
	var probes sync.WaitGroup
	for _, t := range targets {
		probes.Go(func() {
			began, past := o.now(), seen.memory.byMachine[t.machine]
			if t.status = probe(ctx, seen.Workload, t.node); t.status.Quorate() {
				past.failingSince = time.Time{}
			} else {
				past.failingSince = cmp.Or(past.failingSince, began)
			}
			t.status.FailingSince = past.failingSince
		})
	}
	probes.Wait()
}

// consistent reports whether the statuses agree with each other, and list no member that was removed.
func consistent(targets []*target) bool {
	for _, a := range targets {
		for _, b := range targets {
			isOfB := func(m state.Member) bool { return rke2.IsMemberOf(m.Name, b.node) }
			if !a.status.AgreesWith(&b.status) || b.removed && slices.ContainsFunc(a.status.Members, isOfB) {
				return false
			}
		}
	}
	return true
}

// probe asks the etcd on a Node for its status. The status never quotes a local error, whose text may change with each
// attempt and would cause a write of conditions each time.
func probe(ctx context.Context, cluster *workload.Cluster, node string) state.MemberStatus {
	var status state.MemberStatus
	var listErr error
	err := cluster.WithEtcd(ctx, node, func(ctx context.Context, member *etcd.Client) error {
		reply, err := member.Status(ctx)
		if err != nil {
			return err
		}
		status = state.MemberStatus{
			Member: state.ID(reply.Header.GetMemberId()), Cluster: state.ID(reply.Header.GetClusterId()),
			Leader: state.ID(reply.Leader),
			Term:   reply.RaftTerm, RaftIndex: reply.RaftAppliedIndex,
			DBSize: reply.DbSize, DBUnused: reply.DbSize - reply.DbSizeInUse, DBQuota: reply.DbSizeQuota,
		}
		switch {
		case reply.IsLearner:
			status.Problem = "is a learner that does not vote yet"
		case reply.Leader == 0:
			status.Problem = "has no leader"
		default:
			// A member that answers but has no quorum keeps its connection: without quorum no new one could be made.
			if listErr = readLists(ctx, member, len(reply.Errors) > 0, &status); listErr != nil {
				status.Problem = "answers, but cannot reach a quorum or has not caught up"
			}
		}
		return nil
	})
	switch forward, forwardFailed := errors.AsType[*workload.PortForwardError](err); {
	case forwardFailed:
		status = state.MemberStatus{
			Problem:           "cannot be asked, as its port-forward failed: " + forward.Reason,
			PortForwardFailed: true,
		}
	case etcd.Untrusted(err):
		status.Problem, status.Untrusted = "has a certificate from another CA", true
	case err != nil:
		status.Problem = "does not answer"
	}
	if err = errors.Join(err, listErr); err != nil {
		ctrl.LoggerFrom(ctx).V(2).Info("An etcd probe failed", "Node", node, "err", err)
	}
	return status
}

func readLists(ctx context.Context, member *etcd.Client, mayHaveAlarms bool, status *state.MemberStatus) error {
	// Listing alarms is a write to the raft log, so it is not done at rest.
	if mayHaveAlarms {
		alarms, err := member.Alarms(ctx)
		if err != nil {
			return err
		}
		for _, alarm := range alarms {
			status.Alarms = append(status.Alarms, state.Alarm{Member: state.ID(alarm.MemberID), Kind: alarm.Alarm.String()})
		}
	}
	members, err := member.Members(ctx)
	if err != nil {
		return err
	}
	for _, listed := range members {
		status.Members = append(status.Members, describeMember(listed))
	}
	slices.SortFunc(status.Members, byID)
	return nil
}

func byID(a, b state.Member) int {
	return cmp.Compare(a.ID, b.ID)
}

func describeMember(listed *etcdserverpb.Member) state.Member {
	member := state.Member{ID: state.ID(listed.ID), Name: listed.Name, Learner: listed.IsLearner}
	for _, peer := range listed.PeerURLs {
		if parsed, err := url.Parse(peer); err == nil {
			member.PeerHosts = append(member.PeerHosts, parsed.Hostname())
		}
	}
	return member
}

// readLeadersPeers asks the leader which members it hears from. It asks only if some voter did not prove a quorum
// itself.
func readLeadersPeers(ctx context.Context, seen *Observation, targets []*target) {
	i := slices.IndexFunc(targets, func(t *target) bool { return t.status.Quorate() && t.status.Member == t.status.Leader })
	unproven := func(m state.Member) bool {
		return !m.Learner &&
			!slices.ContainsFunc(targets, func(t *target) bool { return t.status.Quorate() && t.status.Member == m.ID })
	}
	if i < 0 || !slices.ContainsFunc(targets[i].status.Members, unproven) {
		return
	}
	leader, asked := targets[i], time.Now()
	traffic, err := seen.Workload.ActivePeers(ctx, leader.node)
	if err != nil {
		ctrl.LoggerFrom(ctx).V(2).Info("Could not read the etcd leader's peers", "Node", leader.node, "err", err)
		return
	}
	latest := reading{term: leader.status.Term, traffic: traffic, asked: asked, answered: time.Now()}
	leader.status.IdlePeers = seen.memory.byMachine[leader.machine].peers.update(latest)
	for _, member := range leader.status.Members {
		if _, connected := traffic[uint64(member.ID)]; !connected && member.ID != leader.status.Member {
			leader.status.Disconnected = append(leader.status.Disconnected, member.ID)
		}
	}
}
