// Package plan decides what to do about a control plane. It holds all of the policy and does no I/O.
//
// Rules choose a step, and guards say why a step may not be taken yet. This file has the order of the rules, and
// policy.go the guards of each step.
package plan

import (
	"slices"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Only etcd has to be polled; watches report everything else.
const (
	// pollAtRest is the pause between two passes at rest. A member that hangs must be reported within 30 s, and
	// detecting it takes 13 s: one call and two dials.
	pollAtRest = 15 * time.Second
	// PollDuringChange is the pause between two passes over a control plane that is waiting.
	PollDuringChange = 2 * time.Second
)

// Decide plans the next step for a control plane.
func Decide(observed *state.ControlPlane) Decision {
	return shipped.decide(observed)
}

// planner applies a policy to one view.
type planner struct {
	*View
	policy *policy
}

type rule func(planner) result

var (
	beforeInitialization = []rule{
		planner.adopt,
		planner.generateCAs,
		planner.markInitialized,
		planner.finishDeletions,
		planner.remediate,
		planner.replaceUnjoined,
		planner.found,
	}
	// afterInitialization finishes a change that has begun, then repairs, and only then begins another change.
	afterInitialization = []rule{
		planner.adopt,
		planner.pruneStrays,
		planner.finishDeletions,
		planner.managePlaceholder,
		planner.remediate,
		planner.replaceUnjoined,
		planner.deleteRemovedNodes,
		planner.converge,
	}
	// maintenanceRules run when the rules above have nothing to do. They may fail for long, so they keep no rollout slot.
	maintenanceRules = []rule{
		planner.makeRoom,
		planner.serveSnapshotRequest,
		planner.defragment,
	}
)

func (pol *policy) decide(observed *state.ControlPlane) Decision {
	p := planner{Assess(observed), pol}
	switch {
	case p.Paused:
		// Nothing is done, but the servers are still probed for the metrics.
		return Decision{View: p.View, Blockers: []Blocker{paused()}, RequeueAfter: pollAtRest}
	case p.Deleting || p.Cluster.Deleting:
		return p.tearDown()
	}

	d := Decision{View: p.View, Upkeep: p.upkeep(), RequeueAfter: pollAtRest}
	// A restore request is answered whatever state the servers are in, since broken servers are the reason for it.
	d.add(p.answerRestoreRequest())
	switch blockers := p.check(nil, beforeAnyStep); {
	case p.Intent.Restore.UnderWay():
		p.restore(&d)
	case len(blockers) > 0:
		d.add(wait(blockers...))
	case p.Initialized:
		p.follow(afterInitialization, &d)
		d.Upkeep.ReleaseSlot = p.Fleet.Holding &&
			((d.atRest() || d.cannotBegin()) && p.pendingRemediation() == nil || p.waitsForHost())
		p.follow(maintenanceRules, &d)
	default:
		p.follow(beforeInitialization, &d)
	}
	if !d.atRest() {
		d.RequeueAfter = PollDuringChange
	}
	return d
}

func (p planner) follow(rules []rule, d *Decision) {
	for _, rule := range rules {
		d.add(rule(p))
	}
	p.clearStaleIntent(d)
}

// atRest reports whether there is no step and no blocker, other than a rollout that is held or waits for its turn.
func (d *Decision) atRest() bool {
	return d.Step.Action == "" && !slices.ContainsFunc(d.Blockers, func(b Blocker) bool {
		return b.Reason != controlplanev1.WaitWindow && b.Reason != controlplanev1.WaitHeld &&
			b.Reason != controlplanev1.WaitQueued
	})
}
