package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
)

var _ = Describe("An air-gapped, hardened cluster with an external datastore", Ordered, Label("datastore", "air-gap"), func() {
	c := sharedCluster()

	It("grows and shrinks with no etcd member", func() {
		store := must(lab.Datastore(ctx, c.key))
		c.start(2, func(b *blueprint.Blueprint) {
			b.Extra = append(b.Extra, &corev1.Secret{ObjectMeta: c.meta("datastore"), Data: map[string][]byte{
				"endpoint": []byte(store.Endpoint), "ca.pem": store.Credentials.CA, "cert.pem": store.Credentials.Cert, "key.pem": store.Credentials.Key,
			}})
			spec := &b.ControlPlane.Spec
			spec.ServerConfig.ExternalDatastoreSecret = &corev1.ObjectReference{Name: "datastore"}
			spec.AgentConfig.AirGapped, spec.AgentConfig.CISProfile = true, bootstrapv1.CIS
			b.MachineTemplate.Spec.Template.Spec.PreloadedVersion = blueprint.Version
		})
		settled := func() []string {
			GinkgoHelper()
			Eventually(blueprint.Settled).WithArguments(ctx, management, c.key).WithTimeout(settleTimeout).Should(Succeed())
			return c.servers()
		}
		servers := settled()
		Expect(servers).To(HaveLen(2))
		Expect(c.machine(servers[0]).Spec.ReadinessGates).NotTo(ContainElement(HaveField("ConditionType", controlplanev1.EtcdMemberHealthyCondition)))

		c.scaleDown(servers[0])
		Expect(settled()).To(Equal(servers[1:]))
	})
})
