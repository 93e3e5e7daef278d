package plan

import (
	"cmp"
	"fmt"
	"slices"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// This file has the rules for Drover's own updater. A server is asked about, handed over, and restarted. Between the
// last two the updater fetches the change and drains the Node, which may take long, so the guards are asked twice.

// WhyReplaced says why an outdated server cannot be updated in place. It is empty if it can, or if that was never in
// question.
func (v *View) WhyReplaced(s *Server) string {
	switch {
	case !isOutdated(s) || s.Deleting() || s.HandedOver() || updateFailed(s):
		return ""
	case v.Spec.Maintenance.InPlace == "":
		return s.Update.Detail
	case s.DeleteFirst:
		return "it has the annotation cluster.x-k8s.io/delete-machine"
	case slices.Equal(s.Outdated, []string{expiryField}):
		return "the updater does not cover " + expiryField
	case s.Update.Stage == "":
		return cmp.Or(s.Update.Detail, "the updater declines")
	case v.restartPausesAPI() && !v.Spec.Maintenance.AllowAPIPause:
		return "its restart would pause the API, which spec.maintenance.inPlace.allowAPIPause does not allow"
	}
	return ""
}

// GoesInPlace reports whether Drover's updater is to change a server, as far as is known.
func (v *View) GoesInPlace(s *Server) bool {
	return s.HandedOver() || v.Spec.Maintenance.InPlace != "" && isOutdated(s) && active(s) && v.WhyReplaced(s) == ""
}

// restartPausesAPI reports whether the control plane is too small to do without a server.
func (v *View) restartPausesAPI() bool {
	return v.Spec.Replicas == 1 || v.Spec.Replicas == 2 && v.HasMembers()
}

func (v *View) staysOnItsHost(s *Server) bool {
	policy := v.Spec.Maintenance.InPlace
	return policy == controlplanev1.RequireInPlace || policy != "" && v.GoesInPlace(s)
}

func awaitsRestart(s *Server) bool { return s.HandedOver() && !s.Updating() }
func updateFailed(s *Server) bool  { return s.Update.Stage == state.UpdateFailed }

func (p planner) updateInPlace(s *Server) result {
	if why := p.WhyReplaced(s); why != "" {
		return wait(append(p.check(nil, beforeHandOver), Blocker{
			Reason: controlplanev1.WaitNeedsNewHost, Machine: s.Name,
			What:  fmt.Sprintf("Machine %s cannot be updated in place, since %s", s.Name, why),
			Until: "you change the spec, set spec.maintenance.inPlace.policy to Prefer, or delete the Machine",
		})...)
	}
	blockers := p.check(s, beforeHandOver, beforeRestart)
	if s.Updating() {
		// It comes first, as it is the cause of whatever else is wrong with a small cluster now.
		blockers = append([]Blocker{updating(s)}, blockers...)
	} else if s.Node.Ready != state.Yes && p.Workload.Connected {
		blockers = append(blockers, nodeNotReady(s))
	}
	switch {
	case len(blockers) > 0:
		return p.beginRollout(wait(blockers...))
	case s.Update.Stage == state.UpdateUnasked:
		return p.beginRollout(take(Step{Action: AskExtension, Machine: s.Name, Why: outdatedBy(s)}))
	}
	return p.beginRollout(take(Step{Action: UpdateMachine, Machine: s.Name, Why: outdatedBy(s)}))
}

// nodeNotReady is the wait for a server that could not run the updater's pod.
func nodeNotReady(s *Server) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitServerUnhealthy, Machine: s.Name,
		What:  fmt.Sprintf("Machine %s cannot be updated in place while it has no ready Node", s.Name),
		Until: orGivenUp(s, "its Node is ready"),
	}
}

// restart lets the updater stop a server that it has prepared.
func (p planner) restart(s *Server) result {
	blockers := p.check(s, beforeRestart)
	if s.Update.Stage != state.UpdatePrepared {
		blockers = append([]Blocker{updating(s)}, blockers...)
	} else if s.Member != nil && s.Member.Liveness != Live {
		// It may lead, and could not be asked to hand over.
		blockers = append(blockers, p.memberUnhealthy(s.Member))
	}
	if len(blockers) > 0 {
		return wait(blockers...)
	}
	if handover := p.moveLeader(s, "be restarted"); !handover.idle() && len(p.Members) > 1 {
		return handover
	}
	return take(Step{Action: RestartServer, Machine: s.Name, Why: "its update in place is prepared"})
}

// noFailedUpdate stops a rollout at its first failure, since the same change would fail on the next server.
func noFailedUpdate(v *View, _ *Server) []Blocker {
	return each(v.servers(active), updateFailed, failedUpdate)
}

func failedUpdate(s *Server) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitUpdateFailed, Machine: s.Name,
		What: withDetail(fmt.Sprintf("the update of Machine %s has failed", s.Name), s.Update.Detail),
		Until: "you correct the spec, run drover rollout restart, or remove the annotation " +
			controlplanev1.UpdateProgressAnnotation + " from its RKE2Config to try again",
	}
}

// quorumUnlessPauseAllowed is quorumWhilePaused, but for a small cluster whose spec accepts the pause.
func quorumUnlessPauseAllowed(v *View, s *Server) []Blocker {
	small := v.restartPausesAPI() && len(v.Servers) < 3
	if small && v.Spec.Maintenance.AllowAPIPause {
		return nil
	}
	blockers := quorumWhilePaused(v, s)
	if small && len(blockers) > 0 {
		blockers[0].Until = "you set spec.maintenance.inPlace.allowAPIPause, raise spec.replicas or revert the change"
	}
	return blockers
}
