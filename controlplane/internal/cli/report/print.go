package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/terminal"
)

const (
	day = 24 * time.Hour
	// soon is how long before its expiry a certificate is shown in red.
	soon = 30 * day

	// ChangedReferencesHeading stands above the Secrets and ConfigMaps that Machines have an older copy of.
	ChangedReferencesHeading = "Changed since these Machines were rendered, which starts no rollout:"
)

func plain(text string) terminal.Span {
	return terminal.Span{Text: text}
}

func (cp *ControlPlane) count() (machines, ready, upToDate int) {
	for _, s := range cp.Servers {
		if s.Machine == "" {
			continue
		}
		machines++
		if s.State == Ready {
			ready++
		}
		if s.NotUpToDate == "" {
			upToDate++
		}
	}
	return machines, ready, upToDate
}

// Print writes the detailed status of one control plane.
func (cp *ControlPlane) Print(page *terminal.Page) {
	machines, ready, upToDate := cp.count()
	page.Line(terminal.Bold.Text("%s/%s", cp.Namespace, cmp.Or(cp.Cluster, cp.Name)), terminal.Plain.Text(
		" wants %s at %s and has %d: %d ready, %d up to date",
		terminal.Count(cp.Replicas, "server"), cp.Version, machines, ready, upToDate))
	cp.printServers(page)

	page.Line()
	page.Line(terminal.Bold.Text("Fault tolerance: "), cp.tolerance())
	if w := cp.Workers; w != nil {
		page.Line(terminal.Bold.Text("Workers: "),
			terminal.Plain.Text("%d wanted, %d ready, %d up to date", w.Replicas, w.Ready, w.UpToDate))
	}
	if last := cp.LastSnapshot; last != nil {
		page.Line(terminal.Bold.Text("Last snapshot: "),
			terminal.Plain.Text("%s, at %s", last.Name, Ago(last.SavedAt, cp.ObservedAt)))
	}
	if restore := cp.Restore; restore != nil {
		page.Line(terminal.Bold.Text("Restore: "),
			terminal.Plain.Text("%s since %s, from %s", restore.Phase, Ago(restore.Since, cp.ObservedAt), restore.Snapshot))
		if len(restore.WorkersToReplace) > 0 {
			page.Line(terminal.Bold.Text("Workers that it left to replace: "), plain(strings.Join(restore.WorkersToReplace, ", ")))
		}
	}
	page.Line(terminal.Bold.Text("Next step: "), plain(cp.next()))
	PrintBlockers(page, "Waiting for:", cp.Blockers, cp.ObservedAt)
	if cp.Topology != nil {
		page.Section("Cluster API has not applied the topology ("+cp.Topology.Reason+"):",
			strings.Split(cp.Topology.Message, "\n"))
	}
	page.Section("Cannot be updated in place:", cp.whyReplaced())
	page.Section("The controller says:", cp.controllerOnlyBlockers())
	page.Section(ChangedReferencesHeading, cp.changedReferences())
	page.Section("Could not see:", cp.Unseen)
}

func (cp *ControlPlane) whyReplaced() []string {
	var lines []string
	for _, s := range cp.Servers {
		if s.WhyReplaced != "" {
			lines = append(lines, s.Machine+": "+s.WhyReplaced)
		}
	}
	return lines
}

func (cp *ControlPlane) printServers(page *terminal.Page) {
	var rows [][]terminal.Span
	for _, s := range cp.Servers {
		machine, upToDate := plain(s.Machine), plain("yes")
		switch {
		case s.Machine == "" && s.Etcd != nil:
			machine, upToDate = terminal.Red.Text("(member %s)", cmp.Or(s.Etcd.Name, s.Etcd.ID)), plain("")
		case s.Machine == "":
			upToDate = plain("")
		case len(s.OutdatedBy) > 0 && s.InPlace:
			upToDate = terminal.Yellow.Text("no: %s (in place)", strings.Join(s.OutdatedBy, ", "))
		case len(s.OutdatedBy) > 0:
			upToDate = terminal.Yellow.Text("no: %s", strings.Join(s.OutdatedBy, ", "))
		case s.NotUpToDate != "":
			upToDate = terminal.Yellow.Text("no: %s", s.NotUpToDate)
		}
		rows = append(rows, slices.Concat(
			[]terminal.Span{
				machine, plain(s.Node), plain(s.Version), plain(s.Zone),
				{Style: stateStyles[s.State], Text: string(s.State)},
			},
			s.Etcd.cells(),
			[]terminal.Span{remaining(s.CertificatesExpire, cp.ObservedAt), upToDate},
		))
	}
	if len(rows) > 0 {
		page.Line()
		page.Table([]string{"MACHINE", "NODE", "VERSION", "ZONE", "STATE", "ETCD", "LAG", "DB", "CERTS", "UP TO DATE"}, rows)
	}
}

var (
	stateStyles = map[State]terminal.Style{
		Ready: terminal.Green, Provisioning: terminal.Yellow, Joining: terminal.Yellow,
		Updating: terminal.Yellow, Draining: terminal.Yellow, Deleting: terminal.Yellow,
		NotReady: terminal.Red, Unhealthy: terminal.Red, NoMachine: terminal.Red, UnknownState: terminal.Red,
	}
	roleStyles = map[Role]terminal.Style{
		Leader: terminal.Green, Voter: terminal.Green, Learner: terminal.Yellow,
		Down: terminal.Red, UnknownRole: terminal.Red,
	}
)

