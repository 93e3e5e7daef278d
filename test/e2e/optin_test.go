package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// These specs have a management cluster of their own, because they need flags on its managers, or kill them.

var _ = Describe("With in-place updates", Ordered, ContinueOnFailure, Label("in-place"), func() {
	BeforeAll(func() {
		GinkgoT().Setenv("EXP_RUNTIME_SDK", "true")
		GinkgoT().Setenv("EXP_IN_PLACE_UPDATES", "true")
		useOwnLab("in-place", control.Providers{})
	})

	Context("a cluster without a spare host", func() {
		c := sharedCluster(withMaxSurge(0))

		It("waits for its extension, and then has one server updated at a time, though the manager is killed after each write", func() {
			servers := c.reach(3)
			e := c.registerExtension()
			e.stop()
			c.upgrade()
			c.expectStatus(blocker(controlplanev1.WaitStepFailed, "could not ask the runtime extension.*connection refused", "another attempt"))
			Consistently(c.staying).Should(Equal(servers))

			e.hold(true)
			interfere(control.ControlPlaneProvider, control.Interference{KillAfterWritesIn: c.key.Namespace})
			e.start()
			c.expectStatus(
				row(servers[0], "Updating +voter"), `Fault tolerance: 0 more servers can fail`,
				blocker(controlplanev1.WaitUpdate, servers[0]+".*installing", "it has been updated"),
			)
			Eventually(c.readControlPlane).Should(HaveField("Status.AvailableReplicas", HaveValue(BeEquivalentTo(2))))
			e.hold(false)

			Expect(c.settle()).To(Equal(servers))
			updates, mostAtOnce := e.history()
			Expect(updates).To(Equal([]string{servers[0] + " " + blueprint.NextVersion, servers[1] + " " + blueprint.NextVersion, servers[2] + " " + blueprint.NextVersion}))
			Expect(mostAtOnce).To(Equal(1))
		})

		It("has a Machine replaced if the extension covers only part of the change", func() {
			servers := c.reach(3)
			e := c.registerExtension()
			c.trap(control.BeforeBoot)
			c.edit(func(p *controlPlane) { p.Spec.Version, p.Spec.PreRKE2Commands = "v1.34.3+rke2r2", []string{"true"} })
			c.awaitGone(servers[0])
			Expect(c.steps()).To(And(HaveEach(Not(Equal("UpdateMachine"))), ContainElements("AskExtension", "DeleteMachine")))
			updates, _ := e.history()
			Expect(updates).To(BeEmpty())
		})
	})
})

var _ = Describe("With one rollout slot", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() {
		GinkgoT().Setenv("DROVER_MAX_CONCURRENT_ROLLOUTS", "1")
		useOwnLab("one-slot", control.Providers{})
	})

	Context("a fleet", func() {
		first, second := sharedCluster(), sharedCluster()

		It("stays queued behind a failing rollout, also after a restart", Label("window"), func() {
			second.start(1)
			first.reach(1)
			queued := second.settle()
			first.trap(control.BeforeBoot)
			first.upgrade()
			stuck := first.awaitPaused(control.BeforeBoot)
			second.upgrade()
			second.expectStatus(blocker(controlplanev1.WaitQueued, "--max-concurrent-rollouts is 1", controlplanev1.RolloutSlotLabel))

			Expect(lab.Manager(ctx, control.ControlPlaneProvider, control.KillManager)).To(Succeed())
			Consistently(second.servers).WithTimeout(2 * aWhile).Should(Equal(queued))

			first.heal(stuck)
			Eventually(second.servers).WithTimeout(settleTimeout).Should(HaveLen(2))
			Expect(first.servers()).To(ConsistOf(stuck))
			Expect(second.settle()).NotTo(Equal(queued))
			Eventually(second.readControlPlane).ShouldNot(HaveField("ObjectMeta.Labels", HaveKey(controlplanev1.RolloutSlotLabel)))
		})
	})

	Context("a working cluster", func() {
		c := sharedCluster(withBucket)

		It("is restored by force from a snapshot that RKE2 compressed, though the managers are killed after each write", Label("restore"), func() {
			old := c.reach(1)[0]
			c.writeMark(old, "before")
			snapshot := c.asRKE2Compresses(c.saveSnapshot())
			c.writeMark(old, "after")
			starts := controlPlaneManager().Starts
			for _, provider := range []string{control.ControlPlaneProvider, control.BootstrapProvider} {
				interfere(provider, control.Interference{KillAfterWritesIn: c.key.Namespace})
			}
			Expect(c.drover("restore", c.key.Name, "--snapshot", snapshot, "--force", "--yes", "--wait=false").Run()).To(Succeed())

			Eventually(c.readControlPlane).WithTimeout(settleTimeout).WithPolling(time.Second).Should(
				HaveField("Status.Restore", And(Not(BeNil()), HaveField("Phase", controlplanev1.RestoreCompleted))))
			server := c.settle()[0]
			Expect(exists(c.named(old), &clusterv1.Machine{})).To(BeFalse())
			Expect(c.marks(server)).To(ConsistOf("before"))
			Expect(c.events()).To(WithTransform(countOf(timeline.Restored), Equal(1)))
			Expect(controlPlaneManager().Starts).To(BeNumerically(">=", starts+10), "a restore takes at least ten writes")
			c.expectNoOrphans()
		})
	})
})
