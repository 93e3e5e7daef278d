package etcd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// gRPC's own client keeps five goroutines, a resolver and a balancer for each connection, and a fleet has thousands open
// and idle. One request and its replies need only this much of the protocol on top of HTTP/2.

const (
	// Each message follows a byte that says whether it is compressed, and four that give its length.
	prefixLength = 5
	// etcd sends a snapshot in parts of 32 KiB, and its other replies are smaller.
	longestReply = 4 << 20
)

type securedConn struct{}

// http2 dials nothing and pools nothing. It is shared because it is as large as the state of a connection.
var http2 = &http.Transport{
	DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return ctx.Value(securedConn{}).(net.Conn), nil
	},
	// The least that is not the default: our few short headers do not repay a table for each connection.
	HTTP2:             &http.HTTP2Config{MaxDecoderHeaderTableSize: 1, MaxEncoderHeaderTableSize: 1},
	ForceAttemptHTTP2: true, DisableCompression: true,
}

func startHTTP2(ctx context.Context, secured net.Conn) (*http.ClientConn, error) {
	return http2.NewClientConn(context.WithValue(ctx, securedConn{}, secured), "https", net.JoinHostPort(serverName, strconv.Itoa(ClientPort)))
}

type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// call makes a request that has one reply.
func (c *Client) call(ctx context.Context, method string, request, reply message) error {
	answers, err := c.send(ctx, method, request)
	if err != nil {
		return err
	}
	defer answers.Body.Close()
	if err := answers.next(reply); err != nil {
		return unexpectedIfEOF(err)
	}
	// The status comes last, and may still say that the call failed.
	if err := answers.next(reply); err != io.EOF { //nolint:errorlint // A wrapped one is a failure.
		return cmp.Or(err, errors.New("etcd sent more than one reply"))
	}
	return nil
}

func (c *Client) send(ctx context.Context, method string, request message) (replies, error) {
	payload, err := request.Marshal()
	if err != nil {
		return replies{}, err
	}
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(payload))), payload...)
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+serverName+"/etcdserverpb."+method, bytes.NewReader(body))
	if err != nil {
		return replies{}, err
	}
	post.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response, err := c.http.RoundTrip(post)
	if err != nil {
		return replies{}, err
	}
	if response.StatusCode != http.StatusOK {
		return replies{}, errors.Join(fmt.Errorf("etcd answered %s", response.Status), response.Body.Close())
	}
	return replies{response}, nil
}

type replies struct {
	*http.Response
}

// next returns io.EOF only once the member has said that all went well.
func (r replies) next(into message) error {
	var prefix [prefixLength]byte
	if _, err := io.ReadFull(r.Body, prefix[:]); err == io.EOF {
		return cmp.Or(r.outcome(), io.EOF)
	} else if err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(prefix[1:])
	if prefix[0] != 0 || length > longestReply {
		return fmt.Errorf("a reply of %d bytes is compressed or too long", length)
	}
	payload := make([]byte, length)
	if _, err := io.ReadFull(r.Body, payload); err != nil {
		return unexpectedIfEOF(err)
	}
	return into.Unmarshal(payload)
}

// outcome reads the call's status, which comes with the headers if there is no reply.
func (r replies) outcome() error {
	field := func(name string) string { return cmp.Or(r.Trailer.Get(name), r.Header.Get(name)) }
	code, err := strconv.ParseUint(field("Grpc-Status"), 10, 32)
	if err != nil {
		return errors.New("etcd's answer ended without a status")
	}
	text := field("Grpc-Message")
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return rpctypes.Error(status.Error(codes.Code(code), text))
}

func unexpectedIfEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // A wrapped one is a failure already.
		return io.ErrUnexpectedEOF
	}
	return err
}
