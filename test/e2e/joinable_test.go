package e2e

import (
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/test/blueprint"
)

// A mistake changes what a new server relies on. It returns what a blocker must name, and how to take it back.
type mistake func(c *cluster) (named string, undo func())

func overwriteSecret(suffix string, data func() map[string][]byte) mistake {
	return func(c *cluster) (string, func()) {
		original := c.secret(suffix)
		set := func(data map[string][]byte) {
			Expect(edit(c.named(original.Name), &corev1.Secret{}, func(s *corev1.Secret) { s.Data = data })).To(Succeed())
		}
		set(data())
		return original.Name, func() { set(original.Data) }
	}
}

func anotherToken() map[string][]byte { return map[string][]byte{"value": []byte("another-token")} }

func anotherCA() map[string][]byte {
	ca := must(pki.NewCA(pki.ServerCA, time.Now()))
	return map[string][]byte{corev1.TLSCertKey: ca.Cert, corev1.TLSPrivateKeyKey: ca.Key}
}

func moveEndpoint(c *cluster) (string, func()) {
	set := func(host string) {
		Expect(edit(c.key, &clusterv1.Cluster{}, func(cl *clusterv1.Cluster) { cl.Spec.ControlPlaneEndpoint.Host = host })).To(Succeed())
	}
	original := c.endpointHost()
	// The last address of the cluster's own range is unused.
	moved := original[:strings.LastIndex(original, ".")] + ".254"
	set(moved)
	return moved, func() { set(original) }
}

func (c *cluster) endpointHost() string {
	GinkgoHelper()
	host, _, err := net.SplitHostPort(c.inLab().Endpoint)
	Expect(err).NotTo(HaveOccurred())
	return host
}

var _ = Describe("No server is given up", Ordered, ContinueOnFailure, Label("promise", "cannot-join"), func() {
	c := sharedCluster(withMaxSurge(0))

	DescribeTable("after a change that shows at rest",
		func(commit mistake) {
			servers := c.reach(3)
			named, undo := commit(c)
			c.awaitBlocker(named, controlplanev1.WaitJoinRefused)

			By("asking for a delete-first rollout and a repair")
			c.rollOlderThan(servers[1])
			c.markUnhealthy(servers[2])
			Consistently(c.staying).Should(Equal(servers))
			c.awaitBlocker(named, controlplanev1.WaitJoinRefused)

			c.cancelRollout()
			c.pardon(servers[2])
			undo()
			Expect(c.settle()).To(Equal(servers))
		},
		Entry("of the token", overwriteSecret("token", anotherToken)),
		Entry("of the server CA", overwriteSecret("ca", anotherCA)),
		Entry("of etcd's peer CA", overwriteSecret("peer-etcd", anotherCA)),
		Entry("of the endpoint", mistake(moveEndpoint)),
	)

	DescribeTable("for an edit that is refused",
		func(cause string, change func(*controlPlane)) {
			servers := c.reach(3)
			Expect(c.tryEdit(change)).To(MatchError(ContainSubstring(cause)))
			Expect(c.settle()).To(Equal(servers))
		},
		Entry("to an older etcd", "etcd 3.5", func(p *controlPlane) { p.Spec.Version = "v1.33.10+rke2r1" }),
		Entry("to another CNI", "another CNI", func(p *controlPlane) { p.Spec.ServerConfig.CNI = "cilium" }),
		Entry("to another encryption key", "first server", func(p *controlPlane) {
			p.Spec.ServerConfig.SecretsEncryption = &controlplanev1.SecretsEncryption{EncryptionKeySecret: &corev1.ObjectReference{Name: "key"}}
		}),
	)
})

var _ = Describe("A cluster with an external cloud provider", Ordered, ContinueOnFailure, Label("promise", "cannot-join"), func() {
	c := sharedCluster(func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.Version, b.ControlPlane.Spec.ServerConfig.CloudProviderName = "v1.35.7+rke2r1", "external"
	})

	It("is upgraded to v1.36, though its server only implies disable-cloud-controller", func() {
		servers := c.reach(1)
		c.annotate(servers[0], map[string]*string{controlplanev1.ServerConfigAnnotation: new(`{"cloudProviderName":"external"}`)})
		Consistently(c.servers).Should(Equal(servers))

		c.edit(func(p *controlPlane) { p.Spec.Version = "v1.36.3+rke2r1" })
		upgraded := c.settle()
		Expect(upgraded).NotTo(Equal(servers))
		Expect(lab.ReadFile(ctx, c.named(upgraded[0]), "/etc/rancher/rke2/config.yaml")).To(ContainSubstring("disable-cloud-controller: true"))
	})

	It("gets no second cluster behind its endpoint", Label("endpoint-in-use"), func() {
		c.reach(1)
		name := c.key.Name + "-again"
		again := &cluster{key: types.NamespacedName{Namespace: name, Name: name}}
		DeferCleanup(again.discard)
		again.start(1, func(b *blueprint.Blueprint) {
			b.Cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: c.endpointHost(), Port: 6443}
		})

		again.awaitBlocker(c.endpointHost(), controlplanev1.WaitEndpointInUse)
		Consistently(again.servers).Should(BeEmpty())
		Expect(exists(again.named(name+"-ca"), &corev1.Secret{})).To(BeFalse(), "a CA was generated")
	})
})
