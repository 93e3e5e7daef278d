package bench

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

func (r *result) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(what string, value float64, limit ...float64) {
		verdict := ""
		if len(limit) > 0 {
			verdict = fmt.Sprintf("at most %g\t%s", limit[0], map[bool]string{true: "met", false: "MISSED"}[value <= limit[0]])
		}
		fmt.Fprintf(table, "  %s\t%g\t%s\n", what, round(value), verdict)
	}
	if roll := r.Rollout; roll != nil && r.Unexcluded != nil {
		fmt.Fprintln(table, "\nRolling 3 servers\t\t")
		row("seconds charged to the provider", roll.ProviderSeconds)
		row("  of those, until static pods were ready", roll.Charged[podReady])
		row("  without exclusion", r.Unexcluded.ProviderSeconds)
		row("seconds in which etcd was settling", roll.EtcdSettlingSeconds)
		row("API writes", float64(roll.APIWrites), 90)
		row("API reads", float64(roll.APIReads), 180)
		row("CPU seconds", roll.CPUSeconds, 2)
		row("failed client writes", float64(roll.FailedClientWrites))
		row("  without exclusion", float64(r.Unexcluded.FailedClientWrites))
	}
	if s := r.Snapshot; s != nil {
		fmt.Fprintf(table, "\nA snapshot of %.0f MiB\t\t\n", s.DatabaseMiB)
		row("seconds", s.Seconds)
		row("MiB more RSS", s.RSSMiB-s.RSSBeforeMiB)
	}
	for i, f := range r.Fleet {
		if f.StoppedWhile != "" {
			fmt.Fprintf(table, "\n%d simulated clusters, stopped while %s\t\t\n", f.Clusters, f.StoppedWhile)
			// What was not measured is zero, and would meet any target.
			f.print(func(what string, value float64, _ ...float64) { row(what, value) }, r.Fleet[0], false)
			continue
		}
		fmt.Fprintf(table, "\n%d simulated clusters\t\t\n", f.Clusters)
		f.print(row, r.Fleet[0], i > 0)
	}
	return table.Flush()
}

func (f *fleet) print(row func(string, float64, ...float64), first *fleet, compare bool) {
	const targetSize, targetMiB = 200, 400
	upTo := func(limit float64) []float64 {
		if f.Clusters > targetSize {
			return nil
		}
		return []float64{limit}
	}
	growth := func(value, firstValue float64) float64 {
		return value / float64(f.Clusters) / (firstValue / float64(first.Clusters))
	}
	row("seconds to create", f.CreateSeconds)
	row("seconds to roll", f.RolloutSeconds)
	row("MiB RSS", f.RSSMiB, upTo(targetMiB)...)
	for _, provider := range slices.Sorted(maps.Keys(f.ProviderRSSMiB)) {
		row("  of "+provider, f.ProviderRSSMiB[provider])
	}
	row("writes at rest", float64(f.IdleWrites), 0)
	row("percent of a core at rest", f.IdleCPUPercent, upTo(10)...)
	row("CPU seconds per cluster", f.CPUSeconds/float64(f.Clusters))
	row("API calls per cluster", float64(f.APICalls)/float64(f.Clusters))
	if compare {
		row("growth of CPU per cluster", growth(f.CPUSeconds, first.CPUSeconds), upTo(1.3)...)
		row("growth of API calls per cluster", growth(float64(f.APICalls), float64(first.APICalls)), upTo(1.3)...)
	}
	if f.SeveredRolloutSeconds > 0 {
		// Where the API server sets the pace, fewer clusters roll sooner, and that must not hide a slowdown.
		slowdown := f.SeveredRolloutSeconds / f.RolloutSeconds
		row("slowdown with a tenth severed", slowdown, 1.2)
		row("  per cluster that rolled", slowdown*float64(f.Clusters)/float64(f.Clusters-f.Clusters/severedShare), 1.2)
		row("  MiB RSS", f.SeveredRSSMiB, upTo(targetMiB)...)
	}
	if r := f.Residue; r != nil {
		row("goroutines left by a fleet", float64(r.Goroutines[1]-r.Goroutines[0]), 0)
		row("descriptors left by a fleet", float64(r.Descriptors[1]-r.Descriptors[0]), 0)
		row("MiB RSS for unrelated Secrets", r.RSSMiB[1]-r.RSSMiB[0], restartNoiseMiB)
	}
}
