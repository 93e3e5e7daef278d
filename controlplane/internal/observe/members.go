package observe

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/etcd"
	"github.com/drover-capi/drover/pkg/rke2"
)

// probeMembers fills in the Etcd field of each Machine, and touches no other.
func (o *Observer) probeMembers(ctx context.Context, cluster *workload.Cluster, machines []state.Machine) {
	// Dialling a member that we have just removed would only wait for a timeout.
	gone := func(m *state.Machine) bool { return m.Deleting() && cluster.Removed(m.Node.Name) }
	o.probeAll(ctx, cluster, machines, gone)
	// A membership change may have committed between two answers, or a removed server may be back.
	if !agree(machines) || anyListed(machines, gone) {
		o.probeAll(ctx, cluster, machines, func(*state.Machine) bool { return false })
	}
	askLeaderAboutSilence(ctx, cluster, machines)
}

func (o *Observer) probeAll(ctx context.Context, cluster *workload.Cluster, machines []state.Machine, skip func(*state.Machine) bool) {
	var probes sync.WaitGroup
	for i := range machines {
		machine := &machines[i]
		if machine.Node.Name == "" || machine.Deletion.Phase == state.Terminating || skip(machine) {
			continue
		}
		probes.Go(func() {
			began := o.now()
			machine.Etcd = probe(ctx, cluster, machine.Node.Name)
			machine.Etcd.FailingSince = cluster.FailingSince(machine.Node.Name, began, !machine.Etcd.Quorate())
			machine.Etcd.JustDefragmented = cluster.JustDefragmented(machine.Node.Name)
		})
	}
	probes.Wait()
}

// anyListed reports whether some answer lists a member of a Machine that matches.
func anyListed(machines []state.Machine, matches func(*state.Machine) bool) bool {
	for i := range machines {
		lists := func(witness state.Machine) bool {
			return slices.ContainsFunc(witness.Etcd.Members, func(m state.Member) bool { return rke2.IsMemberOf(m.Name, machines[i].Node.Name) })
		}
		if machines[i].Node.Name != "" && matches(&machines[i]) && slices.ContainsFunc(machines, lists) {
			return true
		}
	}
	return false
}

func agree(machines []state.Machine) bool {
	for i := range machines {
		for j := range i {
			if !machines[i].Etcd.AgreesWith(&machines[j].Etcd) {
				return false
			}
		}
	}
	return true
}

// probe gives one of a few fixed problems, so that conditions do not change with each error's text.
func probe(ctx context.Context, cluster *workload.Cluster, node string) state.MemberStatus {
	var status state.MemberStatus
	var listErr error
	err := cluster.WithEtcd(ctx, node, func(ctx context.Context, member *etcd.Client) error {
		reply, err := member.Status(ctx)
		if err != nil {
			return err
		}
		status = state.MemberStatus{
			Member: state.ID(reply.Header.GetMemberId()), Cluster: state.ID(reply.Header.GetClusterId()), Leader: state.ID(reply.Leader),
			Term: reply.RaftTerm, RaftIndex: reply.RaftAppliedIndex,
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
	switch {
	case etcd.Untrusted(err):
		status.Problem, status.Untrusted = "has a certificate from another authority", true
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

// askLeaderAboutSilence learns which of the voters that gave us no proof are out of the leader's reach too.
func askLeaderAboutSilence(ctx context.Context, cluster *workload.Cluster, machines []state.Machine) {
	var leader *state.Machine
	proven := map[state.ID]bool{}
	for i := range machines {
		if status := &machines[i].Etcd; status.Quorate() {
			proven[status.Member] = true
			if status.Member == status.Leader {
				leader = &machines[i]
			}
		}
	}
	if leader == nil || !slices.ContainsFunc(leader.Etcd.Members, func(m state.Member) bool { return !m.Learner && !proven[m.ID] }) {
		return
	}
	heard, err := cluster.HeardBy(ctx, leader.Node.Name, leader.Etcd.Term)
	if err != nil {
		ctrl.LoggerFrom(ctx).V(2).Info("Could not read the etcd leader's peers", "Node", leader.Node.Name, "err", err)
		return
	}
	leader.Etcd.Disconnected = inactivePeers(&leader.Etcd, heard, proven)
}

// inactivePeers lists the members that the leader does not hear from. A report that is at odds with what has just been
// proved, that a member runs or that the leader has a quorum, is no evidence against anyone.
func inactivePeers(leader *state.MemberStatus, heard []state.ID, proven map[state.ID]bool) []state.ID {
	var lost []state.ID
	margin := 0
	for _, member := range leader.Members {
		vote := 1
		if member.Learner {
			vote = 0
		}
		switch {
		case member.ID == leader.Member || slices.Contains(heard, member.ID):
			margin += vote
		case proven[member.ID]:
			return nil
		default:
			margin -= vote
			lost = append(lost, member.ID)
		}
	}
	if margin <= 0 {
		return nil
	}
	return lost
}
