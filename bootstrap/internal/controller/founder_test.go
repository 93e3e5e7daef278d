package controller_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
)

const (
	serverCAKey    = "/var/lib/rancher/rke2/server/tls/server-ca.key"
	waitsForServer = bootstrapv1.WaitingForControlPlaneReason
)

// soleFounder waits until one of the nodes has data and all the others wait for it.
func soleFounder(nodes []*node) (founder *node, others []*node) {
	GinkgoHelper()
	Eventually(func() bool { return slices.ContainsFunc(nodes, (*node).hasData) }).Should(BeTrue())
	founder = nodes[slices.IndexFunc(nodes, (*node).hasData)]
	others = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n == founder })
	for _, other := range others {
		other.expectWaiting(waitsForServer, "Machine "+founder.machine.Name+" to start")
	}
	Consistently(func() bool { return slices.ContainsFunc(others, (*node).hasData) }).Should(BeFalse())
	Expect(founder.host().options()).NotTo(HaveKey("server"))
	return founder, others
}

var _ = Describe("Founding a cluster", func() {
	var c *cluster
	BeforeEach(func() { c = newCluster() })

	lock := func(information string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: c.meta("prod-lock"), Data: map[string]string{"lock-information": information}}
	}

	Context("when servers race", Label("init-lock-lost-or-stuck"), func() {
		It("has one founder, and a successor only once that one is gone", func() {
			editStatus(c.cluster, func() { c.cluster.Status.Initialization.InfrastructureProvisioned = new(false) })
			nodes := []*node{c.server("a"), c.server("b"), c.server("c")}
			for _, n := range nodes {
				n.expectWaiting(bootstrapv1.WaitingForClusterInfrastructureReason, "infrastructure of Cluster prod")
			}
			editStatus(c.cluster, func() { c.cluster.Status.Initialization.InfrastructureProvisioned = new(true) })
			first, others := soleFounder(nodes)
			token := first.host().options()["token"]

			By("deleting the founder, whose machine is slow to go")
			edit(first.machine, func() { first.machine.Finalizers = []string{clusterv1.MachineFinalizer} })
			remove(first.machine)
			Consistently(func() bool { return slices.ContainsFunc(others, (*node).hasData) }).Should(BeFalse())

			edit(first.machine, func() { first.machine.Finalizers = nil })
			second, others := soleFounder(others)
			Expect(second.host().options()).To(HaveKeyWithValue("token", token))

			c.start()
			Expect(others[0].host().options()).To(HaveKeyWithValue("server", "https://"+joinHost+":9345"))
		})

		It("has no second founder after a bystander deletes the lock", func() {
			c.server("a").data()
			remove(lock(""))
			c.server("b").expectWaiting(waitsForServer, "Machine a to start")
		})

		It("has no second founder after the first one's Secret is lost too", func() {
			first := c.server("a")
			data := first.data()
			edit(first.machine, func() { first.machine.Spec.Bootstrap.DataSecretName = &data.Name })
			remove(lock(""), data)
			c.server("b").expectWaiting(waitsForServer, "Machine a to start")
		})

		It("leaves the lock to a holder that has yet to render", func() {
			create(c.planned("slow", true, "").machine, lock(`{"machineName":"slow"}`))
			c.server("b").expectWaiting(waitsForServer, "Machine slow to start")
		})

		DescribeTable("takes a lock that nobody holds", func(information string) {
			create(lock(information))
			soleFounder([]*node{c.server("a"), c.server("b")})
		}, Entry("its holder is gone", `{"machineName":"gone"}`), Entry("it cannot be read", "{"))
	})

	DescribeTable("never founds a cluster that has started", func(witness func()) {
		witness()
		server := c.server("a")
		server.expectWaiting(waitsForServer, "status.availableServerIPs")

		By("minting no token for it either")
		editStatus(c.controlPlane, func() { c.controlPlane.Status.AvailableServerIPs = []string{joinHost} })
		server.expectWaiting(bootstrapv1.WaitingForReferenceReason, "prod-token does not exist")
		c.addSecret("prod-token", map[string]string{"value": "restored"})
		Expect(server.host().options()).To(And(HaveKey("server"), HaveKeyWithValue("token", HaveSuffix("::server:restored")), Not(HaveKey("agent-token"))))
		Expect(server.host().file(serverCAKey)).To(BeEmpty())
	},
		Entry("by the Cluster's status", func() {
			editStatus(c.cluster, func() { c.cluster.Status.Initialization.ControlPlaneInitialized = new(true) })
		}),
		Entry("by the control plane's status", func() {
			editStatus(c.controlPlane, func() { c.controlPlane.Status.Initialization.ControlPlaneInitialized = new(true) })
		}),
		Entry("by the annotation alone, as after a move", func() {
			edit(c.controlPlane, func() { c.controlPlane.Annotations = map[string]string{controlplanev1.InitializedAnnotation: "true"} })
		}),
	)

	It("gives the founder the CAs, and workers a token that admits no server", func() {
		founder, worker := c.server("a").host(), c.worker("w", "")
		ca, err := c.secret("prod-ca")
		Expect(err).NotTo(HaveOccurred())
		Expect(founder.file(serverCAKey)).To(BeEquivalentTo(ca.Data["tls.key"]))
		token, err := c.secret("prod-token")
		Expect(err).NotTo(HaveOccurred())
		Expect(metav1.IsControlledBy(token, c.cluster)).To(BeTrue())
		server := string(token.Data["value"])
		Expect(server).To(MatchRegexp(`^[0-9a-f]{32}$`))
		Expect(founder.options()).To(And(HaveKeyWithValue("token", server), Not(HaveKey("agent-token"))))

		worker.expectWaiting(waitsForServer, "the first server")
		c.start()
		Expect(worker.joinToken()).NotTo(BeNil())
		Expect(string(worker.data().Data["value"])).NotTo(ContainSubstring(server))
	})

	It("keeps the tokens that the user made", func() {
		c.addSecret("prod-token", map[string]string{"value": "mine", "agent": "theirs"})
		Expect(c.server("a").host().options()).To(And(HaveKeyWithValue("token", "mine"), HaveKeyWithValue("agent-token", "theirs")))
	})

	It("names a missing CA, and goes on when it appears", func() {
		remove(&corev1.Secret{ObjectMeta: c.meta("prod-peer-etcd")})
		server := c.server("a")
		server.expectWaiting(bootstrapv1.WaitingForCertificatesReason, "prod-peer-etcd does not exist")
		Eventually(server.condition(bootstrapv1.CertificatesAvailableCondition)).Should(HaveField("Status", metav1.ConditionFalse))
		c.addCA(pki.EtcdPeerCA)
		server.data()
		Eventually(server.condition(bootstrapv1.CertificatesAvailableCondition)).Should(HaveField("Status", metav1.ConditionTrue))
	})

	It("needs no etcd CAs with an external datastore", func() {
		remove(&corev1.Secret{ObjectMeta: c.meta("prod-etcd")}, &corev1.Secret{ObjectMeta: c.meta("prod-peer-etcd")})
		c.addSecret("db", map[string]string{"endpoint": "postgres://db.test"})
		edit(c.controlPlane, func() { c.controlPlane.Spec.ServerConfig.ExternalDatastoreSecret = &corev1.ObjectReference{Name: "db"} })
		Expect(c.server("a").host().options()).To(HaveKeyWithValue("datastore-endpoint", "postgres://db.test"))
	})

	It("does not let a new server boot from a past founder's data of the same name", func() {
		first := c.server("a")
		first.data()
		remove(first.config, first.machine)
		c.start()
		Expect(c.server("a").host().options()).To(HaveKey("server"))
	})
})
