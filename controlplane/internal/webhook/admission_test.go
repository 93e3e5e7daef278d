package webhook_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/api/v1beta1"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

func templateOf(spec string) *controlplanev1.RKE2ControlPlaneTemplate {
	cp := controlPlane(spec)
	template := &controlplanev1.RKE2ControlPlaneTemplate{ObjectMeta: cp.ObjectMeta}
	template.Spec.Template.Spec = cp.Spec.SharedSpec
	return template
}

var _ = Describe("A new control plane", func() {
	It("gets its defaults, and no warning", func(ctx SpecContext) {
		cp := controlPlane("{version: 1.34.3+rke2r1, machineTemplate: {spec: {deletion: {nodeDrainTimeoutSeconds: 0}}}}")
		Expect(user.Create(ctx, cp)).To(Succeed())

		Expect(cp.Spec.Version).To(Equal("v1.34.3+rke2r1"))
		Expect(cp.Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))
		Expect(cp.Spec.AgentConfig.Format).To(Equal(bootstrapv1.CloudConfig))
		Expect(cp.Spec.MachineTemplate.Spec.Deletion).To(Equal(controlplanev1.MachineDeletion{
			NodeDrainTimeoutSeconds: new(int32(0)), NodeDeletionTimeoutSeconds: new(int32(10)),
		}))
		Expect(warnings.take()).To(BeEmpty())
	})

	It("needs an infrastructure template", func(ctx SpecContext) {
		cp := controlPlane("")
		cp.Spec.MachineTemplate = controlplanev1.MachineTemplate{}
		Expect(user.Create(ctx, cp)).To(refusal("spec.machineTemplate.spec.infrastructureRef: Required"))
	})

	DescribeTable("is refused",
		func(ctx SpecContext, spec, why string) {
			Expect(user.Create(ctx, controlPlane(spec))).To(refusal(why))
		},
		Entry("with no replicas", "replicas: 0", "spec.replicas: Invalid value: 0"),
		Entry("with 16 replicas", "replicas: 16", "at most 15"),
		Entry("with a restore but no bucket", "restore: {snapshot: a, requestedAt: '2026-01-01T00:00:00Z'}", "backupConfig.s3 is not set"),
		Entry("with a restore in the future", "restore: {snapshot: a, requestedAt: '2999-01-01T00:00:00Z'}", "must not be in the future"),
		Entry("with a restore from a path", "restore: {snapshot: ../a, requestedAt: '2026-01-01T00:00:00Z'}", "spec.restore.snapshot"),
		Entry("with text around its version", "version: x-v1.34.3+rke2r1", "must be an RKE2 release"),
	)

	DescribeTable("is refused, and so is a template",
		func(ctx SpecContext, spec, why string) {
			Expect(user.Create(ctx, controlPlane(spec))).To(refusal("spec." + why))
			Expect(user.Create(ctx, templateOf(spec))).To(refusal("spec.template.spec." + why))
		},
		Entry(nil, "registrationMethod: address", "registrationAddress: Required"),
		Entry(nil, "serverConfig: {cniMultusEnable: true}", "serverConfig.cni: Required"),
		Entry(nil, "agentConfig: {extraConfig: {token: x}}", "agentConfig.extraConfig[token]: Forbidden"),
		Entry(nil, "machineNaming: {template: '{{ .cluster.name }}'}", "machineNaming.template"),
		Entry(nil, "machineNaming: {template: '{{ .typo }}-{{ .random }}'}", "machineNaming.template"),
		Entry(nil, "rollout: {before: {certificatesExpiryDays: 6}}", "rollout.before.certificatesExpiryDays"),
		Entry(nil, "rollout: {before: {certificatesExpiryDays: 365}}", "rollout.before.certificatesExpiryDays"),
		Entry(nil, "rolloutStrategy: {rollingUpdate: {maxSurge: -1}}", "rolloutStrategy.rollingUpdate.maxSurge"),
		Entry(nil, "rolloutStrategy: {rollingUpdate: {maxSurge: one}}", "rolloutStrategy.rollingUpdate.maxSurge"),
		Entry(nil, "remediationStrategy: {maxRetry: -1}", "remediationStrategy.maxRetry"),
		Entry(nil, "remediationStrategy: {retryPeriod: -1m}", "remediationStrategy.retryPeriod"),
		Entry(nil, "remediationStrategy: {minHealthyPeriod: -1m}", "remediationStrategy.minHealthyPeriod"),
		Entry(nil, "maintenance: {windows: [{schedule: 'at night', duration: 1h}]}", "maintenance.windows[0].schedule"),
		Entry(nil, "maintenance: {windows: [{schedule: '0 0 30 2 *', duration: 1h}]}", "maintenance.windows[0].schedule"),
		Entry(nil, "maintenance: {windows: [{schedule: '0 0 * * *', duration: 1s}]}", "maintenance.windows[0].duration"),
		Entry(nil, "maintenance: {windows: [{schedule: '0 0 * * *', duration: 1h, timeZone: Mars}]}", "maintenance.windows[0].timeZone"),
		Entry(nil, "maintenance: {snapshots: {beforeUpgrade: true}}", "maintenance.snapshots.beforeUpgrade"),
		Entry(nil, "maintenance: {snapshots: {beforeUpgrade: true}}\n"+
			"serverConfig: {extraConfig: {etcd-s3-folder: other}, etcd: {backupConfig: {s3: {endpoint: s3, bucket: b, s3CredentialSecret: {name: s3}}}}}",
			"maintenance.snapshots.beforeUpgrade"),
		Entry(nil, "maintenance: {defragmentation: {minUnusedPercent: 5}}", "maintenance.defragmentation.minUnusedPercent"),
		Entry(nil, "machineTemplate: {metadata: {labels: {'a b': c}}}", "machineTemplate.metadata.labels"),
		Entry(nil, "machineTemplate: {spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule, propagation: Always}]}}",
			"machineTemplate.spec.taints[0].key"),
	)

	DescribeTable("is accepted with a warning",
		func(ctx SpecContext, spec, warning string) {
			Expect(user.Create(ctx, controlPlane(spec))).To(Succeed())
			Expect(warnings.take()).To(ContainSubstring(warning))
		},
		Entry(nil, "replicas: 4", "choose an odd number"),
		Entry(nil, "maintenance: {defragmentation: {minUnusedPercent: 50}}", "fewer than 3 servers"),
		Entry(nil, "maintenance: {snapshots: {retention: 5}}", "spec.maintenance.snapshots.retention: has no effect"),
		Entry(nil, "version: ''", "spec.version: is empty"),
		Entry(nil, "rolloutStrategy: {rollingUpdate: {maxSurge: 0}}", "the only server is never deleted first"),
		Entry(nil, "{replicas: 2, rolloutStrategy: {rollingUpdate: {maxSurge: '0'}}}", "on a single server"),
		Entry(nil, "rolloutStrategy: {rollingUpdate: {maxSurge: 2}}", "counts as 1"),
		Entry(nil, "rolloutStrategy: {type: Recreate}", "the only strategy is RollingUpdate"),
		Entry(nil, "registrationAddress: 192.0.2.1", "spec.registrationAddress: has no effect"),
		Entry(nil, "manifestsConfigMapReference: {name: addons, namespace: elsewhere}", "spec.manifestsConfigMapReference"),
		Entry(nil, "machineTemplate: {spec: {taints: [{key: dedicated, effect: NoSchedule, propagation: Always}]}}", "MachineTaintPropagation"),
	)

	DescribeTable("is accepted in silence",
		func(ctx SpecContext, spec string) {
			Expect(user.Create(ctx, controlPlane(spec))).To(Succeed())
			Expect(warnings.take()).To(BeEmpty())
		},
		Entry(nil, "replicas: 15"),
		Entry(nil, "{replicas: 3, rolloutStrategy: {rollingUpdate: {maxSurge: 0}}}"),
		Entry(nil, "{replicas: 2, serverConfig: {externalDatastoreSecret: {name: postgres}}}"),
		Entry(nil, "machineNaming: {template: '{{ .cluster.name }}-{{ .random }}'}"),
	)
})

