package demo

import (
	"errors"
	"fmt"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

type result struct {
	Steps               []stepResult         `json:"steps"`
	AcknowledgedWrites  int                  `json:"acknowledgedWrites"`
	FailedWrites        int                  `json:"failedWrites"`
	LostWrites          int                  `json:"lostWrites"`
	LongestStallSeconds float64              `json:"longestStallSeconds"`
	Violations          []timeline.Violation `json:"violations"`
}

type stepResult struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

func newResult(steps []stepResult, report timeline.Report) result {
	return result{
		Steps:               steps,
		AcknowledgedWrites:  report.Writes.Acknowledged,
		FailedWrites:        report.Writes.Failed,
		LostWrites:          report.Writes.Lost,
		LongestStallSeconds: seconds(report.Writes.LongestStall),
		Violations:          append([]timeline.Violation{}, report.Violations...),
	}
}

func seconds(d time.Duration) float64 {
	return float64(d.Milliseconds()) / 1000
}

// judge fails a run that proves nothing, as well as one that went wrong.
func judge(report timeline.Report) error {
	switch writes := report.Writes; {
	case writes.Lost > 0:
		return fmt.Errorf("%d acknowledged writes were lost", writes.Lost)
	case len(report.Violations) > 0:
		return fmt.Errorf("an invariant was broken: %s", report.Violations[0])
	case writes.Unchecked > 0:
		return fmt.Errorf("%d acknowledged writes could not be read back", writes.Unchecked)
	case writes.Acknowledged == 0:
		return errors.New("no write was acknowledged")
	}
	return nil
}
