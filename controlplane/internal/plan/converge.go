package plan

import (
	"fmt"
	"slices"
	"strings"
)

// converge adds or retires one Machine to bring the control plane nearer to its spec.
func (p planner) converge() verdict {
	staying := p.servers(active)
	old := filter(staying, isOutdated)
	replicas, ceiling := p.Spec.Replicas, p.Spec.Replicas+p.Spec.MaxSurge

	switch invalid := validSpec(p.View); {
	case len(invalid) > 0:
		return wait(invalid...)
	case len(staying) < replicas:
		return p.add(fmt.Sprintf("there are %d of %d replicas", len(staying), replicas))
	case len(old) > 0 && len(staying) < ceiling && ceiling >= p.votersNeededToLeave():
		return p.add("it replaces " + p.victim().Name)
	case len(old) > 0 || len(staying) > replicas:
		return p.retire(p.victim())
	}
	// Nothing is left to start, but the spec is not met until every server is in good order.
	return wait(slices.Concat(membersKnown(p.View, nil), othersHealthy(p.View, nil), secretsUsable(p.View))...)
}

func (p planner) add(why string) verdict {
	// Demanding full health of a damaged cluster would keep it from healing.
	health := p.toGrow
	if p.repairing() {
		health = p.toReplace
	}
	if blockers := append(p.check(p.toAdd, nil), p.check(health, nil)...); len(blockers) > 0 {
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

func (p planner) create(why string) verdict {
	step := Step{Action: CreateMachine, Why: why, FailureDomain: p.emptiestDomain(), Remediation: p.pendingRemediation()}
	// Reusing the name means that a write which only seemed to fail cannot lead to a second Machine.
	if p.halfCreated() && !p.Intent.NextMachineOutdated {
		step.Machine = p.Intent.NextMachine
	}
	return take(step)
}

func (p planner) retire(victim *Server) verdict {
	blockers := p.check(p.toRetire, victim)
	if p.carries(victim) {
		blockers = append(blockers, p.check(p.toLeave, victim)...)
	}
	if len(blockers) > 0 {
		return wait(blockers...)
	}
	why := fmt.Sprintf("only %d replicas are wanted", p.Spec.Replicas)
	if isOutdated(victim) {
		why = "it is outdated by " + strings.Join(victim.Outdated, ", ")
	}
	return p.delete(victim, Step{Why: why})
}

// delete moves leadership first, so that the drain cannot stall etcd.
func (p planner) delete(victim *Server, step Step) verdict {
	if handover := p.handOver(victim); handover.acts() || len(handover.blockers) > 0 {
		return handover
	}
	step.Action, step.Machine = DeleteMachine, victim.Name
	return take(step)
}
