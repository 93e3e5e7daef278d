package bench

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/timeline"
)

func TestAFailedWriteIsSetBesideTheNearestNote(t *testing.T) {
	g := NewWithT(t)
	at := time.UnixMilli
	report := timeline.Report{FailedWrites: []timeline.FailedWrite{
		{At: at(50), Error: "before the rollout"}, {At: at(1003), Error: "EOF"}, {At: at(4000), Error: "timeout"},
	}}
	g.Expect(explainFailures(report, at(100))).To(Equal([]string{"a write failed: EOF", "a write failed: timeout"}))

	report.Events = []timeline.Event{
		{At: at(1000), Kind: timeline.Noted, Detail: "dropped a"},
		{At: at(4000), Kind: timeline.PoweredOff},
		{At: at(4500), Kind: timeline.Noted, Detail: "dropped b"},
	}
	g.Expect(explainFailures(report, at(100))).To(Equal([]string{
		`a write failed: EOF (+3 ms from "dropped a")`, `a write failed: timeout (-500 ms from "dropped b")`,
	}))
}
