package status

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// maxBlockers is the schema's limit on status.blockers.
const maxBlockers = 32

// SetWaiting tells what a control plane waits for: in words in the Waiting condition, and for programs in a list.
func SetWaiting(cp *controlplanev1.RKE2ControlPlane, blockers []plan.Blocker) {
	conditions.Set(cp, waiting(blockers))
	cp.Status.Blockers = nil
	for _, b := range blockers[:min(len(blockers), maxBlockers)] {
		cp.Status.Blockers = append(cp.Status.Blockers, controlplanev1.Blocker{
			Reason: b.Reason, Action: string(b.Action), Machine: b.Machine, What: shorten(b.What), Until: b.Until,
		})
	}
}

func waiting(blockers []plan.Blocker) metav1.Condition {
	if len(blockers) == 0 {
		return flag(controlplanev1.WaitingCondition, false, "", controlplanev1.NotWaitingReason, "")
	}
	return flag(controlplanev1.WaitingCondition, true, string(blockers[0].Reason), "", list(sentences(blockers)))
}

func sentences(blockers []plan.Blocker) []string {
	texts := make([]string, len(blockers))
	for i, blocker := range blockers {
		texts[i] = blocker.String()
	}
	return texts
}

// progress gives the conditions that say what is under way. The Cluster mirrors them, so each repeats what it waits
// for, and `clusterctl describe` needs no other.
func (r *Report) progress() []metav1.Condition {
	v := r.View
	because := func(what string) string {
		if len(r.Blockers) == 0 {
			return what
		}
		return what + ": " + r.Blockers[0].String()
	}
	have, want := len(v.Servers), v.Spec.Replicas
	if v.Deleting {
		want = 0
	}
	outdated := r.servers(func(s *plan.Server) bool { return len(s.Outdated) > 0 || s.HandedOver() })
	rolling := "Replacing"
	if len(outdated) > 0 && !slices.ContainsFunc(outdated, func(s *plan.Server) bool { return !v.GoesInPlace(s) }) {
		rolling = "Updating"
	}
	unhealthy := r.servers(func(s *plan.Server) bool { return s.Unhealthy })

	return []metav1.Condition{
		flag(controlplanev1.InitializedCondition, v.Initialized, "Initialized", "NotInitialized", ""),
		flag(controlplanev1.RollingOutCondition, len(outdated) > 0 && !v.Deleting,
			clusterv1.RollingOutReason, clusterv1.NotRollingOutReason,
			because(fmt.Sprintf("%s %d of %d Machines", rolling, len(outdated), have))),
		flag(controlplanev1.ScalingUpCondition, have < want, clusterv1.ScalingUpReason, clusterv1.NotScalingUpReason,
			because(fmt.Sprintf("Scaling up from %d to %d replicas", have, want))),
		flag(controlplanev1.ScalingDownCondition, have > want, clusterv1.ScalingDownReason, clusterv1.NotScalingDownReason,
			because(fmt.Sprintf("Scaling down from %d to %d replicas", have, want))),
		flag(controlplanev1.RemediatingCondition, len(unhealthy) > 0,
			clusterv1.RemediatingReason, clusterv1.NotRemediatingReason,
			because("Remediating "+names(unhealthy))),
		r.deleting(because),
		r.ofMachines(controlplanev1.MachinesUpToDateCondition,
			clusterv1.UpToDateReason, clusterv1.NotUpToDateReason, Staleness),
		r.ofMachines(controlplanev1.MachinesReadyCondition, clusterv1.ReadyReason, clusterv1.NotReadyReason, unreadiness),
	}
}

func (r *Report) deleting(because func(string) string) metav1.Condition {
	reason := clusterv1.DeletingReason
	if len(r.View.Cluster.Workers) > 0 {
		reason = string(controlplanev1.WaitWorkersDeletion)
	}
	return flag(controlplanev1.DeletingCondition, r.View.Deleting, reason, clusterv1.NotDeletingReason,
		because("Deleting the servers"))
}

// ofMachines returns a condition that is true unless some Machine has a problem.
func (r *Report) ofMachines(kind, ifTrue, ifFalse string, problem func(*plan.Server) string) metav1.Condition {
	if len(r.View.Servers) == 0 {
		ifTrue = clusterv1.NoReplicasReason
	}
	return unless(kind, r.problems(problem), ifTrue, ifFalse)
}

func (r *Report) problems(problem func(*plan.Server) string) []string {
	var found []string
	for _, s := range r.View.Servers {
		if text := problem(s); text != "" {
			found = append(found, fmt.Sprintf("Machine %s: %s", s.Name, text))
		}
	}
	return found
}

// Staleness says why a Machine is not up to date. The conditions, the commands and the metrics all go by it.
func Staleness(s *plan.Server) string {
	switch {
	case len(s.Outdated) > 0:
		return "outdated by " + strings.Join(s.Outdated, ", ")
	case s.HandedOver():
		return "being updated in place"
	case s.KubeletVersion != "" && s.KubeletVersion != s.Version:
		return fmt.Sprintf("its kubelet reports %s, not %s", s.KubeletVersion, s.Version)
	}
	return ""
}

func unreadiness(s *plan.Server) string {
	if s.Ready {
		return ""
	}
	return "not ready"
}

func names(servers []*plan.Server) string {
	texts := make([]string, len(servers))
	for i, s := range servers {
		texts[i] = s.Name
	}
	return strings.Join(texts, ", ")
}
