package plan

import (
	"fmt"
	"slices"
	"strings"
)

// converge adds or deletes one Machine to bring the control plane nearer to its spec.
func (p planner) converge() result {
	staying := p.servers(active)
	replicas := p.Spec.Replicas

	switch invalid := p.check(nil, beforeConverge); {
	case len(invalid) > 0:
		return wait(invalid...)
	case len(staying) < replicas:
		return p.afterSnapshot(p.add(fmt.Sprintf("there are %d of %d replicas", len(staying), replicas)))
	case len(staying) > replicas:
		return p.scaleDown(p.nextToDelete())
	case slices.ContainsFunc(staying, awaitsRestart):
		restart := p.restart(filter(staying, awaitsRestart)[0])
		if p.restartPausesAPI() {
			// The pause is what a window or a hold is for, and may come long after the update began.
			return p.beginRollout(restart)
		}
		return restart
	case slices.ContainsFunc(staying, isOutdated):
		return p.rollOut(p.nextToDelete())
	}
	// Nothing is left to start, but the spec is not met until every server is in good order.
	return wait(p.check(nil, beforeRest)...)
}

// rollOut begins to update or to replace an outdated server.
func (p planner) rollOut(old *Server) result {
	switch blockers := p.check(old, duringRollout); {
	case len(blockers) > 0:
		return wait(blockers...)
	case p.staysOnItsHost(old):
		return p.updateInPlace(old)
	case p.Spec.MaxSurge > 0 && p.Spec.Replicas+1 >= p.votersNeededToLeave():
		return p.beginRollout(p.add("it replaces " + old.Name))
	}
	return p.beginRollout(p.scaleDown(old))
}

// beginRollout holds the first step of each replacement until a window is open, a slot is taken and a snapshot is
// saved. The later steps of that replacement do not wait for a window.
func (p planner) beginRollout(first result) result {
	if held := p.check(p.nextToDelete(), beforeRolloutStep); len(held) > 0 || !first.acts() {
		return wait(append(first.blockers, held...)...)
	}
	if p.needsSlot() {
		return take(Step{Action: TakeSlot, Why: "a rollout begins"})
	}
	return p.afterSnapshot(first)
}

// afterSnapshot saves a snapshot before a step that may bring a new version into the cluster. A remediation does not
// wait for one.
func (p planner) afterSnapshot(next result) result {
	if next.acts() && p.needsSnapshot() && !p.repairing() {
		return p.saveSnapshot("an upgrade to " + p.Spec.Version + " begins")
	}
	return next
}

func (p planner) add(why string) result {
	// Demanding full health of a damaged cluster would keep it from healing.
	health := beforeScaleUp
	if p.repairing() {
		health = beforeReplacement
	}
	if blockers := p.check(nil, beforeAddMachine, health); len(blockers) > 0 {
		return wait(blockers...)
	}
	return p.create(why)
}

// repairing reports whether the control plane is short of servers while one has failed its health check.
func (v *View) repairing() bool {
	staying := v.servers(active)
	return len(staying) < v.Spec.Replicas &&
		(v.pendingRemediation() != nil || slices.ContainsFunc(staying, func(s *Server) bool { return s.Unhealthy }))
}

func (p planner) create(why string) result {
	step := Step{Action: CreateMachine, Why: why, FailureDomain: p.emptiestDomain(), Remediation: p.pendingRemediation()}
	// Reusing the name means that a write which only seemed to fail cannot lead to a second Machine.
	if p.halfCreated() && !p.Intent.NextMachineOutdated {
		step.Machine = p.Intent.NextMachine
	}
	return take(step)
}

func (p planner) scaleDown(leaver *Server) result {
	blockers := p.check(leaver, beforeDeleteMachine)
	if p.mayBeServing(leaver) {
		blockers = append(blockers, p.check(leaver, beforeLoseVoter)...)
	}
	if len(blockers) > 0 {
		return wait(blockers...)
	}
	if p.needsSlotToFinish(leaver) {
		return take(Step{Action: TakeSlot, Why: "a rollout goes on"})
	}
	if p.updatable(leaver) {
		return p.update(leaver)
	}
	why := fmt.Sprintf("only %d replicas are wanted", p.Spec.Replicas)
	if isOutdated(leaver) {
		why = withDetail(outdatedBy(leaver), p.WhyReplaced(leaver))
	}
	return p.delete(leaver, Step{Why: why})
}

func outdatedBy(s *Server) string {
	return "it is outdated by " + strings.Join(s.Outdated, ", ")
}

// delete deletes a server's Machine. It moves etcd leadership away first, so that the drain cannot stall etcd.
func (p planner) delete(leaver *Server, step Step) result {
	if handover := p.moveLeader(leaver, "leave"); !handover.idle() {
		return handover
	}
	step.Action, step.Machine = DeleteMachine, leaver.Name
	return take(step)
}
