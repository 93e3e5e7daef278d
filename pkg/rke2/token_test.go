package rke2_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/pkg/rke2"
)

type testCA struct {
	*x509.Certificate

	key  ed25519.PrivateKey
	file []byte
}

func newTestCA(g Gomega, name string, parent *testCA) *testCA {
	public, key, err := ed25519.GenerateKey(nil)
	g.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if parent == nil {
		parent = &testCA{Certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, public, parent.key)
	g.Expect(err).NotTo(HaveOccurred())
	parsed, err := x509.ParseCertificate(der)
	g.Expect(err).NotTo(HaveOccurred())
	return &testCA{parsed, key, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
}

func TestCAHash(t *testing.T) {
	g := NewWithT(t)
	root, stranger := newTestCA(g, "root", nil), newTestCA(g, "stranger", nil)
	middle := newTestCA(g, "middle", root)
	server := newTestCA(g, "server", middle)
	for name, c := range map[string]struct {
		file   []byte
		byRoot bool
	}{
		"one certificate":          {file: root.file},
		"no final newline":         {file: bytes.TrimSpace(root.file)},
		"a chain without its root": {file: slices.Concat(server.file, middle.file)},
		"unrelated certificates":   {file: slices.Concat(root.file, stranger.file)},
		"a chain":                  {slices.Concat(server.file, middle.file, root.file), true},
		"a chain, out of order":    {bytes.TrimSpace(slices.Concat(server.file, root.file, middle.file, stranger.file)), true},
	} {
		hashed := c.file
		if c.byRoot {
			hashed = root.Raw
		}
		hash, byRoot, err := rke2.CAHash(c.file)
		g.Expect(hash, err).To(Equal(fmt.Sprintf("%x", sha256.Sum256(hashed))), name)
		g.Expect(byRoot).To(Equal(c.byRoot), name)
	}
	_, _, err := rke2.CAHash([]byte("text"))
	g.Expect(err).To(HaveOccurred())
}

func TestPinningKeepsThePassword(t *testing.T) {
	for _, token := range []string{"a:b", "K10old::server:a:b", "K10:::a:b"} {
		pinned := rke2.PinServerToken(token, "new")
		NewWithT(t).Expect(pinned).To(Equal("K10new::server:a:b"))
		NewWithT(t).Expect(rke2.TokenHash(pinned)).To(Equal(rke2.TokenHash(token)))
	}
}
