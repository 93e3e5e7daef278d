// Package etcd speaks to one etcd member at a time, over a connection that the caller supplies.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/util/cert"

	"github.com/drover-capi/drover/pkg/pki"
)

// The ports of etcd on an RKE2 server.
const (
	ClientPort  = 2379
	MetricsPort = 2381
)

// Client is bound to one member. It never retries or reconnects, so that each answer is that member's own and a
// dead member fails at once.
type Client struct {
	clientv3.Cluster
	clientv3.Maintenance

	transport net.Conn
	grpc      *grpc.ClientConn
}

// Open takes over a connection to a member, and authenticates both ends by etcd's server authority.
func Open(ctx context.Context, conn net.Conn, authority pki.KeyPair) (*Client, error) {
	secured, err := handshake(ctx, conn, authority)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	var used atomic.Bool
	once := func(context.Context, string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, net.ErrClosed
		}
		return secured, nil
	}
	// TLS is already in place below gRPC, which would otherwise turn a certificate error into mere text.
	rpc, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(once), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithIdleTimeout(0),
		// A fleet has thousands of these open and idle. TLS buffers what it reads already.
		grpc.WithReadBufferSize(0))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &Client{
		Cluster:     clientv3.NewClusterFromClusterClient(etcdserverpb.NewClusterClient(rpc), nil),
		Maintenance: clientv3.NewMaintenanceFromMaintenanceClient(etcdserverpb.NewMaintenanceClient(rpc), nil),
		transport:   conn,
		grpc:        rpc,
	}, nil
}

func handshake(ctx context.Context, conn net.Conn, authority pki.KeyPair) (net.Conn, error) {
	roots, err := cert.NewPoolFromBytes(authority.Cert)
	if err != nil {
		return nil, err
	}
	identity, err := authority.IssueClient(pkix.Name{CommonName: "drover"}, time.Now())
	if err != nil {
		return nil, err
	}
	certificate, err := identity.TLS()
	if err != nil {
		return nil, err
	}
	secured := tls.Client(conn, &tls.Config{
		RootCAs:      roots,
		Certificates: []tls.Certificate{certificate},
		// RKE2 puts this name in every member's certificate, and a port-forward does arrive there.
		ServerName: "localhost",
		NextProtos: []string{"h2"},
		MinVersion: tls.VersionTLS12,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake with etcd: %w", err)
	}
	return secured, nil
}

// Close ends the connection without waiting for the member.
func (c *Client) Close() {
	_ = c.transport.Close()
	_ = c.grpc.Close()
}

// Remove takes a member out of the cluster. A member that is already gone counts as removed.
func (c *Client) Remove(ctx context.Context, id uint64) error {
	if _, err := c.MemberRemove(ctx, id); err != nil && !errors.Is(err, rpctypes.ErrMemberNotFound) {
		return err
	}
	return nil
}

// Refused reports whether an error is etcd's own answer, as opposed to a failure to reach it.
func Refused(err error) bool {
	return errors.As(err, &rpctypes.EtcdError{})
}

// Untrusted reports whether an error means that the member's certificate is not from the authority given.
func Untrusted(err error) bool {
	var verification *tls.CertificateVerificationError
	return errors.As(err, &verification)
}
