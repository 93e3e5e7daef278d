package plan

import (
	"cmp"
	"fmt"
	"slices"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

// finishDeletions advances one deleted Machine, whoever deleted it. One that is stuck does not hold up the rest.
func (p planner) finishDeletions() result {
	leavers := p.servers(deleting)
	slices.SortStableFunc(leavers, func(a, b *Server) int {
		return cmp.Or(preferring(!p.mayBeServing(a), !p.mayBeServing(b)), a.Deletion.Since.Compare(b.Deletion.Since))
	})
	var all Decision
	for _, s := range leavers {
		all.add(p.leave(s))
	}
	return result{all.Step, all.Blockers}
}

// leave advances the deletion of one server. Rollouts, repairs and users' deletions all take this path.
func (p planner) leave(s *Server) result {
	switch blockers := p.check(s, duringDeletion); {
	case len(blockers) > 0:
		return wait(blockers...)
	case s.Hooks.LoadBalancer:
		return p.excludeNode(s)
	case s.Member != nil && p.Initialized:
		return p.removeMember(s)
	case s.Hooks.Member:
		return p.release(s)
	}
	return wait(stillDeleting(s))
}

// excludeNode takes a server out of load balancers. It comes before the drain, while the server can still see its label.
func (p planner) excludeNode(s *Server) result {
	if blockers := p.check(s, beforeExcludeNode); len(blockers) > 0 {
		return wait(blockers...)
	}
	return take(Step{Action: ExcludeNode, Machine: s.Name, Why: "it is about to be drained"})
}

func (p planner) removeMember(s *Server) result {
	step := Step{Action: RemoveMember, Machine: s.Name, Member: s.Member.ID, Via: p.survivors(s.Member)}
	switch {
	case s.Node.RemovalRequested && p.Spec.Datastore == state.EtcdWithoutCredentials:
		return wait(Blocker{
			Reason: controlplanev1.WaitMachineDeletion, Machine: s.Name, Since: s.Deletion.Since,
			What:  fmt.Sprintf("RKE2 has been asked to remove the etcd member of Machine %s", s.Name),
			Until: fmt.Sprintf("it sets the annotation %s on Node %s", rke2.RemovedMemberAnnotation, s.Node.Name),
		})
	case s.Member.Learner:
		step.Why = "its Machine is deleted before it could vote"
	case s.Member.Liveness == Down && len(p.check(s, beforeRemoveDeadMember)) == 0:
		step.Why = "it is dead and its Machine is deleted"
	default:
		if blockers := p.check(s, beforeRemoveMember, beforeLoseVoter); len(blockers) > 0 {
			return wait(blockers...)
		}
		if handover := p.moveLeader(s, "leave"); !handover.idle() {
			return handover
		}
		step.Why = "its Machine is drained"
		if s.Deletion.TimedOut != "" {
			step.Why = "its Machine's " + s.Deletion.TimedOut + " ran out of time"
		}
		// RKE2 on the host sees the request only while it is a member, and then stops its etcd. So it is told first,
		// but only if the others can commit the removal without it.
		step.StopServer = p.Spec.Datastore == state.ManagedEtcd && s.Node.Exists == state.Yes &&
			p.hasQuorumWhileStopped(s.Member)
	}
	return take(step)
}

// hasQuorumWhileStopped reports whether the other voters are a majority of all, so that they can remove a member that
// has stopped.
func (v *View) hasQuorumWhileStopped(leaver *Member) bool {
	others, healthy := v.votersWithout(leaver)
	return healthy >= quorum(others+1)
}

// moveLeader moves leadership away from a server that is about to leave or pause.
func (p planner) moveLeader(s *Server, aboutTo string) result {
	blockers := p.check(s, beforeLoseLeader)
	if len(blockers) == 0 {
		return result{}
	}
	successors := p.servers(func(other *Server) bool { return other != s && other.Member.HealthyVoter() })
	if staying := filter(successors, active); len(staying) > 0 {
		successors = staying
	}
	if len(successors) == 0 {
		return wait(blockers...)
	}
	slices.SortFunc(successors, longestStayFirst)
	return take(Step{
		Action: MoveLeader, Machine: s.Name, Member: s.Member.ID, Via: names(successors),
		Why: "it is about to " + aboutTo,
	})
}

func longestStayFirst(a, b *Server) int {
	return cmp.Or(
		preferring(active(a), active(b)),
		preferring(!a.Unhealthy, !b.Unhealthy),
		preferring(!a.DeleteFirst, !b.DeleteFirst),
		preferring(!isOutdated(a), !isOutdated(b)),
		oldestFirst(b, a),
	)
}

// survivors lists the servers through which a member can be removed. Nothing is needed from the member itself.
func (v *View) survivors(leaver *Member) []string {
	list := v.servers(func(s *Server) bool { return s.Member != leaver && v.live(s) })
	slices.SortFunc(list, func(a, b *Server) int {
		return cmp.Or(preferring(a.Member.Leader, b.Member.Leader), longestStayFirst(a, b))
	})
	return names(list)
}

func (p planner) release(s *Server) result {
	var blockers []Blocker
	switch {
	case !p.Initialized || !s.Bootstrapped:
		// There is no cluster for it to be a member of, or no way for it to have joined.
	case !p.HasMembers() && p.mayBeServing(s):
		blockers = p.check(s, beforeRemoveMember, beforeLoseVoter)
	default:
		blockers = p.check(s, beforeRemoveHook)
	}
	if len(blockers) > 0 {
		return wait(blockers...)
	}
	why := "it has no etcd member"
	if s.Deletion.TimedOut != "" {
		why += ", and its " + s.Deletion.TimedOut + " ran out of time"
	}
	return take(Step{
		Action: ReleaseMachine, Machine: s.Name, Why: why,
		DeleteNode: p.Initialized && s.Node.Name != "" && !slices.ContainsFunc(p.Servers, active),
	})
}

// deleteRemovedNodes deletes the Node of a server that has left, if Cluster API could not. Such a Node still has the
// annotation that asks for a removal, which would make the next server of that name stop its etcd.
func (p planner) deleteRemovedNodes() result {
	nodes := slices.DeleteFunc(slices.Clone(p.Workload.RemovedNodes), func(node string) bool {
		// Deleting a Node makes RKE2 remove its member.
		return slices.ContainsFunc(p.Members, func(m *Member) bool { return rke2.IsMemberOf(m.Name, node) })
	})
	if len(nodes) == 0 || !p.Quorate() {
		return result{}
	}
	return take(Step{Action: DeleteNodes, Nodes: nodes, Why: "their servers have left"})
}

// pruneStrays removes a member that belongs to no Machine. Left alone, it would cost quorum in a later change.
func (p planner) pruneStrays() result {
	var all Decision
	for _, m := range p.Members {
		if m.Server == nil {
			all.add(p.prune(m))
		}
	}
	return result{all.Step, all.Blockers}
}

func (p planner) prune(stray *Member) result {
	if blockers := p.check(&Server{Member: stray}, beforeRemoveStrayMember); len(blockers) > 0 {
		return wait(blockers...)
	}
	return take(Step{
		Action: RemoveMember, Member: stray.ID, Via: p.survivors(stray),
		Why: stray.String() + " belongs to no Machine",
	})
}
