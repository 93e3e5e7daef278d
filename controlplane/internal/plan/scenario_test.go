package plan_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// TestScenarios runs testdata/scenarios, whose words are in notation_test.go. Regenerate the decisions with -rewrite.
// A scenario with without=GUARD also shows the decision without that guard, which must differ.
func TestScenarios(t *testing.T) {
	var transcript strings.Builder
	var shown []string
	datadriven.Walk(t, "testdata/scenarios", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			observed := parseSnapshot(t, d.Input)
			decision := plan.Decide(observed)
			start := transcript.Len()
			transcript.WriteString(describe(decision))
			for _, guard := range removedGuards(t, d) {
				weakened := plan.Without(guard)(observed)
				if describe(weakened) == describe(decision) {
					d.Fatalf(t, "the decision is the same without %s", guard)
				}
				fmt.Fprintf(&transcript, "without %s: %s\n", guard, weakened.Step)
				shown = append(shown, guard)
			}
			return transcript.String()[start:]
		})
	})

	for _, guard := range otherEnds {
		if !slices.Contains(shown, guard) {
			t.Errorf("no scenario shows what the guard %s is for", guard)
		}
	}
	for _, reason := range waitReasons(t) {
		// The controller itself gives those that begin with Step. NoLeaderSuccessor is a backstop behind the guards of
		// quorum, and shows only in the counterexample without not-the-last-voter.
		if !strings.HasPrefix(reason, "Step") && reason != "NoLeaderSuccessor" && !strings.Contains(transcript.String(), "wait "+reason+":") {
			t.Errorf("no scenario waits for the reason %s", reason)
		}
	}
}

func waitReasons(t *testing.T) []string {
	t.Helper()
	source, err := os.ReadFile("../../api/v1beta2/conditions.go")
	var reasons []string
	for _, match := range regexp.MustCompile(`WaitReason += "(\w+)"`).FindAllSubmatch(source, -1) {
		reasons = append(reasons, string(match[1]))
	}
	if len(reasons) == 0 {
		t.Fatalf("found no reason of the Waiting condition: %v", err)
	}
	return reasons
}

func describe(d plan.Decision) string {
	var text strings.Builder
	if step := d.Step; step.Action != "" {
		fmt.Fprintln(&text, step)
		if step.Action == plan.CreateMachine && step.Machine != "" {
			fmt.Fprintln(&text, "  named", step.Machine)
		}
		if len(step.Via) > 0 {
			fmt.Fprintln(&text, "  via", strings.Join(step.Via, ", "))
		}
		if record := step.Remediation; record != nil {
			fmt.Fprintf(&text, "  remediation of %s, retry %d\n", record.Machine, record.RetryCount)
			if age := d.View.Now.Sub(record.Timestamp); age > 0 {
				fmt.Fprintln(&text, "  recorded", age, "ago")
			}
		}
		if step.StopServer {
			fmt.Fprintln(&text, "  after telling its host to stop")
		}
		if step.Compact {
			fmt.Fprintln(&text, "  after compacting")
		}
		if step.DeleteNode {
			fmt.Fprintln(&text, "  and delete its Node")
		}
	}
	for _, blocker := range d.Blockers {
		fmt.Fprintf(&text, "wait %s: %s\n", blocker.Reason, blocker)
	}
	// Nearly every pass syncs objects.
	d.Upkeep.SyncObjects = false
	if upkeep, err := json.Marshal(d.Upkeep); err != nil || string(upkeep) != "{}" {
		fmt.Fprintf(&text, "upkeep %s\n", upkeep)
	}
	if text.Len() == 0 {
		return "nothing to do\n"
	}
	return text.String()
}
