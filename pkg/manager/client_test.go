package manager

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyBootstrapDataIsKeptOutOfTheCache(t *testing.T) {
	const bootstrap = "bootstrap.cluster.x-k8s.io/v1beta2"
	for name, tc := range map[string]struct {
		controller string
		keys       []string
		kept       int
	}{
		"bootstrap data":               {bootstrap, []string{"value", "format"}, 0},
		"a CA that a config made":      {bootstrap, []string{"tls.crt", "tls.key"}, 2},
		"a token that a config made":   {bootstrap, []string{"value"}, 1},
		"a user's, with the same keys": {"example.com/v1", []string{"value", "format"}, 2},
	} {
		secret := &corev1.Secret{Data: map[string][]byte{}}
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: tc.controller, Controller: new(true)}}
		for _, key := range tc.keys {
			secret.Data[key] = []byte("x")
		}
		NewWithT(t).Expect(ClientOptions("", nil).Cache.DefaultTransform(secret)).To(HaveField("Data", HaveLen(tc.kept)), name)
	}
}
