// Package explore drives a planner through every interleaving of a small model of Cluster API, RKE2 and etcd. Only
// tests use it.
//
// A world is the true state. The planner sees only what observe makes of it, and its steps are checked against the
// world by code that shares nothing with the planner.
package explore

import "hash/maphash"

// room is the most servers in a world: five replicas, a surge, a stray member, and the extra Machine that a broken
// planner creates.
const room = 8

// world is one state. It is made of single bytes, which makes it quick to copy and to hash.
type world struct {
	// servers is in order of age, with the unused entries last.
	servers [room]server

	replicas, surge uint8
	edit            edit
	tornDown, gone  bool
	// hosts is the size of the pool, if there is one.
	hosts uint8
	// faultySpec is true while no server made from the spec would start.
	faultySpec bool
	// placeholder is true while etcd's one place for a learner is taken by a member without a process.
	placeholder bool

	initialized bool
	creation    creation
	// repairRecorded is whether the control plane holds a remediation record.
	repairRecorded bool

	// closed is true between maintenance windows, and fleetFull while others hold every slot.
	closed, fleetFull   bool
	slot, snapshotSaved bool
	request             request
	restore             restore
	// copySpent is true once a founder has been given the snapshot's copy.
	copySpent bool
	// updater is true if the spec asks for Drover's own, and inPlaceOnly if it forbids a replacement too.
	updater, inPlaceOnly bool

	// faults and actions are how many are still to come.
	faults, actions uint8
}

// server is a Machine, its host, its Node and its etcd member. The member may outlast the rest.
type server struct {
	// name tells servers apart in a trace. The search renumbers them, so that different histories can reach the same
	// world.
	name uint8

	machine      phase
	outdated     bool
	bootstrap    bootstrap
	unhealthy    bool
	hooked       bool
	balancerHook bool
	foreignHook  bool
	drainWaived  bool
	// original is true if it was made from the first spec, and doomed if from one with which it never starts.
	original, doomed bool
	// replacement is true if a repair made it, and the number of retries is limited.
	replacement bool

	ailment ailment
	node    node
	member  member
	leads   bool
	update  update
	bloated bool
	// defragmenting is true from the request to defragment until the member stops for it.
	defragmenting bool

	// remediated is true if the remediation record names the Machine, and sinceRepair if the Machine is newer than the
	// record.
	remediated, sinceRepair bool
	// cacheLags is true while the controller's cache lacks the Machine's deletion or, if there is none, its creation.
	cacheLags bool
	// removalInFlight is true while the controller's request to remove the member has yet to reach etcd.
	removalInFlight bool
}

type phase uint8

const (
	noMachine phase = iota
	running
	preDrain
	draining
	preTerminate
)

type bootstrap uint8

const (
	noData bootstrap = iota
	founds
	joins
)

type ailment uint8

const (
	well ailment = iota
	// muted and restarting always end. The others may last for ever.
	muted
	restarting
	kubeletDead
	// down is a dead host or a dead etcd: a kubelet reports only through its own server's etcd, so they look alike.
	down
	// reset is a server that was restarted as a cluster of its own.
	reset
)

type node uint8

const (
	noNode node = iota
	// unclaimed has no NodeRef yet. Every later value has one.
	unclaimed
	ready
	unreachable
	nodeDeleted
)

type member uint8

const (
	notYet member = iota
	learner
	voter
	removed
)

// edit is the last thing that the user did to the spec, if no new server can come of it.
type edit uint8

const (
	sound edit = iota
	unjoinable
	unbuildable
	// wrongToken comes with a change of version.
	wrongToken
)

// creation is how far the creation of the Machine named in the control plane's intent has come.
type creation uint8

const (
	noCreation creation = iota
	begun
	begunFromOldSpec
	// finished names the newest Machine.
	finished
)

func (s *server) exists() bool     { return s.machine != noMachine }
func (s *server) staying() bool    { return s.machine == running }
func (s *server) deleted() bool    { return s.machine > running }
func (s *server) released() bool   { return s.deleted() && !s.hooked }
func (s *server) listed() bool     { return s.member == learner || s.member == voter }
func (s *server) learns() bool     { return s.member == learner }
func (s *server) votes() bool      { return s.member == voter }
func (s *server) hasNodeRef() bool { return s.node >= ready }
func (s *server) leader() bool     { return s.leads }
func (s *server) isReset() bool    { return s.ailment == reset }
func (s *server) stray() bool      { return s.listed() && !s.exists() }

