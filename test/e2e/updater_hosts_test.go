package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

func kubeletWith(argument string) *bootstrapv1.ComponentConfig {
	return &bootstrapv1.ComponentConfig{ExtraArgs: []string{argument}}
}

// expectRunning requires a release on a real host, a kubelet whose command line matches, and nothing left of the updater.
func (c *cluster) expectRunning(machine, version string, kubelet OmegaMatcher) {
	GinkgoHelper()
	Expect(c.shell(machine, "rke2 --version")).To(ContainSubstring(version))
	Expect(c.shell(machine, `tr '\0' ' ' </proc/$(pgrep -f '^kubelet ')/cmdline`)).To(kubelet)
	Eventually(c.shell).WithArguments(machine, `find /etc /usr/local /var/lib/rancher/drover ! -type d -name '*drover*'`).Should(BeEmpty())
}

var _ = Describe("On real hosts, the updater", Label("hosts", "updater"), func() {
	BeforeEach(func() {
		if *image == "" {
			Skip("it needs real hosts")
		}
	})
	inPlaceOnly := func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.Maintenance.InPlace = controlplanev1.InPlace{Policy: controlplanev1.RequireInPlace, AllowAPIPause: new(true)}
	}

	Context("with three servers and a worker", Ordered, func() {
		c := sharedCluster(inPlaceOnly, withOneWorker)

		It("changes the version and a kubelet argument, on the same Machines", func() {
			servers := c.reach(3)
			worker := c.awaitWorker(control.Release)
			c.edit(func(p *controlPlane) {
				p.Spec.Version, p.Spec.AgentConfig.Kubelet = control.NextRelease, kubeletWith("max-pods=99")
			})
			c.changeWorkers(control.NextRelease, "second", bootstrapv1.AgentConfig{Kubelet: kubeletWith("max-pods=99")})

			for _, server := range servers {
				Eventually(c.machine).WithArguments(server).WithTimeout(settleTimeout).WithPolling(2 * time.Second).
					Should(HaveField("Spec.Version", control.NextRelease))
			}
			Expect(c.settle()).To(Equal(servers))
			Expect(c.awaitWorker(control.NextRelease)).To(Equal(worker))
			for _, machine := range append(servers, worker) {
				c.expectRunning(machine, control.NextRelease, ContainSubstring("--max-pods=99"))
			}
			Eventually(blueprint.NoTracesOfUpdates).WithArguments(ctx, c.workload(servers[0])).Should(Succeed())
		})
	})

	Context("with one host", Ordered, ContinueOnFailure, func() {
		c := sharedCluster(inPlaceOnly, onHosts("edge"))

		It("undoes an update that kills the kubelet, and then upgrades", func() {
			server := c.reach(1)[0]
			c.acceptAPIPause()
			before := must(c.file(server, rke2Config))
			c.edit(func(p *controlPlane) {
				p.Spec.AgentConfig.Kubelet, p.Spec.Maintenance.InPlace.HealthTimeoutSeconds = kubeletWith("no-such-flag=1"), 40
			})
			Eventually(c.condition).WithArguments(controlplanev1.WaitingCondition).WithTimeout(settleTimeout).WithPolling(time.Second).Should(And(
				HaveField("Reason", string(controlplanev1.WaitUpdateFailed)), HaveField("Message", ContainSubstring("went back to what it had)"))))
			Expect(c.file(server, rke2Config)).To(Equal(before))
			c.expectRunning(server, control.Release, Not(ContainSubstring("no-such-flag")))

			By("upgrading")
			c.edit(func(p *controlPlane) {
				p.Spec.Version, p.Spec.AgentConfig.Kubelet, p.Spec.Maintenance.InPlace.HealthTimeoutSeconds = control.NextRelease, nil, 0
			})
			Expect(c.settle()).To(ConsistOf(server))
			c.expectRunning(server, control.NextRelease, Not(ContainSubstring("no-such-flag")))
			Eventually(blueprint.NoTracesOfUpdates).WithArguments(ctx, c.workload(server)).Should(Succeed())
		})
	})
})
