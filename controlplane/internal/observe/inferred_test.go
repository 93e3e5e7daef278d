package observe

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

func TestInferMembers(t *testing.T) {
	reported := func(reason string) corev1.Node {
		return corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: rke2.VoterCondition, Status: corev1.ConditionFalse, Reason: reason},
		}}}
	}
	removed := corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{rke2.RemovedMemberAnnotation: "b-0a1b2c3d"}}}

	// Each case is the second server beside a healthy one.
	for name, tc := range map[string]struct {
		node   corev1.Node
		pod    state.Truth
		member OmegaMatcher
	}{
		"healthy":                 {corev1.Node{}, state.Yes, HaveField("Liveness", plan.Live)},
		"kubelet silent":          {corev1.Node{}, state.Unknown, HaveField("Liveness", plan.Silent)},
		"unhealthy by RKE2 alone": {reported("Unhealthy"), state.Yes, HaveField("Liveness", plan.Silent)},
		"unhealthy by both":       {reported("Unhealthy"), state.No, HaveField("Liveness", plan.Down)},
		"learner":                 {reported("MemberIsLearner"), state.Yes, HaveField("Learner", true)},
		"not a member":            {reported("NotAMember"), state.Yes, BeNil()},
		"removed":                 {removed, state.Yes, BeNil()},
	} {
		t.Run(name, func(t *testing.T) {
			tc.node.Name = "b"
			observed := &state.ControlPlane{Machines: []state.Machine{machineWithEtcdPod("a", state.Yes), machineWithEtcdPod("b", tc.pod)}}
			inferMembers([]*objects.Server{{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}, {Node: &tc.node}}, observed.Machines)
			NewWithT(t).Expect(plan.Assess(observed).Servers[1].Member).To(tc.member)
		})
	}
}

func TestANodeThatCannotBeReadLeavesTheMembersUnknown(t *testing.T) {
	observed := &state.ControlPlane{Machines: []state.Machine{machineWithEtcdPod("a", state.Yes), {Name: "b", Node: state.Node{Name: "b"}}}}
	inferMembers([]*objects.Server{{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}, {}}, observed.Machines)
	NewWithT(t).Expect(plan.Assess(observed).Members).To(BeEmpty())
}

func machineWithEtcdPod(name string, ready state.Truth) state.Machine {
	return state.Machine{Name: name, Node: state.Node{Name: name, Exists: state.Yes, Pods: []state.Pod{{Component: state.Etcd, Ready: ready}}}}
}
