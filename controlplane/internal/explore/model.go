package explore

import (
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Planner is the function under test.
type Planner func(*state.ControlPlane) plan.Decision

// model lists what can happen next in a world.
type model struct {
	Bounds
	planner Planner
	// decisions holds the planner's answer for each world that looked different to it.
	decisions map[fingerprint]decision
	// moves is reused from one world to the next.
	moves []move
	// named counts the names given out, while a trace is replayed.
	named uint8
}

// move is one thing that can happen, and the world that it leaves.
type move struct {
	cause cause
	// text is a format string that takes the first arity names. mishap is the controller's fault during the move, if
	// any.
	text, mishap string
	names        [2]uint8
	arity        int
	world        world
	// pausesAPI is true of a restart whose loss of quorum the spec accepts.
	pausesAPI bool
	// breach is the invariant that the move breaks, if any.
	breach string
}

// successors returns every move from a world. The slice is valid until the next call.
func (m *model) successors(w *world) []move {
	m.moves = m.moves[:0]
	if w.gone {
		return nil
	}
	m.controller(w)
	m.happen(w, func(c cause) bool { return c == due || c == possible || c == fault && w.mayFail() })
	m.calendar(w)
	if !anyDue(m.moves) {
		m.happen(w, func(c cause) bool { return c == overdue })
	}
	if w.actions > 0 && !w.tornDown {
		m.userActions(w)
	}
	for i := range m.moves {
		next := &m.moves[i]
		next.world.settle()
		if next.breach == "" && next.cause != fault && !next.pausesAPI {
			next.breach = quorumKept(w, &next.world)
		}
	}
	return m.moves
}

// mayFail reports whether a fault may happen now. It excludes faults that come too late for any controller: after the
// probe on which a request in flight was based, or between the promotion of a released server and the pass that removes
// it again.
func (w *world) mayFail() bool {
	inTransit := func(s *server) bool { return s.removalInFlight || s.defragmenting || s.released() && s.votes() }
	return w.faults > 0 && !w.has(inTransit)
}

func (w *world) stalled() bool {
	return w.has(func(s *server) bool { return s.removalInFlight })
}

func (m *model) happen(w *world, allowed func(cause) bool) {
	size := w.size()
	for _, events := range serverEvents {
		for _, e := range events {
			if !allowed(e.cause) || w.dismantled() && &events[0] != &departure[0] {
				continue
			}
			for i := range size {
				if s := &w.servers[i]; e.when(m, w, s) {
					next := &m.next(w, e.cause, e.text, s.name).world
					e.then(next, &next.servers[i])
				}
			}
		}
	}
}

// next adds a move whose world the caller goes on to change.
func (m *model) next(w *world, why cause, text string, names ...uint8) *move {
	m.moves = append(m.moves, move{cause: why, text: text, world: *w})
	next := &m.moves[len(m.moves)-1]
	next.arity = copy(next.names[:], names)
	if why == fault {
		next.world.faults--
	}
	if why == action {
		next.world.actions--
	}
	return next
}

func (c cause) fair() bool { return c == due || c == overdue }

func anyDue(moves []move) bool {
	for i := range moves {
		if moves[i].cause.fair() {
			return true
		}
	}
	return false
}
