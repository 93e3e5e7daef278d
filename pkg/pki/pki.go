// Package pki generates and reads the CAs of an RKE2 cluster, and what they sign.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	caLifetime     = 10 * 365 * 24 * time.Hour
	clientLifetime = 365 * 24 * time.Hour
	// Certificates are backdated so that a host with a slow clock accepts them.
	clockSkew = 5 * time.Minute
)

// KeyPair is a PEM certificate with its PEM private key.
type KeyPair struct {
	Cert []byte
	Key  []byte
}

// NewCA generates a self-signed ECDSA P-256 CA that lasts ten years.
func NewCA(purpose Purpose, now time.Time) (KeyPair, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: purpose.commonName()},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	return issue(template, nil, nil)
}

// IssueClient signs a client certificate that lasts a year. The CA's key may be of any type.
func (p KeyPair) IssueClient(subject pkix.Name, now time.Time) (KeyPair, error) {
	return p.IssueClientFor(clientLifetime, subject, now)
}

// IssueClientFor is IssueClient with another lifetime.
func (p KeyPair) IssueClientFor(lifetime time.Duration, subject pkix.Name, now time.Time) (KeyPair, error) {
	ca, err := p.TLS()
	if err != nil {
		return KeyPair{}, err
	}
	signer, ok := ca.PrivateKey.(crypto.Signer)
	if !ok {
		return KeyPair{}, errors.New("the CA's key cannot sign")
	}
	template := &x509.Certificate{
		Subject:     subject,
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	return issue(template, ca.Leaf, signer)
}

// TLS parses the pair, and fails if the key does not belong to the certificate.
func (p KeyPair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair(p.Cert, p.Key)
}

// issue generates a key and its certificate; without a parent the certificate signs itself.
func issue(template, parent *x509.Certificate, parentKey crypto.Signer) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, fmt.Errorf("generating a key: %w", err)
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return KeyPair{}, fmt.Errorf("signing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	certPEM, err := cert.EncodeCertificates(&x509.Certificate{Raw: der})
	if err != nil {
		return KeyPair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return KeyPair{}, err
	}
	return KeyPair{Cert: certPEM, Key: keyPEM}, nil
}
