package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

// These specs run after all others, because every cluster has the same managers.
var _ = Describe("A troubled manager", Serial, Ordered, ContinueOnFailure, func() {
	c := sharedCluster()
	staleMachines := control.Interference{DelayWatchOf: "machines", WatchDelay: 30 * time.Second}

	It("creates one Machine a step, and one founder, from a stale cache", Label("stale-list-extra-machines"), func() {
		interfere(control.ControlPlaneProvider, staleMachines)
		interfere(control.BootstrapProvider, staleMachines)
		c.start(3)

		Expect(c.settle()).To(HaveLen(3))
		_, created := c.census()
		Expect(created).To(Equal(3))
	})

	It("finishes a rollout though it is killed after each write", Label("crash-after-removal"), func() {
		servers := c.reach(3)
		starts := controlPlaneManager().Starts
		interfere(control.ControlPlaneProvider, control.Interference{KillAfterWritesIn: c.key.Namespace})
		c.rollOlderThan(servers[1])

		Expect(c.settle()[:2]).To(Equal(servers[1:]))
		most, created := c.census()
		Expect(most).To(Equal(4))
		Expect(created).To(Equal(1))
		Expect(controlPlaneManager().Starts).To(BeNumerically(">=", starts+5), "a replacement takes at least five writes")
		c.expectNoOrphans()
	})

	It("deletes one Machine a step from a stale cache", Label("stale-list-extra-machines"), func() {
		servers := c.reach(3)
		interfere(control.ControlPlaneProvider, staleMachines)
		c.scale(2)

		Expect(c.settle()).To(Equal(servers[1:]))
		_, created := c.census()
		Expect(created).To(BeZero())
	})
})

// interfere lasts until the end of the spec.
func interfere(provider string, with control.Interference) {
	GinkgoHelper()
	Expect(lab.Interfere(ctx, provider, with)).To(Succeed())
	DeferCleanup(func() {
		Expect(lab.Interfere(ctx, provider, control.Interference{})).To(Succeed())
		Eventually(func() []control.Manager { return must(lab.Info(ctx)).Managers }).Should(HaveEach(HaveField("Ready", true)))
	})
}

func controlPlaneManager() control.Manager {
	GinkgoHelper()
	var manager control.Manager
	Expect(must(lab.Info(ctx)).Managers).To(ContainElement(HaveField("Provider", control.ControlPlaneProvider), &manager))
	return manager
}

func (c *cluster) expectNoOrphans() {
	GinkgoHelper()
	for _, list := range []client.ObjectList{&bootstrapv1.RKE2ConfigList{}, &labv1.LabMachineList{}} {
		Expect(management.List(ctx, list, client.InNamespace(c.key.Namespace))).To(Succeed())
		Expect(meta.LenList(list)).To(Equal(len(c.servers())), "objects in the %T", list)
	}
}
