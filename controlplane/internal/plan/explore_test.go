package plan_test

import (
	"encoding/json"
	"flag"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/drover-capi/drover/controlplane/internal/explore"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

var (
	full       = flag.Bool("full", false, "explore the full bounds, which takes minutes")
	reportPath = flag.String("report", "", "write the exploration's report to this JSON file")
)

const quickBounds = `
start=empty   replicas=3 surge=1 faults=2 actions=0
start=empty   replicas=3 surge=1 faults=1 actions=1
start=steady  replicas=1 surge=0 faults=1 actions=1
start=steady  replicas=1 surge=1 faults=1 actions=1 hooks
start=steady  replicas=3 surge=0 faults=1 actions=1
start=steady  replicas=3 surge=1 faults=1 actions=1 hooks
start=steady  replicas=5 surge=1 faults=0 actions=1
start=steady  replicas=5 surge=1 faults=2 actions=0
start=rollout replicas=1 surge=1 faults=2 actions=0
start=rollout replicas=3 surge=0 faults=2 actions=0
start=rollout replicas=3 surge=0 faults=1 actions=1 no-addresses
start=rollout replicas=5 surge=0 faults=1 actions=0
start=ghost   replicas=3 surge=1 faults=1 actions=0
start=split   replicas=3 surge=1 faults=2 actions=0
start=rollout replicas=3 surge=1 faults=1 actions=0 gated
start=rollout replicas=3 surge=0 faults=1 actions=0 in-place gated
start=rollout replicas=1 surge=1 faults=1 actions=0 in-place
start=rollout replicas=3 surge=1 faults=1 actions=0 updater
start=rollout replicas=1 surge=1 faults=1 actions=1 updater required api-pause
start=steady  replicas=3 surge=1 faults=1 actions=0 bloated
start=steady  replicas=3 surge=1 faults=1 actions=1 restores
start=rollout replicas=1 surge=1 faults=1 actions=1 mistakes
start=steady  replicas=3 surge=1 faults=0 actions=2 mistakes
start=rollout replicas=3 surge=1 faults=0 actions=1 hosts=3
start=rollout replicas=3 surge=0 faults=1 actions=0 hosts=3
start=steady  replicas=3 surge=1 faults=3 actions=0 no-retries`

const fullBounds = `
start=empty   replicas=1 surge=1 faults=2 actions=1
start=steady  replicas=1 surge=0 faults=2 actions=1
start=steady  replicas=1 surge=1 faults=2 actions=1
start=steady  replicas=3 surge=0 faults=2 actions=1
start=steady  replicas=3 surge=1 faults=2 actions=1
start=steady  replicas=5 surge=0 faults=2 actions=1
start=steady  replicas=5 surge=1 faults=2 actions=1
start=empty   replicas=3 surge=1 faults=2 actions=0 no-addresses
start=steady  replicas=3 surge=0 faults=1 actions=1 hooks
start=rollout replicas=1 surge=1 faults=1 actions=1
start=rollout replicas=3 surge=1 faults=1 actions=1 no-addresses
start=rollout replicas=5 surge=0 faults=0 actions=1
start=rollout replicas=5 surge=1 faults=0 actions=1
start=ghost   replicas=3 surge=0 faults=2 actions=0
start=split   replicas=3 surge=1 faults=2 actions=0
start=steady  replicas=3 surge=1 faults=1 actions=1 gated
start=rollout replicas=3 surge=0 faults=2 actions=0 gated in-place
start=rollout replicas=3 surge=1 faults=2 actions=0 in-place
start=rollout replicas=3 surge=0 faults=1 actions=1 in-place
start=rollout replicas=1 surge=1 faults=2 actions=0 in-place
start=rollout replicas=3 surge=1 faults=2 actions=0 updater
start=rollout replicas=3 surge=1 faults=1 actions=0 updater gated
start=rollout replicas=3 surge=0 faults=1 actions=1 updater required
start=rollout replicas=2 surge=1 faults=1 actions=1 updater api-pause
start=rollout replicas=1 surge=1 faults=2 actions=0 updater
start=steady  replicas=3 surge=1 faults=2 actions=0 bloated
start=steady  replicas=3 surge=0 faults=1 actions=1 bloated
start=steady  replicas=3 surge=1 faults=2 actions=1 restores
start=steady  replicas=3 surge=1 faults=0 actions=2 restores
start=split   replicas=3 surge=1 faults=1 actions=1 restores
start=steady  replicas=1 surge=1 faults=1 actions=2 mistakes
start=steady  replicas=3 surge=0 faults=0 actions=2 mistakes
start=empty   replicas=3 surge=1 faults=0 actions=2 mistakes
start=rollout replicas=3 surge=1 faults=1 actions=1 hosts=3
start=rollout replicas=1 surge=1 faults=1 actions=1 hosts=2
start=rollout replicas=3 surge=1 faults=3 actions=0 no-retries`

// otherEnds are the guards that no invariant of the model needs. Each has a scenario that shows what it is for.
var otherEnds = []string{
	"a-healthy-server-remains", "cluster-ready", "endpoint-unused", "no-failed-update", "no-foreign-machine",
	"no-voter-orphaned", "node-known", "not-held", "not-paused", "old-nodes-gone", "peers-healthy", "quorum-stays-lost",
	"quorum-with-newcomer", "retries-left", "secrets-usable", "topology-settled", "valid-spec", "workers-gone",
}

type report struct {
	// States is summed over the explorations, which overlap. Largest is that of one alone, and so all distinct.
	States               int              `json:"states"`
	Largest              int              `json:"statesInLargestExploration"`
	Violations           int              `json:"violations"`
	Guards               int              `json:"guards"`
	GuardsShownNecessary int              `json:"guardsShownNecessary"`
	GuardsForOtherEnds   []string         `json:"guardsForOtherEnds"`
	Seconds              int              `json:"seconds"`
	Explorations         []explore.Result `json:"explorations"`
	// Counterexamples says what breaks without each guard.
	Counterexamples map[string]*explore.Violation `json:"counterexamples"`
}

func TestExplore(t *testing.T) {
	// The planner makes much short-lived garbage. Collect it seldom, within a limit.
	defer debug.SetGCPercent(debug.SetGCPercent(300))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(3 << 30))
	began := time.Now()
	r := report{GuardsForOtherEnds: otherEnds, Counterexamples: counterexamples(t)}
	for _, guard := range plan.GuardNames() {
		if slices.Contains(otherEnds, guard) {
			continue
		}
		r.Guards++
		if r.Counterexamples[guard] == nil {
			t.Errorf("no counterexample shows that the guard %s is necessary", guard)
			continue
		}
		r.GuardsShownNecessary++
	}

	bounds := quickBounds
	if *full {
		bounds = fullBounds
	}
	for line := range strings.Lines(strings.TrimSpace(bounds)) {
		r.add(t, explore.Explore(plan.Decide, parseBounds(t, line)))
	}
	r.Seconds = int(time.Since(began).Seconds())
	t.Logf("%d states, %d violations, %d of %d guards shown necessary, %d more for other ends, %d s",
		r.States, r.Violations, r.GuardsShownNecessary, r.Guards, len(otherEnds), r.Seconds)
	if *reportPath != "" {
		r.write(t, *reportPath)
	}
}

