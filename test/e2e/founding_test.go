package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

var _ = Describe("A cluster with a troubled history", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	It("replaces a first, second and third server that never start etcd", Label("never-joined-never-replaced"), func() {
		c.trap(control.BeforeEtcd, "", control.BeforeEtcd, "", control.BeforeEtcd)
		c.start(3, func(b *blueprint.Blueprint) {
			b.ControlPlane.Spec.RemediationStrategy = &controlplanev1.RemediationStrategy{MaxRetry: new(int32(1))}
		})

		var voters []string
		for range 3 {
			stuck := c.awaitPaused(control.BeforeEtcd)
			voters = except(c.servers(), stuck)
			c.markUnhealthy(stuck)
			c.awaitGone(stuck)
		}
		Expect(c.settle()[:2]).To(Equal(voters))
		_, created := c.census()
		Expect(created).To(Equal(6))
	})

	It("changes nothing while its servers disagree", Label("servers-disagree"), func() {
		servers := c.reach(3)
		a := servers[0]
		// The balancer sends writes to both halves, so each lacks some.
		c.provoke("data", "cannot be read back")
		c.inject(a, control.ForceNewCluster)
		c.awaitBlocker(a, controlplanev1.WaitServersDisagree)

		c.upgrade()
		Consistently(c.staying).WithTimeout(2 * aWhile).Should(Equal(servers))
		Expect(c.servers()).To(Equal(servers))
		Expect(c.voters()).To(ConsistOf(servers), "the members, as the majority has them")
		c.awaitBlocker(a, controlplanev1.WaitServersDisagree)
	})
})

var _ = Describe("A founder that starts while it is being deleted", Ordered, func() {
	c := sharedCluster()

	It("does not initialize the cluster", Label("initialised-by-dying-machine"), func() {
		c.trap(control.BeforeBoot)
		c.start(1)
		a := c.awaitPaused(control.BeforeBoot)
		c.hold(a, preTerminateHook)
		c.markUnhealthy(a)
		c.awaitHook(a, preTerminateHook)

		c.heal(a)
		Eventually(c.inLab).Should(HaveField("Backends", HaveLen(1)))
		// Cluster API tries to connect to a new cluster only every 30 s.
		Consistently(func(g Gomega) {
			g.Expect(c.condition(controlplanev1.InitializedCondition)).NotTo(beTrue)
			g.Expect(c.servers()).To(ConsistOf(a))
		}).WithTimeout(30*time.Second + aWhile).Should(Succeed())

		c.trap(control.BeforeBoot)
		c.release(a, preTerminateHook)
		c.awaitGone(a)

		// Cluster API keeps its cache of the first cluster's Nodes until five probes have failed, each after a pause of
		// 10 s and a timeout of 5 s. It would not see the Node of a successor that boots any faster.
		By("letting the successor take a minute and a half to boot")
		off := time.Now()
		successor := c.awaitPaused(control.BeforeBoot)
		time.Sleep(time.Until(off.Add(90 * time.Second)))
		c.heal(successor)
		Expect(c.settle()).To(ConsistOf(successor))
		c.expectOrder(happening(timeline.PoweredOff, a), happening(timeline.PoweredOn, successor))
	})
})

var _ = Describe("A founder that is deleted before it boots", Ordered, func() {
	c := sharedCluster()

	It("has one successor, which starts only once it is gone", Label("init-lock-lost-or-stuck"), func() {
		c.trap(control.BeforeBoot)
		c.start(1)
		a := c.awaitPaused(control.BeforeBoot)
		c.hold(a, preTerminateHook)
		c.delete(a)
		c.awaitHook(a, preTerminateHook)
		Consistently(c.servers).Should(ConsistOf(a))

		c.release(a, preTerminateHook)
		c.awaitGone(a)
		successors := c.settle()
		Expect(successors).To(HaveLen(1))
		c.expectOrder(happening(timeline.PoweredOff, a), happening(timeline.PoweredOn, successors[0]))
	})
})
