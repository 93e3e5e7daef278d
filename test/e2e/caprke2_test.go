package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/lab/control"
)

// These specs follow docs/takeover.md against CAPRKE2's own managers. Only `make e2e-takeover` runs them.
var _ = Describe("With the real CAPRKE2", Label("caprke2"), func() {
	It("a v1beta1 cluster is switched in the middle of a rollout, and goes back", Label("switch-plain"), func() {
		const manifest = "testdata/takeover/big.yaml"
		useOwnLab("caprke2-plain", caprke2())
		c := inDefault("big")
		applyManifest(manifest)
		c.awaitRest(3, 1)
		old := c.servers()

		By("making one server outdated, which CAPRKE2 begins to replace")
		kubectl("patch", "rke2config", c.machine(old[0]).Spec.Bootstrap.ConfigRef.Name,
			"--type", "merge", "-p", `{"spec":{"agentConfig":{"nodeLabels":["tier=old"]}}}`)
		kubectl("annotate", "rke2controlplane", "big", "poked=yes")
		Eventually(c.servers).Should(HaveLen(4))
		begun := c.servers()[3]
		Expect(refusal("takeover-check", "--workload-timeout", "1m")).To(ContainSubstring("MachineRolls: Machine " + old[0]))
		switchToDrover(c)
		Expect(refusal("hand-back")).To(ContainSubstring("UnderWay"))
		c.awaitRest(3, 1)
		Expect(c.servers()).To(ConsistOf(old[1], old[2], begun))

		before := c.generations()
		applyManifest(manifest)
		Consistently(c.generations).Should(Equal(before))
		c.goBack(3, 1, manifest)
	})

	It("a ClusterClass cluster is switched, and goes back", Label("switch-class"), func() {
		const manifest = "testdata/takeover/class.yaml"
		useOwnLab("caprke2-class", caprke2())
		c := inDefault("cc")
		applyManifest(manifest)
		c.awaitRest(1, 2)
		before := c.generations()

		Expect(command("takeover-check", "--workload-timeout", "1m").Output()).To(ContainSubstring("default/cc: ready"))
		switchToDrover(c)
		provokeTopology(manifest)
		c.awaitRest(1, 2)
		Consistently(c.generations, 3*aWhile).Should(Equal(before))
		c.goBack(1, 2, manifest)
	})

	It("a cluster that Drover founded goes to CAPRKE2, which can add a worker, roll and scale", Label("switch-founded"), func() {
		const manifest = "testdata/takeover/founded.yaml"
		useOwnLab("caprke2-founded", thisRelease())
		c := inDefault("own")
		applyManifest(manifest)
		c.awaitRest(1, 1)
		founder := c.servers()[0]
		c.goBack(1, 1, manifest)
		Expect(c.anyControlPlane(Default).Spec.ServerConfig.ClusterDomain).To(Equal("own.example"))

		kubectl("scale", "machinedeployment", "own-worker", "--replicas", "2")
		c.edit(func(p *controlPlane) { p.Spec.AgentConfig.NodeLabels = []string{"rolled=yes"} })
		c.awaitGone(founder)
		c.awaitRest(1, 2)
		c.edit(func(p *controlPlane) { p.Spec.Replicas = new(int32(2)) })
		c.awaitRest(2, 2)

		before := c.generations()
		switchToDrover(c)
		c.awaitRest(2, 2)
		Consistently(c.generations).Should(Equal(before))
	})
})

func caprke2() control.Providers {
	GinkgoHelper()
	folder := os.Getenv("CAPRKE2")
	Expect(folder).To(BeADirectory(), "run these specs with `make e2e-takeover CAPRKE2=DIR`")
	providers := control.Providers{Repository: filepath.Join(folder, "repository"), Managers: map[string]string{}}
	for _, provider := range []string{control.BootstrapProvider, control.ControlPlaneProvider} {
		providers.Managers[provider] = filepath.Join(folder, provider)
	}
	return providers
}

// command is a call of drover for the whole management cluster.
func command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "../../bin/drover", append(args, "--kubeconfig", must(lab.Info(ctx)).Kubeconfig)...)
	cmd.Stderr = GinkgoWriter
	return cmd
}

// refusal returns the report of a command that must fail.
func refusal(args ...string) string {
	GinkgoHelper()
	told, err := command(args...).Output()
	Expect(err).To(HaveOccurred(), "%s", told)
	return string(told)
}

func switchToDrover(c *cluster) {
	GinkgoHelper()
	By("switching to Drover")
	kubectl("patch", "cluster", c.key.Name, "--type", "merge", "-p", `{"spec":{"paused":true}}`)
	Expect(lab.Upgrade(ctx, thisRelease())).To(Succeed())
	kubectl("patch", "cluster", c.key.Name, "--type", "merge", "-p", `{"spec":{"paused":null}}`)
	Eventually(func(g Gomega) {
		g.Expect(c.anyControlPlane(g).Status.Conditions).To(ContainElement(And(
			HaveField("Type", controlplanev1.WaitingCondition), HaveField("Reason", Not(BeEquivalentTo(controlplanev1.WaitPaused))))))
	}).Should(Succeed())
}

// goBack requires that no Machine is replaced, and that nothing of Drover's is left to freeze.
func (c *cluster) goBack(servers, workers int, manifest string) {
	GinkgoHelper()
	By("going back to CAPRKE2")
	before := c.generations()
	for _, args := range [][]string{{"hand-back", "--dry-run"}, {"hand-back"}} {
		told, err := command(args...).Output()
		Expect(err).NotTo(HaveOccurred(), "%s", told)
	}
	reinstall := caprke2()
	reinstall.Reinstall = true
	Expect(lab.Upgrade(ctx, reinstall)).To(Succeed())
	Expect(command("hand-back", "--finish").Output()).To(ContainSubstring(c.key.String() + ": done"))

	provokeTopology(manifest)
	c.awaitRest(servers, workers)
	Consistently(c.generations, 3*aWhile).Should(Equal(before))
	Expect(c.anyControlPlane(Default).Status.Conditions).NotTo(ContainElement(HaveField("Type", controlplanev1.WaitingCondition)))
	for _, server := range c.servers() {
		Expect(c.machine(server).Spec.ReadinessGates).To(BeEmpty())
		for _, condition := range c.machine(server).Status.Conditions {
			Expect(strings.HasSuffix(condition.Type, "PodHealthy")).To(BeFalse(), condition.Type)
		}
		Expect(c.machineCondition(server, clusterv1.MachineUpToDateCondition).Status).To(BeEquivalentTo("True"))
	}
}
