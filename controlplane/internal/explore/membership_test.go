package explore

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func shape(members []state.Member) (voters, learners int) {
	for _, m := range members {
		if m.Learner {
			learners++
		} else {
			voters++
		}
	}
	return voters, learners
}

// Allowed speaks for the model, so the model must make no other transition, and each kind that Allowed accepts.
func TestAllowedIsWhatTheModelDoes(t *testing.T) {
	bounds := Bounds{Start: Empty, Replicas: 3, Surge: 1, Faults: 1, Actions: 1}
	s := newSearch(plan.Decide, bounds)
	kinds := map[string]bool{}
	for at := int32(0); len(s.frontier) > 0; at++ {
		w := s.frontier[0]
		for _, next := range s.model.successors(&w) {
			s.discover(&next.world, at)
			before, after := w.members(), next.world.members()
			if next.world.tornDown || !w.initialized && len(after) == 0 {
				continue // The cluster is destroyed.
			}
			if err := Allowed(before, after); err != nil {
				t.Fatalf("in %s, %s: %v", &w, &next, err)
			}
			v0, l0 := shape(before)
			v1, l1 := shape(after)
			kinds[fmt.Sprintf("%+d voters %+d learners", v1-v0, l1-l0)] = true
		}
		s.frontier = s.frontier[1:]
	}
	want := map[string]bool{
		"+0 voters +0 learners": true, "+1 voters +0 learners": true, "+0 voters +1 learners": true,
		"+1 voters -1 learners": true, "-1 voters +0 learners": true, "+0 voters -1 learners": true,
	}
	if !maps.Equal(kinds, want) {
		t.Errorf("the model's transitions are %v, want %v", kinds, want)
	}
}

func TestCheckRecord(t *testing.T) {
	members := strings.NewReplacer(
		"A", `{"id":"a","name":"one"}`, "R", `{"id":"a","name":"other"}`, "B", `{"id":"b","name":"two"}`,
		"L", `{"id":"b","learner":true}`, "N", `{"id":"b","name":"two","learner":true}`, "M", `{"id":"c","learner":true}`,
	)
	for _, tc := range []struct{ name, before, after, problem string }{
		{"founding", "", "A", ""},
		{"adding a learner", "A", "A,L", ""},
		{"naming it", "A,L", "N,A", ""},
		{"promoting it", "A,L", "A,B", ""},
		{"removing a learner", "A,L", "A", ""},
		{"removing a voter", "A,B", "B", ""},
		{"adding a voter", "A", "A,B", "without having been a learner"},
		{"founding with two", "", "A,B", "2 members change at once"},
		{"a second learner", "A,L", "A,L,M", "2 learners"},
		{"two changes", "A,B", "A,M", "2 members change at once"},
		{"demoting", "A,B", "A,N", "becomes a learner"},
		{"renaming", "A", "R", "renamed"},
		{"removing the last voter", "A,L", "L", "no voter is left"},
		{"an empty entry", "", "", "lists no member"},
		{"malformed", "{", "", "not a list of transitions"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := CheckRecord(fmt.Appendf(nil, `[{"before":[%s],"after":[%s]}]`, members.Replace(tc.before), members.Replace(tc.after)))
			if (err == nil) != (tc.problem == "") || err != nil && !strings.Contains(err.Error(), tc.problem) {
				t.Errorf("got %v, want %q", err, tc.problem)
			}
		})
	}
}
