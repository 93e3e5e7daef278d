package forecast

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/drover-capi/drover/pkg/terminal"
)

// wording is how an effect is phrased: for one change, and after a count of clusters.
type wording struct {
	style             terminal.Style
	change, one, many string
}

var wordings = map[Effect]wording{
	Nothing:         {terminal.Green, "nothing", "touches no machine", "touch no machine"},
	InPlace:         {terminal.Green, "updated in place", "is updated in place", "are updated in place"},
	Scales:          {terminal.Yellow, "changes the number of machines", "scales", "scale"},
	Creates:         {terminal.Yellow, "creates the control plane", "is created", "are created"},
	NotJudged:       {terminal.Red, "not judged", "not judged", "not judged"},
	UpdatesWorkers:  {terminal.Yellow, "restarts workers in place", "restarts workers in place", "restart workers in place"},
	Updates:         {terminal.Yellow, "restarts servers in place", "restarts servers in place", "restart servers in place"},
	ReplacesWorkers: {terminal.Yellow, "replaces workers", "replaces workers", "replace workers"},
	Replaces:        {terminal.Yellow, "replaces servers", "replaces servers", "replace servers"},
	DeletesWorkers:  {terminal.Red, "deletes workers", "deletes workers", "delete workers"},
	Blocks:          {terminal.Red, "blocks", "is blocked", "are blocked"},
	Restores:        {terminal.Red, "deletes every server and restores a snapshot", "is restored", "are restored"},
	Deletes:         {terminal.Red, "deletes", "is deleted", "are deleted"},
	Refused:         {terminal.Red, "refused", "refused", "refused"},
}

// effects lists what a cluster counts under in the summary. An edit that is refused has no other effect.
func (f *ControlPlane) effects() sets.Set[Effect] {
	effects := sets.New[Effect]()
	for _, change := range f.Changes {
		if change.Effect == f.Effect || change.Effect != Nothing && f.Effect != Refused {
			effects.Insert(change.Effect)
		}
	}
	return effects
}

func (d *Diff) countClusters() map[Effect]int {
	counts := map[Effect]int{}
	for i := range d.ControlPlanes {
		for effect := range d.ControlPlanes[i].effects() {
			counts[effect]++
		}
	}
	return counts
}

// Summarize fills in the summary, once all else is there.
func (d *Diff) Summarize() {
	d.Summary = d.countClusters()
	for effect, objects := range map[Effect][]string{NotJudged: d.NotJudged, Refused: d.Refused} {
		if len(objects) > 0 {
			d.Summary[effect] += len(objects)
		}
	}
}

// headline is the summary as a sentence, such as "150 clusters: 2 refused, 148 replace servers."
func (d *Diff) headline() string {
	counts := d.countClusters()
	var parts, sentences []string
	count := func(n int, one, many string) {
		if n == 1 {
			parts = append(parts, "1 "+one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, many))
		}
	}
	for _, effect := range slices.Backward(bySeverity) {
		count(counts[effect], wordings[effect].one, wordings[effect].many)
	}
	unchanged := 0
	for i := range d.ControlPlanes {
		if len(d.ControlPlanes[i].Changes) == 0 {
			unchanged++
		}
	}
	// Beside something that was not judged, "unchanged" would promise too much.
	if len(d.NotJudged) > 0 {
		count(unchanged, "has no change that was judged", "have no change that was judged")
	} else {
		count(unchanged, "does not change", "do not change")
	}
	if len(parts) > 0 {
		sentences = append(sentences, terminal.Count(len(d.ControlPlanes), "cluster")+": "+strings.Join(parts, ", ")+".")
	}
	if len(d.Refused) > 0 {
		sentences = append(sentences, terminal.Count(len(d.Refused), "other object")+" refused.")
	}
	if len(d.NotJudged) > 0 {
		sentences = append(sentences, terminal.Count(len(d.NotJudged), "other object")+" not judged.")
	}
	if len(sentences) == 0 {
		return "Nothing changes."
	}
	return strings.Join(sentences, " ")
}

// group is clusters that change in the same way. The first stands for them all.
type group []*ControlPlane

// groups returns the clusters that change, the most serious first.
func (d *Diff) groups() []group {
	var groups []group
	index := map[string]int{}
	for i := range d.ControlPlanes {
		f := &d.ControlPlanes[i]
		if len(f.Changes) == 0 {
			continue
		}
		key := f.result()
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], f)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return b[0].Effect.severity() - a[0].Effect.severity() })
	return groups
}

// result returns the key by which forecasts are grouped. It leaves out what is particular to one cluster: its Machines'
// names, and the context lines of diffs.
func (f *ControlPlane) result() string {
	var lines []string
	for _, file := range f.Files {
		lines = append(lines, file.Path)
		for line := range strings.Lines(file.Diff) {
			if line[0] != ' ' && line[0] != '@' {
				lines = append(lines, line)
			}
		}
	}
	for _, blocker := range f.Blockers {
		lines = append(lines, blocker.Reason)
	}
	// These are plain values, which always encode.
	text, _ := json.Marshal([]any{f.Changes, f.Warnings, f.Assumptions, f.LeastFaultTolerance, lines})
	return string(text)
}

func (g group) title() string {
	if len(g) > 1 {
		return terminal.Count(len(g), "cluster") + " with the same result"
	}
	return "Cluster " + g.names()[0]
}

func (g group) names() []string {
	names := make([]string, len(g))
	for i, f := range g {
		names[i] = f.Namespace + "/" + f.Cluster
	}
	return names
}
