package e2e

import (
	"cmp"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
)

// This file holds what a user does to, and reads from, the management cluster.

// Deletion hooks that belong to someone else.
const (
	preDrainHook     = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/e2e"
	preTerminateHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/e2e"
)

type controlPlane = controlplanev1.RKE2ControlPlane

func (c *cluster) readControlPlane() (*controlPlane, error) {
	plane := &controlPlane{}
	return plane, management.Get(ctx, c.key, plane)
}

func (c *cluster) tryEdit(change func(*controlPlane)) error {
	return edit(c.key, &controlPlane{}, change)
}

func (c *cluster) edit(change func(*controlPlane)) {
	GinkgoHelper()
	Expect(c.tryEdit(change)).To(Succeed())
}

// tryScale goes through the scale subresource, as `kubectl scale` does.
func (c *cluster) tryScale(servers int32) error {
	scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: servers}}
	return onceAdmitted(func() error {
		return management.SubResource("scale").Update(ctx, &controlPlane{ObjectMeta: c.meta(c.key.Name)}, client.WithSubResourceBody(scale))
	})
}

func (c *cluster) scale(servers int32) {
	GinkgoHelper()
	Expect(c.tryScale(servers)).To(Succeed())
}

// scaleDown gives up one server of the user's choice.
func (c *cluster) scaleDown(victim string) {
	GinkgoHelper()
	c.annotate(victim, map[string]*string{clusterv1.DeleteMachineAnnotation: new("")})
	c.scale(*must(c.readControlPlane()).Spec.Replicas - 1)
}

func (c *cluster) upgrade() {
	GinkgoHelper()
	c.edit(func(p *controlPlane) { p.Spec.Version = blueprint.NextVersion })
}

// rollOlderThan starts a rollout that spares the given server and all newer ones, and so their boots.
func (c *cluster) rollOlderThan(server string) {
	GinkgoHelper()
	created := c.machine(server).CreationTimestamp
	c.edit(func(p *controlPlane) { p.Spec.Rollout.After = created })
}

func (c *cluster) cancelRollout() {
	GinkgoHelper()
	c.edit(func(p *controlPlane) { p.Spec.Rollout.After = metav1.Time{} })
}

func (c *cluster) setMaxSurge(surge int32) {
	GinkgoHelper()
	c.edit(func(p *controlPlane) { p.Spec.RolloutStrategy = onlyMaxSurge(surge) })
}

func withMaxSurge(surge int32) option {
	return func(b *blueprint.Blueprint) { b.ControlPlane.Spec.RolloutStrategy = onlyMaxSurge(surge) }
}

// onlyMaxSurge leaves the strategy's type out, as public manifests do.
func onlyMaxSurge(surge int32) *controlplanev1.RolloutStrategy {
	return &controlplanev1.RolloutStrategy{RollingUpdate: &controlplanev1.RollingUpdate{MaxSurge: new(intstr.FromInt32(surge))}}
}

func (c *cluster) pause(paused bool) {
	GinkgoHelper()
	err := c.tryEdit(func(p *controlPlane) {
		if delete(p.Annotations, clusterv1.PausedAnnotation); paused {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, clusterv1.PausedAnnotation, "")
		}
	})
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	if paused {
		Eventually(c.condition).WithArguments(clusterv1.PausedCondition).Should(beTrue)
	}
}

var (
	beTrue  = HaveField("Status", metav1.ConditionTrue)
	beFalse = HaveField("Status", metav1.ConditionFalse)
)

func (c *cluster) condition(name string) metav1.Condition {
	GinkgoHelper()
	return ptr.Deref(meta.FindStatusCondition(must(c.readControlPlane()).Status.Conditions, name), metav1.Condition{})
}

func (c *cluster) machineCondition(server, name string) metav1.Condition {
	GinkgoHelper()
	return ptr.Deref(meta.FindStatusCondition(c.machine(server).Status.Conditions, name), metav1.Condition{})
}

// awaitBlocker waits until the control plane says that it waits for one of the reasons, and names what it waits for.
func (c *cluster) awaitBlocker(naming string, reasons ...controlplanev1.WaitReason) {
	GinkgoHelper()
	Eventually(c.condition).WithArguments(controlplanev1.WaitingCondition).Should(And(
		beTrue,
		HaveField("Reason", WithTransform(func(r string) controlplanev1.WaitReason { return controlplanev1.WaitReason(r) }, BeElementOf(reasons))),
		HaveField("Message", ContainSubstring(naming)),
	))
}

