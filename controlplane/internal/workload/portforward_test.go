package workload

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

// The lab's specs forward through a real API server and the container runtimes' own code. These cover the failures.

func serve(t *testing.T, handler http.HandlerFunc) *rest.Config {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, BearerToken: "token", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

// forwardTo opens a port-forward to a kubelet that announces both channels and then does as told.
func forwardTo(t *testing.T, kubelet func(*websocket.Conn)) net.Conn {
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" ||
			r.URL.String() != "/api/v1/namespaces/kube-system/pods/etcd-a/portforward?ports=2379" {
			http.NotFound(w, r)
			return
		}
		socket, err := (&websocket.Upgrader{Subprotocols: []string{protocol}}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer socket.Close()
		send(socket, dataChannel, "\x4b\x09")
		send(socket, errorChannel, "\x4b\x09")
		kubelet(socket)
	})
	conn, err := portForward(t.Context(), config, "etcd-a", 2379)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func send(socket *websocket.Conn, channel byte, text string) {
	_ = socket.WriteMessage(websocket.BinaryMessage, append([]byte{channel}, text...))
}

func TestAPortForwardCarriesDataBothWays(t *testing.T) {
	g := NewWithT(t)
	conn := forwardTo(t, func(socket *websocket.Conn) {
		for {
			_, message, err := socket.ReadMessage()
			if err != nil {
				return
			}
			send(socket, message[0], string(message[1:]))
		}
	})
	sent := bytes.Repeat([]byte("0123456789"), bufferSize)
	g.Expect(conn.Write(sent)).To(Equal(len(sent)))
	g.Expect(io.ReadAll(io.LimitReader(conn, int64(len(sent))))).To(Equal(sent))
}

func TestARefusedPortForwardGivesTheReason(t *testing.T) {
	for name, tc := range map[string]struct {
		code                      int
		contentType, body, reason string
	}{
		"a Status": {
			403, "application/json", `{"kind":"Status","message":"cannot create resource \"pods/portforward\""}`,
			`the API server answered 403 Forbidden: cannot create resource "pods/portforward"`,
		},
		"a kubelet's text": {
			404, "text/plain; charset=utf-8", "pod does\nnot \x1bexist\n", "the API server answered 404 Not Found: pod does not exist",
		},
		"a proxy's page": {502, "text/html", "<html></html>", "the API server answered 502 Bad Gateway"},
		"a long text": {
			410, "text/plain", strings.Repeat("x", 5000), ("the API server answered 410 Gone: " + strings.Repeat("x", 5000))[:maxReasonLength],
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", tc.contentType)
				w.WriteHeader(tc.code)
				_, _ = io.WriteString(w, tc.body)
			})
			_, err := portForward(t.Context(), config, "etcd-a", 2379)
			NewWithT(t).Expect(err).To(MatchError(&PortForwardError{Reason: tc.reason}))
		})
	}
}

func TestAPortForwardTellsAClosedWayFromAClosedPort(t *testing.T) {
	g := NewWithT(t)
	read := func(problem string) error {
		_, err := io.ReadAll(forwardTo(t, func(socket *websocket.Conn) { send(socket, errorChannel, problem) }))
		return err
	}
	g.Expect(read("network namespace is closed")).To(MatchError(&PortForwardError{Reason: "network namespace is closed"}))
	g.Expect(read("connect: connection refused")).To(MatchError("connect: connection refused"))

	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := portForward(t.Context(), hangsUp, "etcd-a", 2379)
	g.Expect(err).To(HaveField("Reason", "the API server did not answer"))
}

func TestAPortForwardObeysItsWriteDeadline(t *testing.T) {
	g := NewWithT(t)
	conn := forwardTo(t, func(*websocket.Conn) { <-t.Context().Done() })
	g.Expect(conn.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))).To(Succeed())
	// That is more than the sockets buffer.
	_, err := conn.Write(make([]byte, 64<<20))
	g.Expect(err).To(Satisfy(os.IsTimeout))
}

func TestAnIdlePortForwardPings(t *testing.T) {
	defer func(usual time.Duration) { pingInterval = usual }(pingInterval)
	pingInterval = 100 * time.Millisecond
	pings := make(chan struct{}, 1000)
	forwardTo(t, func(socket *websocket.Conn) {
		socket.SetPingHandler(func(string) error { pings <- struct{}{}; return nil })
		_, _, _ = socket.ReadMessage()
	})
	for range 2 {
		NewWithT(t).Eventually(pings, time.Minute).Should(Receive())
	}
}
