package webhook_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/testenv"
)

var (
	env       *testenv.Environment
	user      client.Client
	warnings  warningLog
	namespace string
	// managerCache is where admission finds Machines.
	managerCache client.Reader
)

func TestWebhooks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Control-plane webhooks")
}

var _ = BeforeSuite(func() {
	ctrl.SetLogger(GinkgoLogr)
	var err error
	env, err = testenv.Start(testenv.Options{
		Webhooks: []testenv.Provider{testenv.ControlPlane},
		CRDs:     []*apiextensionsv1.CustomResourceDefinition{infrastructureCRD()},
		Setup: func(ctx context.Context, mgr ctrl.Manager) error {
			managerCache = mgr.GetCache()
			return webhook.Setup(ctx, mgr, "")
		},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)

	config := rest.CopyConfig(env.Config)
	config.WarningHandlerWithContext = &warnings
	user, err = client.New(config, client.Options{Scheme: env.Client.Scheme()})
	Expect(err).NotTo(HaveOccurred())
})

var _ = BeforeEach(func(ctx SpecContext) {
	var err error
	namespace, err = env.Namespace(ctx)
	Expect(err).NotTo(HaveOccurred())
	warnings.take()
})

type warningLog struct {
	mu    sync.Mutex
	lines []string
}

func (w *warningLog) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, text)
}

// take returns the warnings since it was last called.
func (w *warningLog) take() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := strings.Join(w.lines, "\n")
	w.lines = nil
	return text
}

func infrastructureCRD() *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	Expect(yaml.UnmarshalStrict([]byte(`
metadata:
  name: hosttemplates.infra.example.com
  labels: {cluster.x-k8s.io/v1beta2: v2_v3}
spec:
  group: infra.example.com
  scope: Namespaced
  names: {kind: HostTemplate, plural: hosttemplates}
  versions: [{name: v3, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`), crd)).To(Succeed())
	return crd
}

// controlPlane returns a valid control plane, with the given YAML laid over its spec.
func controlPlane(spec string) *controlplanev1.RKE2ControlPlane {
	GinkgoHelper()
	cp := &controlplanev1.RKE2ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "servers"}}
	cp.Spec.Version = "v1.33.12+rke2r1"
	cp.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{}
	cp.Spec.MachineTemplate.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: "infra.example.com", Kind: "HostTemplate", Name: "small",
	}
	Expect(yaml.UnmarshalStrict([]byte(spec), &cp.Spec)).To(Succeed())
	return cp
}

func create(ctx context.Context, spec string) *controlplanev1.RKE2ControlPlane {
	GinkgoHelper()
	cp := controlPlane(spec)
	Expect(user.Create(ctx, cp)).To(Succeed())
	warnings.take()
	return cp
}

func mergePatch(text string) client.Patch {
	GinkgoHelper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(types.MergePatchType, patch)
}

func edit(ctx context.Context, object client.Object, spec string) error {
	return user.Patch(ctx, object, mergePatch("spec: {"+spec+"}"))
}

func refusal(text string) OmegaMatcher {
	return MatchError(ContainSubstring(text))
}

// storeUnchecked creates a control plane past the webhooks, as an earlier provider could have.
func storeUnchecked(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) {
	GinkgoHelper()
	skipLabelled := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "unchecked", Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
	var mutating admissionregistrationv1.MutatingWebhookConfiguration
	var validating admissionregistrationv1.ValidatingWebhookConfiguration
	Expect(user.Get(ctx, client.ObjectKey{Name: "mutating-webhook-configuration"}, &mutating)).To(Succeed())
	Expect(user.Get(ctx, client.ObjectKey{Name: "validating-webhook-configuration"}, &validating)).To(Succeed())
	for i := range mutating.Webhooks {
		mutating.Webhooks[i].ObjectSelector = skipLabelled
	}
	for i := range validating.Webhooks {
		validating.Webhooks[i].ObjectSelector = skipLabelled
	}
	Expect(user.Update(ctx, &mutating)).To(Succeed())
	Expect(user.Update(ctx, &validating)).To(Succeed())

	cp.Labels = map[string]string{"unchecked": ""}
	Eventually(func() error { return user.Create(ctx, cp) }, "30s").Should(Succeed())
	Expect(user.Patch(ctx, cp, mergePatch("metadata: {labels: null}"))).To(Succeed())
	warnings.take()
}