func (r *report) add(t *testing.T, result explore.Result) {
	t.Helper()
	t.Logf("%9d states  %s", result.States, result.Bounds)
	r.Explorations = append(r.Explorations, result)
	r.States += result.States
	r.Largest = max(r.Largest, result.States)
	if result.Violation != nil {
		r.Violations++
		t.Errorf("explore %s\n----\n%s", result.Bounds, result.Violation)
	}
}

func (r *report) write(t *testing.T, path string) {
	t.Helper()
	text, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = os.WriteFile(path, append(text, '\n'), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// counterexamples runs the kept explorations. A guard counts only if the shipped planner passes the same one.
func counterexamples(t *testing.T) map[string]*explore.Violation {
	t.Helper()
	found := map[string]*explore.Violation{}
	passed := map[explore.Bounds]bool{}
	datadriven.Walk(t, "testdata/explore", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			bounds, without := parseBounds(t, d.Input), removedGuards(t, d)
			planner := plan.Without(without...)
			if fix, ok := d.Arg("undo"); ok {
				planner = plan.Undone[fix.Vals[0]]
			}
			violation := explore.Explore(planner, bounds).Violation
			if violation == nil {
				return "no violation"
			}
			if len(without) == 1 {
				if !passed[bounds] && explore.Explore(plan.Decide, bounds).Violation != nil {
					d.Fatalf(t, "the shipped planner fails these bounds too")
				}
				passed[bounds], found[without[0]] = true, violation
			}
			return violation.String()
		})
	})
	return found
}

func removedGuards(t *testing.T, d *datadriven.TestData) []string {
	t.Helper()
	arg, _ := d.Arg("without")
	for _, name := range arg.Vals {
		if !slices.Contains(plan.GuardNames(), name) {
			d.Fatalf(t, "there is no guard %s", name)
		}
	}
	return arg.Vals
}

func parseBounds(t *testing.T, line string) explore.Bounds {
	t.Helper()
	var b explore.Bounds
	numbers := map[string]*uint8{"replicas": &b.Replicas, "surge": &b.Surge, "faults": &b.Faults, "actions": &b.Actions, "hosts": &b.Hosts}
	switches := b.Switches()
	for word := range strings.FieldsSeq(line) {
		switch key, value, _ := strings.Cut(word, "="); {
		case key == "start":
			b.Start = explore.Start(value)
		case numbers[key] != nil && len(value) == 1:
			*numbers[key] = value[0] - '0'
		case switches[word] != nil:
			*switches[word] = true
		default:
			t.Fatalf("%q is not a bound", word)
		}
	}
	return b
}
