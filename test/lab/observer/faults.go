package observer

import (
	"slices"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// This file says what each injected fault causes. A fault excuses that and nothing else.

// fault lasts from start to end, which is zero until it is healed. One without a machine disrupts the whole cluster.
type fault struct {
	machine, kind string
	start, end    time.Time
}

func (f *fault) active() bool { return f.end.IsZero() }

func (f *fault) activeAfter(t time.Time) bool { return f.active() || f.end.After(t) }

func (f *fault) is(kinds ...control.Fault) bool { return slices.Contains(kinds, control.Fault(f.kind)) }

// severs says whether the fault parts a member from its leader.
func (f *fault) severs() bool {
	return f.kind == string(control.LaggingLearner) || f.is(control.PowerOff, control.KillEtcd, control.FreezeEtcd,
		control.CutPeers, control.RestartService, control.Reboot, control.ForceNewCluster, control.Freeze, control.CutOff)
}

func (w *world) anyFault(matches func(*fault) bool) bool {
	return slices.ContainsFunc(w.faults, matches)
}

func (w *world) faulty() bool { return w.anyFault((*fault).active) }

func (w *world) hasFault(m *machine) bool {
	return w.anyFault(func(f *fault) bool { return f.machine == m.name && f.active() })
}

func (w *world) severed(m *machine) bool {
	return w.anyFault(func(f *fault) bool { return f.machine == m.name && f.active() && f.severs() })
}

func (w *world) disrupted() bool {
	return w.anyFault(func(f *fault) bool { return f.machine == "" && f.active() })
}

func (w *world) split() bool {
	return w.anyFault(func(f *fault) bool { return f.is(control.ForceNewCluster) && f.active() })
}

// outOfReach says whether a provider cannot talk to a server's etcd, because its kubelet forwards no port.
func (w *world) outOfReach(m *machine) bool {
	return w.anyFault(func(f *fault) bool {
		return f.machine == m.name && f.is(control.StopKubelet) && f.activeAfter(w.now.Add(-probeRound))
	})
}

// countUnnoticed counts the voters that are not live because of a fault that the provider's last look may have missed.
// That look is at most a probe round old, and began after the leaver, if there is one, had reached its present stage.
func (w *world) countUnnoticed(voters []*member, leaver *member) int {
	looked := w.now.Add(-probeRound)
	if leaver != nil && leaver.owner != nil && leaver.owner.staged.Add(-watchLag).After(looked) {
		looked = leaver.owner.staged.Add(-watchLag)
	}
	struck := func(m *member) bool {
		return m.owner != nil && w.anyFault(func(f *fault) bool {
			return f.machine == m.owner.name && f.severs() && f.start.After(looked)
		})
	}
	count := 0
	for _, voter := range voters {
		// A sound voter is without a leader for a moment when another is struck.
		electing := !w.dead(voter) && slices.ContainsFunc(w.voters(), struck)
		if !w.live(voter) && (struck(voter) || electing) {
			count++
		}
	}
	return count
}

// span is a stretch of time.
type span struct{ from, to time.Time }

// noteOutage records the time since from if faults kept the cluster from taking writes, with the time to recover.
func (w *world) noteOutage(from time.Time) {
	struck := w.anyFault(func(f *fault) bool {
		return f.severs() && w.machine(f.machine).Server && f.activeAfter(from.Add(-recovery))
	})
	if !w.disrupted() && (!struck || w.takesWrites()) {
		return
	}
	if last := len(w.outages) - 1; last >= 0 && w.outages[last].to.After(from) {
		w.outages[last].to = w.now.Add(recovery)
		return
	}
	w.outages = append(w.outages, span{from, w.now.Add(recovery)})
}

// outageDuring returns how much of a span the faults account for.
func (w *world) outageDuring(s span) time.Duration {
	var total time.Duration
	for _, outage := range w.outages {
		total += max(min(outage.to.Sub(s.from), s.to.Sub(s.from))-max(outage.from.Sub(s.from), 0), 0)
	}
	return total
}

// takesWrites says whether etcd has a quorum and a leader, and the endpoint leads to a sound server.
func (w *world) takesWrites() bool {
	leads := func(m *member) bool { return w.live(m) && m.owner.view.Leader == m.ID }
	if w.lacksQuorum() || len(w.members) > 0 && !slices.ContainsFunc(w.voters(), leads) {
		return false
	}
	return slices.ContainsFunc(w.servers(), func(m *machine) bool {
		return m.uid != "" && !w.severed(m) && (len(w.backends) == 0 || w.backends[m.host.Address])
	})
}

func (w *world) inject(e timeline.Event) {
	w.faults = append(w.faults, &fault{machine: e.Machine, kind: e.Detail, start: w.now})
	w.stirred, w.rollout = w.now, false
}

func (w *world) heal(machine string, ends func(kind string) bool) {
	for _, f := range w.faults {
		if f.machine == machine && f.active() && ends(f.kind) {
			f.end, w.stirred = w.now, w.now
		}
	}
}
