package observe

import (
	"maps"
	"slices"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// Memory is what one observation of a control plane keeps for the next. Its zero value is ready for use.
type Memory struct {
	connections workload.Connections
	join        joinCheck
	byMachine   map[string]*history
}

// history is what has been seen of one server.
type history struct {
	// failingSince is when the present run of failed probes began, or zero.
	failingSince time.Time
	// expiryRead is when its API server's certificate was last asked for.
	expiryRead time.Time
	// removed is true once this process has taken its member out of etcd.
	removed bool
	peers   peerActivity
}

// Close closes the connections, and forgets the rest.
func (m *Memory) Close() {
	m.connections.Close()
	m.byMachine, m.join = nil, joinCheck{}
}

// MemberRemoved records that a Machine's member has left etcd. Probing it would only wait for a timeout.
func (m *Memory) MemberRemoved(machine string) {
	if past := m.byMachine[machine]; past != nil {
		past.removed = true
	}
}

// track keeps a history for exactly the given Machines.
func (m *Memory) track(machines []state.Machine) {
	kept := make(map[string]*history, len(machines))
	for i := range machines {
		name := machines[i].Name
		if kept[name] = m.byMachine[name]; kept[name] == nil {
			kept[name] = &history{}
		}
	}
	m.byMachine = kept
}

// reading is how many bytes a leader had received from each peer, at some time between asked and answered.
type reading struct {
	term            uint64
	traffic         etcd.Traffic
	asked, answered time.Time
}

// peerActivity holds, for each of a leader's peers, the first reading that showed its present byte count.
type peerActivity map[uint64]*reading

// update takes in a reading, and returns the peers whose count has not changed since an earlier one.
func (a *peerActivity) update(latest reading) []state.IdlePeer {
	var idle []state.IdlePeer
	next := peerActivity{}
	for _, id := range slices.Sorted(maps.Keys(latest.traffic)) {
		first := (*a)[id]
		// A new term starts the count again: the leader may have been a follower in between, and followers do not talk
		// to each other.
		if first == nil || first.term != latest.term || first.traffic[id] != latest.traffic[id] {
			first = &latest
		} else {
			idle = append(idle, state.IdlePeer{Member: state.ID(id), For: latest.asked.Sub(first.answered)})
		}
		next[id] = first
	}
	*a = next
	return idle
}
