package demo

import (
	"strings"
	"testing"

	"github.com/drover-capi/drover/test/lab/timeline"
)

func TestOnlyAProvenRunPasses(t *testing.T) {
	for name, c := range map[string]struct {
		report timeline.Report
		passes bool
	}{
		"some writes failed, none lost": {timeline.Report{Writes: timeline.Writes{Acknowledged: 9, Failed: 2}}, true},
		"a lost write":                  {timeline.Report{Writes: timeline.Writes{Acknowledged: 9, Lost: 1}}, false},
		"writes not read back":          {timeline.Report{Writes: timeline.Writes{Acknowledged: 9, Unchecked: 9}}, false},
		"no writes":                     {timeline.Report{}, false},
		"a violation":                   {timeline.Report{Writes: timeline.Writes{Acknowledged: 9}, Violations: []timeline.Violation{{}}}, false},
	} {
		if err := judge(c.report); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEachChangeIsToldOnce(t *testing.T) {
	var out strings.Builder
	n := newNarrator(&out)
	a, b := timeline.Member{ID: 1, Address: "1"}, timeline.Member{ID: 2, Address: "2"}
	view := func(machine string, self, leader uint64, members ...timeline.Member) timeline.Event {
		return timeline.Event{At: n.start, Kind: timeline.Viewed, Machine: machine, View: &timeline.View{Self: self, Leader: leader, Members: members}}
	}
	n.machines = map[string]string{"1": "a", "2": "b"}
	n.tell([]timeline.Event{
		view("a", 1, 1, a),
		view("a", 1, 1, a, timeline.Member{ID: 2, Address: "2", Learner: true}),
		view("a", 1, 1, a, b),
		view("b", 2, 1, a, b),
		view("b", 2, 2, a, b),
		view("a", 1, 0),
		view("b", 2, 2, b),
		view("b", 2, 2, b, timeline.Member{ID: 3, Address: "3", Learner: true}),
		view("b", 2, 2, b),
	})
	want := "a votes\na leads\nb joins etcd as a learner\nb votes\nb leads\na has left etcd\n" +
		"a member without a Machine, at 3, joins etcd as a learner\na member without a Machine, at 3, has left etcd\n"
	if got := strings.ReplaceAll(out.String(), "  0:00  ", ""); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
