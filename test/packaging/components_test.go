package packaging_test

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/testenv"
)

func TestManagersFitTheirDeployments(t *testing.T) {
	g := NewWithT(t)
	env, err := testenv.Start(testenv.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })

	for _, provider := range []string{"bootstrap", "control-plane"} {
		t.Run(provider, func(t *testing.T) {
			g, ctx := NewWithT(t), t.Context()
			for _, object := range components(g, provider) {
				if object.GetKind() != "CustomResourceDefinition" && !strings.HasPrefix(object.GetAPIVersion(), "cert-manager.io/") {
					g.Expect(env.Client.Create(ctx, &object, client.FieldValidation("Strict"))).To(Succeed())
				}
			}
			// These names are CAPRKE2's.
			name := client.ObjectKey{Namespace: "rke2-" + provider + "-system", Name: "rke2-" + provider + "-controller-manager"}
			var deployment appsv1.Deployment
			g.Expect(env.Client.Get(ctx, name, &deployment)).To(Succeed())

			g.Expect(deployment.Spec.Template.Spec.Containers[0].Resources.Limits).To(HaveKey(corev1.ResourceMemory))

			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: deployment.Spec.Template.Spec}
			g.Expect(env.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll)).To(Succeed())
			pod.Spec.HostNetwork = true
			g.Expect(env.Client.Create(ctx, pod, client.DryRunAll)).To(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))

			// Flags are parsed before the help is printed.
			help, err := exec.CommandContext(ctx, drover, append(pod.Spec.Containers[0].Args, "--help")...).CombinedOutput()
			g.Expect(err).NotTo(HaveOccurred(), "%s", help)
			g.Expect(string(help)).To(ContainSubstring("drover manager " + provider))
		})
	}
}
