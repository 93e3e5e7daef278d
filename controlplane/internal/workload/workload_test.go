package workload

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/pki"
)

func TestAFailedReadOfEtcdLeadsToANewConnection(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"no answer": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"a timeout": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) },
		"an error":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			// The first connection leads to a server that has left etcd, and any other to a good one.
			var first sync.Once
			var bad string
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if first.Do(func() { bad = r.RemoteAddr }); r.RemoteAddr == bad {
					fail(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Namespace"}`)
			}))
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()

			config := &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
			mapper := meta.NewDefaultRESTMapper(nil)
			mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
			live, err := client.New(config, client.Options{Mapper: mapper})
			g.Expect(err).NotTo(HaveOccurred())
			cluster := &Cluster{Link: Link{Config: config, Live: live}, Timeouts: Timeouts{Call: time.Second}}

			g.Expect(cluster.ReadsEtcd(t.Context())).To(BeFalse())
			g.Eventually(cluster.ReadsEtcd, 20*time.Second).WithArguments(t.Context()).Should(BeTrue())
		})
	}
}

func TestConnectionsOutliveAnOutageButNotAChangeOfTrust(t *testing.T) {
	link := func(host, ca string) Link {
		return Link{Config: &rest.Config{Host: host, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(ca)}}}
	}
	for name, tc := range map[string]struct {
		link    Link
		etcdCA  string
		changed bool
	}{
		"a new link to the same cluster": {link("a", "ca"), "etcd", false},
		"an outage":                      {Link{}, "etcd", false},
		"another endpoint":               {link("b", "ca"), "etcd", true},
		"another server CA":              {link("a", "other"), "etcd", true},
		"another etcd CA":                {Link{}, "other", true},
	} {
		t.Run(name, func(t *testing.T) {
			var s Connections
			s.trustChanged(link("a", "ca"), &pki.KeyPair{Cert: []byte("etcd")})
			NewWithT(t).Expect(s.trustChanged(tc.link, &pki.KeyPair{Cert: []byte(tc.etcdCA)})).To(Equal(tc.changed))
		})
	}
}
