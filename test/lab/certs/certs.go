// Package certs makes the lab's certificates.
package certs

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/drover-capi/drover/test/lab/control"
)

const year = 365 * 24 * time.Hour

// Pair is a certificate and its key, as PEM.
type Pair struct {
	Cert []byte `json:"cert"`
	Key  []byte `json:"key"`
}

// Subject is whom a certificate names.
type Subject struct {
	Name   string
	Groups []string
	// Hosts are its DNS names and IP addresses.
	Hosts []string
	// Lifetime is a year by default.
	Lifetime time.Duration
}

// Admin returns a subject whom Kubernetes allows everything.
func Admin(name string) Subject { return Subject{Name: name, Groups: []string{"system:masters"}} }

// NewKey returns a private key as PEM.
func NewKey() ([]byte, error) { return keyutil.MakeEllipticPrivateKeyPEM() }

// NewCA returns a self-signed authority.
func NewCA(name string) (Pair, error) {
	return sign(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		NotAfter: time.Now().Add(10 * year),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true,
	}, nil, nil)
}

// Issue signs a certificate that is good for both ends of a connection.
func (p Pair) Issue(subject Subject) (Pair, error) {
	ca, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return Pair{}, fmt.Errorf("CA for %s: %w", subject.Name, err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: subject.Name, Organization: subject.Groups},
		NotAfter:    time.Now().Add(cmp.Or(subject.Lifetime, year)),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range subject.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, ca.Leaf, ca.PrivateKey)
}

// Identity issues a certificate to a subject that trusts the given CA.
func (p Pair) Identity(subject Subject, trusts []byte) (control.Credentials, error) {
	leaf, err := p.Issue(subject)
	return control.Credentials{CA: trusts, Cert: leaf.Cert, Key: leaf.Key}, err
}

func sign(template, parent *x509.Certificate, parentKey crypto.PrivateKey) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	template.NotBefore = time.Now().Add(-time.Minute)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return Pair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, err
}

// ServerTLS returns the configuration of a server that treats clients as told, judging them by the credentials' CA.
func ServerTLS(c control.Credentials, clients tls.ClientAuthType) (*tls.Config, error) {
	config, err := c.TLS()
	if err != nil {
		return nil, err
	}
	config.ClientCAs, config.ClientAuth = config.RootCAs, clients
	return config, nil
}

// Files are the paths of credentials on disk.
type Files struct{ CA, Cert, Key string }

// Save writes credentials to dir as name.crt, name.key and name.trusts.crt.
func Save(dir, name string, c control.Credentials) (Files, error) {
	prefix := filepath.Join(dir, name)
	files := Files{CA: prefix + ".trusts.crt", Cert: prefix + ".crt", Key: prefix + ".key"}
	return files, errors.Join(
		os.MkdirAll(filepath.Dir(prefix), 0o750),
		os.WriteFile(files.CA, c.CA, 0o600),
		os.WriteFile(files.Cert, c.Cert, 0o600),
		os.WriteFile(files.Key, c.Key, 0o600),
	)
}
