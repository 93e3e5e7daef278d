package explore

// cause says whether an event must happen, and what it uses up.
type cause uint8

const (
	// due events happen in the end, if they stay possible.
	due cause = iota
	// overdue events are timeouts: they are due once nothing else is.
	overdue
	// possible events may never happen.
	possible
	fault
	action
)

// event is something that happens to one server and is not the controller's doing.
type event struct {
	cause cause
	// text is a format string that takes the server's name.
	text string
	when func(*model, *world, *server) bool
	then func(*world, *server)
}

// arrival is how a Machine becomes a server.
var arrival = []event{
	{due, "%s gets bootstrap data that founds a cluster", func(_ *model, w *world, s *server) bool {
		return s.staying() && s.bootstrap == noData && !w.initialized &&
			!w.has(func(o *server) bool { return o.bootstrap != noData })
	}, func(_ *world, s *server) { s.bootstrap = founds }},

	{due, "%s gets bootstrap data that joins the cluster", func(_ *model, w *world, s *server) bool {
		return s.staying() && s.bootstrap == noData && w.initialized && !w.poolFull()
	}, func(_ *world, s *server) { s.bootstrap = joins }},

	{due, "%s starts etcd as its only voter", func(_ *model, _ *world, s *server) bool {
		return s.bootstrap == founds && s.runs() && s.member == notYet
	}, func(_ *world, s *server) { s.member, s.leads, s.bootstrap = voter, true, joins }},

	{due, "%s adds itself as a learner", func(_ *model, w *world, s *server) bool {
		return w.asksToJoin(s) && w.count((*server).liveVoter) == w.count((*server).votes)
	}, func(_ *world, s *server) { s.member = learner }},

	{possible, "%s adds itself as a learner though a voter is down, as etcd 3.6 allows",
		func(_ *model, w *world, s *server) bool {
			live, voters := w.count((*server).liveVoter), w.count((*server).votes)
			return w.asksToJoin(s) && live < voters && 2*live > voters+1
		}, func(_ *world, s *server) { s.member = learner }},

	{due, "RKE2 promotes %s", func(_ *model, w *world, s *server) bool {
		return s.learns() && s.runs() && w.commits() &&
			(!s.released() || w.count((*server).liveVoter) == w.count((*server).votes))
	}, func(_ *world, s *server) { s.member = voter }},

	{possible, "RKE2 evicts the stalled learner %s", func(_ *model, w *world, s *server) bool {
		return s.learns() && w.commits() && (s.ailment == down || !s.exists())
	}, func(_ *world, s *server) { s.member = removed }},

	{due, "%s registers its Node", func(_ *model, w *world, s *server) bool {
		return s.node == noNode && s.reports() && w.commits()
	}, func(_ *world, s *server) { s.node = unclaimed }},

	{due, "%s gets its NodeRef", func(_ *model, w *world, s *server) bool {
		return s.node == unclaimed && w.commits()
	}, func(_ *world, s *server) { s.node = ready }},

	{due, "%s is elected", func(_ *model, w *world, s *server) bool {
		return s.liveVoter() && !w.commits() && w.hasQuorum()
	}, func(_ *world, s *server) { s.leads = true }},
}

func (w *world) asksToJoin(s *server) bool {
	return s.member == notYet && s.bootstrap == joins && s.runs() && w.commits() &&
		!w.has((*server).learns) && !w.placeholder
}

// departure is Cluster API's deletion of a Machine.
var departure = []event{
	{due, "the drain of %s begins", func(_ *model, w *world, s *server) bool {
		return s.machine == preDrain && (!s.balancerHook || w.skipsDrain(s))
	}, func(w *world, s *server) { w.drain(s) }},

	// Cluster API does not wait for the pods and volumes of an unreachable Node.
	{due, "the drain of %s ends", func(_ *model, w *world, s *server) bool {
		return s.machine == draining && (w.skipsDrain(s) || s.drainWaived || w.commits() && (s.reports() || s.node != ready))
	}, func(_ *world, s *server) { s.machine = preTerminate }},

	{due, "the other controller takes its hook off %s", func(_ *model, _ *world, s *server) bool {
		return s.machine == preTerminate && s.foreignHook
	}, func(_ *world, s *server) { s.foreignHook = false }},

	{due, "%s is powered off and its Machine is gone", func(_ *model, _ *world, s *server) bool {
		return s.machine == preTerminate && !s.hooked && !s.foreignHook
	}, (*world).powerOff},
}

func (w *world) skipsDrain(s *server) bool {
	return w.dismantled() || !s.hasNodeRef() || s.node == nodeDeleted || !w.has((*server).staying)
}

func (w *world) delete(s *server) {
	s.machine, s.cacheLags = preDrain, false
	if !s.balancerHook || w.skipsDrain(s) {
		w.drain(s)
	}
}

func (w *world) drain(s *server) {
	s.machine = draining
	if w.skipsDrain(s) {
		s.machine = preTerminate
	}
}

