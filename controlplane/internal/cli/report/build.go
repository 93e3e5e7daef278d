package report

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/status"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/terminal"
)

// controllerOnlyReasons are the reasons that only the controller can know: how its steps are going, and who else is
// rolling.
var controllerOnlyReasons = []controlplanev1.WaitReason{
	controlplanev1.WaitStepFailed, controlplanev1.WaitStepRunning, controlplanev1.WaitStepQueued, controlplanev1.WaitQueued,
}

// Build asks the planner about each capture.
func Build(captures []Capture) Status {
	all := Status{
		TypeMeta:      metav1.TypeMeta{APIVersion: terminal.APIVersion, Kind: "Status"},
		ControlPlanes: []ControlPlane{},
	}
	for i := range captures {
		cp := build(&captures[i])
		cp.Health = cp.health()
		all.ControlPlanes = append(all.ControlPlanes, cp)
	}
	return all
}

func build(capture *Capture) ControlPlane {
	decision := plan.Decide(&capture.Snapshot)
	v := decision.View
	cp := ControlPlane{
		Namespace: v.Namespace, Name: v.Name, Cluster: v.Cluster.Name, ObservedAt: v.Now,
		Version: v.Spec.Version, Replicas: v.Spec.Replicas, Datastore: cmp.Or(string(v.Spec.Datastore), "Etcd"),
		Servers: servers(v, capture.ChangedReferences), Quorum: quorumOf(v),
		Workers: capture.Workers, Topology: capture.Topology,
		unreadable: capture.Partial && len(v.Servers) == 0 && v.Spec.Replicas > 0,
		Controller: capture.Controller, Unseen: slices.Concat(capture.Unseen, unseen(v)),
	}
	for _, running := range status.RunningVersions(v) {
		cp.RunningVersions = append(cp.RunningVersions, running.Version)
	}
	if last := v.Intent.LastSnapshot; last.Name != "" {
		cp.LastSnapshot = &SavedSnapshot{Name: last.Name, SavedAt: last.Time}
	}
	if restore := v.Intent.Restore; restore.Phase != "" {
		cp.Restore = &Restore{
			Snapshot: restore.Snapshot, Phase: string(restore.Phase), Since: restore.Since,
			WorkersToReplace: restore.WorkersToReplace,
		}
	}
	if capture.Partial {
		cp.Blockers = capture.Controller.reported()
		return cp
	}
	if decision.Step.Action != "" {
		cp.NextStep = new(StepOf(decision.Step))
	}
	cp.Blockers = slices.DeleteFunc(capture.Controller.reported(), func(b Blocker) bool {
		return !slices.Contains(controllerOnlyReasons, controlplanev1.WaitReason(b.Reason))
	})
	for _, found := range decision.Blockers {
		blocker := BlockerOf(found)
		if blocker.Since.IsZero() && capture.Controller.waits() {
			blocker.Since, blocker.SinceIsEarliest = capture.Controller.Since, true
		}
		cp.Blockers = append(cp.Blockers, blocker)
	}
	return cp
}

// StepOf converts a step of the planner to its form in the JSON output.
func StepOf(step plan.Step) Step {
	return Step{Action: string(step.Action), Machine: step.Machine, Description: step.String()}
}

// BlockerOf converts a blocker of the planner to its form in the JSON output.
func BlockerOf(b plan.Blocker) Blocker {
	return Blocker{
		Reason: string(b.Reason), Action: string(b.Action), Machine: b.Machine,
		What: b.What, Until: b.Until, Since: b.Since,
	}
}

func (w *Waiting) waits() bool {
	return w != nil && w.Reason != controlplanev1.NotWaitingReason
}

// First is the most urgent thing that the controller waits for, or the zero value.
func (w *Waiting) First() Blocker {
	if !w.waits() {
		return Blocker{}
	}
	return w.reported()[0]
}

// reported is all that the controller waits for. A manager that is older than the command gives only its message.
func (w *Waiting) reported() []Blocker {
	if !w.waits() {
		return []Blocker{}
	}
	blockers := slices.Clone(w.Blockers)
	if len(blockers) == 0 {
		blockers = []Blocker{{Reason: w.Reason, What: w.Message}}
	}
	for i := range blockers {
		blockers[i].Since, blockers[i].SinceIsEarliest = w.Since, true
	}
	return blockers
}

func quorumOf(v *plan.View) *Quorum {
	if !v.Quorate() {
		return nil
	}
	quorum := &Quorum{FaultTolerance: v.FaultTolerance()}
	for _, member := range v.Members {
		if !member.Learner {
			quorum.Voters++
		}
		if member.HealthyVoter() {
			quorum.Healthy++
		}
	}
	quorum.Needed = quorum.Voters/2 + 1
	return quorum
}