func (c *cluster) machine(name string) *clusterv1.Machine {
	GinkgoHelper()
	machine := &clusterv1.Machine{}
	Expect(management.Get(ctx, c.named(name), machine)).To(Succeed())
	return machine
}

// servers lists the control-plane Machines, the oldest first.
func (c *cluster) servers() []string {
	GinkgoHelper()
	return c.serversWhere(func(clusterv1.Machine) bool { return true })
}

// staying lists those that are not being deleted.
func (c *cluster) staying() []string {
	GinkgoHelper()
	return c.serversWhere(func(m clusterv1.Machine) bool { return m.DeletionTimestamp.IsZero() })
}

func (c *cluster) serversWhere(keep func(clusterv1.Machine) bool) []string {
	GinkgoHelper()
	machines := &clusterv1.MachineList{}
	Expect(management.List(ctx, machines, client.InNamespace(c.key.Namespace), client.HasLabels{clusterv1.MachineControlPlaneLabel})).To(Succeed())
	slices.SortFunc(machines.Items, func(a, b clusterv1.Machine) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var names []string
	for _, machine := range machines.Items {
		if keep(machine) {
			names = append(names, machine.Name)
		}
	}
	return names
}

func (c *cluster) delete(servers ...string) {
	GinkgoHelper()
	for _, server := range servers {
		Expect(management.Delete(ctx, &clusterv1.Machine{ObjectMeta: c.meta(server)})).To(Succeed())
	}
}

// annotate sets a Machine's annotations, or removes those that are nil.
func (c *cluster) annotate(server string, annotations map[string]*string) {
	GinkgoHelper()
	err := edit(c.named(server), &clusterv1.Machine{}, func(m *clusterv1.Machine) {
		for key, value := range annotations {
			if delete(m.Annotations, key); value != nil {
				metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, *value)
			}
		}
	})
	Expect(client.IgnoreNotFound(err)).To(Succeed())
}

func (c *cluster) hold(server, hook string) {
	GinkgoHelper()
	c.annotate(server, map[string]*string{hook: new("e2e")})
}

func (c *cluster) release(server, hook string) {
	GinkgoHelper()
	c.annotate(server, map[string]*string{hook: nil})
}

// awaitHook waits until a Machine's deletion has come as far as a hook.
func (c *cluster) awaitHook(server, hook string) {
	GinkgoHelper()
	reason := clusterv1.MachineDeletingWaitingForPreTerminateHookReason
	if hook == preDrainHook {
		reason = clusterv1.MachineDeletingWaitingForPreDrainHookReason
	}
	Eventually(c.machineCondition).WithArguments(server, clusterv1.MachineDeletingCondition).Should(HaveField("Reason", reason))
}

func (c *cluster) awaitGone(server string) {
	GinkgoHelper()
	Eventually(c.servers).ShouldNot(ContainElement(server))
}

// markUnhealthy has a MachineHealthCheck condemn a server, and returns once it has. The check selects only
// that server, so that the spec alone decides who is unhealthy.
func (c *cluster) markUnhealthy(server string) {
	GinkgoHelper()
	selector := map[string]string{"e2e.cluster.x-k8s.io/patient": server}
	Expect(edit(c.named(server), &clusterv1.Machine{}, func(m *clusterv1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, clusterv1.RemediateMachineAnnotation, "")
		maps.Copy(m.Labels, selector)
	})).To(Succeed())
	Expect(management.Create(ctx, &clusterv1.MachineHealthCheck{ObjectMeta: c.meta(server), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: c.key.Name,
		Selector:    metav1.LabelSelector{MatchLabels: selector},
	}})).To(Succeed())
	Eventually(func() bool {
		machine := &clusterv1.Machine{}
		return !exists(c.named(server), machine) || meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
	}).Should(BeTrue(), "the health check has not condemned %s", server)
}

// pardon undoes markUnhealthy.
func (c *cluster) pardon(server string) {
	GinkgoHelper()
	c.annotate(server, map[string]*string{clusterv1.RemediateMachineAnnotation: nil})
	Eventually(c.machineCondition).WithArguments(server, clusterv1.MachineHealthCheckSucceededCondition).Should(beTrue)
	Expect(management.Delete(ctx, &clusterv1.MachineHealthCheck{ObjectMeta: c.meta(server)})).To(Succeed())
}
