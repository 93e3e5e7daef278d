package plan

import (
	"slices"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

const (
	// kubeconfigRenewal is how long before its expiry the kubeconfig is renewed. Its certificate lasts a year.
	kubeconfigRenewal = 365 * 24 * time.Hour / 2
	// deadServerDrain is how long a dead server's drain may run before it is waived. Its pods are evicted in that time,
	// though its kubelet cannot confirm it.
	deadServerDrain = time.Minute
)

func (p planner) upkeep() Upkeep {
	if p.Cluster.Name == "" {
		return Upkeep{}
	}
	kubeconfig := p.Secrets.Kubeconfig
	due := kubeconfig.Missing || kubeconfig.Ours && kubeconfig.Expires.Sub(p.Now) < kubeconfigRenewal
	// A kubeconfig made from CAs that the servers do not run with would lock us out.
	locksOut := len(p.Workload.Mismatches.CAs) > 0
	upkeep := Upkeep{
		SyncObjects:       true,
		IssueKubeconfig:   due && kubeconfig.Signable && !locksOut && p.Cluster.HasEndpoint,
		RecordInitialized: p.Initialized && !p.Intent.Initialized,
		ForgetNextMachine: p.Intent.NextMachine != "" && !p.halfCreated(),
	}
	if p.Split == nil {
		upkeep.WaiveDrain = names(p.servers(p.drainCannotEnd))
	}
	if p.Quorate() && p.Split == nil {
		upkeep.Disarm = slices.DeleteFunc(slices.Clone(p.Alarms), func(alarm state.Alarm) bool {
			spent := alarm.Kind == state.NoSpace && p.spaceIsBack()
			return !spent && slices.ContainsFunc(p.Members, func(m *Member) bool { return alarm.Concerns(m.ID) })
		})
	}
	return upkeep
}

// drainCannotEnd reports whether a draining server is dead, so that its drain should be waived. A server without a
// member counts as dead, because its kubelet has no API server left to report to.
func (v *View) drainCannotEnd(s *Server) bool {
	dead := v.provenWithoutMember(s)
	if !v.HasMembers() {
		dead = s.Node.Exists == state.Yes && s.Node.Ready == state.Unknown
	}
	return dead && s.Deletion.Phase == state.Draining && !s.Deletion.DrainWaived && !s.Paused &&
		v.Now.Sub(s.Deletion.Since) >= deadServerDrain
}

// halfCreated reports whether the creation of a Machine began and did not finish.
func (v *View) halfCreated() bool {
	name := v.Intent.NextMachine
	return name != "" && !slices.ContainsFunc(v.Servers, func(s *Server) bool { return s.Name == name })
}

// clearStaleIntent cleans up what an earlier decision began and this one does not continue.
func (p planner) clearStaleIntent(d *Decision) {
	resumed := d.Step.Action == CreateMachine && d.Step.Machine != ""
	if p.halfCreated() && !resumed && (d.Step.Action == "" || d.Step.Action == CreateMachine) {
		d.Step = Step{Action: SweepMachine, Machine: p.Intent.NextMachine, Why: "its creation did not finish"}
	}
	atRest := d.Step.Action == "" && len(d.Blockers) == 0
	d.Upkeep.ForgetRemediation = p.Intent.Remediation != nil && (p.pendingRemediation() == nil || atRest)
}