var _ = Describe("A stored control plane", func() {
	It("takes a registration method once", func(ctx SpecContext) {
		cp := create(ctx, "")
		Expect(edit(ctx, cp, "registrationMethod: internal-first")).To(Succeed())
		Expect(edit(ctx, cp, "registrationMethod: external-only-ips")).To(refusal("cannot change once set"))
	})

	It("is not locked by faults that it already has", func(ctx SpecContext) {
		cp := controlPlane("{replicas: 17, registrationMethod: address, rolloutStrategy: {rollingUpdate: {maxSurge: many}}}")
		cp.Spec.MachineTemplate = controlplanev1.MachineTemplate{}
		storeUnchecked(ctx, cp)

		Expect(user.Patch(ctx, cp, mergePatch("metadata: {finalizers: [example.com/keep], annotations: {a: b}}"))).To(Succeed())
		Expect(warnings.take()).To(BeEmpty())
		Expect(edit(ctx, cp, "preRKE2Commands: [date]")).To(Succeed())
		Expect(edit(ctx, cp, "replicas: 19")).To(refusal("at most 15"))
		Expect(edit(ctx, cp, "replicas: 3")).To(Succeed())
		Expect(user.Delete(ctx, cp)).To(Succeed())
		Expect(user.Patch(ctx, cp, mergePatch("metadata: {finalizers: null}"))).To(Succeed())
	})

	DescribeTable("has its replicas checked through /scale",
		func(ctx SpecContext, as client.Object) {
			cp := create(ctx, "replicas: 3")
			as.SetNamespace(cp.Namespace)
			as.SetName(cp.Name)
			scale := func(replicas int32) error {
				body := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
				return user.SubResource("scale").Update(ctx, as, client.WithSubResourceBody(body))
			}
			Expect(scale(0)).To(refusal("at least 1"))
			Expect(scale(16)).To(refusal("at most 15"))
			Expect(scale(4)).To(Succeed())
			Expect(warnings.take()).To(ContainSubstring("choose an odd number"))
			Expect(user.Get(ctx, client.ObjectKeyFromObject(cp), cp)).To(Succeed())
			Expect(cp.Spec.Replicas).To(HaveValue(BeEquivalentTo(4)))
		},
		Entry("of v1beta2", &controlplanev1.RKE2ControlPlane{}),
		Entry("of v1beta1", &v1beta1.RKE2ControlPlane{}),
	)
})

var _ = Describe("A template", func() {
	It("needs no machineTemplate, gets only the format as a default, and can be edited", func(ctx SpecContext) {
		template := &controlplanev1.RKE2ControlPlaneTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "class"}}
		template.Spec.Template.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{}
		want := template.Spec.DeepCopy()
		want.Template.Spec.AgentConfig.Format = bootstrapv1.CloudConfig

		Expect(user.Create(ctx, template)).To(Succeed())
		Expect(template.Spec).To(Equal(*want))
		Expect(edit(ctx, template, "template: {spec: {serverConfig: {cni: cilium}}}")).To(Succeed())
		Expect(edit(ctx, template, "template: {metadata: {labels: {'a b': c}}}")).To(refusal("spec.template.metadata.labels"))
	})
})