// runs reports whether the host is on and would run etcd as part of the cluster.
func (s *server) runs() bool {
	return s.exists() && s.bootstrap != noData && !s.doomed &&
		(s.ailment == well || s.ailment == muted || s.ailment == kubeletDead)
}

func (s *server) liveVoter() bool { return s.votes() && s.runs() }

// reports is whether the kubelet can reach an API server, which is only ever its own.
func (s *server) reports() bool { return s.liveVoter() && s.ailment != kubeletDead }

// answers is whether a probe reaches the server's etcd.
func (s *server) answers() bool {
	return s.exists() && s.hasNodeRef() && s.node != nodeDeleted && (s.ailment == well && s.listed() || s.isReset())
}

// joining is whether the server is on its way in, with nothing wrong.
func (s *server) joining() bool {
	return s.staying() && !s.unhealthy && s.member < voter
}

func (s *server) joinedAndStaying() bool { return s.staying() && s.votes() && s.hasNodeRef() }

// hasHost is whether the Machine has taken a host. In the model, it does so when it gets its bootstrap data.
func (s *server) hasHost() bool { return s.exists() && s.bootstrap != noData }

func (w *world) poolFull() bool { return w.hosts > 0 && w.count((*server).hasHost) >= int(w.hosts) }

func (w *world) size() int {
	n := 0
	for n < room && (w.servers[n].exists() || w.servers[n].listed()) {
		n++
	}
	return n
}

func (w *world) count(matches func(*server) bool) int {
	n := 0
	for i := range w.size() {
		if matches(&w.servers[i]) {
			n++
		}
	}
	return n
}

func (w *world) has(matches func(*server) bool) bool {
	return w.count(matches) > 0
}

func (w *world) each(change func(*server)) {
	for i := range w.size() {
		change(&w.servers[i])
	}
}

// majority reports whether the voters that match outnumber those that do not.
func (w *world) majority(matches func(*server) bool) bool {
	lead := 0
	for i := range w.servers {
		switch s := &w.servers[i]; {
		case !s.votes():
		case matches(s):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func (w *world) hasQuorum() bool { return w.majority((*server).liveVoter) }

// commits reports whether etcd takes writes, and so whether the cluster's API works.
func (w *world) commits() bool { return w.has((*server).leader) }

// settle draws the immediate consequences of an event, and forgets what can no longer matter.
func (w *world) settle() {
	var kept [room]server
	n, quorum := 0, w.hasQuorum()
	for _, s := range w.servers {
		s.leads = s.leads && s.liveVoter() && quorum
		switch {
		case !s.exists() && !s.listed():
			continue
		case !s.exists():
			s = server{name: s.name, member: s.member, removalInFlight: s.removalInFlight}
		case w.dismantled():
			s = server{name: s.name, machine: s.machine, hooked: s.hooked, balancerHook: s.balancerHook}
		case s.deleted():
			s.outdated, s.bloated, s.original, s.replacement = false, false, false, false
			if s.update != updating {
				s.update = unasked
			}
			s.drainWaived = s.drainWaived && s.machine == draining
			if s.member == removed && s.machine == preTerminate {
				s.ailment, s.unhealthy = well, false
			}
		}
		if !w.repairRecorded {
			s.remediated, s.sinceRepair = false, false
		}
		kept[n] = s
		n++
	}
	w.servers = kept
}

// renumbered names the servers by age.
func (w *world) renumbered() world {
	same := *w
	for i := range w.size() {
		same.servers[i].name = uint8(i)
	}
	return same
}

// fingerprint stands for a world. Among a billion worlds, the odds that two share one are below 1 in 10^20.
type fingerprint [2]uint64

var seeds = [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (w *world) fingerprint() fingerprint {
	return fingerprint{maphash.Comparable(seeds[0], *w), maphash.Comparable(seeds[1], *w)}
}
