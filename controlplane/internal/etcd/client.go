// Package etcd is a client for one etcd member, over a connection that the caller supplies.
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

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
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

// serverName is in every member's certificate, and is where a port-forward arrives.
const serverName = "localhost"

// Client is bound to one member. It never retries or reconnects, so that each answer is that member's own and a
// dead member fails at once.
type Client struct {
	cluster     clientv3.Cluster
	maintenance clientv3.Maintenance
	kv          pb.KVClient

	conn    net.Conn
	channel *grpc.ClientConn
}

// Open takes over a connection to a member, and authenticates both ends by etcd's server CA.
func Open(ctx context.Context, conn net.Conn, ca pki.KeyPair) (*Client, error) {
	secured, err := handshake(ctx, conn, ca)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	channel, err := grpc.NewClient("passthrough:///"+serverName,
		grpc.WithContextDialer(dialOnce(secured)),
		// The connection has TLS already. gRPC's own handshake would turn a certificate error into plain text.
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		// TLS buffers reads too, and a fleet has thousands of these connections.
		grpc.WithReadBufferSize(0),
	)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	// clientv3.New would wait for a dead member to return, and dial anew for each Status.
	defaults := clientv3.NewCtxClient(context.Background())
	return &Client{
		cluster:     clientv3.NewClusterFromClusterClient(pb.NewClusterClient(channel), defaults),
		maintenance: clientv3.NewMaintenanceFromMaintenanceClient(pb.NewMaintenanceClient(channel), defaults),
		kv:          pb.NewKVClient(channel),
		conn:        conn,
		channel:     channel,
	}, nil
}

func dialOnce(conn net.Conn) func(context.Context, string) (net.Conn, error) {
	var used atomic.Bool
	return func(context.Context, string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, net.ErrClosed
		}
		return conn, nil
	}
}

func handshake(ctx context.Context, conn net.Conn, ca pki.KeyPair) (net.Conn, error) {
	roots, err := cert.NewPoolFromBytes(ca.Cert)
	if err != nil {
		return nil, err
	}
	identity, err := ca.IssueClient(pkix.Name{CommonName: "drover"}, time.Now())
	if err != nil {
		return nil, err
	}
	certificate, err := identity.TLS()
	if err != nil {
		return nil, err
	}
	secured := tls.Client(conn, &tls.Config{
		RootCAs: roots, Certificates: []tls.Certificate{certificate},
		ServerName: serverName, NextProtos: []string{"h2"}, MinVersion: tls.VersionTLS12,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake with etcd: %w", err)
	}
	return secured, nil
}

// Close ends the connection. The socket is closed first, so that gRPC does not wait on a dead member while it shuts
// down.
func (c *Client) Close() {
	_ = c.conn.Close()
	_ = c.channel.Close()
}

// Refused reports whether an error is etcd's own answer, as opposed to a failure to reach it.
func Refused(err error) bool {
	return errors.As(err, &rpctypes.EtcdError{})
}

// Untrusted reports whether an error means that the member's certificate is not from the given CA.
func Untrusted(err error) bool {
	var verification *tls.CertificateVerificationError
	return errors.As(err, &verification)
}
