// Package etcd speaks to one etcd member at a time, over a connection that the caller supplies.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"k8s.io/client-go/util/cert"

	"github.com/drover-capi/drover/pkg/pki"
)

// The ports of etcd on an RKE2 server.
const (
	ClientPort  = 2379
	MetricsPort = 2381
)

// RKE2 puts this name in every member's certificate, and a port-forward does arrive there.
const serverName = "localhost"

// Client is bound to one member. It never retries or reconnects, so that each answer is that member's own and a
// dead member fails at once.
type Client struct {
	transport net.Conn
	http      *http.ClientConn
}

// Open takes over a connection to a member, and authenticates both ends by etcd's server authority.
func Open(ctx context.Context, conn net.Conn, authority pki.KeyPair) (*Client, error) {
	secured, err := handshake(ctx, conn, authority)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	client := &Client{transport: conn}
	if client.http, err = startHTTP2(ctx, secured); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return client, nil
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
	config := &tls.Config{
		RootCAs: roots, Certificates: []tls.Certificate{certificate},
		ServerName: serverName, NextProtos: []string{"h2"}, MinVersion: tls.VersionTLS12,
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake with etcd: %w", err)
	}
	// There is never a second handshake, so the connection need not keep these alive.
	config.RootCAs, config.Certificates = nil, nil
	return secured, nil
}

// Close ends the connection without waiting for the member.
func (c *Client) Close() {
	_ = c.transport.Close()
	_ = c.http.Close()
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
