package webhook_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/controlplane/api/v1beta1"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// apply does what a GitOps tool does with a manifest.
func apply(ctx context.Context, version, kind, spec string) error {
	GinkgoHelper()
	manifest := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil,
		"{apiVersion: controlplane.cluster.x-k8s.io/%s, kind: %s, metadata: {namespace: %s, name: servers}, spec: {%s}}",
		version, kind, namespace, spec), manifest)).To(Succeed())
	return user.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("gitops"))
}

func read[T client.Object](ctx context.Context, into T) T {
	GinkgoHelper()
	Expect(user.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "servers"}, into)).To(Succeed())
	return into
}

var _ = Describe("A v1beta1 manifest", func() {
	const common = "version: v1.34.3+rke2r1, rolloutStrategy: {type: RollingUpdate}, "
	ref := func(name string) string {
		return "infrastructureRef: {apiVersion: infra.example.com/v2, kind: HostTemplate, name: " + name + "}"
	}
	applyOld := func(ctx context.Context, spec string) error {
		return apply(ctx, "v1beta1", "RKE2ControlPlane", common+spec)
	}
	machine := func(ctx context.Context) controlplanev1.MachineTemplateSpec {
		return read(ctx, &controlplanev1.RKE2ControlPlane{}).Spec.MachineTemplate.Spec
	}

	It("works with the top-level infrastructureRef and nodeDrainTimeout, edits included", func(ctx SpecContext) {
		Expect(applyOld(ctx, ref("small")+", nodeDrainTimeout: 5m")).To(Succeed())
		Expect(machine(ctx).InfrastructureRef).To(Equal(controlPlane("").Spec.MachineTemplate.Spec.InfrastructureRef))
		Expect(machine(ctx).Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeEquivalentTo(300)))

		Expect(applyOld(ctx, ref("large")+", nodeDrainTimeout: 10m")).To(Succeed())
		Expect(machine(ctx).InfrastructureRef.Name).To(Equal("large"))
		Expect(machine(ctx).Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeEquivalentTo(600)))
		Expect(read(ctx, &v1beta1.RKE2ControlPlane{}).Spec.InfrastructureRef.Name).To(Equal("large"))
		Expect(warnings.take()).To(BeEmpty())
	})

	It("has an edit in v1beta2 undone by the next apply", func(ctx SpecContext) {
		Expect(applyOld(ctx, ref("small")+", nodeDrainTimeout: 5m")).To(Succeed())
		Expect(edit(ctx, read(ctx, &controlplanev1.RKE2ControlPlane{}),
			"machineTemplate: {spec: {deletion: {nodeDrainTimeoutSeconds: 1}}}")).To(Succeed())
		old := read(ctx, &v1beta1.RKE2ControlPlane{})
		Expect(old.Spec.NodeDrainTimeout).To(BeEquivalentTo("1s"))
		Expect(edit(ctx, old, "nodeDrainTimeout: 5m")).To(Succeed())
		Expect(machine(ctx).Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeEquivalentTo(300)))
	})

	It("shows no successor in a template, which would override a class's patch to the retired field", func(ctx SpecContext) {
		Expect(apply(ctx, "v1beta1", "RKE2ControlPlaneTemplate", "template: {spec: {"+common+"nodeDrainTimeout: 1m}}")).To(Succeed())
		Expect(read(ctx, &v1beta1.RKE2ControlPlaneTemplate{}).Spec.Template.Spec.MachineTemplate).To(BeZero())
	})

	It("prefers machineTemplate, and says so", func(ctx SpecContext) {
		for _, topLevel := range []string{"old", "older"} {
			Expect(applyOld(ctx, ref(topLevel)+", machineTemplate: {"+ref("small")+"}")).To(Succeed())
			Expect(machine(ctx).InfrastructureRef.Name).To(Equal("small"))
			Expect(warnings.take()).To(ContainSubstring("spec.infrastructureRef: has no effect"))
		}
	})

	It("can be replaced by its v1beta2 form", func(ctx SpecContext) {
		Expect(applyOld(ctx, ref("small"))).To(Succeed())
		Expect(apply(ctx, "v1beta2", "RKE2ControlPlane",
			common+"machineTemplate: {spec: {infrastructureRef: {apiGroup: infra.example.com, kind: HostTemplate, name: large}}}")).To(Succeed())
		Expect(machine(ctx).InfrastructureRef.Name).To(Equal("large"))
		Expect(warnings.take()).To(BeEmpty())
	})

	DescribeTable("changes nothing when it is applied again",
		func(ctx SpecContext, spec string) {
			Expect(applyOld(ctx, spec)).To(Succeed())
			first := read(ctx, &controlplanev1.RKE2ControlPlane{})
			Expect(applyOld(ctx, spec)).To(Succeed())
			second := read(ctx, &controlplanev1.RKE2ControlPlane{})
			Expect(second.Generation).To(Equal(first.Generation))
			Expect(second.Annotations).To(Equal(first.Annotations))
		},
		Entry("with top-level fields", ref("small")+", nodeDrainTimeout: 5m"),
		Entry("with a machineTemplate", "machineTemplate: {"+ref("small")+", nodeDrainTimeout: 5m}"),
	)

	It("can be replaced by its v1beta2 form if it had a machineTemplate", func(ctx SpecContext) {
		Expect(applyOld(ctx, "machineTemplate: {"+ref("small")+", nodeDrainTimeout: 5m}")).To(Succeed())
		Expect(apply(ctx, "v1beta2", "RKE2ControlPlane",
			common+"machineTemplate: {spec: {infrastructureRef: {apiGroup: infra.example.com, kind: HostTemplate, name: large}}}")).To(Succeed())
		Expect(read(ctx, &v1beta1.RKE2ControlPlane{}).Spec.MachineTemplate.InfrastructureRef.Name).To(Equal("large"))
	})

	It("meets the rules that only the v1beta2 schema spells out", func(ctx SpecContext) {
		Expect(applyOld(ctx, ref("small")+", nodeDrainTimeout: -5m")).To(refusal("nodeDrainTimeoutSeconds"))
		Expect(applyOld(ctx, ref("small")+", nodeDrainTimeout: soon")).To(refusal(`nodeDrainTimeout: "soon" is not a duration`))
		Expect(applyOld(ctx, "infrastructureRef: {kind: HostTemplate, name: small}")).To(refusal("must give the API group"))
	})

	It("may give a template replicas and a version, with a warning", func(ctx SpecContext) {
		Expect(apply(ctx, "v1beta1", "RKE2ControlPlaneTemplate", "template: {spec: {"+common+"replicas: 3, nodeDrainTimeout: 1m}}")).To(Succeed())
		Expect(warnings.take()).To(And(ContainSubstring("spec.replicas: has no effect"), ContainSubstring("spec.version: has no effect")))
		template := read(ctx, &controlplanev1.RKE2ControlPlaneTemplate{})
		Expect(template.Spec.Template.Spec.MachineTemplate.Spec.Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeEquivalentTo(60)))
		Expect(user.Patch(ctx, template, mergePatch("metadata: {labels: {owned: ''}}"))).To(Succeed())
	})
})

