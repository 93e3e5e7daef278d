package explore

import "github.com/drover-capi/drover/controlplane/internal/plan"

// Each function here returns the invariant that is broken, or "". They look only at the world, never at what the
// planner observed.

// quorumKept checks that quorum survives a move. It applies to every move but a fault.
func quorumKept(before, after *world) string {
	if before.initialized && !after.dismantled() && before.hasQuorum() && !after.hasQuorum() {
		return "quorum: etcd lost its quorum without a fault"
	}
	return ""
}

func upkeepHarmless(before, after *world) string {
	for i := range before.size() {
		was, is := &before.servers[i], &after.servers[i]
		if is.drainWaived && !was.drainWaived && was.reports() && !before.has((*server).isReset) {
			return "drain first: the drain of a working server was waived"
		}
		if was.hooked && !is.hooked && !before.dismantled() {
			return "leave first: a hook came off outside a teardown or a restore"
		}
	}
	return ""
}

// check returns the invariant that a step breaks in this world, if any.
func (w *world) check(d decision) string {
	switch d.action {
	case plan.CreateMachine:
		return w.checkCreation()
	case plan.DeleteMachine:
		return w.checkDeletion(&w.servers[d.subject])
	case plan.RemoveMember:
		s := &w.servers[d.subject]
		if d.stops && !w.majority(func(o *server) bool { return o != s && o.liveVoter() }) {
			return "quorum: a host was told to stop though its removal needs its vote"
		}
		return w.checkRemoval(s)
	case plan.AddPlaceholder:
		return unless(!w.has((*server).learns) || w.has((*server).isReset),
			"one at a time: a placeholder was added beside a learner")
	case plan.ReleaseMachine:
		return w.checkRelease(&w.servers[d.subject])
	case plan.ExcludeNode:
		s := &w.servers[d.subject]
		balanced := w.has(func(o *server) bool { return o != s && o.liveVoter() && (o.staying() || o.balancerHook) })
		return unless(balanced || !w.initialized || !s.reports() || !s.hasNodeRef() ||
			w.has((*server).isReset) || !w.commits(),
			"data: the last working server was taken out of load balancers")
	case plan.MoveLeader:
		return unless(w.servers[d.via].liveVoter(), "leader: leadership went to a server that is no live voter")
	case plan.MarkInitialized:
		lasting := w.has(func(s *server) bool { return s.staying() && s.votes() })
		return unless(lasting, "one brain: the cluster counts as started by a server that is going")
	default:
		return w.checkMaintenance(d)
	}
}

func unless(holds bool, breach string) string {
	if holds {
		return ""
	}
	return breach
}

func (w *world) checkCreation() string {
	machines := w.count((*server).exists)
	lastVoterHeld := w.count((*server).votes) == 1 && machines == 1 && w.has((*server).deleted)
	switch {
	case !w.initialized && machines > 0:
		return "one brain: a second Machine exists before the cluster has started"
	case machines >= int(w.replicas+w.surge) && !lastVoterHeld:
		return "bounds: there are more Machines than replicas and surge allow"
	case w.copySpent:
		return "data: two founders start at one revision, so that watches miss the second"
	case w.restore > founding:
		return "no ghosts: a Machine may get the name of a restored Node"
	case w.has((*server).stray):
		return "no ghosts: a Machine may get the address that an old member holds"
	case w.has((*server).joining):
		return "one at a time: two Machines are joining"
	case w.edit != sound && w.has(func(s *server) bool { return w.edit != unjoinable || s.outdated && s.listed() }):
		return "futile change: a Machine was created that can never join"
	}
	return ""
}

func (w *world) checkDeletion(s *server) string {
	staying := w.count((*server).staying)
	working := w.count(func(o *server) bool { return o != s && o.staying() && o.liveVoter() })
	switch {
	case !s.unhealthy && !s.outdated && staying <= int(w.replicas):
		return "stability: a Machine was replaced without a cause"
	case !w.initialized || !s.liveVoter():
		return ""
	case w.has((*server).isReset) && !s.unhealthy:
		return "one brain: a working server was given up while there are two clusters"
	case w.edit != sound && s.ailment == well && s.hasNodeRef() && staying <= int(w.replicas):
		return "futile change: a working server was given up though none can replace it"
	case s.unhealthy && s.answers() && w.count((*server).joinedAndStaying) < int(w.replicas):
		return "bounds: a repair gave up a working server while the control plane is short of them"
	case !s.unhealthy && s.hasNodeRef() && working < int(w.replicas+w.surge)-1:
		return "bounds: a rollout left fewer live voters than replicas and surge promise"
	case w.count((*server).votes) == 1:
		return "no wrongful removal: the only server was deleted"
	}
	return ""
}

func (w *world) checkRemoval(s *server) string {
	// A restart of etcd is no reason to cut a drain short, unless a health check has given up on the server.
	needsDrain := s.liveVoter() || s.ailment == restarting && s.node == ready && !s.unhealthy
	switch {
	case s.staying():
		return "no wrongful removal: the member's Machine is not deleted"
	case s.votes() && w.count((*server).votes) == 1:
		return "no wrongful removal: the last voter was removed"
	case needsDrain && s.machine != preTerminate:
		return "drain first: a working voter was removed before its drain ended"
	case needsDrain && s.foreignHook:
		return "drain first: a working voter was removed while another hook held it"
	case s.liveVoter() && w.has(func(o *server) bool { return o.joining() && o.hasHost() }):
		return "one at a time: a live voter left while a Machine was joining"
	case s.leads && s.answers():
		return "leader: a reachable leader was removed without handing over"
	}
	return ""
}

func (w *world) checkRelease(s *server) string {
	// Once the real cluster has lost its quorum, only the one that a reset made is left.
	superseded := w.has((*server).isReset) && !w.hasQuorum()
	return unless(!w.initialized || !s.listed() || superseded,
		"leave first: a Machine was released while etcd lists its member")
}
