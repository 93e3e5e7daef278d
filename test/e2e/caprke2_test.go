package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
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

		awaitReadyToSwitch("default/cc")
		switchToDrover(c)
		provokeTopology(manifest)
		c.awaitRest(1, 2)
		Consistently(c.generations, 3*aWhile).Should(Equal(before))
		c.goBack(1, 2, manifest)
	})

	It("a cluster that Drover founded goes to CAPRKE2, which can add a worker, roll and scale", Label("switch-founded"), func() {
		const manifest, poolWarning = "testdata/takeover/founded.yaml", "JoinToken: the join token of MachinePool own-pool"
		useOwnLab("caprke2-founded", thisRelease())
		c := inDefault("own")
		applyManifest(manifest)
		c.awaitRest(1, 1)
		founder := c.servers()[0]
		Expect(refusal("hand-back")).To(ContainSubstring("Implied: the servers run with spec.serverConfig.clusterDomain: own.example"))
		c.edit(func(p *controlPlane) { p.Spec.ServerConfig.ClusterDomain = "own.example" })
		Consistently(c.servers).Should(ConsistOf(founder))
		applyManifest("testdata/takeover/pool.yaml")
		Eventually(func() ([]byte, error) { return command("hand-back", "--dry-run").Output() }).Should(ContainSubstring(poolWarning))
		Expect(c.goBack(1, 1, manifest)).To(ContainSubstring(poolWarning))
		Expect(c.anyControlPlane(Default).Spec.ServerConfig.ClusterDomain).To(Equal("own.example"))

		By("doing what the warning says")
		kubectl("patch", "machinepool", "own-pool", "--type", "merge", "-p",
			`{"spec":{"template":{"spec":{"bootstrap":{"configRef":{"name":"own-pool-new"},"dataSecretName":null}}}}}`)
		Eventually(kubectl).WithArguments("get", "machinepool", "own-pool", "-o", "jsonpath={..bootstrap.dataSecretName}").
			Should(Equal("own-pool-new"))

		kubectl("scale", "machinedeployment", "own-worker", "--replicas", "2")
		c.edit(func(p *controlPlane) { p.Spec.AgentConfig.NodeLabels = []string{"rolled=yes"} })
		c.awaitGone(founder)
		c.awaitRest(1, 2)
		c.edit(func(p *controlPlane) { p.Spec.Replicas = new(int32(2)) })
		c.awaitRest(2, 2)

		before := c.generations()
		awaitReadyToSwitch("default/own")
		switchToDrover(c)
		c.awaitRest(2, 2)
		Consistently(c.generations).Should(Equal(before))
	})

	// Drover's own specs with the labels caprke2-1 and caprke2-2 stage the same two faults. This one runs alone, because on
	// a starved machine a mere creation misses the observer's deadline too.
	It("lab report flags its hang and its loss of quorum", Serial, Label("report-flags"), func() {
		useOwnLab("caprke2-report", caprke2())
		hung := &cluster{key: types.NamespacedName{Namespace: "hung", Name: "hung"}}
		lost := &cluster{key: types.NamespacedName{Namespace: "lost", Name: "lost"}}
		hung.start(3)
		lost.start(3, func(b *blueprint.Blueprint) {
			b.ControlPlane.Spec.RolloutStrategy = onlyMaxSurge(0)
			b.ControlPlane.Spec.RolloutStrategy.Type = controlplanev1.RollingUpdateStrategyType
		})

		By("deleting a Machine whose Node and member are gone")
		servers := hung.settle()
		Expect(hung.labReport()).To(Succeed())
		dead := servers[1]
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: hung.host(dead).Node}}
		hung.inject(dead, control.PowerOff)
		Expect(hung.workload(servers[0]).Delete(ctx, node)).To(Succeed())
		Eventually(hung.members).ShouldNot(ContainElement(dead))
		hung.delete(dead)

		By("rolling out without surge beside a dead etcd")
		servers = lost.settle()
		Expect(lost.labReport()).To(Succeed())
		lost.inject(servers[1], control.KillEtcd)
		// The observer excuses a step that a fault has only just made unsafe.
		Consistently(lost.staying).Should(Equal(servers))
		lost.edit(func(p *controlPlane) { p.Spec.AgentConfig.NodeLabels = []string{"rolled=yes"} })

		Eventually(lost.labReport).WithPolling(5 * time.Second).Should(MatchError(ContainSubstring("quorum: ")))
		Eventually(hung.labReport).WithPolling(5 * time.Second).WithTimeout(settleTimeout).Should(MatchError(ContainSubstring("progress: ")))
		Expect(hung.servers()).To(ContainElement(dead))
		AddReportEntry("verdicts", errors.Join(lost.labReport(), hung.labReport()).Error())
	})
})

// labReport runs `lab report`, and puts its verdict into the error.
func (c *cluster) labReport() error {
	told, err := exec.CommandContext(ctx, "../../bin/lab", "report", "--dir", lab.Dir(), "-n", c.key.Namespace, c.key.Name).Output()
	if err != nil {
		_, verdict, _ := strings.Cut(string(told), "\nViolations: ")
		return fmt.Errorf("%w, with violations: %s", err, verdict)
	}
	return nil
}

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

// awaitReadyToSwitch repeats the check, because CAPRKE2 calls a server ready while its static pods still start.
func awaitReadyToSwitch(cluster string) {
	GinkgoHelper()
	Eventually(func() (string, error) {
		told, err := command("takeover-check", "--workload-timeout", "1m").Output()
		GinkgoWriter.Print(string(told))
		return string(told), err
	}).WithPolling(time.Second).Should(ContainSubstring(cluster + ": ready"))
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

// goBack requires that no Machine is replaced, and that nothing of Drover's is left to freeze. It returns what the last
// command printed.
func (c *cluster) goBack(servers, workers int, manifest string) string {
	GinkgoHelper()
	By("going back to CAPRKE2")
	before := c.generations()
	for _, args := range [][]string{{"hand-back", "--dry-run"}, {"hand-back"}} {
		told, err := command(args...).Output()
		Expect(err).NotTo(HaveOccurred(), "%s", told)
	}
	Expect(refusal("hand-back", "--finish")).To(BeEmpty())
	reinstall := caprke2()
	reinstall.Reinstall = true
	Expect(lab.Upgrade(ctx, reinstall)).To(Succeed())
	Expect(refusal("hand-back", "--cancel")).To(BeEmpty())
	finished := string(must(command("hand-back", "--finish").Output()))
	Expect(finished).To(ContainSubstring(c.key.String() + ": done"))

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
	return finished
}
