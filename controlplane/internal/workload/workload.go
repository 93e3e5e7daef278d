// Package workload is the way into a workload cluster: to its API, and through that to each server's etcd.
package workload

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/portforward"
)

const apiServerPort = 6443

// Link is a connection to a workload cluster's API, or the lack of one.
type Link struct {
	// Config is nil while the API cannot be reached.
	Config *rest.Config
	Live   client.Reader
	// Dial reaches a port of a static pod. If nil, it is a port-forward through the API.
	Dial func(ctx context.Context, pod string, port int) (net.Conn, error)

	Attempted   bool
	LastContact time.Time
}

// Connector finds the link to a Cluster.
type Connector func(ctx context.Context, cluster types.NamespacedName) Link

// Timeouts bound each exchange with a server, so that one that hangs cannot hold up the rest.
type Timeouts struct {
	Dial time.Duration
	Call time.Duration
}

// Cluster is a workload cluster for the length of one pass.
type Cluster struct {
	Link
	// Recent is a mirror where the pool keeps one, and otherwise the same as Fresh.
	Recent   Objects
	Timeouts Timeouts
	// EtcdAuthority is nil if we do not hold it.
	EtcdAuthority *pki.KeyPair

	site *site
}

// Connected reports whether the cluster's API could be reached when last tried.
func (c *Cluster) Connected() bool {
	return c.Config != nil
}

// Fresh reads from the cluster's API itself.
func (c *Cluster) Fresh() Objects {
	return liveObjects{c.Live}
}

// PodName is the name of a component's static pod on a Node.
func PodName(component state.Component, node string) string {
	return string(component) + "-" + node
}

func (c *Cluster) dial(ctx context.Context, component state.Component, node string, port int) (net.Conn, error) {
	switch {
	case !c.Connected():
		return nil, errors.New("the cluster's API cannot be reached")
	case c.Dial != nil:
		return c.Dial(ctx, PodName(component, node), port)
	}
	return portforward.Dial(ctx, c.Config, metav1.NamespaceSystem, PodName(component, node), port)
}

// CertificateExpiry is when the serving certificate of the API server on a Node expires.
func (c *Cluster) CertificateExpiry(ctx context.Context, node string, serverCA pki.KeyPair) (time.Time, error) {
	roots, err := cert.NewPoolFromBytes(serverCA.Cert)
	if err != nil {
		return time.Time{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Dial)
	defer cancel()
	conn, err := c.dial(ctx, state.APIServer, node, apiServerPort)
	if err != nil {
		return time.Time{}, err
	}
	defer conn.Close()
	secured := tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: "localhost", MinVersion: tls.VersionTLS12})
	if err := secured.HandshakeContext(ctx); err != nil {
		return time.Time{}, err
	}
	return secured.ConnectionState().PeerCertificates[0].NotAfter, nil
}

// WithNodes makes a change to the cluster's Nodes, which must be safe to repeat. The endpoint may still lead to a
// server whose member has just been removed, and which will never answer. So each attempt has a connection of its own,
// and the next begins without waiting for a slow one to end.
func (c *Cluster) WithNodes(ctx context.Context, change func(context.Context, corev1client.NodeInterface) error) error {
	const attempts, slow = 4, 250 * time.Millisecond
	if !c.Connected() {
		return errors.New("the cluster's API cannot be reached")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, attempts)
	for i := range attempts {
		go func() {
			select {
			case <-time.After(time.Duration(i*i) * slow):
				results <- client.IgnoreNotFound(c.onNewConnection(ctx, change))
			case <-ctx.Done():
				results <- ctx.Err()
			}
		}()
	}
	var err error
	for range attempts {
		if err = <-results; err == nil {
			break
		}
	}
	return err
}

func (c *Cluster) onNewConnection(ctx context.Context, change func(context.Context, corev1client.NodeInterface) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Call)
	defer cancel()
	tlsConfig, err := rest.TLSConfigFor(c.Config)
	if err != nil {
		return err
	}
	// The defaults take a proxy from the environment, unless the kubeconfig has named one.
	transport, err := rest.HTTPWrappersForConfig(c.Config, utilnet.SetOldTransportDefaults(&http.Transport{
		TLSClientConfig: tlsConfig, Proxy: c.Config.Proxy, DialContext: c.Config.Dial, DisableKeepAlives: true,
	}))
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(c.Config, &http.Client{Transport: transport})
	if err != nil {
		return err
	}
	return change(ctx, core.Nodes())
}
