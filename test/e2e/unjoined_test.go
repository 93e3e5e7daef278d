package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

func (c *cluster) setCommands(commands ...string) {
	GinkgoHelper()
	c.edit(func(p *controlPlane) { p.Spec.PreRKE2Commands = commands })
}

// awaitNewServer returns the first server that is none of the known ones.
func (c *cluster) awaitNewServer(known ...string) string {
	GinkgoHelper()
	others := func() []string { return except(c.servers(), known...) }
	Eventually(others).ShouldNot(BeEmpty())
	return others()[0]
}

var _ = Describe("Beside a single server, a Machine that has not joined", Ordered, ContinueOnFailure, Label("promise", "unjoined"), func() {
	c := sharedCluster()

	It("is kept out of etcd from its release until its host is off", Label("core"), func() {
		a := c.reach(1)[0]
		c.switchLab(func(l *labv1.LabClusterSpec) { l.PowerOffDelay = metav1.Duration{Duration: 25 * time.Second} })
		c.trap(control.BeforeEtcd)
		c.upgrade()
		b := c.awaitPaused(control.BeforeEtcd)
		c.edit(func(p *controlPlane) { p.Spec.Version = c.machine(a).Spec.Version })
		Eventually(c.machine).WithArguments(b).ShouldNot(HaveField("Annotations", HaveKey(controlplanev1.MemberHookAnnotation)))

		By("letting the host go on booting, while Drover cannot step in")
		c.edit(func(p *controlPlane) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, clusterv1.PausedAnnotation, "") })
		c.heal(b)
		Eventually(func() []string {
			Expect(c.members()).NotTo(ContainElement(b))
			return c.servers()
		}).Should(ConsistOf(a))
		c.edit(func(p *controlPlane) { delete(p.Annotations, clusterv1.PausedAnnotation) })
		c.switchLab(func(l *labv1.LabClusterSpec) { l.PowerOffDelay = metav1.Duration{} })
		Expect(c.settle()).To(ConsistOf(a))
	})

	It("is replaced first once the spec is corrected", func() {
		a := c.reach(1)[0]
		c.setCommands("exit 1")
		b := c.awaitNewServer(a)
		Eventually(c.machine).WithArguments(b).ShouldNot(HaveField("Spec.ProviderID", ""))
		c.setCommands("true")

		c.awaitGone(b)
		Expect(c.staying()).To(ContainElement(a))
		Expect(c.settle()).NotTo(ContainElement(BeElementOf(a, b)))
	})
})

var _ = Describe("With every host of a pool taken", Ordered, ContinueOnFailure, Label("promise", "unjoined"), func() {
	c := sharedCluster(onHosts("left", "right"))

	It("a Machine without a host does not hold the deleted server whose host it needs", func() {
		servers := c.reach(2)
		c.rollOlderThan(servers[1])
		d := c.awaitNewServer(servers...)
		c.awaitBlocker("no running host", controlplanev1.WaitJoining)
		c.delete(servers[0])
		Expect(c.settle()).To(ConsistOf(servers[1], d))
	})
})

var _ = Describe("A repair that fails", Ordered, ContinueOnFailure, Label("promise", "unjoined"), func() {
	c := sharedCluster(func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.RemediationStrategy = &controlplanev1.RemediationStrategy{MaxRetry: new(int32(0))}
	})

	It("does not take the next server", func() {
		servers := c.reach(3)
		c.trap(control.BeforeEtcd)
		c.markUnhealthy(servers[0])
		d := c.awaitPaused(control.BeforeEtcd)
		c.markUnhealthy(d)
		c.markUnhealthy(servers[1])

		c.awaitBlocker(servers[1], controlplanev1.WaitRemediationLimit)
		Consistently(c.staying).Should(ConsistOf(servers[1], servers[2], d))
		Expect(c.voters()).To(ConsistOf(servers[1], servers[2]))

		By("doing what the blocker says")
		c.pardon(servers[1])
		c.delete(d)
		Expect(c.settle()).To(ContainElements(servers[1], servers[2]))
	})
})
