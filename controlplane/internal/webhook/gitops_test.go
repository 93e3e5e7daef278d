package webhook_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// intent is a manifest's content, whatever its version. An empty string is a field that is left out.
type intent struct {
	retiredRef, ref, retiredDrain, drain, detach string
	// others are fields that Go types would drop or respell.
	others []string
}

func randomIntent(random *rand.Rand, template bool) intent {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	in := intent{
		retiredRef: pick("", "{}", "small", "large"), ref: pick("", "", "small", "large"),
		retiredDrain: pick("", "", "0s", "2m", "5m"), drain: pick("", "", "", "0s", "2m0s", "5m", "7m0s"),
		detach: pick("", "0s", "90s"),
	}
	if in.refInForce() == "" && !template {
		in.ref = "small"
	}
	for _, choices := range [][]string{
		{"agentConfig: {}", "agentConfig: {airGapped: false, nodeTaints: []}", "agentConfig: {additionalUserData: {}}"},
		{"serverConfig: {etcd: {backupConfig: {}}}", "serverConfig: {cni: calico, disableComponents: {}}"},
		{"remediationStrategy: {retryPeriod: 0s}", "remediationStrategy: {retryPeriod: 10m, minHealthyPeriod: 2h}"},
		{"privateRegistriesConfig: {}"}, {"manifestsConfigMapReference: {}"}, {"files: []"}, {`registrationAddress: ""`},
	} {
		if random.IntN(2) == 0 {
			in.others = append(in.others, pick(choices...))
		}
	}
	return in
}

func (in intent) refInForce() string { return cmp.Or(in.ref, strings.Trim(in.retiredRef, "{}")) }

func seconds(duration string) string {
	if length, err := time.ParseDuration(duration); err == nil {
		return fmt.Sprint(length.Seconds())
	}
	return ""
}

// mapping takes formats and values in turn, and leaves out those without a value.
func mapping(pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			entries = append(entries, fmt.Sprintf(pairs[i], pairs[i+1]))
		}
	}
	return strings.Join(entries, ", ")
}

func (in intent) spec(version string) string {
	others := mapping("rolloutStrategy: {type: %s}", "RollingUpdate", "%s", strings.Join(in.others, ", "))
	if version == "v1beta2" {
		return mapping("%s", others, "machineTemplate: {spec: {%s}}", mapping(
			"infrastructureRef: {apiGroup: infra.example.com, kind: HostTemplate, name: %s}", in.refInForce(),
			"deletion: {%s}", mapping(
				"nodeDrainTimeoutSeconds: %s", seconds(cmp.Or(in.drain, in.retiredDrain)),
				"nodeVolumeDetachTimeoutSeconds: %s", seconds(in.detach))))
	}
	const ref = "infrastructureRef: {apiVersion: infra.example.com/v2, kind: HostTemplate, name: %s}"
	retired := ref
	if in.retiredRef == "{}" {
		retired = "infrastructureRef: %s"
	}
	return mapping("%s", others, retired, in.retiredRef, "nodeDrainTimeout: %s", in.retiredDrain, "machineTemplate: {%s}",
		mapping(ref, in.ref, "nodeDrainTimeout: %s", in.drain, "nodeVolumeDetachTimeout: %s", in.detach))
}

// gitOps applies the manifests of one object, as kubectl does.
type gitOps struct {
	kind        string
	serverSide  bool
	annotates   bool
	options     []client.ApplyOption
	lastApplied []byte
}

func (g *gitOps) template() bool { return g.kind == "RKE2ControlPlaneTemplate" }

func (g *gitOps) manifest(version string, in intent) *unstructured.Unstructured {
	spec := "version: v1.34.3+rke2r1, " + in.spec(version)
	if g.template() {
		spec = "template: {spec: {" + in.spec(version) + "}}"
	}
	manifest := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil,
		"{apiVersion: controlplane.cluster.x-k8s.io/%s, kind: %s, metadata: {namespace: %s, name: servers}, spec: {%s}}",
		version, g.kind, namespace, spec), manifest)).To(Succeed())
	return manifest
}

// apply returns the object as it is then read back.
func (g *gitOps) apply(ctx context.Context, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	GinkgoHelper()
	if g.annotates {
		manifest = manifest.DeepCopy()
		manifest.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(asJSON(manifest))})
	}
	object := manifest.DeepCopy()
	switch {
	case g.serverSide:
		options := append([]client.ApplyOption{client.FieldOwner("gitops")}, g.options...)
		Expect(user.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), options...)).To(Succeed())
	case g.lastApplied == nil:
		Expect(user.Create(ctx, object)).To(Succeed())
	default:
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(g.lastApplied, asJSON(manifest), asJSON(read(ctx, object)))
		Expect(err).NotTo(HaveOccurred())
		Expect(user.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
	}
	g.lastApplied = asJSON(manifest)
	return read(ctx, object)
}

func asJSON(value any) []byte {
	text, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return text
}

