// Package workload holds the connections to a workload cluster: to its API, and through that to each server's etcd.
package workload

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/pki"
)

const apiServerPort = 6443

var errNotConnected = errors.New("the cluster's API cannot be reached")

// Link is a connection to a workload cluster's API, or the lack of one.
type Link struct {
	// Config is nil while the API cannot be reached.
	Config *rest.Config
	Live   client.Reader
	// Cached has the Nodes and static pods, as CacheOptions trims them. It is nil outside a manager.
	Cached client.Reader
	// Dial reaches a port of a static pod. If nil, it is a port-forward through the API.
	Dial func(ctx context.Context, pod string, port int) (net.Conn, error)

	// Attempted is false until a connection has been made or has failed.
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
	Timeouts Timeouts
	// EtcdCA is nil if we do not hold it.
	EtcdCA *pki.KeyPair

	connections *Connections
}

// Connected reports whether the cluster's API could be reached when last tried.
func (c *Cluster) Connected() bool {
	return c.Config != nil
}

// ReadsEtcd reports whether the API serves a read of one object, which proves that its datastore has a quorum.
//
// If it does not, the connection is closed, and with it the cache's watches. An API server whose member has left etcd
// keeps its connections and passes ClusterCache's health check, so nothing else would move us to another one.
func (c *Cluster) ReadsEtcd(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Call)
	defer cancel()
	ctx, closeConnection := manager.TraceConnection(ctx)
	err := c.Live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &corev1.Namespace{})
	if errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsInternalError(err) {
		closeConnection()
	}
	return client.IgnoreNotFound(err) == nil
}

// Answers reports whether the API tells its version, which it does even without a quorum.
func (c *Cluster) Answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Call)
	defer cancel()
	server, err := discovery.NewDiscoveryClientForConfig(c.Config)
	return err == nil && server.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error() == nil
}

// PodName is the name of a component's static pod on a Node.
func PodName(component state.Component, node string) string {
	return string(component) + "-" + node
}

func (c *Cluster) dial(ctx context.Context, component state.Component, node string, port int) (net.Conn, error) {
	switch {
	case !c.Connected():
		return nil, errNotConnected
	case c.Dial != nil:
		return c.Dial(ctx, PodName(component, node), port)
	}
	return portForward(ctx, c.Config, PodName(component, node), port)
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
