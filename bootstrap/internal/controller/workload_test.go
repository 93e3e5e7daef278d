package controller

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestAConnectionToAWorkloadClusterEndsWithItsPass(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "{}")
	}))
	var closed atomic.Bool
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) { closed.Store(state == http.StateClosed) }
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	ctx, end := context.WithCancel(t.Context())
	defer end()
	workload, err := connect(ctx, &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(workload.Discovery().ServerVersion()).NotTo(BeNil())
	g.Consistently(closed.Load).Should(BeFalse())

	end()
	g.Eventually(closed.Load, "30s").Should(BeTrue())
}
