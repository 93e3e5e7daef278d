package plan

import "github.com/drover-capi/drover/controlplane/internal/state"

// updatable reports whether another extension's update may stand in for the deletion of a Machine that could be deleted now.
func (p planner) updatable(s *Server) bool {
	staying := p.servers(active)
	switch {
	case p.Spec.Maintenance.InPlace != "":
		// Drover's own updater is asked before any replacement begins.
		return false
	case s.Update.Stage != state.UpdateUnasked && s.Update.Stage != state.UpdateApproved:
		return false
	case len(s.Outdated) > len(s.Differences) || s.DeleteFirst || s.RemediateFirst || s.Unhealthy || !p.Healthy(s):
		// These cases call for a new host.
		return false
	case len(staying)-len(filter(staying, isOutdated)) >= p.Spec.Replicas:
		return false
	case len(staying) > p.Spec.Replicas && (len(p.check(s, beforeRolloutStep)) > 0 || p.needsSlot() || p.needsSnapshot()):
		// An update would begin a new rollout step, whereas the deletion finishes the replacement that the extra server
		// began.
		return false
	}
	return len(p.check(s, beforeStopMember)) == 0
}

func (p planner) update(s *Server) result {
	if s.Update.Stage == state.UpdateUnasked {
		return take(Step{Action: AskExtension, Machine: s.Name, Why: outdatedBy(s)})
	}
	if handover := p.moveLeader(s, "be updated"); !handover.idle() {
		return handover
	}
	return take(Step{Action: UpdateMachine, Machine: s.Name, Why: outdatedBy(s)})
}
