package explore

import "slices"

// Result is the outcome of one exploration. It stops at the first violation.
type Result struct {
	Bounds      Bounds `json:"bounds"`
	States      int    `json:"states"`
	Transitions int    `json:"transitions"`
	// Rests counts the states in which nothing more is due, by the end that they have reached.
	Rests     map[string]int `json:"rests"`
	Violation *Violation     `json:"violation,omitempty"`
}

// Explore visits, breadth first, every world within the bounds.
func Explore(planner Planner, bounds Bounds) Result {
	s := newSearch(planner, bounds)
	s.run()
	return s.Result
}

// search is a graph of worlds, which it numbers in the order of their discovery.
type search struct {
	Result
	model model
	index map[fingerprint]int32
	// frontier holds the worlds that are yet to be expanded.
	frontier []world
	// parent is the world from which each was first reached; an origin has none, which is -1.
	parent []int32
	// fair holds the targets of every due move. Those from world i begin at fairFrom[i].
	fair, fairFrom []int32
}

func newSearch(planner Planner, bounds Bounds) *search {
	s := &search{
		Result: Result{Bounds: bounds, Rests: map[string]int{}},
		model:  model{Bounds: bounds, planner: planner, decisions: map[fingerprint]decision{}},
		index:  map[fingerprint]int32{},
	}
	for _, origin := range bounds.origins() {
		s.discover(&origin, -1)
	}
	return s
}

func (s *search) run() {
	for at := int32(0); len(s.frontier) > 0 && s.Violation == nil; at++ {
		s.expand(at, &s.frontier[0])
		s.frontier = s.frontier[1:]
	}
	s.States = len(s.parent)
	if s.Violation != nil || s.Bounds.SafetyOnly {
		return
	}
	s.fairFrom = append(s.fairFrom, int32(len(s.fair)))
	if cycle := s.fairCycle(); cycle != nil {
		s.Violation = s.replay(append(s.pathTo(cycle[0]), cycle[1:]...), -1, "progress: the last steps can repeat for ever")
	}
}

func (s *search) discover(w *world, parent int32) int32 {
	same := w.renumbered()
	key := same.fingerprint()
	at, known := s.index[key]
	if !known {
		at = int32(len(s.parent))
		s.index[key] = at
		s.frontier, s.parent = append(s.frontier, same), append(s.parent, parent)
	}
	return at
}

func (s *search) expand(at int32, w *world) {
	moves := s.model.successors(w)
	s.Transitions += len(moves)
	s.fairFrom = append(s.fairFrom, int32(len(s.fair)))
	for i := range moves {
		next := &moves[i]
		if next.breach != "" {
			s.Violation = s.replay(s.pathTo(at), i, next.breach)
			return
		}
		if to := s.discover(&next.world, at); next.cause.fair() {
			s.fair = append(s.fair, to)
		}
	}
	if s.Bounds.SafetyOnly {
		return
	}
	breach := s.model.checkWait(w)
	if breach == "" && !anyDue(moves) {
		var end string
		end, breach = s.model.checkRest(w)
		s.Rests[end]++
	}
	if breach != "" {
		s.Violation = s.replay(s.pathTo(at), -1, breach)
	}
}

func (s *search) pathTo(at int32) []int32 {
	var path []int32
	for ; at >= 0; at = s.parent[at] {
		path = append(path, at)
	}
	slices.Reverse(path)
	return path
}

// fairCycle finds a cycle of due moves, with its first world repeated at the end. Without one, every history in which
// faults stop comes to rest.
func (s *search) fairCycle() []int32 {
	finished := make([]bool, len(s.parent))
	var path []int32
	var visit func(at int32) []int32
	visit = func(at int32) []int32 {
		if finished[at] {
			return nil
		}
		if i := slices.Index(path, at); i >= 0 {
			return append(path[i:], at)
		}
		path = append(path, at)
		for _, to := range s.fair[s.fairFrom[at]:s.fairFrom[at+1]] {
			if cycle := visit(to); cycle != nil {
				return cycle
			}
		}
		path, finished[at] = path[:len(path)-1], true
		return nil
	}
	for at := range s.parent {
		if cycle := visit(int32(at)); cycle != nil {
			return cycle
		}
	}
	return nil
}
