package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

var _ = Describe("A cluster as CAPRKE2 leaves it", Ordered, ContinueOnFailure, Label("takeover"), func() {
	c := sharedCluster()

	It("finishes a rollout that was caught with a Machine in the hook, and its member removed by RKE2", func() {
		servers := c.reach(3)
		leaver := oldest(c, servers)
		c.hold(leaver, preTerminateHook)
		c.rollOlderThan(servers[1])
		c.awaitHook(leaver, preTerminateHook)
		staying := c.staying()

		c.pause(true)
		c.awaitBlocker("paused", controlplanev1.WaitPaused)
		c.rewriteAsCAPRKE2()
		c.release(leaver, preTerminateHook)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.machine(leaver).Status.NodeRef.Name}}
		patch := client.MergeFrom(node.DeepCopy())
		node.Annotations = map[string]string{"etcd.rke2.cattle.io/remove": "true"}
		Expect(c.workload(servers[1]).Patch(ctx, node, patch)).To(Succeed())
		Eventually(c.members).Should(ConsistOf(staying))

		c.pause(false)
		Expect(c.settle()).To(Equal(staying))
		_, created := c.census()
		Expect(created).To(Equal(1))
	})

	It("rolls without etcd credentials, by asking RKE2 to remove the member", func() {
		servers := c.reach(3)
		// Without credentials leadership cannot be moved, which is a stated limit.
		leaver := oldest(c, servers)
		c.edit(func(p *controlPlane) {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, controlplanev1.LegacyAnnotation, "")
		})
		c.hold(leaver, preTerminateHook)
		c.rollOlderThan(servers[1])
		c.awaitHook(leaver, preTerminateHook)
		Consistently(c.voters).Should(ContainElement(leaver))

		c.release(leaver, preTerminateHook)
		Expect(c.settle()).To(HaveExactElements(servers[1], servers[2], Not(BeElementOf(servers))))
		Expect(c.events()).To(ContainElement(HaveField("Node", HaveValue(HaveField("Retired", true)))))
	})
})
