package e2e

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

var _ = Describe("A member without a Machine's Node", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	DescribeTable("is kept while it joins, however long it pauses", Label("core", "joiner-pruned"),
		func(servers int, stages ...control.Stage) {
			c.reach(int32(servers))
			c.trap(stages[0])
			c.scale(int32(servers) + 1)
			d := c.awaitPaused(stages[0])
			id := c.memberID(d)
			Expect(id).NotTo(BeZero())

			for i, stage := range stages {
				By("pausing at " + string(stage))
				if i > 0 {
					Expect(lab.Advance(ctx, c.named(d), stage)).To(Succeed())
					c.awaitPaused(stage)
				}
				if stage == control.NodeBeforeEtcd || stage == control.NodeWithoutRole {
					Eventually(c.machine).WithArguments(d).ShouldNot(HaveField("Status.NodeRef.Name", ""))
				}
				Consistently(c.memberID).WithArguments(d).Should(Equal(id))
			}
			c.heal(d)
			Expect(c.settle()).To(ContainElement(d))
			Expect(c.memberID(d)).To(Equal(id))
		},
		Entry("with a Node before its etcd has started", 1, control.NodeBeforeEtcd),
		Entry("in RKE2's own order", 2, control.NamelessMember, control.Learner, control.VoterWithoutNode, control.NodeWithoutRole),
	)

	It("is removed before a rollout moves anything, if it is a ghost voter", Label("core", "ghost-voter", "caprke2-5"), func() {
		servers := c.reach(3)
		c.pause(true)
		ghost := c.addStray(false)
		Expect(c.voters()).To(ContainElement(ghost))
		c.rollOlderThan(servers[1])
		c.pause(false)

		Eventually(c.staying).WithPolling(100 * time.Millisecond).ShouldNot(Equal(servers))
		Expect(c.members()).NotTo(ContainElement(ghost))
		Expect(c.settle()).NotTo(ContainElement(servers[0]))
	})

	It("is removed if it is a learner that nobody owns", Label("leaked-learner", "caprke2-5"), func() {
		servers := c.reach(3)
		c.addStray(true)
		Eventually(c.members).Should(ConsistOf(servers))
	})

	It("is removed if it got its vote and lost its host before it had a Node", Label("ghost-voter", "caprke2-5"), func() {
		servers := c.reach(3)
		d := c.joinUntil(control.VoterWithoutNode)
		removal := c.removal(d)
		c.inject(d, control.PowerOff)
		c.scale(3)
		c.delete(d)

		Expect(c.settle()).To(Equal(servers))
		c.expectOrder(removal, milestone{d + " is gone", func(e timeline.Event) bool {
			return e.Kind == timeline.MachineChanged && e.Machine == d && e.MachineState.Stage == timeline.Gone
		}})
	})

	It("is removed if its Machine was torn from our hook", Label("ghost-voter", "caprke2-5"), func() {
		servers := c.reach(3)
		d := c.joinUntil(control.VoterWithoutNode)
		c.pause(true)
		c.scale(3)
		c.provoke("leave-first", d+" was ")
		c.delete(d)
		c.release(d, controlplanev1.MemberHookAnnotation)
		c.awaitGone(d)
		Expect(c.voters()).To(ContainElement(d))
		Expect(must(lab.Report(ctx, c.key)).Violations).To(ContainElement(HaveField("Invariant", "leave-first")))

		c.pause(false)
		Expect(c.settle()).To(Equal(servers))
	})
})

// joinUntil adds a fourth server, and returns it once it has paused at a stage.
func (c *cluster) joinUntil(stage control.Stage) string {
	GinkgoHelper()
	c.trap(stage)
	c.scale(4)
	return c.awaitPaused(stage)
}

var _ = Describe("While a server joins", Ordered, ContinueOnFailure, func() {
	// Joiners are given one server's address, not the endpoint.
	c := sharedCluster(func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.RegistrationMethod = controlplanev1.RegistrationInternalFirst
	})

	It("the server that it was told to join stays", Label("join-target-leaves"), func() {
		servers := c.reach(3)
		d := c.joinUntil(control.BeforeBoot)
		data := &corev1.Secret{}
		Expect(management.Get(ctx, c.named(*c.machine(d).Spec.Bootstrap.DataSecretName), data)).To(Succeed())
		target := slices.IndexFunc(servers, func(server string) bool {
			return strings.Contains(string(data.Data["value"]), "https://"+c.host(server).Address+":9345")
		})
		Expect(target).NotTo(Equal(-1), "the bootstrap data points at no server")
		a := servers[target]

		c.delete(a)
		c.scale(3)
		c.awaitHook(a, preTerminateHook)
		Consistently(c.voters).Should(ContainElement(a))
		c.awaitBlocker(d, controlplanev1.WaitJoining)

		c.heal(d)
		Expect(c.settle()).To(ConsistOf(append(except(servers, a), d)))
	})

	It("a repair waits for it", Label("remediation-during-join"), func() {
		servers := c.reach(3)
		b := servers[1]
		d := c.joinUntil(control.Learner)
		c.markUnhealthy(b)
		Consistently(c.staying).Should(ConsistOf(append(servers, d)))
		c.awaitBlocker(d, controlplanev1.WaitJoining)

		c.heal(d)
		Eventually(c.staying).ShouldNot(ContainElement(b))
		Expect(c.voters()).To(ContainElement(d))
		c.scale(3)
		Expect(c.settle()).To(ConsistOf(append(except(servers, b), d)))
	})

	It("a leader that must go never hands over to it", Label("leader-handed-to-bad-target"), func() {
		servers := c.reach(3)
		a := servers[0]
		c.makeLeader(a)
		removal := c.removal(a)
		d := c.joinUntil(control.LaggingLearner)
		Eventually(c.machine).WithArguments(d).ShouldNot(HaveField("Status.NodeRef.Name", ""))
		// Held, the failed joiner is still the newest Machine when the leader goes.
		c.hold(d, preDrainHook)
		c.delete(a)
		c.scale(2)
		c.markUnhealthy(d)

		Eventually(c.members).ShouldNot(ContainElement(a))
		Expect(c.leader()).To(BeElementOf(servers[1:]))
		c.expectHandover(removal)
		c.release(d, preDrainHook)
		Expect(c.settle()).To(Equal(servers[1:]))
	})

	It("its failure frees the learner's place for the next", Label("leaked-learner"), func() {
		servers := c.reach(2)
		c.trap(control.NamelessMember)
		c.scale(3)
		d := c.awaitPaused(control.NamelessMember)
		removal := c.removal(d)
		c.markUnhealthy(d)

		c.awaitGone(d)
		Expect(c.settle()).To(And(ContainElements(servers), HaveLen(3)))
		c.expectOrder(removal, happening(timeline.PoweredOff, d))
	})
})