func (g *gitOps) expectInForce(ctx context.Context, in intent) {
	GinkgoHelper()
	var machine controlplanev1.MachineTemplateSpec
	drain, detach := cmp.Or(in.drain, in.retiredDrain), in.detach
	if g.template() {
		machine = read(ctx, &controlplanev1.RKE2ControlPlaneTemplate{}).Spec.Template.Spec.MachineTemplate.Spec
	} else {
		machine = read(ctx, &controlplanev1.RKE2ControlPlane{}).Spec.MachineTemplate.Spec
	}
	Expect(machine.InfrastructureRef.Name).To(Equal(in.refInForce()))
	Expect(asJSON(machine.Deletion.NodeDrainTimeoutSeconds)).To(MatchJSON(cmp.Or(seconds(drain), "null")), "the drain timeout")
	Expect(asJSON(machine.Deletion.NodeVolumeDetachTimeoutSeconds)).To(MatchJSON(cmp.Or(seconds(detach), "null")), "the detach timeout")
}

// step applies a manifest, and checks all that a GitOps tool relies on.
func (g *gitOps) step(ctx context.Context, version string, in intent) {
	GinkgoHelper()
	By(version + ": " + in.spec(version))
	manifest := g.manifest(version, in)
	first := g.apply(ctx, manifest)
	g.expectInForce(ctx, in)
	Expect(jsonpatch.MergePatch(asJSON(first), asJSON(manifest))).To(MatchJSON(asJSON(first)), "what was applied is not read back")

	second := g.apply(ctx, manifest)
	Expect(second.Object["spec"]).To(Equal(first.Object["spec"]), "a second apply changes the spec")
	Expect(second.GetGeneration()).To(Equal(first.GetGeneration()))
	Expect(second.GetAnnotations()).To(Equal(first.GetAnnotations()))
}

var _ = DescribeTable("A GitOps tool reads back what it applied, and that is in force",
	func(ctx SpecContext, kind string, serverSide bool) {
		const histories, edits = 5, 3
		for seed := range uint64(histories) {
			By(fmt.Sprint("seed ", seed))
			random, tool := rand.New(rand.NewPCG(seed, 0)), &gitOps{kind: kind, serverSide: serverSide}
			in := randomIntent(random, tool.template())
			for _, version := range []string{"v1beta1", "v1beta2"} {
				tool.step(ctx, version, in)
				// A controller owns a field in v1beta2, so server-side apply must go through both versions.
				Expect(user.Patch(ctx, tool.manifest("v1beta2", in), mergePatch("metadata: {labels: {seen: ''}}"))).To(Succeed())
				for range edits {
					in = randomIntent(random, tool.template())
					tool.step(ctx, version, in)
				}
			}
			Expect(user.Delete(ctx, tool.manifest("v1beta2", in))).To(Succeed())
		}
	},
	Entry("for a control plane, client-side", "RKE2ControlPlane", false),
	Entry("for a control plane, server-side", "RKE2ControlPlane", true),
	Entry("for a template, client-side", "RKE2ControlPlaneTemplate", false),
	Entry("for a template, server-side", "RKE2ControlPlaneTemplate", true),
)

var _ = DescribeTableSubtree("A v1beta1 manifest is in force on an inherited control plane",
	func(serverSide, annotates bool) {
		var tool *gitOps
		retired, edited := intent{retiredRef: "small", retiredDrain: "5m"}, intent{retiredRef: "large", retiredDrain: "7m"}
		BeforeEach(func(ctx SpecContext) {
			tool = &gitOps{kind: "RKE2ControlPlane", serverSide: serverSide, annotates: annotates, lastApplied: []byte("{}")}
			// The tool did not create the object, so it has to take its fields over.
			tool.options = []client.ApplyOption{client.ForceOwnership}
			Expect(user.Create(ctx, tool.manifest("v1beta2", retired))).To(Succeed())
			// Nobody owns what a webhook once filled in, and a write in v1beta1 does not make it the user's.
			Expect(user.Patch(ctx, tool.manifest("v1beta1", retired), mergePatch("metadata: {managedFields: [{}]}"))).To(Succeed())
			Expect(user.Patch(ctx, tool.manifest("v1beta1", retired), mergePatch("metadata: {labels: {seen: ''}}"))).To(Succeed())
		})

		It("if it has only the retired fields", func(ctx SpecContext) {
			if !annotates {
				tool.step(ctx, "v1beta1", retired)
			}
			tool.step(ctx, "v1beta1", edited)
		})

		It("if it has stale ones beside their successors", func(ctx SpecContext) {
			tool.step(ctx, "v1beta1", intent{retiredRef: "old", retiredDrain: "1m", ref: "small", drain: "5m0s"})
			tool.step(ctx, "v1beta1", intent{retiredRef: "older", retiredDrain: "3m", ref: "small", drain: "5m0s"})
		})

		It("if it has both, and only the retired ones are then edited", func(ctx SpecContext) {
			both := intent{retiredRef: "small", retiredDrain: "5m", ref: "small", drain: "5m0s"}
			tool.apply(ctx, tool.manifest("v1beta1", both))
			both.retiredRef, both.retiredDrain = "large", "7m"
			tool.step(ctx, "v1beta1", both)
		})
	},
	Entry("server-side", true, false),
	Entry("client-side", false, false),
	Entry("client-side, with kubectl's annotation", false, true),
)