func (m *Member) cells() []terminal.Span {
	var role, lag, size terminal.Span
	if m != nil {
		role = terminal.Span{Style: roleStyles[m.Role], Text: string(m.Role)}
		if m.Alarm != "" {
			role = terminal.Red.Text("%s,%s", m.Role, m.Alarm)
		}
		if m.Lag != nil {
			lag = terminal.Plain.Text("%d", *m.Lag)
		}
		if m.DatabaseSize > 0 {
			size = mebibytes(m.DatabaseSize)
		}
	}
	return []terminal.Span{role, lag, size}
}

func remaining(expiry, now time.Time) terminal.Span {
	switch left := expiry.Sub(now); {
	case expiry.IsZero():
		return terminal.Span{}
	case left <= 0:
		return terminal.Red.Text("expired")
	case left < soon:
		return terminal.Red.Text("%s", duration.HumanDuration(left))
	default:
		return terminal.Plain.Text("%dd", left/day)
	}
}

func (q *Quorum) style() terminal.Style {
	if q.FaultTolerance == 0 {
		return terminal.Red
	}
	return terminal.Green
}

func (cp *ControlPlane) tolerance() terminal.Span {
	q := cp.Quorum
	switch {
	case cp.Datastore == string(state.External):
		return plain("that of the external datastore")
	case q == nil:
		return terminal.Red.Text("unknown, as no etcd member confirmed a quorum")
	}
	return q.style().Text("%s can fail (%d of %s healthy, quorum is %d)",
		terminal.Count(q.FaultTolerance, "more server"), q.Healthy, terminal.Count(q.Voters, "voter"), q.Needed)
}

func (cp *ControlPlane) next() string {
	switch {
	case cp.NextStep != nil:
		return cp.NextStep.Description
	case len(cp.Blockers) > 0:
		return "none yet"
	case cp.Topology != nil:
		return "none until Cluster API applies the topology"
	case slices.ContainsFunc(cp.Servers, Server.stuck):
		return "none, but Cluster API makes and upgrades no workers until each server runs spec.version: " +
			"use an image that holds it"
	case cp.Workers != nil && cp.Workers.UpToDate < cp.Workers.Replicas:
		return "none for the servers; the Events and their Machines' conditions say what the workers wait for"
	}
	return "none, and nothing is held back"
}

// PrintBlockers lists blockers under a heading, or prints nothing if there are none.
func PrintBlockers(page *terminal.Page, heading string, blockers []Blocker, now time.Time) {
	if len(blockers) == 0 {
		return
	}
	page.Line()
	page.Line(terminal.Bold.Text("%s", heading))
	for _, b := range blockers {
		title := []terminal.Span{terminal.Yellow.Text("  %s", b.Reason)}
		if lasted := b.lasted(now); lasted != "" {
			title = append(title, terminal.Plain.Text(" (%s)", lasted))
		}
		page.Line(title...)
		page.Line(terminal.Plain.Text("    what:  %s", b.What))
		if b.Until != "" {
			page.Line(terminal.Plain.Text("    until: %s", b.Until))
		}
	}
}

func (b Blocker) lasted(now time.Time) string {
	if b.Since.IsZero() {
		return ""
	}
	text := duration.HumanDuration(max(0, now.Sub(b.Since)))
	if b.SinceIsEarliest {
		return "up to " + text
	}
	return text
}

// controllerOnlyBlockers returns what the controller reports beyond this command's findings. The controller may reach a
// cluster that the command cannot, or may not be running.
func (cp *ControlPlane) controllerOnlyBlockers() []string {
	c := cp.Controller
	switch {
	case c == nil:
		return []string{"nothing yet. If that lasts, check that the control-plane manager runs."}
	case c.Stale:
		return []string{"nothing about the present spec yet. If that lasts, check that the control-plane manager runs."}
	case !c.waits() && len(cp.Blockers) > 0:
		return []string{fmt.Sprintf("%s: it has not noticed yet, or it reaches what this command cannot", c.Reason)}
	case !c.waits():
		return nil
	}
	var others []string
	for _, theirs := range c.reported() {
		// Blockers are matched by Until, because the details in What may have changed since.
		if !slices.ContainsFunc(cp.Blockers, func(ours Blocker) bool { return ours.Until == theirs.Until }) {
			others = append(others, theirs.String())
		}
	}
	return others
}

func (cp *ControlPlane) changedReferences() []string {
	var lines []string
	for _, s := range cp.Servers {
		if len(s.ChangedReferences) > 0 {
			lines = append(lines, s.Machine+": "+strings.Join(s.ChangedReferences, ", "))
		}
	}
	if cp.Workers != nil {
		for _, machine := range slices.Sorted(maps.Keys(cp.Workers.ChangedReferences)) {
			lines = append(lines, machine+": "+strings.Join(cp.Workers.ChangedReferences[machine], ", "))
		}
	}
	return lines
}
