package observer

import (
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// The lab's fixed deadlines.
const (
	// probeRound is how long a provider may take to notice a fault.
	probeRound = 5 * time.Second
	// handover is how long a member may know no leader, during a transfer, and still count as live.
	handover = time.Second
	// watchLag is how late the observer may record a change of a Machine.
	watchLag = 500 * time.Millisecond
	// stallDeadline is how long writes may pause without a fault that stops them.
	stallDeadline = 10 * time.Second
	// recovery is how long API servers may take to serve again once etcd does.
	recovery = time.Minute
	// noticeDeadline is how long status may call a dead member healthy.
	noticeDeadline = 30 * time.Second
	// deadline is how long a cluster may take to settle, and to replace one Machine.
	deadline = 90 * time.Second
)

// check returns what is wrong with a moment, or "".
type check func(w *world, m moment) string

var invariants = []struct {
	name string
	// applies is false during the invariant's exemptions.
	applies func(*world) bool
	checks  []check
}{
	{"quorum", inService, []check{quorumSurvives}},
	{"data", always, []check{writesStayReadable}},
	{"data", inService, []check{writesKeepFlowing}},
	{"one-brain", always, []check{oneKubeSystem, oneEtcdCluster, oneFounder, restoredAlone}},
	{"drain-first", inService, []check{drainedBeforeRemoval}},
	{"leave-first", inService, []check{goneAtRelease, goneAtPowerOff, neverReturns}},
	{"no-wrongful-removal", inService, []check{onlyLeaversRemoved, lastVoterStays}},
	{"one-at-a-time", inService, []check{oneLearner, nobodyLeavesDuringJoin, previousLeaverIsGone}},
	{"no-ghosts", always, []check{pairedOffAtRest, startsOnFreeIdentity}},
	{"bounds", inService, []check{machinesWithinSurge, votersWithinSurge}},
	{"leader", inService, []check{leaderHandsOver}},
	{"stability", always, []check{secretsStay, replacedForAReason}},
	{"progress", always, []check{reachedOrExplained, waitsForARealCause, staysOnceReached}},
	{"true-status", inService, []check{deadMembersShow}},
}

func always(*world) bool { return true }

// inService lasts from initialization, before which there is no cluster to harm, until teardown, but for restores.
func inService(w *world) bool { return !w.initialized.IsZero() && w.teardown.IsZero() && !w.restoring }

// Judge returns the breaches of the invariants in a timeline that has been observed until now.
func Judge(events []timeline.Event, now time.Time) []timeline.Violation {
	violations, reported := []timeline.Violation{}, map[string]bool{}
	replay(events, now, func(w *world, m moment) {
		for _, invariant := range invariants {
			if !invariant.applies(w) {
				continue
			}
			for _, check := range invariant.checks {
				if breach := check(w, m); breach != "" && !reported[breach] {
					reported[breach] = true
					violations = append(violations, timeline.Violation{At: m.At, Invariant: invariant.name, Message: breach})
				}
			}
		}
	})
	return violations
}
