package packaging_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
)

func TestOperatorConfigMapsHoldTheRelease(t *testing.T) {
	g := NewWithT(t)
	read := func(pattern string) string {
		text, err := os.ReadFile(released(g, pattern)[0])
		g.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	for _, provider := range []string{"bootstrap", "control-plane"} {
		objects, err := utilyaml.ToUnstructured([]byte(read("operator/" + provider + "-configmap.yaml")))
		g.Expect(objects, err).To(HaveLen(2))
		var held corev1.ConfigMap
		g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[1].Object, &held, true)).To(Succeed())

		// The Operator takes the version from this label, and reads these two keys.
		version := held.Labels["provider.cluster.x-k8s.io/version"]
		folder := filepath.Join(provider+"-rke2", version)
		g.Expect(held.Data["metadata"]).To(Equal(read(filepath.Join(folder, "metadata.yaml"))))
		g.Expect(held.Data["components"]).To(Equal(read(filepath.Join(folder, provider+"-components.yaml"))))
		g.Expect(len(held.Data["components"])).To(BeNumerically("<", corev1.MaxSecretSize), "a ConfigMap's limit")

		for _, name := range []string{"operator.yaml", "turtles.yaml"} {
			g.Expect(read("operator/" + name)).To(And(ContainSubstring("namespace: "+held.Namespace), ContainSubstring("version: "+version)))
		}
	}
	g.Expect(read("operator/turtles-config.yaml")).NotTo(ContainSubstring("@"))
}
