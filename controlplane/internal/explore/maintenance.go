package explore

import (
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// This file adds windows, slots, snapshots, updates in place, defragmentation and restores to the world.

type update uint8

const (
	unasked update = iota
	approved
	declined
	updating
	// Only Drover's updater has these. It stops nothing while preparing or prepared.
	preparing
	prepared
	failed
)

var updateStages = [...]state.UpdateStage{
	unasked: state.UpdateUnasked, approved: state.UpdateApproved, updating: state.UpdateRunning,
	preparing: state.UpdatePreparing, prepared: state.UpdatePrepared, failed: state.UpdateFailed,
}

// request is a request to restore that has had no answer.
type request uint8

const (
	noRequest request = iota
	plainly
	forcibly
)

// restore is how far a restore has come. While clearing and founding, the world is not initialized: there is no cluster.
type restore uint8

const (
	notRestoring restore = iota
	clearing
	founding
	// littered has the snapshot's Nodes, and tidied no longer does.
	littered
	tidied
)

var restorePhases = [...]controlplanev1.RestorePhase{
	clearing: controlplanev1.RestoreClearing, founding: controlplanev1.RestoreFounding,
	littered: controlplanev1.RestoreTidying, tidied: controlplanev1.RestoreTidying,
}

// started reports whether the control plane records that the cluster has started. A restore does not undo that.
func (w *world) started() bool { return w.initialized || w.restore != notRestoring }

// dismantled reports whether every server is going, so that nothing but their departure matters.
func (w *world) dismantled() bool { return w.tornDown || w.restore == clearing }

func (b Bounds) observeMaintenance(w *world, observed *state.ControlPlane) {
	if b.Gated {
		observed.Spec.Maintenance = state.Maintenance{
			Closed: w.closed, Opens: now.Add(time.Hour), SnapshotBeforeUpgrade: true,
		}
		observed.Fleet = state.Fleet{Slots: 1, Holding: w.slot}
	}
	if b.Updater {
		observed.Spec.Maintenance.InPlace, observed.Spec.Maintenance.AllowAPIPause = controlplanev1.PreferInPlace, b.APIPause
	}
	if b.Required {
		observed.Spec.Maintenance.InPlace = controlplanev1.RequireInPlace
	}
	if b.Bloated {
		observed.Spec.Maintenance.MinUnusedPercent = 50
	}
	if w.fleetFull {
		observed.Fleet.Taken = 1
	}
	if w.snapshotSaved {
		observed.Intent.LastSnapshot = state.SavedSnapshot{Time: now, Version: version}
	}
	if w.request != noRequest {
		observed.Spec.Restore = state.RestoreRequest{
			RequestedAt: now.Add(-time.Minute), Force: w.request == forcibly, AllowUnreachable: true,
		}
	}
	observed.Intent.Restore.Phase = restorePhases[w.restore]
	observed.Intent.Restore.NoCopy = w.copySpent
	if observed.Workload.Connected && w.restore >= littered {
		observed.Workload.Leftovers = &state.Leftovers{}
		if w.restore == littered {
			observed.Workload.Leftovers.Nodes = []string{absent}
		}
	}
}

// calendar adds the moves of maintenance windows and of other control planes, which may happen any number of times.
func (m *model) calendar(w *world) {
	if !m.Gated || w.tornDown {
		return
	}
	if w.closed {
		m.next(w, due, "a window opens").world.closed = false
	} else {
		m.next(w, possible, "the window closes").world.closed = true
	}
	if w.fleetFull {
		m.next(w, due, "another control plane frees its slot").world.fleetFull = false
	} else if !w.slot {
		m.next(w, possible, "others take every slot").world.fleetFull = true
	}
}

func (m *model) maintain(w *world, d decision) {
	switch d.action {
	case plan.TakeSlot:
		m.next(w, due, "Drover takes a slot").world.slot = true
	case plan.SaveSnapshot:
		m.next(w, due, "Drover saves a snapshot").world.snapshotSaved = true
	case plan.AskExtension:
		m.write(w, d, "the extension approves the change to %s").update = approved
		m.write(w, d, "the extension declines the change to %s").update = declined
	case plan.UpdateMachine, plan.RestartServer:
		if m.Updater && d.action == plan.UpdateMachine {
			m.write(w, d, "Drover hands %s to its updater").update = preparing
			return
		}
		// The extension is as harsh as it may be: it stops the server at once.
		s := m.write(w, d, "Drover has %s updated in place, which stops it")
		s.update, s.outdated, s.ailment = updating, false, max(s.ailment, restarting)
		m.moves[len(m.moves)-1].pausesAPI = m.APIPause && w.replicas < 3 && w.size() < 3
	case plan.Defragment:
		s := m.write(w, d, "Drover asks to defragment %s")
		s.bloated, s.defragmenting = false, true
	case plan.RefuseRestore:
		m.next(w, due, "Drover refuses to restore").world.request = noRequest
	case plan.BeginRestore:
		m.next(w, due, "Drover begins to restore").world.beginRestore()
		m.next(w, due, "Drover finds the snapshot unusable").world.request = noRequest
	case plan.CopySnapshot:
		m.next(w, due, "Drover copies the snapshot again").world.copySpent = false
	case plan.AdvanceRestore, plan.DeleteNodes:
		next := &m.next(w, due, "Drover takes the restore a stage further").world
		next.restore = (w.restore + 1) % (tidied + 1)
		next.initialized, next.copySpent = w.restore >= founding, false
	default:
	}
}

func (w *world) beginRestore() {
	w.request, w.restore, w.initialized, w.placeholder = noRequest, clearing, false, false
	w.copySpent = false
	w.each(func(s *server) { s.member = notYet })
}

// checkUpdater checks what only Drover's updater promises.
func (m *model) checkUpdater(w *world, d decision) string {
	rolls := d.action == plan.CreateMachine || d.action == plan.DeleteMachine && !d.repairs && w.servers[d.subject].hasNodeRef()
	rolls = rolls && w.count((*server).staying) == int(w.replicas)
	busy := func(s *server) bool { return s.staying() && s.update >= updating && s.update != failed }
	switch {
	case !m.Updater:
		return ""
	case rolls && m.Required:
		return "stability: a server is replaced though the spec forbids it"
	case (rolls || d.action == plan.UpdateMachine) && w.has(func(s *server) bool { return s.staying() && s.update == failed }):
		return "futile change: a rollout went on after an update had failed"
	case (rolls || d.action == plan.UpdateMachine) && w.has(busy):
		return "one at a time: a rollout went on before an update had ended"
	}
	return ""
}

func (w *world) checkMaintenance(d decision) string {
	switch d.action {
	case plan.TakeSlot:
		return unless(!w.fleetFull, "budget: more control planes roll than the manager allows")
	case plan.UpdateMachine, plan.RestartServer, plan.Defragment:
		s := &w.servers[d.subject]
		if w.has(func(o *server) bool { return o.update == updating }) {
			return "one at a time: a server was stopped while one was being updated"
		}
		// Drover's updater stops nothing when it is given a server, and a single voter has no successor.
		harmless := d.action == plan.UpdateMachine && w.updater || d.action == plan.RestartServer && w.size() == 1
		return unless(!s.leads || harmless, "leader: the leader was stopped without handing over")
	case plan.BeginRestore:
		if w.edit == unbuildable {
			return "futile change: the servers are given up though none can replace them"
		}
		return unless(w.request == forcibly || !w.commits() || !w.has((*server).answers),
			"data: a cluster with quorum is restored without force")
	case plan.DeleteMachines:
		return unless(w.dismantled(), "stability: every Machine was deleted without a cause")
	case plan.AdvanceRestore:
		return w.checkAdvance()
	default:
		return ""
	}
}

func (w *world) checkAdvance() string {
	switch w.restore {
	case clearing:
		return unless(w.size() == 0, "one brain: a server may start from the snapshot while an old one runs")
	case founding:
		return w.check(decision{action: plan.MarkInitialized})
	default:
		return unless(w.restore == tidied, "no ghosts: a restore ended with the snapshot's Nodes in place")
	}
}

// checkBeginning checks that the first step of each replacement has its window, its slot and its snapshot.
func (m *model) checkBeginning(w *world, d decision) string {
	disturbs := d.action == plan.CreateMachine ||
		d.action == plan.DeleteMachine && !d.repairs && w.servers[d.subject].hasNodeRef()
	begins := d.action == plan.UpdateMachine || disturbs && w.count((*server).staying) == int(w.replicas)
	switch {
	case !m.Gated || !begins:
		return ""
	case w.closed:
		return "window: a replacement began outside every window"
	case !w.slot:
		return "budget: a replacement began without a slot"
	}
	return unless(w.snapshotSaved, "data: an upgrade began without its snapshot")
}
