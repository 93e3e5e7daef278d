// Package portforward reaches a port of a pod through its cluster's API server.
//
// It speaks the kubelet's WebSocket protocol. SPDY would hold a compressor of most of a mebibyte for each connection, and
// a manager keeps one open to every etcd member of its fleet.
package portforward

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	protocol = "v4.channel.k8s.io"
	// Each message begins with its channel, and each channel with the port's number.
	dataChannel, errorChannel = 0, 1
	portLength                = 2

	bufferSize   = 1 << 10
	longestError = 1 << 10
)

// Dial opens a connection. The context bounds the dialling, not the life of the connection.
func Dial(ctx context.Context, config *rest.Config, namespace, pod string, port int) (net.Conn, error) {
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	address = address.JoinPath("api/v1/namespaces", namespace, "pods", pod, "portforward")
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
		return nil, fmt.Errorf("forwarding port %d of pod %s: %w", port, pod, err)
	}
	return &conn{Conn: upgrade.socket}, response.Body.Close()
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
	address.Scheme = map[string]string{"http": "ws", "https": "wss"}[address.Scheme]
	var response *http.Response
	if u.socket, response, err = dialer.DialContext(request.Context(), address.String(), request.Header); errors.Is(err, websocket.ErrBadHandshake) {
		return nil, errors.Join(fmt.Errorf("the API server answered %s", response.Status), response.Body.Close())
	}
	return response, err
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

// conn is the data channel. What comes on the error channel ends it.
type conn struct {
	*websocket.Conn

	message io.Reader
	opened  [2]bool
	writing sync.Mutex
}

func (c *conn) Read(into []byte) (int, error) {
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

func (c *conn) nextMessage() error {
	_, message, err := c.NextReader()
	if websocket.IsCloseError(err, websocket.CloseNormalClosure) {
		return io.EOF
	} else if err != nil {
		return err
	}
	c.message = message
	var channel [1]byte
	if _, err := io.ReadFull(message, channel[:]); err != nil {
		// An empty message says nothing, and any other failure is met again by the next read.
		return nil //nolint:nilerr // See above.
	}
	if channel[0] != dataChannel && channel[0] != errorChannel {
		return fmt.Errorf("a message came on channel %d, which was not opened", channel[0])
	}
	if !c.opened[channel[0]] {
		c.opened[channel[0]] = true
		_, err := io.CopyN(io.Discard, message, portLength)
		return err
	}
	if channel[0] == errorChannel {
		text, err := io.ReadAll(io.LimitReader(message, longestError))
		return errors.Join(errors.New(string(text)), err)
	}
	return nil
}

func (c *conn) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	// The kubelet takes each frame for a message, so none may outgrow the buffer and be split.
	for sent := 0; sent < len(data); {
		part := data[sent:min(len(data), sent+bufferSize-1)]
		if err := c.WriteMessage(websocket.BinaryMessage, append([]byte{dataChannel}, part...)); err != nil {
			return sent, err
		}
		sent += len(part)
	}
	return len(data), nil
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetWriteDeadline is safe beside a write, as net.Conn demands and the socket's own is not.
func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.NetConn().SetWriteDeadline(t)
}
