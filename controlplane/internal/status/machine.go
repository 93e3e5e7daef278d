package status

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Machine updates the conditions that the control plane keeps on one of its Machines.
func (r *Report) Machine(machine *clusterv1.Machine, s *plan.Server) {
	if !r.observed() {
		return
	}
	conditions.Set(machine, unless(clusterv1.MachineUpToDateCondition, nonEmpty(Staleness(s)),
		clusterv1.UpToDateReason, clusterv1.NotUpToDateReason))
	r.remediation(machine, s)

	inDoubt := r.withinGrace() && !s.Deleting()
	for _, pod := range s.Node.Pods {
		update(machine, r.healthOf(s, objects.PodCondition(pod.Component), pod.Ready, pod.Problem), inDoubt)
	}
	update(machine, r.healthOf(s, controlplanev1.AgentHealthyCondition, s.Node.Ready, nodeProblem(s)), inDoubt)
	if s.Node.Annotated != state.Unknown {
		const kind = controlplanev1.NodeMetadataUpToDateCondition
		conditions.Set(machine, flag(kind, s.Node.Annotated == state.Yes,
			clusterv1.UpToDateReason, clusterv1.NotUpToDateReason, ""))
	}
	if r.View.HasMembers() {
		update(machine, r.memberHealth(s), r.withinProbeGrace(s) && !s.Deleting())
	}
}

func (r *Report) healthOf(s *plan.Server, kind string, healthy state.Truth, problem string) metav1.Condition {
	switch {
	case s.Deleting():
		// Reporting each component of a deleted Machine as it stops would only cost writes.
		return unless(kind, []string{"the Machine is being deleted"}, "", clusterv1.DeletingReason)
	case s.Node.Name == "":
		return unknown(kind, controlplanev1.HealthUnknownReason, "it has no Node yet")
	case !r.View.Workload.Connected:
		return unknown(kind, clusterv1.ConnectionDownReason, "the cluster's API does not answer")
	case healthy == state.Unknown:
		return unknown(kind, controlplanev1.HealthUnknownReason, problem)
	case healthy == state.No:
		return unless(kind, []string{problem}, "", controlplanev1.NotHealthyReason)
	}
	return unless(kind, nil, controlplanev1.HealthyReason, "")
}

func nodeProblem(s *plan.Server) string {
	switch {
	case s.Node.Exists == state.No:
		return "its Node does not exist"
	case s.Node.Ready == state.No:
		return "its Node is not ready"
	}
	return "its kubelet does not report"
}

// memberHealth returns a Machine's EtcdMemberHealthy condition. It is false only if the member itself or a quorum says
// so, and unknown without such evidence.
func (r *Report) memberHealth(s *plan.Server) metav1.Condition {
	const kind = controlplanev1.EtcdMemberHealthyCondition
	member, problem := s.Member, memberProblem(s)
	switch {
	case !r.View.Quorate() && s.Etcd.Member == 0:
		return r.healthOf(s, kind, state.Unknown, "its etcd member does not answer, nor does a quorum")
	case !r.View.Quorate():
		return r.healthOf(s, kind, state.No, "its etcd member "+s.Etcd.Problem)
	case member != nil && member.Liveness == plan.Silent && s.Etcd.Member == 0:
		return r.healthOf(s, kind, state.Unknown, problem)
	}
	return r.healthOf(s, kind, state.Known(problem == ""), problem)
}

func memberProblem(s *plan.Server) string {
	switch {
	case s.Member == nil:
		return "it has no etcd member"
	case s.Member.HealthyVoter():
		return ""
	}
	return "its etcd member " + s.Member.Problem()
}

// remediation answers a MachineHealthCheck, which asks by setting OwnerRemediated to false.
func (r *Report) remediation(machine *clusterv1.Machine, s *plan.Server) {
	const kind = clusterv1.MachineOwnerRemediatedCondition
	switch {
	case s.Unhealthy && s.Deleting():
		conditions.Set(machine,
			unless(kind, []string{"the Machine is being deleted"}, "", controlplanev1.MachineDeletingReason))
	case s.Unhealthy && r.Step.Machine != s.Name && len(r.Blockers) > 0:
		reason := controlplanev1.RemediationDeferredReason
		if slices.ContainsFunc(r.Blockers, func(b plan.Blocker) bool { return b.Reason.NeedsOperator() }) {
			reason = controlplanev1.CannotBeRemediatedReason
		}
		conditions.Set(machine, unless(kind, sentences(r.Blockers), "", reason))
	case !s.Deleting() && conditions.IsTrue(machine, clusterv1.MachineHealthCheckSucceededCondition) &&
		conditions.IsFalse(machine, kind):
		conditions.Delete(machine, kind)
	}
}
