package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/test/blueprint"
)

var _ = Describe("A running cluster", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	DescribeTable("refuses a version that it cannot move to", Label("caprke2-7", "version-jump"),
		func(version string) {
			servers := c.reach(1)
			Expect(c.tryEdit(func(p *controlPlane) { p.Spec.Version = version })).To(MatchError(ContainSubstring("spec.version")))
			Expect(c.settle()).To(Equal(servers))
		},
		Entry("past the next minor", "v1.36.4+rke2r1"),
		Entry("back a minor", "v1.32.11+rke2r2"),
	)

	DescribeTable("gets no new CA for one that was deleted, and recovers when that is restored", Label("ca-regenerated", "caprke2-4"),
		func(suffix string) {
			servers := c.reach(1)
			ca := c.secret(suffix)
			Expect(management.Delete(ctx, ca)).To(Succeed())

			Eventually(c.condition).WithArguments(controlplanev1.CertificatesAvailableCondition).
				Should(And(beFalse, HaveField("Message", ContainSubstring(ca.Name))))
			Consistently(exists).WithArguments(c.named(ca.Name), &corev1.Secret{}).Should(BeFalse())

			ca.ResourceVersion, ca.UID = "", ""
			Expect(management.Create(ctx, ca)).To(Succeed())
			Eventually(c.condition).WithArguments(controlplanev1.CertificatesAvailableCondition).Should(beTrue)
			Expect(c.settle()).To(Equal(servers))
		},
		Entry("the servers'", "ca"),
		Entry("etcd's", "etcd"),
	)

	It("gets no new CA for one that has lost its label", Label("ca-regenerated"), func() {
		servers := c.reach(1)
		ca := c.secret("cca")
		Expect(edit(c.named(ca.Name), &corev1.Secret{}, func(s *corev1.Secret) { delete(s.Labels, clusterv1.ClusterNameLabel) })).To(Succeed())
		Consistently(c.secret).WithArguments("cca").Should(And(HaveField("UID", ca.UID), HaveField("Data", ca.Data)))

		Expect(edit(c.named(ca.Name), &corev1.Secret{}, func(s *corev1.Secret) {
			metav1.SetMetaDataLabel(&s.ObjectMeta, clusterv1.ClusterNameLabel, c.key.Name)
		})).To(Succeed())
		Expect(c.settle()).To(Equal(servers))
	})

	It("keeps its only server when maxSurge is 0, and says what to change", Label("caprke2-3", "only-server-deleted"), func() {
		servers := c.reach(1)
		c.setMaxSurge(0)
		c.upgrade()
		c.awaitBlocker("maxSurge", controlplanev1.WaitOnlyServer)
		Consistently(c.staying).Should(Equal(servers))

		c.setMaxSurge(1)
		Expect(c.settle()).NotTo(Equal(servers))
	})

	It("has its kubeconfig renewed in place while a server is repaired", Label("kubeconfig-renewal"), func() {
		const year = 365 * 24 * time.Hour
		patient := c.reach(3)[0]
		c.pause(true)
		serverCA, clientCA := must(pki.FromSecret(c.secret("ca"))), must(pki.FromSecret(c.secret("cca")))
		old := c.secret("kubeconfig")
		old.Data["value"] = must(pki.Kubeconfig(c.key.Name, "https://"+c.inLab().Endpoint, serverCA, clientCA, time.Now().Add(time.Hour-year)))
		Expect(pki.KubeconfigExpiry(old.Data["value"])).To(BeTemporally("<", time.Now().Add(2*time.Hour)))
		Expect(management.Update(ctx, old)).To(Succeed())
		c.markUnhealthy(patient)
		c.pause(false)

		c.awaitGone(patient)
		c.settle()
		renewed := c.secret("kubeconfig")
		Expect(renewed.UID).To(Equal(old.UID))
		Expect(pki.KubeconfigExpiry(renewed.Data["value"])).To(BeTemporally(">", time.Now().Add(year/2)))
		workload := must(blueprint.NewClient(must(clientcmd.RESTConfigFromKubeConfig(renewed.Data["value"]))))
		Eventually(func() error { return workload.List(ctx, &corev1.NodeList{}) }).Should(Succeed())
	})
})

func (c *cluster) secret(suffix string) *corev1.Secret {
	GinkgoHelper()
	secret := &corev1.Secret{}
	Expect(management.Get(ctx, c.named(c.key.Name+"-"+suffix), secret)).To(Succeed())
	return secret
}
