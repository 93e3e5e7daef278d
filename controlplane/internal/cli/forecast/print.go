package forecast

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/pkg/terminal"
)

var verdicts = map[Effect]terminal.Span{
	Nothing:  {Style: terminal.Green, Text: "nothing"},
	InPlace:  {Style: terminal.Green, Text: "updated in place"},
	Scales:   {Style: terminal.Yellow, Text: "changes the number of servers"},
	Creates:  {Style: terminal.Yellow, Text: "creates the control plane"},
	Replaces: {Style: terminal.Yellow, Text: "replaces servers"},
	Restores: {Style: terminal.Red, Text: "deletes every server and restores a snapshot"},
	Refused:  {Style: terminal.Red, Text: "refused"},
}

// Print tells the forecast to a person.
func (d Diff) Print(page *terminal.Page) {
	for i := range d.ControlPlanes {
		if i > 0 {
			page.Line()
		}
		d.ControlPlanes[i].print(page)
	}
	if len(d.ControlPlanes) == 0 {
		page.Line(terminal.Plain.Text("No control plane changes."))
	}
	page.Section("Not judged:", d.NotJudged)
}

func (f *ControlPlane) print(page *terminal.Page) {
	title := terminal.Bold.Text("RKE2ControlPlane %s/%s", f.Namespace, f.Name)
	if len(f.Changes) == 0 {
		page.Line(title, terminal.Plain.Text(" does not change."))
	} else {
		page.Line(title)
		page.Line()
		f.printChanges(page)
	}
	page.Section("Warnings:", f.Warnings)
	f.printFiles(page)
	f.printSteps(page)
	report.PrintBlockers(page, "The controller would be left waiting for:", f.Blockers, time.Time{})

	var stale []string
	for _, machine := range slices.Sorted(maps.Keys(f.ChangedReferences)) {
		stale = append(stale, machine+": "+strings.Join(f.ChangedReferences[machine], ", "))
	}
	page.Section(report.ChangedReferencesHeading, stale)
	page.Section("This assumes that:", f.Assumptions)
}

func (f *ControlPlane) printChanges(page *terminal.Page) {
	var rows [][]terminal.Span
	for _, change := range f.Changes {
		values, effect := terminal.Span{}, verdicts[change.Effect]
		if change.From != "" {
			values = terminal.Plain.Text("%s -> %s", change.From, change.To)
		}
		if change.Why != "" {
			effect.Text += ": " + change.Why
		}
		rows = append(rows, []terminal.Span{{Text: change.Field}, values, effect})
	}
	page.Table([]string{"FIELD", "CHANGE", "EFFECT"}, rows)
}

func (f *ControlPlane) printFiles(page *terminal.Page) {
	styles := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red, '@': terminal.Cyan}
	for _, file := range f.Files {
		page.Line()
		page.Line(terminal.Bold.Text("On a new server: %s", file.Path))
		for line := range strings.Lines(file.Diff) {
			page.Line(styles[line[0]].Text("  %s", strings.TrimSuffix(line, "\n")))
		}
	}
}

func (f *ControlPlane) printSteps(page *terminal.Page) {
	if len(f.Steps) == 0 {
		return
	}
	var rows [][]terminal.Span
	for i, step := range f.Steps {
		tolerance, what := terminal.Span{}, step.Description
		if step.FaultTolerance != nil {
			tolerance.Text = strconv.Itoa(*step.FaultTolerance)
		}
		if step.Action == string(plan.CreateMachine) {
			what = strings.Replace(what, "a Machine", "Machine "+step.Machine, 1)
		}
		rows = append(rows, []terminal.Span{{Text: strconv.Itoa(i + 1)}, {Text: strconv.Itoa(step.Machines)}, tolerance, {Text: what}})
	}
	page.Line()
	page.Table([]string{"STEP", "MACHINES", "TOLERANCE", "WHAT"}, rows)
	if least := f.LeastFaultTolerance; least != nil {
		style := terminal.Green
		if *least == 0 {
			style = terminal.Red
		}
		page.Line()
		page.Line(terminal.Bold.Text("Least fault tolerance on the way: "), style.Text("%s can fail", terminal.Count(*least, "server")))
	}
}
