package e2e

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

// This spec follows docs/lost-management-cluster.md. The old lab goes on as the hosts' owner, with its managers stopped.
var _ = Describe("A lost management cluster", Ordered, Label("recovery", "lost-management"), func() {
	It("is replaced from a backup, with no Machine replaced, and the new one manages the cluster", func() {
		successor := lab
		useOwnLab("lost", control.Providers{})
		c := &cluster{key: types.NamespacedName{Namespace: "lost", Name: "lost"}}
		c.start(2, withBucket, func(b *blueprint.Blueprint) { b.AddWorkers(1) })
		c.awaitRest(2, 1)
		servers, machines, credentials, hosts := c.settle(), c.generations(), c.credentials(), c.inLab()

		By("backing up")
		backup := filepath.Join(lab.Dir(), "backup")
		Expect(os.Mkdir(backup, 0o700)).To(Succeed())
		kubectl("label", "-n", c.key.Namespace, "secret", c.key.Name+"-s3", "clusterctl.cluster.x-k8s.io/move=")
		clusterctl("move", "-n", c.key.Namespace, "--to-directory", backup)
		Expect(c.settle()).To(Equal(servers))
		for _, provider := range []string{control.ControlPlaneProvider, control.BootstrapProvider, control.CoreProvider} {
			Expect(lab.Manager(ctx, provider, control.StopManager)).To(Succeed())
		}

		By("restoring")
		useLab(successor)
		c.moved = true
		info := must(lab.Info(ctx))
		run(filepath.Join(info.Tools, "clusterctl"), "move", "-n", c.key.Namespace, "--from-directory", backup,
			"--to-kubeconfig", info.Kubeconfig, "--config", info.ClusterctlConfig)
		DeferCleanup(c.discard)
		c.awaitRest(2, 1)
		Consistently(c.generations).Should(ConsistOf(machines))
		Expect(c.credentials()).To(Equal(credentials))
		c.expectStatus(`nothing is held back`)
		Expect(c.saveSnapshot()).NotTo(BeEmpty())

		By("growing it")
		c.scale(3)
		c.awaitRest(3, 1)
		Expect(c.generations()).To(ContainElements(machines))
		nodes := &corev1.NodeList{}
		Expect(must(blueprint.NewClient(hosts.RESTConfig(hosts.Machines[0].Address+":6443"))).List(ctx, nodes)).To(Succeed())
		Expect(nodes.Items).To(HaveLen(4), "the new server is not in the old servers' cluster")
	})
})
