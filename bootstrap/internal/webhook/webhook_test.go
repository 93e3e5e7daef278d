package webhook_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/bootstrap/internal/webhook"
	"github.com/drover-capi/drover/pkg/testenv"
)

var (
	env       *testenv.Environment
	namespace string
)

func TestWebhooks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bootstrap webhooks")
}

var _ = BeforeSuite(func() {
	ctrl.SetLogger(GinkgoLogr)
	var err error
	env, err = testenv.Start(testenv.Options{
		Webhooks: []testenv.Provider{testenv.Bootstrap},
		Setup:    func(_ context.Context, mgr ctrl.Manager) error { return webhook.Setup(mgr) },
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

var _ = BeforeEach(func(ctx SpecContext) {
	var err error
	namespace, err = env.Namespace(ctx)
	Expect(err).NotTo(HaveOccurred())
})

// apply applies a template server-side, and returns it as it is then read back.
func apply(ctx context.Context, version, labels, agentConfig string) *unstructured.Unstructured {
	GinkgoHelper()
	template := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: bootstrap.cluster.x-k8s.io/%s, kind: RKE2ConfigTemplate,
		metadata: {namespace: %s, name: workers, labels: {%s}}, spec: {template: {spec: {agentConfig: {%s}}}}}`,
		version, namespace, labels, agentConfig), template)).To(Succeed())
	Expect(env.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(template), client.FieldOwner("test"))).To(Succeed())
	Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(template), template)).To(Succeed())
	return template
}

var _ = DescribeTableSubtree("A template", func(version string) {
	const owned = clusterv1.ClusterTopologyOwnedLabel + ": ''"

	// Each entry has what CAPRKE2 stored, and what the ClusterClass asks for.
	DescribeTable("of a topology keeps its spec through an edit that means nothing",
		func(ctx SpecContext, stored, wanted string) {
			before := apply(ctx, version, owned, "format: cloud-config, "+stored)
			after := apply(ctx, version, owned, wanted)
			Expect(after.Object["spec"]).To(Equal(before.Object["spec"]))
			Expect(after.GetGeneration()).To(Equal(before.GetGeneration()))

			edited := apply(ctx, version, owned, wanted+", snapshotter: native")
			Expect(edited.Object["spec"]).NotTo(Equal(before.Object["spec"]))
		},
		Entry("false", "", "airGapped: false"),
		Entry("an empty string", "", "systemDefaultRegistry: ''"),
		Entry("an empty list", "", "nodeTaints: []"),
		Entry("a list in data", `additionalUserData: {data: {users: "\n- name: ops\n"}}`,
			`additionalUserData: {data: {users: "- {name: ops}", runcmd: "[ls]"}}`),
		Entry("a mapping in data", `additionalUserData: {data: {apt: "\n  a: 1\n  b: 2\n  "}}`,
			`additionalUserData: {data: {apt: "b: 2\na: 1"}}`),
	)

	It("of anyone else reads back as it was applied", func(ctx SpecContext) {
		const zeros = "format: cloud-config, airGapped: false, nodeTaints: [], kubelet: {}, additionalUserData: {}"
		apply(ctx, version, "", "format: cloud-config")
		first := apply(ctx, version, "", zeros)
		Expect(yaml.Marshal(first.Object["spec"])).To(MatchYAML("template: {spec: {agentConfig: {" + zeros + "}}}"))
		Expect(apply(ctx, version, "", zeros).GetGeneration()).To(Equal(first.GetGeneration()))
	})
}, Entry("in v1beta1", "v1beta1"), Entry("in v1beta2", "v1beta2"))
