package observer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// moment is an event, or a change of membership that an event reveals.
type moment struct {
	timeline.Event
	added, promoted *member
	// removed is set only for a removal that is charged to the provider.
	removed *member
	// later holds the events that follow.
	later []timeline.Event
}

// replay shows visit each moment, with the world as it was just before. The last moment is the present.
func replay(events []timeline.Event, now time.Time, visit func(*world, moment)) {
	w := &world{
		machines: map[string]*machine{}, nodes: map[string]bool{}, secrets: map[string]*secret{}, backends: map[string]bool{},
		members: map[uint64]*member{}, left: map[uint64]*member{}, removers: map[uint64]timeline.Actor{},
	}
	events = append(inOrder(events), timeline.Event{At: now})
	for i, e := range events {
		w.advance(e.At)
		if e.Kind == timeline.MachineChanged && w.beginsRestore(*e.MachineState) {
			w.beginRestore()
		}
		visit(w, moment{Event: e, later: events[i+1:]})
		if e.Kind == timeline.Viewed {
			w.mergeView(e, visit)
		}
		w.apply(e)
	}
}

// inOrder sorts by time, because audit entries are recorded late.
func inOrder(events []timeline.Event) []timeline.Event {
	return slices.SortedStableFunc(slices.Values(events), func(a, b timeline.Event) int { return a.At.Compare(b.At) })
}

// advance moves the clock across a span in which nothing happened.
func (w *world) advance(now time.Time) {
	before := w.now
	w.now = now
	for _, m := range w.machines {
		if m.view.Leader != 0 {
			m.led = now
		}
		if !inService(w) || !w.misreported(m) {
			m.reportedTruly = now
		}
	}
	for _, m := range w.members {
		if w.live(m) {
			m.owner.lived = now
		}
	}
	w.noteOutage(before)
	if w.reached() || w.blockerIsReal() {
		w.justified = now
	}
	if w.goal.Blocker != "" {
		w.explained = now
	}
	stuck := w.teardown.IsZero() && (w.faulty() || w.lacksQuorum())
	if stuck || w.reached() {
		w.owedSince = now
	}
}

// mergeView folds one member's view into the membership. Views may be stale, but a member only ever goes
// from learner to voter to removed, so the furthest state that anyone has seen is the true one.
func (w *world) mergeView(e timeline.Event, visit func(*world, moment)) {
	viewer, view := w.machine(e.Machine), e.View
	w.clusterID = cmp.Or(w.clusterID, view.ClusterID)
	if view.ClusterID != w.clusterID || len(view.Members) == 0 {
		return
	}
	if view.Leader != 0 {
		// The view proves its viewer live, whatever the last probe found.
		viewer.view, viewer.led = *view, w.now
	}
	for _, gone := range missing(viewer.list, view.Members) {
		if m := w.members[gone.ID]; m != nil {
			if cmp.Or(w.removers[m.ID], timeline.Provider) == timeline.Provider {
				visit(w, moment{Event: e, removed: m})
			}
			delete(w.members, m.ID)
			w.left[m.ID] = m
		}
	}
	viewer.list = view.Members
	for _, listed := range view.Members {
		if w.left[listed.ID] == nil {
			w.mergeMember(e, listed, visit)
		}
	}
}

func (w *world) mergeMember(e timeline.Event, listed timeline.Member, visit func(*world, moment)) {
	m := w.members[listed.ID]
	if m == nil {
		m = &member{Member: listed}
		for _, host := range w.machinesWhere(func(h *machine) bool { return h.on && h.host.Address == listed.Address }) {
			m.owner = host
		}
		visit(w, moment{Event: e, added: m})
		w.members[m.ID] = m
	}
	if m.ID == e.View.Self {
		m.owner = w.machine(e.Machine)
	}
	if m.Learner && !listed.Learner {
		visit(w, moment{Event: e, promoted: m})
		m.Learner = false
	}
	m.Name = cmp.Or(m.Name, listed.Name)
	if !m.Learner && m.owner != nil {
		m.owner.hasVoted = true
	}
}

