package controller_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/bootstrap/internal/controller"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

const fileFromSecret = "files: [{path: /key, contentFrom: {secret: {name: site, key: key}}}]"

var _ = Describe("An RKE2Config", func() {
	var c *cluster
	BeforeEach(func() { c = runningCluster() })

	It("gets the Secret that the contract asks for, in one write, and then costs nothing", func() {
		worker := c.worker("w", "")
		data := worker.data()
		editStatus(worker.machine, func() { worker.machine.Status.NodeRef.Name = "w" })
		Expect(data.Name).To(Equal(worker.config.Name))
		Expect(data.Type).To(Equal(clusterv1.ClusterSecretType))
		Expect(data.Labels).To(HaveKeyWithValue(clusterv1.ClusterNameLabel, "prod"))
		Expect(data.Data).To(HaveKeyWithValue("format", BeEquivalentTo("cloud-config")))
		Expect(metav1.IsControlledBy(data, worker.config)).To(BeTrue())
		Expect(worker.config.Status.ObservedGeneration).To(Equal(worker.config.Generation))
		Expect(requests.containing("POST", "/"+c.namespace+"/")).To(HaveLen(1))

		count := func() int { return len(requests.containing("/" + c.namespace + "/")) }
		Eventually(func(g Gomega) { g.Consistently(count).Should(Equal(count())) }).Should(Succeed())
		atRest := count()
		edit(worker.machine, func() { worker.machine.Spec.Bootstrap.DataSecretName = &data.Name })
		edit(c.cluster, func() { c.cluster.Labels["touched"] = "yes" })
		edit(c.controlPlane, func() { c.controlPlane.Spec.Version = newVersion })
		Consistently(count).Should(Equal(atRest))
	})

	It("keeps its data through an edit, a move and a restore", func() {
		worker := c.worker("w", "")
		data := worker.data()
		written := string(data.Data["value"])
		edit(worker.machine, func() { worker.machine.Spec.Bootstrap.DataSecretName = &data.Name })
		edit(worker.config, func() { worker.config.Spec.PreRKE2Commands = []string{"note"} })
		edit(data, func() { data.OwnerReferences = nil })
		editStatus(worker.config, func() { worker.config.Status = bootstrapv1.RKE2ConfigStatus{} })
		Expect(worker.data().Data["value"]).To(BeEquivalentTo(written))
		Expect(metav1.IsControlledBy(worker.data(), worker.config)).To(BeTrue())
	})

	It("never overwrites somebody else's Secret", func() {
		theirs := c.addSecret("w-config", map[string]string{"value": "theirs"})
		worker := c.worker("w", "")
		worker.expectWaiting(bootstrapv1.InvalidConfigurationReason, "belongs to something else")
		Expect(c.secret("w-config")).To(HaveField("ResourceVersion", theirs.ResourceVersion))
		remove(theirs)
		worker.data()
	})

	It("gives a server what its Machine records, not what the control plane has become", func() {
		edit(c.controlPlane, func() {
			c.controlPlane.Spec.ServerConfig = controlplanev1.ServerConfig{CNI: "cilium", ClusterDomain: "new"}
		})
		server := c.planned("a", true, "")
		server.machine.Annotations = map[string]string{controlplanev1.ServerConfigAnnotation: `{"cni":"calico"}`}
		Expect(server.create().host().options()).To(And(HaveKeyWithValue("cni", ConsistOf("calico")), Not(HaveKey("cluster-domain"))))
		Expect(c.server("b").host().options()).To(HaveKeyWithValue("cni", ConsistOf("cilium")))
	})

	Context("that names other objects", func() {
		It("says what is missing, watches only that, and goes on when it appears", func(ctx SpecContext) {
			worker := c.worker("w", fileFromSecret+"\nagentConfig: {resolvConf: {name: dns}}")
			worker.expectWaiting(bootstrapv1.WaitingForReferenceReason, "Secret "+c.namespace+"/site does not exist")
			worker.expectWaiting(bootstrapv1.WaitingForReferenceReason, "ConfigMap "+c.namespace+"/dns does not exist")
			create(&corev1.ConfigMap{ObjectMeta: c.meta("dns"), Data: map[string]string{"resolv.conf": "nameserver 192.0.2.53"}})
			site := c.addSecret("site", map[string]string{"other": "hush"})
			worker.expectWaiting(bootstrapv1.WaitingForReferenceReason, `site has no key "key"`)
			edit(site, func() { site.Data["key"] = []byte("hush") })
			Expect(worker.host().file("/key")).To(Equal("hush\n"))

			watches := append(requests.containing("/secrets?", "watch"), requests.containing("/configmaps?", "watch")...)
			Expect(watches).NotTo(BeEmpty())
			for _, watch := range watches {
				Expect(watch.line).To(ContainSubstring("fieldSelector=metadata.name"))
				if strings.Contains(watch.line, c.namespace) {
					Eventually(watch.done).Should(BeClosed())
				}
			}

			By("recording what it read")
			edit(site, func() { site.Data["key"] = []byte("rotated") })
			changed, _, err := render.Changed(ctx, worker.data(), render.FromAPI(env.Client))
			Expect(changed, err).To(ConsistOf(render.Ref{Kind: render.Secret, Namespace: c.namespace, Name: "site"}))
		})

		It("wakes every config that waits for one object", func() {
			workers := []*node{c.worker("v", fileFromSecret), c.worker("w", fileFromSecret), c.worker("x", fileFromSecret)}
			for _, worker := range workers {
				worker.expectWaiting(bootstrapv1.WaitingForReferenceReason, "site does not exist")
			}
			remove(workers[0].config)
			c.addSecret("site", map[string]string{"key": "hush"})
			workers[1].data()
			workers[2].data()
		})

		It("states the size of data that no Secret can hold", func() {
			site := c.addSecret("site", map[string]string{"key": strings.Repeat("x", 900<<10)})
			worker := c.worker("w", fileFromSecret)
			worker.expectWaiting(bootstrapv1.InvalidConfigurationReason, "the bootstrap data is 130")
			edit(site, func() { site.Data["key"] = []byte("small") })
			worker.data()
		})

		It("reads another namespace only under a manager that allows it", func() {
			neighbour := newCluster()
			neighbour.addSecret("site", map[string]string{"key": "theirs"})
			worker := c.worker("w", "files: [{path: /key, contentFrom: {secret: {name: site, key: key, namespace: "+neighbour.namespace+"}}}]")
			worker.expectWaiting(bootstrapv1.InvalidConfigurationReason, "outside namespace "+c.namespace)
			Expect(requests.containing("/" + neighbour.namespace + "/secrets")).To(BeEmpty())

			edit(worker.config, func() { worker.config.Labels = map[string]string{clusterv1.WatchLabel: "trusting"} })
			startController(c.namespace, controller.Options{WatchFilter: "trusting", AnyNamespace: true})
			Expect(worker.host().file("/key")).To(Equal("theirs\n"))
		})
	})

	It("names harmful settings in a condition", Label("nodes"), func() {
		worker := c.worker("w", "agentConfig: {nodeTaints: [dedicated]}")
		Eventually(worker.condition(bootstrapv1.MisconfiguredCondition)).Should(And(
			HaveField("Status", metav1.ConditionTrue), HaveField("Message", HavePrefix("spec.agentConfig.nodeTaints[0]: "))))
		edit(worker.config, func() { worker.config.Spec.AgentConfig.NodeTaints = nil })
		Eventually(func() []metav1.Condition { worker.data(); return worker.config.Status.Conditions }).
			ShouldNot(ContainElement(HaveField("Type", bootstrapv1.MisconfiguredCondition)))
	})

	It("is left alone under another watch filter", func() {
		worker := c.planned("w", false, "")
		worker.config.Labels = map[string]string{clusterv1.WatchLabel: "other"}
		worker.create()
		c.worker("ours", "").data()
		Consistently(worker.hasData).Should(BeFalse())
		edit(worker.config, func() { worker.config.Labels = nil })
		worker.data()
	})

	DescribeTable("waits while it is paused", func(pause func(*node, bool)) {
		worker := c.worker("w", fileFromSecret)
		pause(worker, true)
		Eventually(worker.condition(clusterv1.PausedCondition)).Should(HaveField("Status", metav1.ConditionTrue))
		c.addSecret("site", map[string]string{"key": "hush"})
		Consistently(worker.hasData).Should(BeFalse())
		pause(worker, false)
		worker.data()
		Eventually(worker.condition(clusterv1.PausedCondition)).Should(HaveField("Status", metav1.ConditionFalse))
	},
		Entry("with its Cluster", func(_ *node, on bool) { edit(c.cluster, func() { c.cluster.Spec.Paused = &on }) }),
		Entry("by annotation", func(n *node, on bool) {
			edit(n.config, func() { n.config.Annotations = map[bool]map[string]string{true: {clusterv1.PausedAnnotation: ""}}[on] })
		}),
	)

	Context("of a MachinePool", func() {
		var pool *clusterv1.MachinePool
		var workers *node
		BeforeEach(func() {
			workers = c.planned("pool", false, "")
			pool = &clusterv1.MachinePool{ObjectMeta: c.meta("pool"), Spec: clusterv1.MachinePoolSpec{
				ClusterName: "prod", Template: clusterv1.MachineTemplateSpec{Spec: workers.machine.Spec},
			}}
			create(pool)
			workers.config.OwnerReferences = ownedBy(pool, "MachinePool")
			create(workers.config)
		})
		script := func() string { return string(workers.data().Data["value"]) }

		It("follows the pool's own version", Label("worker-gets-server-version"), func() {
			first := script()
			Expect(first).To(ContainSubstring(version))
			edit(c.controlPlane, func() { c.controlPlane.Spec.Version = newVersion })
			Consistently(script).Should(Equal(first))
			edit(pool, func() { pool.Spec.Template.Spec.Version = newVersion })
			Eventually(script).Should(ContainSubstring(newVersion))
		})

		It("joins another server only once its own has left", func() {
			first := script()
			editStatus(c.controlPlane, func() { c.controlPlane.Status.AvailableServerIPs = []string{"192.0.2.11", joinHost} })
			Consistently(script).Should(Equal(first))
			editStatus(c.controlPlane, func() { c.controlPlane.Status.AvailableServerIPs = []string{"192.0.2.11"} })
			Eventually(script).Should(ContainSubstring("https://192.0.2.11:9345"))
		})

		It("follows an edit that means something, with the same token", Label("nodes"), func() {
			first, token := workers.data(), workers.host().options()["token"]
			edit(workers.config, func() { workers.config.Spec.GzipUserData = new(false) })
			Consistently(workers.data).Should(HaveField("ResourceVersion", first.ResourceVersion))
			edit(workers.config, func() { workers.config.Spec.AgentConfig.NodeLabels = []string{"tier=second"} })
			Eventually(script).Should(ContainSubstring("tier=second"))
			Expect(workers.host().options()).To(HaveKeyWithValue("token", token))
			Expect(workers.joinToken()).NotTo(BeNil())
		})

		It("keeps data that CAPRKE2 wrote, until the config is edited", func() {
			data := workers.data()
			edit(data, func() { data.Annotations, data.Data["value"] = nil, []byte("inherited") })
			edit(pool, func() { pool.Spec.Template.Spec.Version = newVersion })
			Consistently(script).Should(Equal("inherited"))
			Eventually(workers.data).Should(HaveField("Annotations", HaveLen(1)))
			edit(workers.config, func() { workers.config.Spec.PreRKE2Commands = []string{"note edited"} })
			Eventually(script).Should(ContainSubstring("note edited"))
		})
	})
})
