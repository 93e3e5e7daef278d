package explore

import (
	"fmt"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

// The model has no clock. Machines are a minute apart in age, and every waiting period has passed.
var (
	epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	now   = epoch.Add(24 * time.Hour)
)

const (
	version        = "v1.34.3+rke2r1"
	earlierVersion = "v1.34.2+rke2r1"
	// absent names a Machine that a record refers to and that does not exist.
	absent = "absent"
)

// identity is what a server is called.
type identity struct {
	machine, member string
	addresses       []string
}

var identities = func() (all [26]identity) {
	for i := range all {
		name := string(rune('A' + i))
		all[i] = identity{name, fmt.Sprintf("%s-%08x", name, i), []string{fmt.Sprintf("192.0.2.%d", i+1)}}
	}
	return all
}()

func (s *server) id() state.ID { return state.ID(s.name) + 1 }

var (
	phases = [...]state.Phase{preDrain: state.PreDrain, draining: state.Draining, preTerminate: state.PreTerminate}

	readyPods     = []state.Pod{{Component: state.APIServer, Ready: state.Yes}}
	unknownPods   = []state.Pod{{Component: state.APIServer, Problem: "its Node does not report"}}
	oneChange     = []string{"spec"}
	placeholder   = state.Member{ID: 1 << 32, Learner: true, PeerHosts: []string{state.PlaceholderHost}}
	earlierRepair = &state.Remediation{Machine: "an earlier one", Timestamp: now}
	noRetries     = state.Retries{Max: new(0), MinHealthy: time.Hour}
	otherHook     = []string{"another controller's hook"}
)

// observe is what live reads and probes tell of a world.
func (b Bounds) observe(w *world) *state.ControlPlane {
	connected := w.commits() || w.has((*server).isReset)
	observed := &state.ControlPlane{
		Now: now, Deleting: w.tornDown, Initialized: w.started(),
		Spec: state.Spec{
			Replicas: int(w.replicas), MaxSurge: int(w.surge), Version: version,
			ExcludeFromLoadBalancers: b.Hooks, Template: "the template", TemplateMissing: w.edit == unbuildable,
		},
		Intent:   w.intent(),
		Cluster:  state.Cluster{Name: "model", InfrastructureReady: true, HasEndpoint: true},
		Workload: state.Workload{Connected: connected, Attempted: true, Serving: connected},
		Machines: make([]state.Machine, 0, w.size()),
	}
	observed.Workload.Mismatches.Token = w.edit == wrongToken
	if b.NoRetries {
		observed.Spec.Retries = noRetries
	}
	b.observeMaintenance(w, observed)
	members := w.members()
	for i := range w.size() {
		if s := &w.servers[i]; s.exists() {
			machine := b.machine(w, s)
			machine.Created = created(i)
			if connected {
				machine.Node, machine.Etcd = s.observedNode(), w.probe(s, members)
				if s.bloated {
					machine.Etcd.DBSize, machine.Etcd.DBUnused = 1<<30, 1<<29
				}
			}
			observed.Machines = append(observed.Machines, machine)
		}
	}
	return observed
}

// appearance returns a fingerprint that is equal for worlds that observe cannot tell apart.
func (w *world) appearance() fingerprint {
	seen := *w
	seen.faults, seen.actions = 0, 0
	for i := range seen.servers {
		s := &seen.servers[i]
		s.ailment = [...]ailment{muted: muted, kubeletDead: muted, restarting: down, down: down, reset: reset}[s.ailment]
		if s.node == unclaimed {
			s.node = noNode
		}
	}
	return seen.fingerprint()
}

func created(position int) time.Time {
	return epoch.Add(time.Duration(position) * time.Minute)
}

func (w *world) intent() state.Intent {
	intent := state.Intent{Initialized: w.started(), NextMachineOutdated: w.creation == begunFromOldSpec}
	if w.creation == finished {
		intent.NextMachine = identities[w.servers[w.size()-1].name].machine
	} else if w.creation != noCreation {
		intent.NextMachine = absent
	}
	if w.repairRecorded {
		intent.Remediation = &state.Remediation{Machine: absent, Timestamp: now}
		for i := w.size() - 1; i >= 0; i-- {
			if w.servers[i].remediated {
				intent.Remediation.Machine = identities[w.servers[i].name].machine
			}
			if w.servers[i].sinceRepair {
				intent.Remediation.Timestamp = created(i).Add(-time.Second)
			}
		}
	}
	return intent
}

func (b Bounds) machine(w *world, s *server) state.Machine {
	machine := state.Machine{
		Name: identities[s.name].machine, Version: version, Unhealthy: s.unhealthy, Defragmenting: s.defragmenting,
		Bootstrapped: s.hasHost() || w.poolFull(), Provisioned: s.hasHost(),
		Hooks:    state.Hooks{Member: s.hooked, LoadBalancer: s.balancerHook},
		Deletion: state.Deletion{Phase: phases[s.machine], Since: epoch, DrainWaived: s.drainWaived},
	}
	if machine.Provisioned && !b.NoAddresses {
		machine.Addresses = identities[s.name].addresses
	}
	if s.replacement {
		machine.Replaces = earlierRepair
	}
	if s.hasNodeRef() {
		machine.Node = state.Node{Name: machine.Name, Pods: unknownPods}
	}
	if s.foreignHook {
		machine.Hooks.ForeignPreTerminate = otherHook
	} else if s.machine == preTerminate && !s.hooked {
		machine.Deletion.Phase = state.Terminating
	}
	if s.outdated {
		machine.Differences = oneChange
		if w.edit == unjoinable {
			machine.Conflicts = oneChange
		}
		if b.Gated {
			machine.Version = earlierVersion
		}
	}
	if (b.InPlace || b.Updater) && (s.outdated || s.update == updating) {
		machine.Update.Stage = updateStages[s.update]
	}
	if b.Updater && s.update == updating {
		// Its objects change only once it has succeeded.
		machine.Differences = oneChange
	}
	return machine
}

func (s *server) observedNode() state.Node {
	name := identities[s.name].machine
	switch s.node {
	case ready:
		return state.Node{Name: name, Exists: state.Yes, Ready: state.Yes, Pods: readyPods}
	case unreachable:
		return state.Node{Name: name, Exists: state.Yes, Pods: unknownPods}
	case nodeDeleted:
		return state.Node{Name: name, Exists: state.No, Pods: unknownPods}
	default:
		return state.Node{}
	}
}

// members is the committed member list. A learner is shown without its name, which is the harder case.
func (w *world) members() []state.Member {
	list := make([]state.Member, 0, w.size())
	for i := range w.size() {
		if s := &w.servers[i]; s.listed() {
			list = append(list, s.asMember())
		}
	}
	if w.placeholder {
		list = append(list, placeholder)
	}
	return list
}

func (s *server) asMember() state.Member {
	listed := state.Member{ID: s.id(), PeerHosts: identities[s.name].addresses, Learner: s.learns()}
	if !listed.Learner {
		listed.Name = identities[s.name].member
	}
	return listed
}

func (w *world) probe(s *server, members []state.Member) state.MemberStatus {
	if !s.answers() {
		return state.MemberStatus{Problem: "does not answer"}
	}
	// A reset keeps the IDs of the member and the cluster.
	status := state.MemberStatus{Member: s.id(), Cluster: 1, Term: 1}
	switch {
	case s.isReset():
		status.Leader, status.Term, status.Members = s.id(), 2, []state.Member{s.asMember()}
		if w.placeholder {
			status.Members = append(status.Members, placeholder)
		}
	case !w.commits():
		status.Problem = "has no leader"
	default:
		status.Members = members
		for i := range w.size() {
			other := &w.servers[i]
			if other.leads {
				status.Leader = other.id()
			}
			if s.leads && other.listed() && !other.runs() {
				status.Disconnected = append(status.Disconnected, other.id())
			}
		}
	}
	return status
}

// cached returns the observed state with its Machines lagging as the controller's cache does. Probes are always live.
func (w *world) cached(live *state.ControlPlane) *state.ControlPlane {
	stale := *live
	stale.Machines = nil
	for _, machine := range live.Machines {
		s := &w.servers[w.position(machine.Name)]
		if s.cacheLags && s.staying() {
			continue
		}
		if s.cacheLags {
			machine.Deletion = state.Deletion{}
		}
		stale.Machines = append(stale.Machines, machine)
	}
	return &stale
}

// position finds a server by its Machine's name.
func (w *world) position(machine string) int8 {
	return w.positionOf(state.ID(machine[0]-'A') + 1)
}

func (w *world) positions(machines []string) (named [room]bool) {
	for _, machine := range machines {
		named[w.position(machine)] = true
	}
	return named
}

func (w *world) positionOf(id state.ID) int8 {
	var i int8
	for w.servers[i].id() != id {
		i++
	}
	return i
}
