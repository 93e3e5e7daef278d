package observer

import (
	"fmt"
	"slices"

	"github.com/drover-capi/drover/test/lab/timeline"
)

func quorumSurvives(w *world, m moment) string {
	voters := w.voters()
	var step string
	var live int
	switch stopped := w.stoppedVoter(m); {
	case m.removed != nil && !m.removed.Learner:
		voters = without(voters, m.removed)
		step, live = fmt.Sprint("removing ", m.removed), w.countLive(voters)
	case m.promoted != nil:
		voters = append(voters, m.promoted)
		step, live = "promoting "+m.promoted.Address, w.countLive(voters)
	case stopped != nil:
		step, live = fmt.Sprint("stopping ", stopped), w.countLive(voters)-1
	default:
		return ""
	}
	unnoticed := slices.ContainsFunc(w.faults, func(f *fault) bool { return f.severs() && w.recent(f.start) })
	if live >= majority(len(voters)) || unnoticed {
		return ""
	}
	return fmt.Sprintf("%s left %d of %d voters live", step, live, len(voters))
}

// stoppedVoter returns the live voter that the provider powers off, or has RKE2 stop, at this moment.
func (w *world) stoppedVoter(m moment) *member {
	stops := m.Kind == timeline.PoweredOff || m.Kind == timeline.ProcessStopped && m.Process == timeline.Etcd
	if !stops || m.Actor != timeline.Provider {
		return nil
	}
	if voter := w.voterOf(w.machine(m.Machine)); voter != nil && w.live(voter) {
		return voter
	}
	return nil
}

func drainedBeforeRemoval(w *world, m moment) string {
	if m.removed == nil || !w.leavesLive(m.removed) {
		return ""
	}
	switch owner := m.removed.owner; {
	case owner.Stage == timeline.BeforeDrain || owner.Stage == timeline.Draining:
		return fmt.Sprintf("live voter %s was removed before the drain of %s had ended", m.removed, owner.name)
	case owner.deleting() && len(owner.ForeignHooks) > 0:
		return fmt.Sprintf("live voter %s was removed while %v held %s", m.removed, owner.ForeignHooks, owner.name)
	}
	return ""
}

func goneAtRelease(w *world, m moment) string {
	if m.Kind != timeline.Listed {
		return ""
	}
	for _, own := range w.membersWhere(func(own *member) bool { return own.owner == w.machine(m.Machine) }) {
		if lists(m.View.Members, own.ID) {
			return fmt.Sprintf("%s was released while %s was still a member", m.Machine, own)
		}
	}
	return ""
}

// goneAtPowerOff covers a release for which there is no list, because there was no quorum or no hook.
func goneAtPowerOff(w *world, m moment) string {
	if m.Kind != timeline.PoweredOff || m.Actor != timeline.Provider || !w.machine(m.Machine).Server {
		return ""
	}
	if own := w.membersWhere(func(own *member) bool { return own.owner == w.machine(m.Machine) }); len(own) > 0 {
		return fmt.Sprintf("%s was powered off while %s was still a member", m.Machine, own[0])
	}
	return ""
}

func neverReturns(_ *world, m moment) string {
	if m.added == nil || m.added.owner == nil || !m.added.owner.released {
		return ""
	}
	return fmt.Sprintf("%s rejoined as %s after its release", m.added.owner.name, m.added)
}

func onlyLeaversRemoved(_ *world, m moment) string {
	if m.removed == nil || m.removed.owner == nil || !m.removed.owner.exists() || m.removed.owner.deleting() {
		return ""
	}
	return fmt.Sprintf("%s was removed, though %s is not being deleted", m.removed, m.removed.owner.name)
}

func lastVoterStays(w *world, m moment) string {
	if m.removed == nil || m.removed.Learner || len(w.voters()) > 1 {
		return ""
	}
	return fmt.Sprintf("the last voter, %s, was removed", m.removed)
}

func oneLearner(w *world, m moment) string {
	if m.added == nil || !m.added.Learner {
		return ""
	}
	// The view that shows a new learner may also be the first to show that the last one was promoted.
	for _, other := range m.View.Members {
		if other.Learner && other.ID != m.added.ID && w.left[other.ID] == nil {
			return fmt.Sprintf("there is a second learner beside %s", other)
		}
	}
	return ""
}

func nobodyLeavesDuringJoin(w *world, m moment) string {
	if m.removed == nil || !w.leavesLive(m.removed) {
		return ""
	}
	for _, server := range w.servers() {
		own := w.membersWhere(func(own *member) bool { return own.owner == server })
		// As above: this view may be the first to show the promotion.
		promoted := slices.ContainsFunc(m.View.Members, func(listed timeline.Member) bool {
			return !listed.Learner && len(own) > 0 && listed.ID == own[0].ID
		})
		if !server.hasVoted && !promoted && !server.deleting() && !server.Unhealthy {
			return fmt.Sprintf("live voter %s was removed while %s was joining", m.removed, server.name)
		}
	}
	return ""
}

func previousLeaverIsGone(w *world, m moment) string {
	if m.removed == nil || !w.leavesLive(m.removed) {
		return ""
	}
	for _, witness := range without(w.membersWhere(w.live), m.removed) {
		for _, listed := range witness.owner.list {
			if w.left[listed.ID] != nil {
				return fmt.Sprintf("live voter %s was removed while %s still listed %s", m.removed, witness, listed)
			}
		}
	}
	return ""
}

// leaderHandsOver relies on the survivors of a leader's removal following it, or nobody, until they hold an election.
func leaderHandsOver(w *world, m moment) string {
	if m.removed == nil || !w.leavesLive(m.removed) {
		return ""
	}
	leader := m.View.Leader
	if leader == 0 {
		leader = w.machine(m.Machine).view.Leader
	}
	if leader == m.removed.ID {
		return fmt.Sprintf("%s was removed while it led", m.removed)
	}
	return ""
}

func machinesWithinSurge(w *world, m moment) string {
	if !w.rollout || !w.createsServer(m) || len(w.servers())+1 <= w.goal.Replicas+w.goal.MaxSurge {
		return ""
	}
	return fmt.Sprintf("%s is Machine number %d, with %d replicas and maxSurge %d", m.Machine, len(w.servers())+1, w.goal.Replicas, w.goal.MaxSurge)
}

func votersWithinSurge(w *world, m moment) string {
	leaver := m.removed
	if leaver == nil {
		leaver = w.stoppedVoter(m)
	}
	if !w.rollout || leaver == nil {
		return ""
	}
	if live := w.countLive(without(w.voters(), leaver)); live < w.goal.Replicas+w.goal.MaxSurge-1 {
		return fmt.Sprintf("without %s there are %d live voters, with %d replicas and maxSurge %d", leaver, live, w.goal.Replicas, w.goal.MaxSurge)
	}
	return ""
}

func (w *world) createsServer(m moment) bool {
	return m.Kind == timeline.MachineChanged && m.MachineState.Server && w.machine(m.Machine).created.IsZero()
}
