package workload

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/gorilla/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// Port-forwards use the kubelet's WebSocket protocol. client-go's use SPDY, which holds a compressor of most of a
// mebibyte for each connection, and a manager keeps one open to every etcd member of its fleet.

const (
	protocol = "v4.channel.k8s.io"
	// Each message begins with its channel, and each channel with the port's number.
	dataChannel, errorChannel = 0, 1
	portLength                = 2

	bufferSize      = 1 << 10
	maxReasonLength = 300
)

// pingInterval keeps a load balancer from closing a port-forward that is idle, as one is during a defragmentation.
var pingInterval = 15 * time.Second

// PortForwardError means that a pod's port could not be forwarded. It says nothing about the program in the pod.
type PortForwardError struct {
	// Reason is one printable line, in the words of the API server or the kubelet if they gave any.
	Reason string

	cause error
}

func (e *PortForwardError) Error() string {
	if e.cause != nil {
		return fmt.Sprintf("the port-forward failed: %s: %v", e.Reason, e.cause)
	}
	return "the port-forward failed: " + e.Reason
}

func (e *PortForwardError) Unwrap() error { return e.cause }

// portForward connects to a port of a static pod. The context bounds the dialling, not the life of the connection.
func portForward(ctx context.Context, config *rest.Config, pod string, port int) (net.Conn, error) {
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	address = address.JoinPath("api/v1/namespaces", metav1.NamespaceSystem, "pods", pod, "portforward")
	address.RawQuery = url.Values{"ports": {strconv.Itoa(port)}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	// The wrappers add whatever credentials the configuration has besides a certificate.
	upgrade := &upgrader{config: config}
	authenticated, err := rest.HTTPWrappersForConfig(config, upgrade)
	if err != nil {
		return nil, err
	}
	response, err := authenticated.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	conn := &forwardedConn{Conn: upgrade.socket}
	conn.keepAlive(pingInterval)
	return conn, response.Body.Close()
}

type upgrader struct {
	config *rest.Config
	socket *websocket.Conn
}

func (u *upgrader) RoundTrip(request *http.Request) (*http.Response, error) {
	tlsConfig, err := sharedTLS(u.config)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{
		TLSClientConfig: tlsConfig, Proxy: u.config.Proxy, NetDialContext: u.config.Dial, Subprotocols: []string{protocol},
		ReadBufferSize: bufferSize, WriteBufferSize: bufferSize,
	}
	if dialer.Proxy == nil {
		dialer.Proxy = http.ProxyFromEnvironment
	}
	if tlsConfig != nil {
		tlsConfig.NextProtos = []string{"http/1.1"}
	}
	address := *request.URL
	address.Scheme = strings.Replace(address.Scheme, "http", "ws", 1)
	var response *http.Response
	switch u.socket, response, err = dialer.DialContext(request.Context(), address.String(), request.Header); {
	case errors.Is(err, websocket.ErrBadHandshake):
		defer response.Body.Close()
		return nil, &PortForwardError{Reason: refusalReason(response)}
	case err != nil:
		// The error's own text may name an ephemeral port, and would change a condition with each attempt.
		return nil, &PortForwardError{Reason: "the API server did not answer", cause: err}
	}
	return response, nil
}

// refusalReason reads the API server's Status, or the plain text that it passes on from a kubelet.
func refusalReason(response *http.Response) string {
	// The dialer has kept only the start of the body, in memory.
	body, _ := io.ReadAll(response.Body)
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		status.Message = string(body)
	}
	reason := "the API server answered " + response.Status
	if status.Message != "" {
		reason += ": " + status.Message
	}
	return oneLine(reason)
}

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", maxReasonLength, strings.Join(words, " "))
}

// sharedTLS copies the settings of client-go's transport to the cluster, so that all connections share one parsed
// certificate and one pool of roots.
func sharedTLS(config *rest.Config) (*tls.Config, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	shared, err := utilnet.TLSClientConfig(transport)
	return shared.Clone(), err
}

// forwardedConn is the data channel. A message on the error channel ends it.
type forwardedConn struct {
	*websocket.Conn

	message io.Reader
	opened  [2]bool
	writing sync.Mutex
	// writeDeadline is kept here because the socket resets its connection's before each frame.
	writeDeadline atomic.Pointer[time.Time]
}

// keepAlive pings until that fails, as it does once the connection is closed.
func (c *forwardedConn) keepAlive(interval time.Duration) {
	time.AfterFunc(interval, func() {
		if c.WriteControl(websocket.PingMessage, nil, time.Now().Add(interval)) == nil {
			c.keepAlive(interval)
		}
	})
}

func (c *forwardedConn) Read(into []byte) (int, error) {
	for {
		if c.message == nil {
			if err := c.nextMessage(); err != nil {
				return 0, err
			}
		}
		n, err := c.message.Read(into)
		if err == io.EOF { // A wrapped one is a failure.
			c.message, err = nil, nil
		}
		if n > 0 || err != nil || len(into) == 0 {
			return n, err
		}
	}
}

func (c *forwardedConn) nextMessage() error {
	_, message, err := c.NextReader()
	if websocket.IsCloseError(err, websocket.CloseNormalClosure) {
		return io.EOF
	} else if err != nil {
		return err
	}
	c.message = message
	var channel [1]byte
	if _, err := io.ReadFull(message, channel[:]); err != nil {
		return nil //nolint:nilerr // An empty message says nothing, and the next read meets any other failure again.
	}
	if channel[0] != dataChannel && channel[0] != errorChannel {
		return fmt.Errorf("a message came on channel %d, which was not opened", channel[0])
	}
	if !c.opened[channel[0]] {
		c.opened[channel[0]] = true
		_, err := io.CopyN(io.Discard, message, portLength)
		return err
	}
	if channel[0] == dataChannel {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(message, bufferSize))
	if reason := string(text); strings.Contains(reason, "connection refused") {
		// The port-forward works, but nothing listens on the port.
		return errors.New(oneLine(reason))
	}
	return &PortForwardError{Reason: oneLine(string(text)), cause: err}
}

func (c *forwardedConn) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	// The kubelet treats each frame as a message, so a message must fit in the buffer and not be split.
	for sent := 0; sent < len(data); {
		if deadline := c.writeDeadline.Load(); deadline != nil {
			_ = c.Conn.SetWriteDeadline(*deadline) // It never fails.
		}
		part := data[sent:min(len(data), sent+bufferSize-1)]
		if err := c.WriteMessage(websocket.BinaryMessage, append([]byte{dataChannel}, part...)); err != nil {
			return sent, err
		}
		sent += len(part)
	}
	return len(data), nil
}

func (c *forwardedConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetWriteDeadline sets the deadline on the underlying connection, which also ends a write in progress. The WebSocket's
// own method may not be called during a write.
func (c *forwardedConn) SetWriteDeadline(t time.Time) error {
	c.writeDeadline.Store(&t)
	return c.NetConn().SetWriteDeadline(t)
}
