package explore

import (
	"fmt"
	"slices"
	"strings"
)

// Violation is a broken invariant and a shortest history that leads to it.
type Violation struct {
	Breach string   `json:"breach"`
	Trace  []string `json:"trace"`
}

func (v *Violation) String() string {
	return strings.Join(v.Trace, "\n") + "\nBROKEN " + v.Breach + "\n"
}

// replay walks a path again without renumbering, so that each server keeps its name. last is the number of a move
// from the path's end, or -1.
func (s *search) replay(path []int32, last int, breach string) *Violation {
	m := model{Bounds: s.Bounds, planner: s.model.planner, decisions: map[fingerprint]decision{}}
	w := s.Bounds.origins()[path[0]]
	m.named = uint8(w.size())
	trace := []string{"given " + w.String()}
	take := func(next move) {
		w = next.world
		w.each(func(s *server) { m.named = max(m.named, s.name+1) })
		trace = append(trace, fmt.Sprintf("%3d. %s", len(trace), &next))
	}
	for _, to := range path[1:] {
		moves := m.successors(&w)
		take(moves[slices.IndexFunc(moves, func(next move) bool {
			same := next.world.renumbered()
			return s.index[same.fingerprint()] == to
		})])
	}
	if last >= 0 {
		take(m.successors(&w)[last])
	}
	trace = append(trace, "leaves "+w.String())
	if last < 0 {
		for _, blocker := range m.planner(m.observe(&w)).Blockers {
			trace = append(trace, fmt.Sprintf("waits  %s: %s", blocker.Reason, blocker.What))
		}
	}
	return &Violation{Breach: breach, Trace: trace}
}

func (m *move) String() string {
	names := []any{identities[m.names[0]].machine, identities[m.names[1]].machine}
	text := fmt.Sprintf(m.text, names[:m.arity]...) + m.mishap
	if m.cause == fault {
		return "FAULT " + text
	}
	return text
}

func (w *world) String() string {
	if w.size() == 0 {
		return "no server"
	}
	var servers []string
	w.each(func(s *server) { servers = append(servers, s.String()) })
	if w.placeholder {
		servers = append(servers, "placeholder")
	}
	return strings.Join(servers, " ")
}

func (s *server) String() string {
	words := []string{
		[...]string{notYet: "no member", learner: "learner", voter: "voter", removed: "member removed"}[s.member],
		[...]string{noMachine: "no Machine", preDrain: "deleted", draining: "draining", preTerminate: "drained"}[s.machine],
		[...]string{
			muted: "muted", restarting: "restarting", kubeletDead: "kubelet dead", down: "down", reset: "reset",
		}[s.ailment],
		[...]string{unreachable: "Node unreachable", nodeDeleted: "Node deleted"}[s.node],
		unless(!s.exists() || s.hasNodeRef(), "no NodeRef"),
		unless(!s.doomed, "never starts"),
		unless(!s.outdated, "outdated"),
		unless(s.update != updating, "updating"),
		unless(!s.unhealthy, "unhealthy"),
		unless(!s.released(), "released"),
	}
	if s.leads {
		words[0] = "leader"
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	return identities[s.name].machine + "(" + strings.Join(words, ", ") + ")"
}
