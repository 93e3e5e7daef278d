package e2e

import (
	"bytes"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/test/blueprint"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

const (
	rke2ConfigFile = "/etc/rancher/rke2/config.yaml"
	successMarker  = "/run/cluster-api/bootstrap-success.complete"
)

// withAwkwardInput gives a cluster what once broke a boot: a late owner, braces, and a CA without a final newline.
func withAwkwardInput(b *blueprint.Blueprint) {
	b.Cluster.Spec.ClusterNetwork.ServiceDomain = "corp.test"
	spec := &b.ControlPlane.Spec
	spec.AgentConfig.AdditionalUserData.Config = "users: [{name: ops}]"
	spec.PostRKE2Commands = []string{"touch /etc/post-ran"}
	spec.Files = []bootstrapv1.File{{
		Path: "/home/ops/note", Owner: "ops:ops", Content: "{{request.object.kind}} {{pod}}\n{{ ds.meta_data.local_hostname }} {%s}\n",
	}}
	ca := must(pki.NewCA(pki.ServerCA, time.Now()))
	b.Extra = append(b.Extra, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: b.Cluster.Namespace, Name: b.Cluster.Name + "-ca", Labels: map[string]string{clusterv1.ClusterNameLabel: b.Cluster.Name},
		},
		Data: map[string][]byte{corev1.TLSCertKey: bytes.TrimSpace(ca.Cert), corev1.TLSPrivateKeyKey: ca.Key},
	})
	b.AddWorkers(1)
}

func (c *cluster) file(machine, path string) (string, error) {
	content, err := lab.ReadFile(ctx, c.named(machine), path)
	return string(content), err
}

// addWorker adds a Machine that belongs to no MachineDeployment.
func (c *cluster) addWorker(name string, spec bootstrapv1.RKE2ConfigSpec) {
	GinkgoHelper()
	machine := &clusterv1.Machine{ObjectMeta: c.meta(name), Spec: clusterv1.MachineSpec{
		ClusterName: c.key.Name, Version: blueprint.Version,
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: labv1.GroupVersion.Group, Kind: "LabMachine", Name: name},
	}}
	machine.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "RKE2Config", Name: name}
	host := &labv1.LabMachine{ObjectMeta: c.meta(name)}
	if spec.AgentConfig.AirGapped {
		host.Spec.PreloadedVersion = blueprint.Version
	}
	for _, object := range []client.Object{&bootstrapv1.RKE2Config{ObjectMeta: c.meta(name), Spec: spec}, host, machine} {
		Expect(management.Create(ctx, object)).To(Succeed())
	}
}

