package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

var _ = Describe("A server that leaves", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	It("votes until its last pod has gone, however long that takes", Label("core", "removed-before-drain"), func() {
		servers := c.reach(3)
		a, b := servers[0], servers[1]
		pod, budget := c.runGuardedPod(a)
		workload := c.workload(b)

		By("rolling it out against a disruption budget, with no drain timeout")
		c.rollOlderThan(b)
		c.awaitBlocker(a, controlplanev1.WaitDrain)
		Expect(c.machine(a).Spec.Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeZero()))
		Consistently(c.voters).Should(ContainElement(a))

		By("letting the pod be evicted, slowly")
		Expect(workload.Delete(ctx, budget)).To(Succeed())
		Eventually(func() bool {
			voters := c.voters()
			if apierrors.IsNotFound(workload.Get(ctx, client.ObjectKeyFromObject(pod), pod)) {
				return true
			}
			Expect(voters).To(ContainElement(a), "the member left before the pod")
			return false
		}).Should(BeTrue())
		Expect(c.settle()).NotTo(ContainElement(a))
	})

	It("votes until everyone else's hooks have ended", Label("core", "hook-in-wrong-phase"), func() {
		a := c.reach(3)[0]
		c.hold(a, preDrainHook)
		c.hold(a, preTerminateHook)
		c.scaleDown(a)

		for _, hook := range []string{preDrainHook, preTerminateHook} {
			By("holding it with " + hook)
			c.awaitHook(a, hook)
			Consistently(c.voters).Should(ContainElement(a))
			c.awaitBlocker(a, controlplanev1.WaitForeignHook)
			c.release(a, hook)
		}
		Expect(c.settle()).NotTo(ContainElement(a))
	})

	It("hands over leadership before its deletion, and again before its removal", Label("core", "leader-handed-to-bad-target"), func() {
		a := c.reach(3)[0]
		c.makeLeader(a)
		c.hold(a, preDrainHook)
		c.scaleDown(a)
		c.awaitHook(a, preDrainHook)
		Expect(c.leader()).To(BeElementOf(c.staying()))

		By("giving leadership back to it during its deletion")
		c.makeLeader(a)
		c.began = time.Now()
		removal := c.removal(a)
		c.release(a, preDrainHook)
		Expect(c.settle()).NotTo(ContainElement(a))
		c.expectHandover(removal)
	})
})

// expectHandover requires that one of the remaining members led when a removal first showed.
func (c *cluster) expectHandover(removal milestone) {
	GinkgoHelper()
	var views []timeline.Event
	Expect(c.events()).To(ContainElement(Satisfy(removal.matches), &views))
	Expect(views[0].View.Members).To(ContainElement(HaveField("ID", views[0].View.Leader)))
}

var _ = Describe("A control plane that shrinks", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	DescribeTable("needs nothing from a leaver whose peer links are cut", Label("network-gone-before-leave"),
		func(leads bool) {
			a := c.reach(3)[0]
			removal := c.removal(a)
			c.hold(a, preDrainHook)
			c.scaleDown(a)
			c.awaitHook(a, preDrainHook)
			if leads {
				c.makeLeader(a)
			}
			c.inject(a, control.CutPeers)
			c.release(a, preDrainHook)

			Expect(c.settle()).NotTo(ContainElement(a))
			c.expectOrder(removal, happening(timeline.PoweredOff, a))
		},
		Entry("a follower", Label("core"), false),
		Entry("the leader", true),
	)

	It("goes from three servers to one through /scale, each member gone before its machine",
		Label("core", "power-off-before-leave", "caprke2-6", "scale-subresource"), func() {
			servers := c.reach(3)
			removals := map[string]milestone{}
			for _, server := range servers {
				removals[server] = c.removal(server)
			}
			c.scale(1)

			survivors := c.settle()
			Expect(survivors).To(HaveLen(1))
			for _, leaver := range except(servers, survivors...) {
				c.expectOrder(removals[leaver], happening(timeline.PoweredOff, leaver))
			}
			written := must(lab.Report(ctx, c.key)).Writes.Acknowledged
			Eventually(func() int { return must(lab.Report(ctx, c.key)).Writes.Acknowledged }).Should(BeNumerically(">", written+10))
		})
})

