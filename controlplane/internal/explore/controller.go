package explore

import (
	"cmp"

	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// decision is what one pass of the controller would write, with servers given by position. Millions are kept.
type decision struct {
	action plan.Action
	// subject is the server acted on, and via the first through which, or to which, etcd is asked; -1 is none.
	subject, via   int8
	repairs, stops bool
	// blocked is whether the planner gave a blocker.
	blocked bool

	forgetCreation, forgetRepair, releaseSlot bool
	waiveDrain, unhook                        [room]bool
}

// decide plans from the cache, and keeps the step only if live reads lead to the same one.
// A step that live reads give twice is left out: it is the one that follows when the cache has caught up.
func (m *model) decide(w *world) decision {
	seen := w.appearance()
	if d, known := m.decisions[seen]; known {
		return d
	}
	observed := m.observe(w)
	live := m.planner(observed)
	first := live
	if w.has(func(s *server) bool { return s.cacheLags }) {
		first = m.planner(w.cached(observed))
	}
	d := decision{
		subject: -1, via: -1, blocked: len(live.Blockers) > 0,
		forgetCreation: first.Upkeep.ForgetNextMachine, forgetRepair: first.Upkeep.ForgetRemediation,
		releaseSlot: first.Upkeep.ReleaseSlot,
		waiveDrain:  w.positions(first.Upkeep.WaiveDrain), unhook: w.positions(first.Upkeep.Unhook),
	}
	if step := live.Step; step.Same(first.Step) {
		d.action, d.repairs, d.stops = step.Action, step.Remediation != nil, step.StopServer
		if step.Member != 0 && step.Member != placeholder.ID {
			d.subject = w.positionOf(step.Member)
		} else if step.Machine != "" && step.Machine != absent {
			d.subject = w.position(step.Machine)
		}
		if len(step.Via) > 0 {
			d.via = w.position(step.Via[0])
		}
	}
	m.decisions[seen] = d
	return d
}

// controller adds the moves of one pass: its upkeep if there is any, and otherwise its step.
func (m *model) controller(w *world) {
	if w.stalled() {
		m.deliverRemoval(w)
		return
	}
	d := m.decide(w)
	if kept := w.afterUpkeep(d); kept != *w {
		next := m.next(w, due, "Drover does its upkeep")
		next.world, next.breach = kept, upkeepHarmless(w, &kept)
		return
	}
	m.step(w, d)
	if len(m.moves) > 0 && m.moves[0].breach == "" {
		m.moves[0].breach = cmp.Or(w.check(d), m.checkBeginning(w, d), m.checkUpdater(w, d))
	}
}

// afterUpkeep is the world once a decision's upkeep is written.
func (w *world) afterUpkeep(d decision) world {
	next := *w
	if d.forgetCreation {
		next.creation = noCreation
	}
	if d.forgetRepair {
		next.repairRecorded = false
	}
	if d.releaseSlot {
		next.slot = false
	}
	for i := range next.servers {
		s := &next.servers[i]
		// A write to a Machine that the cache has wrong fails its precondition.
		if d.waiveDrain[i] && !s.cacheLags {
			s.drainWaived = true
		}
		if d.unhook[i] {
			s.hooked, s.balancerHook = false, false
		}
	}
	return next
}

func (m *model) step(w *world, d decision) {
	//exhaustive:enforce
	switch d.action {
	case plan.CreateMachine:
		m.create(w, d)
	case plan.DeleteMachine:
		m.delete(w, d)
	case plan.RemoveMember:
		m.removeMember(w, d)
	case plan.MoveLeader:
		next := &m.next(w, due, "Drover moves leadership from %s to %s",
			w.servers[d.subject].name, w.servers[d.via].name).world
		next.servers[d.subject].leads, next.servers[d.via].leads = false, true
	case plan.ExcludeNode:
		m.write(w, d, "Drover takes %s out of load balancers").balancerHook = false
	case plan.ReleaseMachine:
		m.write(w, d, "Drover releases %s").hooked = false
	case plan.AddPlaceholder:
		m.next(w, due, "Drover adds a placeholder learner").world.placeholder = true
	case plan.RemovePlaceholder:
		m.next(w, due, "Drover removes the placeholder learner").world.placeholder = false
	case plan.MarkInitialized:
		m.next(w, due, "Drover marks the cluster initialized").world.initialized = true
	case plan.SweepMachine:
		m.next(w, due, "Drover sweeps a half-created Machine").world.creation = noCreation
	case plan.DeleteMachines:
		m.next(w, due, "Drover deletes every Machine").world.deleteAll()
	case plan.RemoveFinalizers:
		m.next(w, due, "Drover removes its finalizer").world.gone = true
	case plan.GenerateCAs, plan.AdoptMachine:
		m.next(w, due, "Drover generates CAs or adopts a Machine").breach = "stability: the step has no cause"
	case plan.TakeSlot, plan.SaveSnapshot, plan.AskExtension, plan.UpdateMachine, plan.RestartServer, plan.Defragment,
		plan.RefuseRestore, plan.BeginRestore, plan.CopySnapshot, plan.AdvanceRestore, plan.DeleteNodes:
		m.maintain(w, d)
	}
}

func (m *model) write(w *world, d decision, text string) *server {
	return &m.next(w, due, text, w.servers[d.subject].name).world.servers[d.subject]
}

// cutShort describes a pass that ends early. The controller remembers nothing between passes, so this covers a crash
// after a write, a write that fails, and a write that succeeds but reports an error.
const cutShort = ", but is cut short "

func (m *model) create(w *world, d decision) {
	position := w.size()
	born := m.newServer(max(uint8(position), m.named))
	born.sinceRepair, born.doomed, born.replacement = w.repairRecorded, w.faultySpec, m.NoRetries && d.repairs
	create := func(why cause, mishap string) *world {
		next := m.next(w, why, "Drover creates %s", born.name)
		next.mishap, next.world.servers[position], next.world.creation = mishap, born, finished
		next.world.copySpent = w.restore == founding
		return &next.world
	}
	// An undisturbed write wakes the controller, whose next pass tidies its records.
	undisturbed := create(due, "")
	*undisturbed = undisturbed.afterUpkeep(m.decide(undisturbed))
	if w.mayFail() {
		create(fault, cutShort+"after the last write")
		create(fault, ", and its cache misses that").servers[position].cacheLags = true
		m.next(w, fault, "Drover begins to create a Machine"+cutShort+"before the last write").world.creation = begun
	}
}

func (m *model) delete(w *world, d decision) {
	record := func(why cause, mishap string) (*world, *server) {
		next := m.next(w, why, "Drover deletes %s", w.servers[d.subject].name)
		next.mishap = mishap
		if d.repairs {
			next.world.repairRecorded = true
			next.world.each(func(s *server) { s.remediated, s.sinceRepair = false, false })
			next.world.servers[d.subject].remediated = true
		}
		return &next.world, &next.world.servers[d.subject]
	}
	next, victim := record(due, "")
	next.delete(victim)
	if !w.mayFail() {
		return
	}
	next, victim = record(fault, ", and its cache misses that")
	next.delete(victim)
	victim.cacheLags = true
	if d.repairs {
		record(fault, cutShort+"once it has recorded why")
	}
}

// removeMember models a removal. It does not count on etcd to refuse a harmful request: every request that can commit
// does.
func (m *model) removeMember(w *world, d decision) {
	if d.via < 0 {
		return
	}
	leaver := m.write(w, d, "Drover removes the member of %s")
	// A server that was reset cannot reach the real cluster's members.
	if !w.servers[d.via].isReset() {
		leaver.member = removed
	}
	if w.mayFail() {
		m.next(w, fault, "Drover asks to remove the member of %s, and the request is delayed", leaver.name).
			world.servers[d.subject].removalInFlight = true
	}
}

func (m *model) deliverRemoval(w *world) {
	for i := range w.size() {
		if s := &w.servers[i]; s.removalInFlight {
			leaver := &m.next(w, due, "the request to remove the member of %s arrives", s.name).world.servers[i]
			leaver.removalInFlight = false
			if w.commits() {
				leaver.member = removed
			}
		}
	}
}
