package status

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

const notStarted = "the first server has not started"

// health sets the conditions that say whether the control plane works.
func (r *Report) health(cp *controlplanev1.RKE2ControlPlane) {
	misconfigured(cp, r.View.Initialized)
	inGrace := r.starting() || slices.ContainsFunc(r.View.Servers, r.withinProbeGrace)
	// A member that has been failing for longer must not hide behind another that has only just begun to.
	settled := slices.ContainsFunc(r.View.Servers, func(s *plan.Server) bool {
		return !s.Deleting() && !s.Etcd.FailingSince.IsZero() && !r.withinProbeGrace(s)
	})
	update(cp, unless(controlplanev1.AvailableCondition, r.unavailability(),
		clusterv1.AvailableReason, clusterv1.NotAvailableReason), inGrace && !settled)
	if !r.observed() {
		return
	}
	conditions.Set(cp, unless(controlplanev1.CertificatesAvailableCondition, r.caProblems(),
		clusterv1.AvailableReason, clusterv1.NotAvailableReason))
	if r.View.HasMembers() {
		update(cp, r.etcdHealth(), inGrace && !settled)
		r.space(cp)
	}
	update(cp, r.componentHealth(), r.withinGrace())
}

// update sets a condition, but keeps a true one while the new value is in doubt.
func update(object conditions.Setter, condition metav1.Condition, inDoubt bool) {
	if inDoubt && conditions.IsTrue(object, condition.Type) {
		condition = *conditions.Get(object, condition.Type)
	}
	conditions.Set(object, condition)
}

func (r *Report) caProblems() []string {
	var problems []string
	for _, fault := range r.View.Secrets.CAs {
		problems = append(problems, fault.String())
	}
	return problems
}

func (r *Report) unavailability() []string {
	v := r.View
	switch {
	case v.Deleting || v.Cluster.Deleting:
		return []string{"the control plane is being deleted"}
	case !v.Initialized || !r.observed():
		return []string{notStarted}
	}
	problems := r.caProblems()
	switch {
	case !v.Workload.Connected || v.HasMembers() && !v.Quorate():
		return distinct(append(problems, whats(v.NoQuorum())...))
	case v.Split != nil:
		return append(problems, "the servers disagree about etcd")
	case !slices.ContainsFunc(v.Servers, v.Healthy):
		return append(problems, "no server is wholly healthy")
	}
	return append(problems, r.strays()...)
}

func (r *Report) etcdHealth() metav1.Condition {
	const kind = controlplanev1.EtcdClusterHealthyCondition
	v := r.View
	switch {
	case !v.Initialized:
		return unknown(kind, controlplanev1.HealthUnknownReason, notStarted)
	case !v.Workload.Connected:
		return unknown(kind, clusterv1.ConnectionDownReason, list(whats(v.NoQuorum())))
	case !v.Quorate():
		why := v.NoQuorum()
		if slices.ContainsFunc(why, func(b plan.Blocker) bool { return b.Reason == controlplanev1.WaitPortForward }) {
			return unknown(kind, string(controlplanev1.WaitPortForward), list(whats(why)))
		}
		return unless(kind, whats(why), "", controlplanev1.NotHealthyReason)
	case v.Split != nil:
		return unless(kind, whats(r.blockedBy(controlplanev1.WaitServersDisagree)), "",
			string(controlplanev1.WaitServersDisagree))
	}

	problems := r.problems(func(s *plan.Server) string {
		// Neither a server on its way in, nor one on its way out, nor one that is being updated makes the cluster unhealthy.
		arriving := s.Node.Name == "" || s.Member != nil && s.Member.Learner
		if arriving && (s.Member == nil || s.Member.Liveness != plan.Down) ||
			s.Deleting() && s.Member == nil || s.Updating() {
			return ""
		}
		return memberProblem(s)
	})
	condition := unless(kind, append(problems, r.strays()...), controlplanev1.HealthyReason, controlplanev1.NotHealthyReason)
	if v.Spec.Datastore == state.EtcdWithoutCredentials && condition.Status == metav1.ConditionTrue {
		condition.Reason = controlplanev1.JudgedByNodesReason
		condition.Message = "There are no etcd credentials: members are judged by their Nodes, and RKE2 removes them"
	}
	return condition
}

// strays lists the members that match no Machine, unless a Machine is still without one.
func (r *Report) strays() []string {
	if slices.ContainsFunc(r.View.Servers, func(s *plan.Server) bool { return s.Member == nil }) {
		return nil
	}
	var problems []string
	for _, m := range r.View.Members {
		if m.Server == nil {
			problems = append(problems, fmt.Sprintf("etcd member %s belongs to no Machine", m))
		}
	}
	return problems
}

func (r *Report) componentHealth() metav1.Condition {
	const kind = controlplanev1.ControlPlaneComponentsHealthyCondition
	v := r.View
	switch {
	case !v.Initialized:
		return unknown(kind, controlplanev1.HealthUnknownReason, notStarted)
	case !v.Workload.Connected:
		return unknown(kind, clusterv1.ConnectionDownReason, "the cluster's API does not answer")
	}
	problems := r.problems(func(s *plan.Server) string {
		if s.Node.Name == "" || s.Deleting() {
			return ""
		}
		return s.PodProblem()
	})
	if !slices.ContainsFunc(v.Servers, func(s *plan.Server) bool { return s.Node.Name == "" }) {
		for _, node := range v.Workload.UnclaimedNodes {
			problems = append(problems, fmt.Sprintf("the server Node %s belongs to no Machine", node))
		}
	}
	return unless(kind, problems, controlplanev1.HealthyReason, controlplanev1.NotHealthyReason)
}

func (r *Report) blockedBy(reason controlplanev1.WaitReason) []plan.Blocker {
	return slices.DeleteFunc(slices.Clone(r.Blockers), func(b plan.Blocker) bool { return b.Reason != reason })
}

func whats(blockers []plan.Blocker) []string {
	texts := make([]string, len(blockers))
	for i, blocker := range blockers {
		texts[i] = blocker.What
	}
	return texts
}

func distinct(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
