package e2e

import (
	"bytes"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/test/blueprint"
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
})
