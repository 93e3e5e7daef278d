package controller_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/pki"
)

var _ = Describe("A cluster's Secrets", Label("left-behind-by-move"), func() {
	ownedBy := func(owner client.Object) OmegaMatcher {
		return HaveField("OwnerReferences", ConsistOf(HaveField("UID", owner.GetUID())))
	}

	It("get their owners back after a restore, and so does the lock", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1))
		cluster := get(s, "prod", &clusterv1.Cluster{})
		update(s, get(s, "prod-token", &corev1.Secret{}), func(token *corev1.Secret) {
			token.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, clusterv1.GroupVersion.WithKind("Cluster"))}
		})
		s.settle()

		lock := &corev1.ConfigMap{ObjectMeta: s.named("prod-lock")}
		lock.Labels = map[string]string{clusterv1.ClusterNameLabel: "prod"}
		s.create(lock)
		owners := map[string]client.Object{
			"prod-token": cluster, "prod-ca": s.controlPlane(), "prod-cca": s.controlPlane(), "prod-kubeconfig": s.controlPlane(),
		}
		for name := range owners {
			update(s, get(s, name, &corev1.Secret{}), func(secret *corev1.Secret) { secret.OwnerReferences = nil })
		}
		s.settle()
		for name, owner := range owners {
			Expect(get(s, name, &corev1.Secret{})).To(ownedBy(owner), name)
		}
		Expect(get(s, "prod-lock", &corev1.ConfigMap{})).To(ownedBy(cluster))
	})

	It("are moved but never owned if the user supplied them, whatever their type", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1))
		for purpose, kind := range map[pki.Purpose]corev1.SecretType{pki.ServerCA: corev1.SecretTypeTLS, pki.ClientCA: clusterv1.ClusterSecretType} {
			ca, err := pki.NewCA(purpose, metav1.Now().Time)
			Expect(err).NotTo(HaveOccurred())
			s.create(&corev1.Secret{
				ObjectMeta: s.named(purpose.SecretName("prod")), Type: kind,
				Data: map[string][]byte{corev1.TLSCertKey: ca.Cert, corev1.TLSPrivateKeyKey: ca.Key},
			})
		}
		s.settle()
		for _, name := range []string{"prod-ca", "prod-cca", "prod-token"} {
			Expect(get(s, name, &corev1.Secret{})).To(And(
				HaveField("OwnerReferences", BeEmpty()), HaveField("Labels", HaveKey(clusterctlv1.ClusterctlMoveLabel))), name)
		}
	})
})
