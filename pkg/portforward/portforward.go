// Package portforward reaches a port of a pod through its cluster's API server.
package portforward

import (
	"context"
	"net"
	"net/http"

	"k8s.io/client-go/rest"
	// Cluster API does not keep this package stable, so only this file may use it.
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/proxy"
)

// Dial opens a connection. The context bounds the dialling, not the life of the connection.
func Dial(ctx context.Context, config *rest.Config, namespace, pod string, port int) (net.Conn, error) {
	config = rest.CopyConfig(config)
	// The dialer does not pass its context on to the upgrade request.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return next.RoundTrip(r.WithContext(ctx)) })
	})
	dialer, err := proxy.NewDialer(proxy.Proxy{Kind: "pods", Namespace: namespace, KubeConfig: config, Port: port})
	if err != nil {
		return nil, err
	}

	// Nor does it watch the context while it opens its streams.
	type outcome struct {
		conn net.Conn
		err  error
	}
	dialled := make(chan outcome)
	go func() {
		conn, err := dialer.DialContextWithAddr(context.WithoutCancel(ctx), pod)
		select {
		case dialled <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case result := <-dialled:
		return result.conn, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
