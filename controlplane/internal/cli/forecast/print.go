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

// Print writes the forecast as text.
func (d *Diff) Print(page *terminal.Page) {
	page.Line(terminal.Bold.Text("%s", d.headline()))
	for _, g := range d.groups() {
		page.Line()
		page.Line(terminal.Bold.Text("%s", g.title()))
		if len(g) > 1 {
			for names := range slices.Chunk(g.names(), namesPerLine) {
				page.Line(terminal.Plain.Text("  %s", strings.Join(names, " ")))
			}
		}
		page.Line()
		g[0].printChanges(page)
		g.printDetails(page)
	}
	for _, section := range d.sections() {
		page.Section(section.heading, section.items)
	}
}

const namesPerLine = 5

type section struct {
	heading string
	items   []string
}

// sections is all that belongs to no one cluster.
func (d *Diff) sections() []section {
	return []section{{"Refused:", d.Refused}, {"Not judged:", d.NotJudged}, {"All this assumes that:", d.Assumptions}}
}

func (g group) printDetails(page *terminal.Page) {
	f := g[0]
	if len(g) > 1 && len(f.Files)+len(f.Steps)+len(f.Blockers)+len(f.ChangedReferences) > 0 {
		page.Line()
		page.Line(terminal.Plain.Text("The details are those of %s.", g.names()[0]))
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

func (c Change) values() string {
	if c.From == "" {
		return ""
	}
	return c.From + " -> " + c.To
}

func (f *ControlPlane) printChanges(page *terminal.Page) {
	var rows [][]terminal.Span
	for _, change := range f.Changes {
		effect := terminal.Span{Style: wordings[change.Effect].style, Text: wordings[change.Effect].change}
		if change.Why != "" {
			effect.Text += ": " + change.Why
		}
		rows = append(rows, []terminal.Span{{Text: change.Field}, {Text: change.values()}, effect})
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
		rows = append(rows, []terminal.Span{
			{Text: strconv.Itoa(i + 1)}, {Text: strconv.Itoa(step.Machines)}, tolerance, {Text: what},
		})
	}
	page.Line()
	page.Table([]string{"STEP", "MACHINES", "TOLERANCE", "WHAT"}, rows)
	if least := f.LeastFaultTolerance; least != nil {
		style := terminal.Green
		if *least == 0 {
			style = terminal.Red
		}
		page.Line()
		page.Line(terminal.Bold.Text("Least fault tolerance on the way: "),
			style.Text("%s can fail", terminal.Count(*least, "server")))
	}
}
