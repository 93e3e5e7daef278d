package pki_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/drover-capi/drover/pkg/pki"
)

func newCA(g Gomega, purpose pki.Purpose) pki.KeyPair {
	ca, err := pki.NewCA(purpose, time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	return ca
}

func rsaCA(g Gomega) pki.KeyPair {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	g.Expect(err).NotTo(HaveOccurred())
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "inherited"}, key)
	g.Expect(err).NotTo(HaveOccurred())
	certPEM, err := cert.EncodeCertificates(certificate)
	g.Expect(err).NotTo(HaveOccurred())
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	g.Expect(err).NotTo(HaveOccurred())
	return pki.KeyPair{Cert: certPEM, Key: keyPEM}
}

func TestKubeconfigTrustsOneCAAndIsSignedByTheOther(t *testing.T) {
	g := NewWithT(t)
	serverCA, now := newCA(g, pki.ServerCA), time.Now()
	for _, clientCA := range []pki.KeyPair{newCA(g, pki.ClientCA), rsaCA(g)} {
		kubeconfig, err := pki.Kubeconfig("prod", "https://[::1]:6443", serverCA, clientCA, now)
		g.Expect(err).NotTo(HaveOccurred())

		config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(config.Host).To(Equal("https://[::1]:6443"))
		g.Expect(config.CAData).To(Equal(serverCA.Cert))

		chain, err := cert.ParseCertsPEM(config.CertData)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(chain[0].Subject.Organization).To(ConsistOf("system:masters"))
		roots, err := cert.NewPoolFromBytes(clientCA.Cert)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(chain[0].Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})).To(HaveLen(1))
		g.Expect(pki.KubeconfigExpiry(kubeconfig)).To(BeTemporally("~", now.Add(365*24*time.Hour), time.Second))
	}
}

func TestFromSecret(t *testing.T) {
	g := NewWithT(t)
	ca := newCA(g, pki.EtcdPeerCA)
	secret := ca.Secret(types.NamespacedName{Namespace: "fleet", Name: "prod"}, pki.EtcdPeerCA, metav1.OwnerReference{})
	g.Expect(secret.Name).To(Equal("prod-peer-etcd"))
	g.Expect(pki.FromSecret(secret)).To(Equal(ca))

	secret.Data["tls.key"] = newCA(g, pki.EtcdPeerCA).Key
	g.Expect(pki.FromSecret(secret)).Error().To(MatchError("the Secret prod-peer-etcd does not hold a PEM certificate with its private key"))

	delete(secret.Data, "tls.key")
	g.Expect(pki.FromSecret(secret)).Error().To(MatchError("the Secret prod-peer-etcd has no key tls.key"))
}