var _ = Describe("A removal", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	DescribeTable("waits for a peer that has failed since the drain began", Label("removal-while-peer-down"),
		func(pick position) {
			servers := c.reach(3)
			b := pick(c, servers)
			a := except(servers, b, c.leader())[0]
			c.hold(a, preTerminateHook)
			c.scaleDown(a)
			c.awaitHook(a, preTerminateHook)

			c.inject(b, control.KillEtcd)
			c.release(a, preTerminateHook)
			c.awaitBlocker(b, controlplanev1.WaitQuorumAtRisk, controlplanev1.WaitMemberUnhealthy)
			Consistently(c.voters).Should(ConsistOf(servers))

			c.heal(b)
			Expect(c.settle()).To(ConsistOf(except(servers, a)))
		},
		inEachPosition(),
	)

	It("is tried again, with the hook held, when etcd says not yet", Label("etcd-says-not-yet"), func() {
		servers := c.reach(3)
		a, b, leader := servers[0], servers[1], servers[2]
		c.makeLeader(leader)
		removal := c.removal(a)
		c.hold(a, preTerminateHook)
		c.scaleDown(a)
		c.awaitHook(a, preTerminateHook)

		By("keeping a peer's connection younger than five seconds until etcd has refused")
		refusals := c.etcdLogCount(leader, "rejecting member remove request")
		Eventually(func() int {
			c.inject(b, control.CutPeers)
			time.Sleep(500 * time.Millisecond)
			c.heal(b)
			c.release(a, preTerminateHook)
			return c.etcdLogCount(leader, "rejecting member remove request")
		}).WithPolling(3 * time.Second).Should(BeNumerically(">", refusals))

		Expect(c.settle()).To(ConsistOf(b, leader))
		c.expectOrder(removal, happening(timeline.PoweredOff, a))
	})

	DescribeTable("is final, though RKE2 restarts on its old data", Label("removal-behind-rke2s-back"),
		func(rejoins bool) {
			servers := c.reach(3)
			// The founder's configuration names no server, so it could not join anew.
			a := servers[2]
			host, id, removal := c.host(a), c.memberID(a), c.removal(a)
			c.switchLab(func(l *labv1.LabClusterSpec) {
				l.RKE2.RejoinAfterRemoval, l.PowerOffDelay = rejoins, metav1.Duration{Duration: 20 * time.Second}
			})
			c.scaleDown(a)
			Eventually(c.members).ShouldNot(ContainElement(a))
			Eventually(c.host).WithArguments(a).Should(HaveField("EtcdRunning", false))
			// The observer lists the members once it has seen the release. A new member before that would be blamed on Drover.
			Eventually(c.events).Should(ContainElement(And(HaveField("Kind", timeline.Listed), HaveField("Machine", a))))
			c.inject(a, control.RestartService)
			if rejoins {
				// Nothing keeps a running host that has the token from joining.
				c.provoke("leave-first", a+" rejoined")
				c.provoke("leave-first", a+" was powered off")
				Eventually(c.events).Should(ContainElement(Satisfy(func(e timeline.Event) bool {
					return e.Kind == timeline.Viewed && slices.ContainsFunc(e.View.Members, func(m timeline.Member) bool {
						return m.Address == host.Address && m.ID != id
					})
				})), "%s has not rejoined", a)
			}

			Expect(c.settle()).To(ConsistOf(except(servers, a)))
			// Of three voters, the host is told just before the removal, too close for the observer to tell the order.
			told := milestone{"RKE2 is told", func(e timeline.Event) bool {
				return e.Kind == timeline.NodeChanged && e.Node.Name == host.Node && e.Node.Retired
			}}
			c.expectOrder(told, happening(timeline.PoweredOff, a))
			c.expectOrder(removal, happening(timeline.PoweredOff, a))
		},
		Entry("and waits for its etcd", false),
		Entry("and joins anew", true),
	)
})

func (c *cluster) etcdLogCount(server, text string) int {
	GinkgoHelper()
	return strings.Count(string(must(os.ReadFile(filepath.Join(c.host(server).Logs, "etcd.log")))), text)
}
