package pki

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Purpose names one of a cluster's CAs by the suffix of its Secret.
type Purpose string

const (
	// ServerCA signs the serving certificates of the API servers, supervisors and kubelets.
	ServerCA Purpose = "ca"
	// ClientCA signs the clients of the API servers.
	ClientCA Purpose = "cca"
	// EtcdServerCA signs etcd's serving certificates and its clients.
	EtcdServerCA Purpose = "etcd"
	// EtcdPeerCA signs the certificates that etcd members show each other.
	EtcdPeerCA Purpose = "peer-etcd"
)

// Purposes lists the CAs that a cluster needs: etcd's only if RKE2 runs etcd.
func Purposes(withEtcd bool) []Purpose {
	if withEtcd {
		return []Purpose{ServerCA, ClientCA, EtcdServerCA, EtcdPeerCA}
	}
	return []Purpose{ServerCA, ClientCA}
}

// SecretName is the name of the Secret that holds this CA for a Cluster.
func (p Purpose) SecretName(cluster string) string {
	return cluster + "-" + string(p)
}

// File is where RKE2 keeps this CA below its server/tls folder, without ".crt" or ".key".
func (p Purpose) File() string {
	return map[Purpose]string{
		ServerCA:     "server-ca",
		ClientCA:     "client-ca",
		EtcdServerCA: "etcd/server-ca",
		EtcdPeerCA:   "etcd/peer-ca",
	}[p]
}

func (p Purpose) commonName() string {
	return "rke2-" + strings.ReplaceAll(p.File(), "/", "-")
}

// FromSecret reads a CA. Its errors never quote the Secret's content.
func FromSecret(secret *corev1.Secret) (KeyPair, error) {
	for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
		if len(secret.Data[key]) == 0 {
			return KeyPair{}, fmt.Errorf("the Secret %s has no key %s", secret.Name, key)
		}
	}
	pair := KeyPair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	if _, err := pair.TLS(); err != nil {
		return KeyPair{}, fmt.Errorf("the Secret %s does not hold a PEM certificate with its private key", secret.Name)
	}
	return pair, nil
}

// Secret stores the pair as one of a Cluster's CAs.
func (p KeyPair) Secret(cluster types.NamespacedName, purpose Purpose, owner metav1.OwnerReference) *corev1.Secret {
	return ClusterSecret(cluster, purpose.SecretName(cluster.Name), owner, map[string][]byte{
		corev1.TLSCertKey:       p.Cert,
		corev1.TLSPrivateKeyKey: p.Key,
	})
}

// ClusterSecret is a Secret with the type and label by which Cluster API knows that it belongs to a Cluster.
func ClusterSecret(
	cluster types.NamespacedName, name string, owner metav1.OwnerReference, data map[string][]byte,
) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cluster.Namespace,
			Name:            name,
			Labels:          map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
			OwnerReferences: []metav1.OwnerReference{owner},
		},
		Type: clusterv1.ClusterSecretType,
		Data: data,
	}
}
