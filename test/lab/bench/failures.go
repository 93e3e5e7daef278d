package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// explainFailures sets each write that failed after a time beside the lab's nearest note, such as a server that the
// balancer dropped.
func explainFailures(report timeline.Report, since time.Time) []string {
	notes := slices.DeleteFunc(slices.Clone(report.Events), func(e timeline.Event) bool { return e.Kind != timeline.Noted })
	var lines []string
	for _, failed := range report.FailedWrites {
		if failed.At.Before(since) {
			continue
		}
		line := "a write failed: " + failed.Error
		if len(notes) > 0 {
			nearest := slices.MinFunc(notes, func(a, b timeline.Event) int {
				return cmp.Compare(failed.At.Sub(a.At).Abs(), failed.At.Sub(b.At).Abs())
			})
			line += fmt.Sprintf(" (%+d ms from %q)", failed.At.Sub(nearest.At).Milliseconds(), nearest.Detail)
		}
		lines = append(lines, line)
	}
	return lines
}