var _ = Describe("A v1beta1 client", func() {
	It("sees the reference in the version that its CRD offers, and loses nothing when it writes back", func(ctx SpecContext) {
		cp := create(ctx, "{machineNaming: {template: 'a-{{ .random }}'}, rollout: {before: {certificatesExpiryDays: 30}}}")
		Expect(user.Status().Patch(ctx, cp, mergePatch("status: {initialization: {controlPlaneInitialized: true}}"))).To(Succeed())

		Eventually(func() *corev1.ObjectReference {
			return read(ctx, &v1beta1.RKE2ControlPlane{}).Spec.MachineTemplate.InfrastructureRef
		}, "30s").Should(Equal(&corev1.ObjectReference{APIVersion: "infra.example.com/v3", Kind: "HostTemplate", Namespace: namespace, Name: "small"}))
		old := read(ctx, &v1beta1.RKE2ControlPlane{})
		Expect(user.Update(ctx, old)).To(Succeed())
		Expect(user.Status().Update(ctx, old)).To(Succeed())

		after := read(ctx, &controlplanev1.RKE2ControlPlane{})
		Expect(after.Spec).To(Equal(cp.Spec))
		Expect(after.Status).To(Equal(cp.Status))
	})

	It("can read a control plane whose infrastructure provider is not installed", func(ctx SpecContext) {
		create(ctx, "machineTemplate: {spec: {infrastructureRef: {kind: Absent}}}")
		Expect(read(ctx, &v1beta1.RKE2ControlPlane{}).Spec.MachineTemplate.InfrastructureRef.Kind).To(Equal("Absent"))
	})
})