var _ = Describe("A node", Label("nodes"), Ordered, ContinueOnFailure, func() {
	c := sharedCluster(withAwkwardInput)

	It("boots with its user's files as they were meant", func() {
		founder := c.reach(1)[0]
		Eventually(c.host).WithArguments(founder).Should(And(HaveField("BootstrapEnded", true), HaveField("BootstrapError", "")))
		Expect(c.file(founder, "/home/ops/note")).To(Equal("{{request.object.kind}} {{pod}}\n" + c.host(founder).Hostname + " {%s}\n"))
		Expect(c.file(founder, rke2ConfigFile)).To(And(ContainSubstring("cluster-domain: corp.test"), Not(ContainSubstring("agent-token"))))
	})

	It("joins as a worker with a token of its own, and is tainted until it has its labels", func() {
		workload := c.workload(c.reach(1)[0])
		var workers clusterv1.MachineList
		Eventually(func(g Gomega) {
			g.Expect(management.List(ctx, &workers, client.InNamespace(c.key.Namespace), client.HasLabels{clusterv1.MachineDeploymentNameLabel})).To(Succeed())
			g.Expect(workers.Items).To(ConsistOf(HaveField("Status.NodeRef.Name", Not(BeEmpty()))))
		}).WithTimeout(settleTimeout).Should(Succeed())
		worker := workers.Items[0]
		Expect(c.file(worker.Name, rke2ConfigFile)).To(And(
			MatchRegexp(`token: K10[0-9a-f]{64}::\w{6}\.\w{16}\n`), ContainSubstring(clusterv1.NodeUninitializedTaint.Key)))
		Eventually(func() ([]corev1.Taint, error) {
			var node corev1.Node
			err := workload.Get(ctx, client.ObjectKey{Name: worker.Status.NodeRef.Name}, &node)
			return node.Spec.Taints, err
		}).ShouldNot(ContainElement(HaveField("Key", clusterv1.NodeUninitializedTaint.Key)))
	})

	It("boots air-gapped and hardened from a noexec mount, with its images in its own data folder", Label("hosts"), func() {
		c.reach(1)
		const name = "noexec"
		c.addWorker(name, bootstrapv1.RKE2ConfigSpec{
			AgentConfig:     bootstrapv1.AgentConfig{AirGapped: true, CISProfile: bootstrapv1.CIS, DataDir: "/var/data"},
			PreRKE2Commands: []string{"mount --rbind /opt /opt", "mount -o remount,bind,noexec /opt", "mount -o remount,bind,ro,noexec /opt/install.sh"},
		})
		Eventually(lab.Machine).WithArguments(ctx, c.named(name)).Should(HaveField("BootstrapEnded", true))
		Expect(c.file(name, successMarker)).To(Equal("success\n"))
		Expect(c.shell(name, "ls /var/data/agent/images")).To(HavePrefix("rke2-images."))
		Expect(c.shell(name, "/opt/rke2-cis-script.sh 2>&1 || true")).To(ContainSubstring("Permission denied"))
		Eventually(c.machine).WithArguments(name).Should(HaveField("Status.NodeRef.Name", name))
		c.delete(name)
		c.awaitGone(name)
	})

	It("says why it did not boot", func() {
		c.reach(1)
		dropIn := func(content string) []bootstrapv1.File {
			return []bootstrapv1.File{{Path: rke2ConfigFile + ".d/mine.yaml", Content: content}}
		}
		failures := map[string]struct {
			spec         bootstrapv1.RKE2ConfigSpec
			message, log string
		}{
			"command": {bootstrapv1.RKE2ConfigSpec{PreRKE2Commands: []string{"echo hush", "exit 1"}}, "preRKE2Commands[1] exited with 1", "hush"},
			"option":  {bootstrapv1.RKE2ConfigSpec{Files: dropIn("profile: hush")}, "rke2-agent keeps failing: it refuses one of its options", "hush"},
			"files":   {bootstrapv1.RKE2ConfigSpec{Files: []bootstrapv1.File{{Path: "/etc/passwd/hush", Content: "hush"}}}, "could not write all files", "all files"},
			"token":   {bootstrapv1.RKE2ConfigSpec{Files: dropIn("token: hush")}, "rke2-agent keeps failing: the cluster refuses its token", "401"},
		}
		for name, failure := range failures {
			c.addWorker(name, failure.spec)
		}
		for name, failure := range failures {
			Eventually(lab.Machine).WithArguments(ctx, c.named(name)).Should(Or(HaveField("BootstrapError", Not(BeEmpty())), HaveField("ServiceError", Not(BeEmpty()))))
			Eventually(c.machineCondition).WithArguments(name, clusterv1.MachineBootstrapConfigReadyCondition).WithTimeout(30 * time.Second).Should(And(
				HaveField("Reason", bootstrapv1.BootstrapFailedReason), HaveField("Message", And(HavePrefix(failure.message), Not(ContainSubstring("hush"))))))
			Expect(c.drover("logs", name).Output()).To(ContainSubstring(failure.log))
		}
		Expect(c.host("files").Version).To(BeEmpty(), "RKE2 was started without all of its files")
		for name := range failures {
			c.delete(name)
		}
		for name := range failures {
			c.awaitGone(name)
		}
		Eventually(func() ([]rbacv1.Role, error) {
			var roles rbacv1.RoleList
			err := c.workload(c.servers()[0]).List(ctx, &roles)
			return roles.Items, err
		}).ShouldNot(ContainElement(HaveField("Name", HavePrefix("drover-report-"))))
	})

	It("finishes its bootstrap if RKE2 fails on its first start", func() {
		founder := c.reach(1)[0]
		c.trap(control.BeforeBoot)
		c.scale(2)
		joiner := c.awaitPaused(control.BeforeBoot)
		c.inject(founder, control.PowerOff)
		c.heal(joiner)
		Eventually(c.host).WithArguments(joiner).Should(HaveField("ServiceError", ContainSubstring("failed to get CA certs")))
		c.heal(founder)

		Expect(c.settle()).To(ContainElement(joiner))
		Eventually(c.file).WithArguments(joiner, successMarker).Should(Equal("success\n"))
		Eventually(c.file).WithArguments(joiner, "/etc/post-ran").Should(BeEmpty())
	})

	It("shows a server's failure in Waiting and in drover status", func() {
		c.reach(2)
		Expect(lab.Trap(ctx, c.key, control.Trap{FailInstaller: true})).To(Succeed())
		c.scale(3)
		const report = "reports BootstrapFailed: could not install RKE2"
		c.awaitBlocker(report, controlplanev1.WaitJoining)
		c.expectStatus(report)
		c.delete(c.servers()[2])
		c.settle()
	})
})
