package controller_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/test/builder"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/pkg/testenv"
)

var env *testenv.Environment

func TestController(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Control-plane controller")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	ctrl.SetLogger(GinkgoLogr)
	var err error
	env, err = testenv.Start(testenv.Options{CRDs: []*apiextensionsv1.CustomResourceDefinition{
		builder.GenericInfrastructureMachineCRD.DeepCopy(), builder.GenericInfrastructureMachineTemplateCRD.DeepCopy(),
	}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)

	serving := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "rke2-serving"}}
	Eventually(ctx, env.Client.Create).WithArguments(serving).Should(Succeed())
})