func (w *world) powerOff(s *server) {
	if w.creation == finished && s == &w.servers[w.size()-1] {
		w.creation = begun
	}
	if !w.initialized {
		s.member = removed
	}
	s.machine = noMachine
}

// health is how trouble is noticed, and how it passes.
var health = []event{
	{due, "the Node of %s becomes unreachable", func(_ *model, w *world, s *server) bool {
		return s.node == ready && w.commits() && s.silenced() && (s.machine != preTerminate || s.listed())
	}, func(_ *world, s *server) { s.node = unreachable }},

	{due, "%s fails its health check", func(_ *model, _ *world, s *server) bool {
		return s.staying() && !s.unhealthy && s.node >= unreachable
	}, markUnhealthy},

	{overdue, "%s fails its health check for not starting in time", func(_ *model, w *world, s *server) bool {
		// A health check that timed out on these would only make the same Machine again, for ever.
		hopeless := s.doomed || !s.hasHost() && w.poolFull()
		return s.staying() && !s.unhealthy && (!s.hasNodeRef() || !w.initialized) && !hopeless
	}, markUnhealthy},

	{possible, "%s passes its health check again", func(_ *model, _ *world, s *server) bool {
		return s.staying() && s.unhealthy && s.node == ready && !s.silenced()
	}, func(_ *world, s *server) { s.unhealthy = false }},

	{due, "%s answers again", func(_ *model, _ *world, s *server) bool {
		return s.ailment == muted || s.ailment == restarting
	}, heal},

	{possible, "%s comes back", func(_ *model, w *world, s *server) bool {
		return (s.ailment == down || s.ailment == kubeletDead) && s.member != removed && !w.stalled()
	}, heal},

	{due, "the extension finishes updating %s", func(_ *model, _ *world, s *server) bool {
		return s.update == updating && s.ailment == well
	}, func(_ *world, s *server) { s.update = unasked }},

	{due, "the updater has prepared and drained %s", func(_ *model, w *world, s *server) bool {
		return s.update == preparing && s.reports() && w.commits()
	}, func(_ *world, s *server) { s.update = prepared }},

	{due, "%s stops to be defragmented", func(_ *model, _ *world, s *server) bool {
		return s.defragmenting
	}, func(_ *world, s *server) { s.defragmenting, s.ailment = false, max(s.ailment, restarting) }},

	{due, "the cache catches up with %s", func(_ *model, _ *world, s *server) bool {
		return s.cacheLags
	}, func(_ *world, s *server) { s.cacheLags = false }},
}

// silenced is whether the kubelet stays away for long enough to be missed.
func (s *server) silenced() bool { return s.ailment >= kubeletDead || s.member == removed }

func markUnhealthy(_ *world, s *server) { s.unhealthy = true }

func heal(_ *world, s *server) {
	s.ailment = well
	if s.node == unreachable {
		s.node = ready
	}
}

// mishaps are the faults of a server. The controller's faults are modelled with its writes.
var mishaps = []event{
	{fault, "%s dies, or its etcd does", func(_ *model, _ *world, s *server) bool {
		return s.member != removed && (s.runs() || s.isReset())
	}, func(_ *world, s *server) { s.ailment = down }},

	{fault, "the kubelet of %s dies", func(_ *model, _ *world, s *server) bool {
		return s.reports()
	}, func(_ *world, s *server) { s.ailment = kubeletDead }},

	{fault, "the etcd of %s restarts", func(_ *model, _ *world, s *server) bool {
		return s.ailment == well && s.liveVoter()
	}, func(_ *world, s *server) { s.ailment = restarting }},

	{fault, "%s restarts after its removal, and asks to join again", func(_ *model, w *world, s *server) bool {
		return s.deleted() && s.member == removed && s.runs() && w.initialized
	}, func(_ *world, s *server) { s.member = notYet }},

	{fault, "probes of %s get no answer", func(_ *model, _ *world, s *server) bool {
		return s.ailment == well && s.answers()
	}, func(_ *world, s *server) { s.ailment = muted }},

	{fault, "the host of %s refuses its update, or undoes it", func(_ *model, w *world, s *server) bool {
		return w.updater && s.staying() && s.ailment == well && (s.update == preparing || s.update == updating && !s.outdated)
	}, func(_ *world, s *server) { s.update, s.outdated = failed, true }},

	{fault, "a health check fires on %s", func(_ *model, _ *world, s *server) bool {
		return s.staying() && !s.unhealthy
	}, markUnhealthy},

	{fault, "the Node of %s is deleted, and RKE2 removes its member", func(_ *model, w *world, s *server) bool {
		return s.hasNodeRef() && s.votes() && w.commits() && w.count((*server).liveVoter) > 2
	}, func(_ *world, s *server) { s.node, s.member, s.ailment = nodeDeleted, removed, well }},
}

var serverEvents = [][]event{arrival, departure, health, mishaps}