func servers(v *plan.View, changedReferences map[string][]string) []Server {
	rows := []Server{}
	for _, s := range v.Servers {
		rows = append(rows, Server{
			Machine: s.Name, Node: s.Node.Name, Version: cmp.Or(s.KubeletVersion, s.Version), Zone: s.FailureDomain,
			State: stateOf(v, s), Etcd: memberOf(v, s), CertificatesExpire: s.CertificatesExpire,
			NotUpToDate: status.Staleness(s), OutdatedBy: s.Outdated, ChangedReferences: changedReferences[s.Name],
			InPlace: v.GoesInPlace(s), WhyReplaced: v.WhyReplaced(s),
		})
	}
	nodes := slices.Clone(v.Workload.UnclaimedNodes)
	for _, member := range v.Members {
		if member.Server != nil {
			continue
		}
		row := Server{State: NoMachine, Etcd: listed(member)}
		if i := slices.IndexFunc(nodes, func(node string) bool { return rke2.IsMemberOf(member.Name, node) }); i >= 0 {
			row.Node = nodes[i]
			nodes = slices.Delete(nodes, i, i+1)
		}
		rows = append(rows, row)
	}
	// A Node is unclaimed for a moment while its Machine joins, and that Machine has a row already.
	if !slices.ContainsFunc(v.Servers, func(s *plan.Server) bool { return s.Provisioned && s.Node.Name == "" }) {
		for _, node := range nodes {
			rows = append(rows, Server{Node: node, State: NoMachine})
		}
	}
	return rows
}

func stateOf(v *plan.View, s *plan.Server) State {
	switch {
	case s.Deletion.Phase == state.Draining:
		return Draining
	case s.Deleting():
		return Deleting
	case s.Unhealthy:
		return Unhealthy
	case s.HandedOver():
		return Updating
	case !s.Bootstrapped || !s.Provisioned:
		return Provisioning
	case s.Node.Name == "" || s.Member != nil && s.Member.Learner:
		return Joining
	case s.Node.Exists == state.Unknown || s.PodsReady() && v.HasMembers() && !v.Quorate():
		return UnknownState
	case v.Healthy(s):
		return Ready
	}
	return NotReady
}

func memberOf(v *plan.View, s *plan.Server) *Member {
	member := &Member{Role: UnknownRole}
	switch {
	case s.Member != nil:
		member = listed(s.Member)
	case !v.HasMembers() || v.Quorate() || !s.Bootstrapped:
		return nil
	}
	member.DatabaseSize = s.Etcd.DBSize
	for _, other := range v.Members {
		if other.Leader && other.Server != nil && other.Server.Etcd.RaftIndex > 0 && s.Etcd.RaftIndex > 0 {
			// The answers are moments apart, so a follower may seem to be ahead.
			member.Lag = new(max(other.Server.Etcd.RaftIndex, s.Etcd.RaftIndex) - s.Etcd.RaftIndex)
		}
	}
	return member
}

func listed(m *plan.Member) *Member {
	member := &Member{ID: m.ID.String(), Name: m.Name, Role: UnknownRole, Alarm: m.Alarm}
	switch {
	case m.Leader:
		member.Role = Leader
	case m.Liveness == plan.Down:
		member.Role = Down
	case m.Learner:
		member.Role = Learner
	case m.Liveness == plan.Live:
		member.Role = Voter
	}
	return member
}

// unseen lists what the observed state shows could not be read.
func unseen(v *plan.View) []string {
	switch {
	case v.Deleting || v.Cluster.Deleting:
		return []string{"Nodes and etcd: they are not asked while the control plane is being deleted"}
	case !v.Workload.Connected:
		return nil
	}
	var gaps []string
	switch {
	case v.Spec.Datastore == state.EtcdWithoutCredentials:
		gaps = append(gaps, "etcd: without its credentials, members are judged by their Nodes")
	case v.Secrets.EtcdCAUnusable:
		gaps = append(gaps, "etcd: it cannot be asked without its CA")
	}
	for _, s := range v.Servers {
		if s.Node.Name != "" && s.Node.Exists == state.Unknown {
			gaps = append(gaps, "Node "+s.Node.Name+": it could not be read")
		}
		if v.Spec.Datastore == state.ManagedEtcd && s.Etcd.Member == 0 && s.Etcd.Problem != "" &&
			(s.Member != nil || !v.Quorate()) {
			gaps = append(gaps, "etcd on "+s.Name+": it "+s.Etcd.Problem)
		}
	}
	return gaps
}
