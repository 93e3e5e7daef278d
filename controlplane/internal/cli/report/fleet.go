package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/terminal"
)

// Health sorts the clusters of a fleet by how much they need a person.
type Health string

// The degrees of health.
const (
	Trouble     Health = "Trouble"
	Progressing Health = "Progressing"
	Paused      Health = "Paused"
	Healthy     Health = "Healthy"
)

var (
	troubleFirst = []Health{Trouble, Progressing, Paused, Healthy}
	healthStyles = map[Health]terminal.Style{
		Trouble: terminal.Red, Progressing: terminal.Yellow, Paused: terminal.Yellow, Healthy: terminal.Green,
	}
)

func (cp *ControlPlane) health() Health {
	_, ready, upToDate := cp.count()
	switch {
	case cp.inTrouble():
		return Trouble
	case cp.waitsFor(controlplanev1.WaitPaused, ""):
		return Paused
	case cp.NextStep != nil || len(cp.Blockers) > 0 || cp.Topology != nil || cp.Controller == nil || cp.Controller.Stale,
		ready != cp.Replicas || upToDate != cp.Replicas,
		cp.Workers != nil && (cp.Workers.Ready != cp.Workers.Replicas || cp.Workers.UpToDate != cp.Workers.Replicas):
		return Progressing
	}
	return Healthy
}

func (cp *ControlPlane) inTrouble() bool {
	lasts := func(b Blocker) bool {
		reason := controlplanev1.WaitReason(b.Reason)
		return reason.NeedsOperator() || reason == controlplanev1.WaitStepFailed
	}
	failing := func(s Server) bool {
		down := slices.Contains([]State{NotReady, Unhealthy, NoMachine, UnknownState}, s.State)
		return s.stuck() || down && !cp.waitsFor(controlplanev1.WaitJoining, s.Machine)
	}
	return cp.unreadable || slices.ContainsFunc(cp.Blockers, lasts) || slices.ContainsFunc(cp.Servers, failing) ||
		cp.Topology != nil && cp.Topology.Reason == clusterv1.ClusterTopologyReconciledFailedReason
}

// stuck reports whether a server runs another version than its Machine asks for, which no rollout will mend.
func (s Server) stuck() bool {
	return s.NotUpToDate != "" && len(s.OutdatedBy) == 0 && s.State != Updating
}

func (cp *ControlPlane) waitsFor(reason controlplanev1.WaitReason, machine string) bool {
	return slices.ContainsFunc(cp.Blockers, func(b Blocker) bool {
		return b.Reason == string(reason) && b.Machine == machine
	})
}

// Count returns how many clusters have one of these degrees of health.
func (s Status) Count(healths ...Health) (n int) {
	for i := range s.ControlPlanes {
		if slices.Contains(healths, s.ControlPlanes[i].Health) {
			n++
		}
	}
	return n
}

// PrintLines gives each cluster one line, with trouble first, and ends with the totals.
func (s Status) PrintLines(page *terminal.Page) {
	clusters := slices.Clone(s.ControlPlanes)
	slices.SortStableFunc(clusters, func(a, b ControlPlane) int {
		return slices.Index(troubleFirst, a.Health) - slices.Index(troubleFirst, b.Health)
	})
	var rows [][]terminal.Span
	for i := range clusters {
		rows = append(rows, clusters[i].line())
	}
	page.Table([]string{
		"NAMESPACE", "CLUSTER", "HEALTH", "RUNNING", "WANTED", "READY", "UP TO DATE",
		"WORKERS", "TOLERANCE", "NEXT", "WAITING", "FOR",
	}, rows)
	page.Line()
	page.Line(terminal.Bold.Text("%s", s.totals()))
}

func (cp *ControlPlane) line() []terminal.Span {
	_, ready, upToDate := cp.count()
	var workers, tolerance, next, lasted terminal.Span
	if cp.Workers != nil {
		workers = terminal.Plain.Text("%d/%d", cp.Workers.Ready, cp.Workers.Replicas)
	}
	if cp.Quorum != nil {
		tolerance = cp.Quorum.style().Text("%d", cp.Quorum.FaultTolerance)
	} else if cp.Datastore != string(state.External) {
		tolerance = terminal.Red.Text("unknown")
	}
	if cp.NextStep != nil {
		next = plain(cp.NextStep.Action)
	}
	if len(cp.Blockers) > 0 {
		lasted = plain(cp.Blockers[0].lasted(cp.ObservedAt))
	}
	return []terminal.Span{
		plain(cp.Namespace), plain(cmp.Or(cp.Cluster, cp.Name)), healthStyles[cp.Health].Text("%s", cp.Health),
		plain(strings.Join(cp.RunningVersions, ",")), plain(cp.Version),
		terminal.Plain.Text("%d/%d", ready, cp.Replicas), plain(strconv.Itoa(upToDate)), workers, tolerance, next,
		terminal.Yellow.Text("%s", strings.Join(cp.reasons(), ",")), lasted,
	}
}

func (cp *ControlPlane) reasons() []string {
	var distinct []string
	for _, blocker := range cp.Blockers {
		if !slices.Contains(distinct, blocker.Reason) {
			distinct = append(distinct, blocker.Reason)
		}
	}
	if cp.Topology != nil {
		distinct = append(distinct, "topology:"+cp.Topology.Reason)
	}
	return distinct
}

func (s Status) totals() string {
	var counts []string
	for _, health := range troubleFirst {
		if n := s.Count(health); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, health))
		}
	}
	var servers, workers Workers
	for i := range s.ControlPlanes {
		cp := &s.ControlPlanes[i]
		_, ready, _ := cp.count()
		servers.Ready, servers.Replicas = servers.Ready+ready, servers.Replicas+cp.Replicas
		if cp.Workers != nil {
			workers.Ready, workers.Replicas = workers.Ready+cp.Workers.Ready, workers.Replicas+cp.Workers.Replicas
		}
	}
	return fmt.Sprintf("%s: %s. Ready: %d of %s, %d of %s.",
		terminal.Count(len(s.ControlPlanes), "cluster"), strings.Join(counts, ", "),
		servers.Ready, terminal.Count(servers.Replicas, "server"), workers.Ready, terminal.Count(workers.Replicas, "worker"))
}
