package manager

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

func TestAManagerLeavesASilentAPIServer(t *testing.T) {
	failing := func(check string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "[+]ping ok\n[-]"+check+" failed: reason withheld\nreadyz check failed", http.StatusInternalServerError)
		}
	}
	for name, tc := range map[string]struct {
		readyz http.HandlerFunc
		leaves bool
	}{
		"that hangs":               {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, true},
		"without etcd":             {failing("etcd"), true},
		"that fails another check": {failing("kms-providers"), false},
		"that is ready":            {func(http.ResponseWriter, *http.Request) {}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var probes, connections atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/readyz" {
					probes.Add(1)
					tc.readyz(w, r)
					return
				}
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}))
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					connections.Add(1)
				}
			}
			server.EnableHTTP2 = true
			server.StartTLS()
			t.Cleanup(server.Close)
			// Each client is made apart, as the Lease's is.
			newClient := func() rest.Interface {
				config := &rest.Config{Host: server.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
				return discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()
			}

			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			watch, err := newClient().Get().AbsPath("/watch").Stream(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			ended := make(chan struct{})
			go func() {
				_, _ = io.ReadAll(watch)
				close(ended)
			}()
			go reconnector{api: newClient(), interval: 10 * time.Millisecond, timeout: 500 * time.Millisecond}.run(ctx)

			g.Eventually(probes.Load, time.Minute).Should(BeNumerically(">", 3))
			if tc.leaves {
				g.Eventually(ended, time.Minute).Should(BeClosed())
				g.Expect(connections.Load()).To(BeNumerically(">", 1))
			} else {
				g.Expect(ended).NotTo(BeClosed())
			}
		})
	}
}