func (w *world) apply(e timeline.Event) {
	switch e.Kind {
	case timeline.PoweredOn, timeline.Configured, timeline.PoweredOff, timeline.ProcessStarted, timeline.ProcessStopped,
		timeline.Viewed, timeline.Identified:
		w.applyHost(w.machine(e.Machine), e)
	case timeline.Restored:
		w.applyRestored(w.machine(e.Machine))
	case timeline.RemovalRequested:
		w.removers[e.Member.ID] = e.Actor
	case timeline.FaultInjected:
		w.inject(e)
	case timeline.FaultHealed:
		w.heal(e.Machine, func(kind string) bool {
			return kind != string(control.ForceNewCluster) && (e.Detail == "" || e.Detail == kind)
		})
	case timeline.BackendAdded:
		w.backends[e.Host.Address] = true
	case timeline.BackendDropped:
		delete(w.backends, e.Host.Address)
	case timeline.MachineChanged:
		w.applyMachine(w.machine(e.Machine), *e.MachineState)
	case timeline.NodeChanged:
		w.nodes[e.Node.Name] = !e.Node.Gone
	case timeline.ControlPlaneChanged:
		w.applyGoal(*e.ControlPlane)
	case timeline.SecretChanged:
		if s := w.secret(e.Secret.Name); e.Secret.Digest != "" && (s.digest == "" || w.initialized.IsZero() || w.recent(s.writtenByUser)) {
			s.digest = e.Secret.Digest
		}
	case timeline.Audited:
		w.applyRequest(*e.Request)
	case timeline.TeardownStarted:
		w.teardown, w.owedSince, w.justified = w.now, w.now, w.now
	case timeline.ClusterGone:
		w.gone = true
	default:
	}
}

func (w *world) recent(t time.Time) bool { return w.now.Sub(t) <= probeRound }

func (w *world) applyHost(m *machine, e timeline.Event) {
	switch e.Kind {
	case timeline.PoweredOn:
		m.on, m.host.Address = true, e.Host.Address
	case timeline.Configured:
		m.host = *e.Host
		if m.host.Founder && w.initialized.IsZero() && w.countLive(w.voters()) == 0 {
			// The last founder's cluster ended with it, before it counted.
			w.clusterID, w.members = 0, map[uint64]*member{}
		}
	case timeline.PoweredOff:
		m.on, m.uid = false, ""
		m.setEtcd(false)
	case timeline.ProcessStarted, timeline.ProcessStopped:
		if e.Process == timeline.Etcd {
			m.setEtcd(e.Kind == timeline.ProcessStarted)
		}
		if e.Process == timeline.APIServer {
			m.uid = ""
		}
	case timeline.Viewed:
		m.view, m.hasAnswered = *e.View, m.hasAnswered || e.View.Self != 0
	case timeline.Identified:
		m.uid = e.Detail
		if w.initialized.IsZero() || w.uid == "" && m.host.Founder {
			w.uid = e.Detail
		}
		w.heal(m.name, func(kind string) bool {
			return kind == string(control.RestartService) || kind == string(control.Reboot)
		})
	default:
	}
}

func (m *machine) setEtcd(running bool) {
	m.etcdRunning, m.view, m.list = running, timeline.View{}, nil
}

func (w *world) applyMachine(m *machine, state timeline.MachineState) {
	if m.created.IsZero() {
		m.created = w.now
	}
	if m.Held && !state.Held && state.Stage != "" {
		m.released = true
	}
	if m.Stage != state.Stage {
		m.staged = w.now
	}
	m.MachineState, w.stirred = state, w.now
	if m.restored && m.Node != "" && !m.deleting() && !m.Unhealthy {
		w.endRestore(m)
	}
	if state.Unhealthy {
		w.rollout = false
	}
	if state.Stage == timeline.Gone {
		w.heal(m.name, func(string) bool { return true })
	}
}

func (w *world) applyGoal(goal timeline.ControlPlaneState) {
	before, atFullStrength := w.goal, w.reached() && !w.faulty()
	w.goal = goal
	if goal.Initialized && w.initialized.IsZero() {
		w.initialized = w.now
	}
	if before.Template != "" && goal.Template != before.Template {
		w.templateChanged, w.rollout = w.now, w.rollout || atFullStrength
	}
	if goal.Replicas < before.Replicas {
		w.replicasLowered = w.now
	}
	if goal.Replicas != before.Replicas || goal.MaxSurge != before.MaxSurge && !atFullStrength {
		w.rollout = false
	}
	if goal.Replicas != before.Replicas || goal.Template != before.Template {
		w.stirred, w.owedSince, w.justified = w.now, w.now, w.now
	}
}

func (w *world) applyRequest(r timeline.Request) {
	if strings.HasPrefix(r.User, "system:serviceaccount:") {
		return
	}
	switch {
	case r.Resource == "secrets" && r.Verb == "delete":
		w.secret(r.Name).deletedByUser = w.now
	case r.Resource == "secrets":
		w.secret(r.Name).writtenByUser = w.now
	case r.Resource == "machines" && r.Verb != "create":
		for _, m := range w.machinesWhere(func(m *machine) bool { return m.name == r.Name || r.Verb == "deletecollection" }) {
			m.deletedByUser, w.rollout, w.owedSince = true, false, w.now
		}
	}
	w.stirred = w.now
}
