package controller_test

import (
	"encoding/base64"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/test/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

var _ = Describe("A rollout", func() {
	DescribeTable("keeps one server in each zone", Label("zones-collapse"), func(ctx SpecContext, surge int32) {
		s := newSite(ctx, maxSurge(surge))
		updateStatus(s, s.cluster(), func(c *clusterv1.Cluster) {
			c.Status.FailureDomains = []clusterv1.FailureDomain{
				{Name: "a", ControlPlane: new(true)}, {Name: "b", ControlPlane: new(true)}, {Name: "c", ControlPlane: new(true)}, {Name: "0-workers"},
			}
		})
		s.settle().edit(version(newVersion))

		in := func(zone string) OmegaMatcher {
			return And(HaveField("Spec.FailureDomain", zone), HaveField("Spec.Version", newVersion))
		}
		Expect(s.machines()).To(ConsistOf(in("a"), in("b"), in("c")))
		Expect(s.mostMachines).To(BeEquivalentTo(3 + surge))
	},
		Entry("with maxSurge 1", int32(1)),
		Entry("with maxSurge 0", int32(0)),
	)

	It("ends after one pass though a webhook edits every RKE2Config", Label("injected-config-loops"), func(ctx SpecContext) {
		s := newSite(ctx)
		s.intercept = func(object client.Object, write func() error) error {
			if config, ok := object.(*bootstrapv1.RKE2Config); ok && config.UID == "" {
				config.Spec.Files = append(config.Spec.Files, bootstrapv1.File{Path: "/etc/injected"})
			}
			return write()
		}
		s.settle().edit(func(cp *controlPlane) { cp.Spec.PreRKE2Commands = []string{"true"} })
		Expect(s.everCreated).To(HaveLen(6))
		Expect(s.waiting()).To(beAtRest())
	})

	It("does not start for objects that an older release stored", Label("provider-upgrade-rolls"), func(ctx SpecContext) {
		s := newSite(ctx).settle()
		for _, machine := range s.machines() {
			update(s, machine, func(m *clusterv1.Machine) {
				m.Spec.ReadinessGates = nil
				m.Annotations = map[string]string{controlplanev1.ServerConfigAnnotation: `{"disableComponents":{},"etcd":{"backupConfig":{}},` +
					`"kubeAPIServer":{},"tlsSan":[],"externalDatastoreSecret":{"name":"datastore"}}`}
			})
			update(s, get(s, machine.Name, &bootstrapv1.RKE2Config{}), func(c *bootstrapv1.RKE2Config) {
				c.Annotations = map[string]string{"cluster-api.cattle.io/turtles-system-agent": "true"}
				c.Spec.Files = []bootstrapv1.File{{Path: "/opt/system-agent-install.sh"}}
				c.Spec.PostRKE2Commands = []string{"sh /opt/system-agent-install.sh"}
				c.Spec.AgentConfig.Kubelet = &bootstrapv1.ComponentConfig{}
			})
		}
		s.edit(func(cp *controlPlane) {
			cp.Annotations = map[string]string{
				controlplanev1.RemediationInProgressAnnotation: `{"machine":"prod-old","timestamp":"2024-01-01T00:00:00Z","retryCount":0}`,
			}
			cp.Spec.AgentConfig.Format, cp.Spec.GzipUserData = bootstrapv1.CloudConfig, new(false)
		})

		Expect(s.everCreated).To(HaveLen(3))
		Expect(s.machines()).To(HaveEach(HaveField("Annotations", HaveKey(controlplanev1.MemberHookAnnotation))))
		Expect(s.controlPlane().Status.UpToDateReplicas).To(HaveValue(BeEquivalentTo(3)))
		Expect(s.controlPlane().Annotations).To(Equal(map[string]string{controlplanev1.InitializedAnnotation: "true"}))
	})

	DescribeTable("follows a change of", Label("real-change-ignored"), func(ctx SpecContext, change func(*controlPlane)) {
		s := newSite(ctx, replicas(1)).settle()
		s.create(builder.InfrastructureMachineTemplate(s.namespace, "larger").WithSpecFields(map[string]any{"spec.template.spec.size": "l"}).Build(),
			&corev1.ConfigMap{ObjectMeta: s.named("addons")})
		old := s.machineNames()
		s.edit(change)
		Expect(s.machineNames()).To(And(HaveLen(1), Not(Equal(old))))
		Expect(s.everCreated).To(HaveLen(2))
	},
		Entry("the RKE2 revision", version("v1.33.7+rke2r3")),
		Entry("a command", func(cp *controlPlane) { cp.Spec.PostRKE2Commands = []string{"true"} }),
		Entry("a server setting", func(cp *controlPlane) { cp.Spec.ServerConfig.TLSSan = []string{"api.example.com"} }),
		Entry("the manifests", func(cp *controlPlane) { cp.Spec.ManifestsConfigMapReference.Name = "addons" }),
		Entry("the infrastructure template", func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "larger" }),
	)

	It("starts before a server's certificates expire", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1), func(cp *controlPlane) { cp.Spec.Rollout.Before.CertificatesExpiryDays = 30 }).settle()
		updateStatus(s, s.machines()[0], func(m *clusterv1.Machine) {
			m.Status.CertificatesExpiryDate = metav1.NewTime(time.Now().Add(31 * 24 * time.Hour))
		})
		Expect(s.settle().everCreated).To(HaveLen(1))
		s.ahead = 48 * time.Hour
		Expect(s.settle().everCreated).To(HaveLen(2))
	})

	It("is not needed for metadata, timeouts, gates and taints, nor for taking them away", Label("real-change-ignored"), func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		name := s.machineNames()[0]
		update(s, s.machines()[0], func(m *clusterv1.Machine) { m.Labels["theirs"] = "kept" })
		s.edit(func(cp *controlPlane) {
			template := &cp.Spec.MachineTemplate
			template.ObjectMeta = clusterv1.ObjectMeta{Labels: map[string]string{"rack": "7"}, Annotations: map[string]string{"note": "x"}}
			template.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(42))
			template.Spec.ReadinessGates = []clusterv1.MachineReadinessGate{{ConditionType: "Licensed"}}
			template.Spec.Taints = []clusterv1.MachineTaint{{Key: "a", Effect: corev1.TaintEffectNoSchedule, Propagation: clusterv1.MachineTaintPropagationAlways}}
		})
		objects := func() []client.Object {
			return []client.Object{get(s, name, &clusterv1.Machine{}), get(s, name, &bootstrapv1.RKE2Config{}), get(s, name, infrastructureMachine())}
		}
		Expect(objects()).To(HaveEach(And(HaveField("GetLabels()", HaveKeyWithValue("rack", "7")), HaveField("GetAnnotations()", HaveKey("note")))))
		Expect(s.machines()[0].Spec).To(And(
			HaveField("Deletion.NodeDrainTimeoutSeconds", HaveValue(BeEquivalentTo(42))),
			HaveField("ReadinessGates", ContainElements(HaveField("ConditionType", "Licensed"), HaveField("ConditionType", "APIServerPodHealthy"))),
			HaveField("Taints", HaveLen(1)),
		))

		s.edit(func(cp *controlPlane) {
			cp.Spec.MachineTemplate = controlplanev1.MachineTemplate{Spec: controlplanev1.MachineTemplateSpec{InfrastructureRef: cp.Spec.MachineTemplate.Spec.InfrastructureRef}}
		})
		Expect(objects()).To(HaveEach(And(HaveField("GetLabels()", Not(HaveKey("rack"))), HaveField("GetAnnotations()", Not(HaveKey("note"))))))
		Expect(s.machines()[0]).To(And(HaveField("Labels", HaveKey("theirs")), HaveField("Spec.Taints", BeEmpty())))
		Expect(s.everCreated).To(HaveLen(1))
	})

	It("annotates each server's Node", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1), func(cp *controlPlane) { cp.Spec.AgentConfig.NodeAnnotations = map[string]string{"rack": "7"} }).settle()
		Expect(get(s, s.machines()[0].Status.NodeRef.Name, &corev1.Node{}).Annotations).To(HaveKeyWithValue("rack", "7"))
	})

	It("puts back what is taken off a Node or a Machine at rest", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1), func(cp *controlPlane) {
			cp.Spec.AgentConfig.NodeAnnotations = map[string]string{"rack": "7"}
			cp.Spec.MachineTemplate.ObjectMeta.Labels = map[string]string{"row": "b"}
		}).settle()
		node := func() *corev1.Node { return get(s, s.machines()[0].Status.NodeRef.Name, &corev1.Node{}) }

		update(s, node(), func(node *corev1.Node) { delete(node.Annotations, "rack") })
		s.settle()
		Expect(node().Annotations).To(HaveKeyWithValue("rack", "7"))

		update(s, s.machines()[0], func(machine *clusterv1.Machine) { delete(machine.Labels, "row") })
		Expect(s.settle().machines()[0].Labels).To(HaveKeyWithValue("row", "b"))
	})

	const dropIn = "/etc/rancher/rke2/config.yaml.d/50-site.yaml"

	It("reads a critical setting in a file from a Secret", Label("unjoinable-change"), func(ctx SpecContext) {
		s := newSite(ctx, maxSurge(0))
		from := func(name, domain string) func(*controlPlane) {
			Expect(env.Client.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name},
				StringData: map[string]string{"options": "cluster-domain: " + domain},
			})).To(Succeed())
			return func(cp *controlPlane) {
				cp.Spec.Files = []bootstrapv1.File{{
					Path: dropIn, ContentFrom: &bootstrapv1.FileSource{Secret: &bootstrapv1.KeyReference{Name: name, Key: "options"}},
				}}
			}
		}
		before := s.settle().machineNames()
		s.edit(from("another", "corp"))
		Expect(s.machineNames()).To(Equal(before))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitCriticalSettingChange, "cluster-domain"))
		s.edit(from("the-same", "cluster.local"))
		Expect(s.machineNames()).To(And(HaveLen(3), Not(ContainElement(BeElementOf(before)))))
	})

	// No webhook runs in this suite, so these are stored specs that only the planner can stop.
	DescribeTable("gives up no server for", Label("unjoinable-change"),
		func(ctx SpecContext, change func(*controlPlane), reason controlplanev1.WaitReason, mentioning string) {
			s := newSite(ctx, maxSurge(0)).settle()
			before := s.machineNames()
			s.edit(change)
			Expect(s.machineNames()).To(Equal(before))
			Expect(s.waiting()).To(waitFor(reason, mentioning))
		},
		Entry("a skipped minor version", version("v1.35.0+rke2r1"), controlplanev1.WaitUnsupportedVersion, "skips v1.34"),
		Entry("a lowered minor version", version("v1.32.9+rke2r1"), controlplanev1.WaitUnsupportedVersion, "lowers"),
		Entry("a critical setting", func(cp *controlPlane) { cp.Spec.ServerConfig.ClusterDomain = "corp" }, controlplanev1.WaitCriticalSettingChange, "cluster-domain"),
		Entry("one in an encoded file", func(cp *controlPlane) {
			cp.Spec.Files = []bootstrapv1.File{{
				Path: dropIn, Encoding: bootstrapv1.Base64, Content: base64.StdEncoding.EncodeToString([]byte("cluster-domain: corp")),
			}}
		}, controlplanev1.WaitCriticalSettingChange, "cluster-domain"),
		Entry("another datastore", func(cp *controlPlane) { cp.Spec.ServerConfig.ExternalDatastoreSecret = nil }, controlplanev1.WaitCriticalSettingChange, "externalDatastoreSecret"),
		Entry("no replicas", replicas(0), controlplanev1.WaitInvalidSpec, "spec.replicas is 0"),
		Entry("a missing template", func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "typo" }, controlplanev1.WaitTemplateMissing, "typo"),
		Entry("a missing Secret", func(cp *controlPlane) {
			cp.Spec.ServerConfig.AuditPolicySecret = &corev1.ObjectReference{Name: "audit"}
		},
			controlplanev1.WaitReferenceUnusable, "audit"),
	)

	It("keeps the last old server if a way back would end with it", Label("unjoinable-change"), func(ctx SpecContext) {
		s := newSite(ctx, maxSurge(0)).settle()
		before := s.machineNames()
		oldest := slices.MinFunc(s.machines(), func(a, b *clusterv1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for _, machine := range s.machines() {
			if machine.Name != oldest.Name {
				update(s, machine, func(m *clusterv1.Machine) { m.Spec.Version = newVersion })
			}
		}
		s.edit(func(cp *controlPlane) { cp.Spec.PreRKE2Commands = []string{"true"} })
		Expect(s.machineNames()).To(Equal(before))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitUnsupportedVersion, "lowers"))
	})

	It("gives up no server once the Cluster's network has changed", Label("unjoinable-change"), func(ctx SpecContext) {
		s := newSite(ctx, maxSurge(0)).settle()
		update(s, s.cluster(), func(c *clusterv1.Cluster) { c.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"10.99.0.0/16"} })
		s.edit(version(newVersion))
		Expect(s.machines()).To(And(HaveLen(3), HaveEach(HaveField("Spec.Version", oldVersion))))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitCriticalSettingChange, "cluster-cidr"))
	})
})
