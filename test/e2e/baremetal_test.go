package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

var _ = Describe("On three hosts and no spare", Ordered, ContinueOnFailure, func() {
	c := sharedCluster(onHosts("cp-1", "cp-10", "cp-100"), withMaxSurge(0))

	It("a dead founder's replacement gets its address, and can only join", Label("core", "reused-address-second-cluster"), func() {
		servers := c.reach(3)
		founder := c.host(servers[0])
		Expect(lab.ReadFile(ctx, c.named(founder.Name), "/etc/rancher/rke2/config.yaml")).NotTo(MatchRegexp(`(?m)^server:`))
		removal := c.removal(founder.Name)
		c.inject(founder.Name, control.PowerOff)
		c.markUnhealthy(founder.Name)

		c.awaitGone(founder.Name)
		replacement := c.host(c.settle()[2])
		Expect(replacement.Address).To(Equal(founder.Address))
		Expect(lab.ReadFile(ctx, c.named(replacement.Name), "/etc/rancher/rke2/config.yaml")).To(MatchRegexp(`(?m)^server:`))
		c.expectOrder(removal, happening(timeline.PoweredOn, replacement.Name))
	})

	It("only the leaver's member goes, though its name begins the others'", Label("name-mismatch-prunes-all"), func() {
		var leaver string
		others := map[string]uint64{}
		for _, server := range c.reach(3) {
			Expect(c.host(server).Member).To(MatchRegexp(`^cp-10*-[0-9a-f]{8}$`))
			if c.host(server).Node == "cp-1" {
				leaver = server
			} else {
				others[server] = c.memberID(server)
			}
		}
		c.delete(leaver)

		Expect(c.settle()).NotTo(ContainElement(leaver))
		for server, id := range others {
			Expect(c.memberID(server)).To(Equal(id))
		}
	})

	It("a rollout takes no second server until the first replacement has caught up", Label("next-removal-before-catch-up"), func() {
		servers := c.reach(3)
		c.trap(control.LaggingLearner)
		c.rollOlderThan(servers[2])
		d := c.awaitPaused(control.LaggingLearner)
		Eventually(c.machineCondition).WithArguments(d, clusterv1.MachineNodeReadyCondition).Should(beTrue)

		Consistently(c.staying).Should(ConsistOf(servers[1], servers[2], d))
		c.awaitBlocker(d, controlplanev1.WaitJoining)
		c.heal(d)
		Expect(c.settle()).To(And(ContainElements(servers[2], d), Not(ContainElement(servers[1]))))
	})
})

var _ = Describe("A delete-first rollout", Ordered, ContinueOnFailure, func() {
	c := sharedCluster(onHosts("", "", ""), withMaxSurge(0))

	It("moves the virtual IP away from a server before removing its member", Label("endpoint-on-removed-member"), func() {
		servers := c.reach(3)
		a := c.host(servers[0])
		c.switchLab(func(l *labv1.LabClusterSpec) {
			l.Balancer = labv1.BalancerBehaviour{Mode: labv1.VirtualIP, HonourExclusion: true}
		})
		Eventually(c.inLab).Should(HaveField("Backends", ConsistOf(a.Address)))
		c.edit(func(p *controlPlane) {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, controlplanev1.LoadBalancerExclusionAnnotation, "true")
		})
		Eventually(c.machine).WithArguments(a.Name).Should(HaveField("Annotations", HaveKey(controlplanev1.LoadBalancerHookAnnotation)))
		c.hold(a.Name, preTerminateHook)
		c.rollOlderThan(servers[1])

		c.awaitHook(a.Name, preTerminateHook)
		Eventually(c.inLab).Should(HaveField("Backends", And(HaveLen(1), Not(ContainElement(a.Address)))))
		Expect(c.voters()).To(ContainElement(a.Name))
		c.release(a.Name, preTerminateHook)
		Expect(c.settle()).NotTo(ContainElement(a.Name))
	})

	DescribeTable("is refused if no new server could join", Label("unjoinable-change"),
		func(field string, change func(*controlPlane)) {
			servers := c.reach(3)
			Expect(c.tryEdit(change)).To(MatchError(ContainSubstring(field)))
			Expect(c.settle()).To(Equal(servers))
		},
		Entry("with another cluster DNS", "clusterDNS", func(p *controlPlane) { p.Spec.ServerConfig.ClusterDNS = "10.43.0.99" }),
		Entry("with another cluster domain", "clusterDomain", func(p *controlPlane) { p.Spec.ServerConfig.ClusterDomain = "other.local" }),
	)

	It("gives up no server while the Cluster has another pod CIDR", Label("unjoinable-change"), func() {
		servers := c.reach(3)
		setPods := func(cidrs ...string) {
			Expect(edit(c.key, &clusterv1.Cluster{}, func(cluster *clusterv1.Cluster) {
				cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = cidrs
			})).To(Succeed())
		}
		setPods("10.99.0.0/16")
		c.rollOlderThan(servers[1])

		c.awaitBlocker("10.99.0.0/16", controlplanev1.WaitCriticalSettingChange)
		Consistently(c.staying).Should(Equal(servers))
		c.cancelRollout()
		setPods()
		Expect(c.settle()).To(Equal(servers))
	})

	It("waits for each host to be free, and ends", Label("surge-zero-overlap"), func() {
		servers := c.reach(3)
		c.switchLab(func(l *labv1.LabClusterSpec) { l.PowerOffDelay = metav1.Duration{Duration: 6 * time.Second} })
		c.upgrade()

		Expect(c.settle()).NotTo(ContainElement(BeElementOf(servers)))
		most, created := c.census()
		Expect(most).To(Equal(3))
		Expect(created).To(Equal(3))
	})
})
