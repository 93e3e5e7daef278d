package observer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover-capi/drover/test/lab/timeline"
)

func quorumSurvives(w *world, m moment) string {
	// remaining are the voters that the step leaves running, and size is how many etcd counts.
	var remaining []*member
	var step string
	leaver, size := cmp.Or(m.removed, w.stoppedVoter(m)), len(w.voters())
	switch {
	case m.promoted != nil:
		step, remaining, size = "promoting "+m.promoted.Address, append(w.voters(), m.promoted), size+1
	case leaver == nil || leaver.Learner:
		return ""
	case m.removed != nil:
		step, remaining, size = fmt.Sprint("removing ", leaver), without(w.voters(), leaver), size-1
	default:
		step, remaining = fmt.Sprint("stopping ", leaver), without(w.voters(), leaver)
	}
	live := w.countLive(remaining)
	if live+w.countUnnoticed(remaining, leaver) >= majority(size) {
		return ""
	}
	// No removal commits without a quorum. One that shows just after the stop therefore came first, and caused it.
	if m.removed == nil && leaver != nil && m.soonLacks(leaver) {
		return ""
	}
	return fmt.Sprintf("%s left %d of %d voters live", step, live, size)
}

// soonLacks says whether a member list within the next probe round lacks a member.
func (m moment) soonLacks(gone *member) bool {
	return slices.ContainsFunc(m.later, func(e timeline.Event) bool {
		return e.Kind == timeline.Viewed && e.At.Sub(m.At) <= probeRound && e.View.Leader != 0 &&
			len(e.View.Members) > 0 && !lists(e.View.Members, gone.ID)
	})
}

// stoppedVoter returns the live voter that the provider powers off, or has RKE2 stop, at this moment. A probe may find
// it silent just before its stop is recorded.
func (w *world) stoppedVoter(m moment) *member {
	stops := m.Kind == timeline.PoweredOff || m.Kind == timeline.ProcessStopped && m.Process == timeline.Etcd
	if !stops || m.Actor != timeline.Provider {
		return nil
	}
	if voter := w.voterOf(w.machine(m.Machine)); voter != nil && voter.owner.etcdRunning && w.leavesLive(voter) {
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

// nobodyLeavesDuringJoin does not count a Machine without a host, which may be waiting for that of the leaver.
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
		if server.hasBooted() && !server.hasVoted && !promoted && !server.deleting() && !server.Unhealthy {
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
	if m.removed == nil || !w.leavesLive(m.removed) || w.outOfReach(m.removed.owner) {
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
	leaver := cmp.Or(m.removed, w.stoppedVoter(m))
	if !w.rollout || leaver == nil {
		return ""
	}
	surge := w.goal.MaxSurge
	if w.goal.InPlace && m.removed == nil && !leaver.owner.deleting() {
		// No server is added for one that only restarts.
		surge = 0
	}
	if live := w.countLive(without(w.voters(), leaver)); live < w.goal.Replicas+surge-1 {
		return fmt.Sprintf("without %s there are %d live voters, with %d replicas and maxSurge %d", leaver, live, w.goal.Replicas, surge)
	}
	return ""
}

func (w *world) createsServer(m moment) bool {
	return m.Kind == timeline.MachineChanged && m.MachineState.Server && w.machine(m.Machine).created.IsZero()
}
