package workload_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/pki"
)

func newCA(g Gomega) pki.KeyPair {
	ca, err := pki.NewCA(pki.ServerCA, time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	return ca
}

// serveAs starts a server whose certificate the CA has signed, and returns a cluster whose port-forwards end there.
func serveAs(t *testing.T, ca pki.KeyPair, handler http.HandlerFunc) (*workload.Cluster, string) {
	g := NewWithT(t)
	signer, err := ca.TLS()
	g.Expect(err).NotTo(HaveOccurred())
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	g.Expect(err).NotTo(HaveOccurred())
	leaf, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"localhost", "api.test"}, IPAddresses: []net.IP{net.IPv6loopback},
	}, signer.Leaf, key.Public(), signer.PrivateKey)
	g.Expect(err).NotTo(HaveOccurred())

	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	return &workload.Cluster{
		Timeouts: workload.Timeouts{Dial: time.Minute, Call: time.Minute},
		Link: workload.Link{Config: &rest.Config{}, Dial: func(ctx context.Context, _ string, _ int) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}},
	}, address
}

func TestTryJoin(t *testing.T) {
	g := NewWithT(t)
	server, client, rotated, other := newCA(g), newCA(g), newCA(g), newCA(g)
	var requests atomic.Int32
	cluster, _ := serveAs(t, server, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch user, password, _ := r.BasicAuth(); {
		case password == "early":
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path != "/v1-rke2/server-bootstrap" || user != "server" || password != "right":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_ = json.NewEncoder(w).Encode(map[string]struct{ Content []byte }{
				"ServerCA": {server.Cert}, "ClientCA": {slices.Concat(rotated.Cert, client.Cert)}, "ETCDPeerCA": {client.Cert},
			})
		}
	})
	try := func(change func(*workload.Joiner)) (state.Mismatches, error) {
		joiner := workload.Joiner{Token: "right", Hosts: []string{"api.test", "[::1]"}, CAs: map[pki.Purpose][]byte{
			pki.ServerCA: server.Cert, pki.ClientCA: client.Cert,
		}}
		change(&joiner)
		return cluster.TryJoin(t.Context(), "a", joiner)
	}

	for name, c := range map[string]struct {
		change func(*workload.Joiner)
		want   state.Mismatches
	}{
		"nothing":                    {change: func(*workload.Joiner) {}},
		"the token in its long form": {change: func(j *workload.Joiner) { j.Token = "K10abc::server:right" }},
		"the token":                  {func(j *workload.Joiner) { j.Token = "wrong" }, state.Mismatches{Token: true}},
		"the endpoint": {
			func(j *workload.Joiner) { j.Hosts[0] = "new.test" }, state.Mismatches{Hosts: []string{"new.test"}},
		},
		"etcd's peer CA": {
			func(j *workload.Joiner) { j.CAs[pki.EtcdPeerCA] = other.Cert }, state.Mismatches{CAs: []string{string(pki.EtcdPeerCA)}},
		},
	} {
		g.Expect(try(c.change)).To(Equal(c.want), name)
	}

	before := requests.Load()
	g.Expect(try(func(j *workload.Joiner) { j.CAs[pki.ServerCA] = other.Cert })).
		To(Equal(state.Mismatches{CAs: []string{string(pki.ServerCA)}}))
	g.Expect(requests.Load()).To(Equal(before), "the token went to a server that the CA does not vouch for")

	_, err := try(func(j *workload.Joiner) { j.Token = "early" })
	g.Expect(err).To(MatchError(ContainSubstring("503")))
}

func TestEndpointServes(t *testing.T) {
	for name, c := range map[string]struct {
		code   int
		body   string
		serves bool
	}{
		"an API server without anonymous access": {http.StatusUnauthorized, `{"kind":"Status","code":401}`, true},
		"one with it":                            {http.StatusOK, `{"gitVersion":"v1.34.3"}`, true},
		"a balancer without servers":             {http.StatusServiceUnavailable, "no server is available", false},
		"a proxy that imitates an API server":    {http.StatusBadGateway, `{"kind":"Status","code":502}`, false},
		"a balancer's own page":                  {http.StatusOK, "<html></html>", false},
	} {
		g := NewWithT(t)
		cluster, address := serveAs(t, newCA(g), func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.code)
			_, _ = fmt.Fprint(w, c.body)
		})
		g.Expect(cluster.EndpointServes(t.Context(), address)).To(Equal(c.serves), name)
	}
}
