package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// noticeTimeout is how soon Drover promises to report a dead etcd.
const noticeTimeout = 30 * time.Second

var _ = Describe("A dead server", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	DescribeTable("is removed in mid-rollout, so that the next can join", Label("dead-member-blocks-own-removal"),
		func(pick position) {
			servers := c.reach(3)
			dead := pick(c, servers)
			removal := c.removal(dead)
			c.trap(control.BeforeEtcd)
			c.rollOlderThan(servers[1])
			d := c.awaitPaused(control.BeforeEtcd)

			c.inject(dead, control.KillEtcd)
			c.markUnhealthy(dead)
			c.heal(d)
			Eventually(c.voters).Should(ContainElement(d))
			c.expectOrder(removal)
			// Views are polled, so only other views can be put in order with them.
			listsBoth := func(e timeline.Event) bool { return e.Kind == timeline.Viewed && len(e.View.Members) > len(servers) }
			Expect(c.events()).NotTo(ContainElement(Satisfy(listsBoth)))
			Expect(c.settle()).NotTo(ContainElement(BeElementOf(dead, servers[0])))
		},
		inEachPosition(),
	)

	It("is removed so too, though the leader still counts a connection to it", Label("dead-member-blocks-own-removal"), func() {
		servers := c.reach(3)
		dead := oldest(c, servers)
		c.trap(control.BeforeEtcd)
		c.rollOlderThan(servers[1])
		d := c.awaitPaused(control.BeforeEtcd)

		for _, survivor := range except(servers, dead) {
			c.inject(survivor, control.MiscountPeers)
		}
		c.inject(dead, control.KillEtcd)
		Eventually(c.machineCondition).WithArguments(dead, controlplanev1.EtcdMemberHealthyCondition).WithTimeout(noticeTimeout).Should(beFalse)
		By("checking that one reading of the metrics proves nothing")
		c.expectStatus(row(dead, "NotReady +unknown"), row(servers[1], "Ready +leader"))

		c.markUnhealthy(dead)
		c.heal(d)
		Eventually(c.voters).Should(And(ContainElement(d), Not(ContainElement(dead))))
		for _, survivor := range except(servers, dead) {
			c.heal(survivor)
		}
		Expect(c.settle()).NotTo(ContainElement(dead))
	})

	It("is replaced though its Node and member vanished first", Label("node-gone-hook-waits", "caprke2-1"), func() {
		servers := c.reach(3)
		dead := leading(c, servers)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.host(dead).Node}}
		c.inject(dead, control.PowerOff)
		Expect(c.members()).To(ContainElement(dead))
		Expect(c.workload(servers[0]).Delete(ctx, node)).To(Succeed())
		Eventually(c.members).ShouldNot(ContainElement(dead))

		c.delete(dead)
		Expect(c.settle()).To(And(ContainElements(except(servers, dead)), Not(ContainElement(dead))))
	})
})

var _ = Describe("A dead etcd", Ordered, ContinueOnFailure, Label("caprke2-2", "dead-etcd-reported-healthy"), func() {
	c := sharedCluster(withMaxSurge(0))

	DescribeTable("shows at once, and no healthy server is given up beside it",
		func(pick position) {
			servers := c.reach(3)
			dead := pick(c, servers)
			c.inject(dead, control.KillEtcd)
			Eventually(func(g Gomega) {
				g.Expect(c.machineCondition(dead, controlplanev1.EtcdMemberHealthyCondition)).To(beFalse)
				g.Expect(c.condition(controlplanev1.EtcdClusterHealthyCondition)).To(beFalse)
			}).WithTimeout(noticeTimeout).Should(Succeed())

			By("asking to repair the leader, and to roll out without surge")
			patient := c.leader()
			c.markUnhealthy(patient)
			if dead != servers[0] {
				// The oldest would be the rollout's victim, and a dead one may go.
				c.rollOlderThan(servers[1])
			}
			c.awaitBlocker(dead, controlplanev1.WaitQuorumAtRisk, controlplanev1.WaitMemberUnhealthy)
			Consistently(func(g Gomega) {
				g.Expect(c.staying()).To(Equal(servers))
				g.Expect(c.leader()).To(Equal(patient))
			}).Should(Succeed())

			c.cancelRollout()
			c.pardon(patient)
			c.heal(dead)
			Expect(c.settle()).To(Equal(servers))
		},
		inEachPosition(),
	)

	It("shows in time if it hangs, which only timeouts reveal", func() {
		servers := c.reach(3)
		c.inject(servers[0], control.FreezeEtcd)
		Eventually(func(g Gomega) {
			// It is Unknown, not False, until the leader is known not to hear from it.
			g.Expect(c.machineCondition(servers[0], controlplanev1.EtcdMemberHealthyCondition)).To(Or(beFalse, HaveField("Status", metav1.ConditionUnknown)))
			g.Expect(c.condition(controlplanev1.EtcdClusterHealthyCondition)).To(beFalse)
		}).WithTimeout(noticeTimeout).Should(Succeed())
		Eventually(c.machineCondition).WithArguments(servers[0], controlplanev1.EtcdMemberHealthyCondition).Should(beFalse)

		c.heal(servers[0])
		Expect(c.settle()).To(Equal(servers))
	})

	It("is not assumed when every port-forward fails", Label("promise", "port-forward"), func() {
		servers := c.reach(3)
		for _, server := range servers {
			c.inject(server, control.StopKubelet)
		}
		c.awaitBlocker("the API server answered", controlplanev1.WaitPortForward)
		Eventually(c.condition).WithArguments(controlplanev1.EtcdClusterHealthyCondition).Should(HaveField("Status", metav1.ConditionUnknown))
		AddReportEntry("Waiting", c.condition(controlplanev1.WaitingCondition).Message, ReportEntryVisibilityFailureOrVerbose)

		for _, server := range servers {
			c.heal(server)
		}
		Expect(c.settle()).To(Equal(servers))
	})

	It("makes the control plane unavailable once it costs quorum", func() {
		servers := c.reach(3)
		c.inject(servers[0], control.KillEtcd)
		c.inject(servers[1], control.FreezeEtcd)
		Eventually(c.condition).WithArguments(controlplanev1.AvailableCondition).WithTimeout(noticeTimeout).Should(beFalse)
		c.awaitBlocker("quorum", controlplanev1.WaitNoQuorum, controlplanev1.WaitUnreachable)

		c.heal(servers[0])
		c.heal(servers[1])
		Expect(c.settle()).To(Equal(servers))
	})
})
