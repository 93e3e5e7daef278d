package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/pki"
)

// firstContact is how long to wait for the first attempt to connect to a cluster. After that it counts as attempted.
const firstContact = 30 * time.Second

// Connections keeps a connection open to each etcd member of one cluster between passes. A probe then costs two small
// calls, not two TLS handshakes and a port-forward. Its zero value is ready for use.
type Connections struct {
	// mu guards byNode, which the probes of a pass and the jobs in the background share.
	mu     sync.Mutex
	byNode map[string]*connection
	// since is the time of the first Open.
	since time.Time
	// endpoint and the two CAs are what the open connections were made with.
	endpoint, serverCA, etcdCA string
}

// connection is the etcd client for one Node. It has its own lock, because two Machines name one Node if a dead
// server's host is used again.
type connection struct {
	sync.Mutex

	client *etcd.Client
}

// Open returns the workload cluster for one pass, and closes the connections to all but the given Nodes.
func (c *Connections) Open(link Link, timeouts Timeouts, nodes []string, etcdCA *pki.KeyPair) *Cluster {
	if c.trustChanged(link, etcdCA) {
		nodes = nil
	}
	c.keepOnly(nodes)
	c.since = cmp.Or(c.since, time.Now())
	link.Attempted = link.Attempted || time.Since(c.since) > firstContact
	return &Cluster{Link: link, Timeouts: timeouts, EtcdCA: etcdCA, connections: c}
}

// Close closes every connection. They can be opened again.
func (c *Connections) Close() {
	c.keepOnly(nil)
	c.since = time.Time{}
}

// trustChanged records the endpoint and the CAs, and reports whether they have changed. Connections made with the old
// ones would go on answering, and hide that no new one can be made. A link that is down counts as unchanged, because
// without a quorum the open connections are the only way to etcd.
func (c *Connections) trustChanged(link Link, etcdCA *pki.KeyPair) bool {
	before := [...]string{c.endpoint, c.serverCA, c.etcdCA}
	if link.Config != nil {
		c.endpoint, c.serverCA = link.Config.Host, string(link.Config.CAData)
	}
	if etcdCA != nil {
		c.etcdCA = string(etcdCA.Cert)
	}
	return before != [...]string{c.endpoint, c.serverCA, c.etcdCA}
}

func (c *Connections) on(node string) *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byNode == nil {
		c.byNode = map[string]*connection{}
	}
	if c.byNode[node] == nil {
		c.byNode[node] = &connection{}
	}
	return c.byNode[node]
}

func (c *Connections) keepOnly(nodes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for node, open := range c.byNode {
		if !slices.Contains(nodes, node) {
			open.disconnect()
			delete(c.byNode, node)
		}
	}
}

func (c *connection) disconnect() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

// WithEtcd makes calls to the etcd on a Node. They must be safe to repeat: a kept connection may have died with the
// API server that carried it, and then they are made again on a new one.
func (c *Cluster) WithEtcd(ctx context.Context, node string, calls func(context.Context, *etcd.Client) error) error {
	open := c.connections.on(node)
	open.Lock()
	defer open.Unlock()
	attempt := func() error {
		ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Call)
		defer cancel()
		err := calls(ctx, open.client)
		if err != nil && !etcd.Refused(err) {
			open.disconnect()
		}
		return err
	}
	if open.client != nil {
		if err := attempt(); open.client != nil {
			return err
		}
	}
	var err error
	if open.client, err = c.openEtcd(ctx, node); err != nil {
		return err
	}
	return attempt()
}

// WithOwnEtcd makes a long call on a separate connection, so that no probe has to wait for it.
func (c *Cluster) WithOwnEtcd(ctx context.Context, node string, call func(*etcd.Client) error) error {
	member, err := c.openEtcd(ctx, node)
	if err != nil {
		return err
	}
	defer member.Close()
	return call(member)
}

func (c *Cluster) openEtcd(ctx context.Context, node string) (*etcd.Client, error) {
	if c.EtcdCA == nil {
		return nil, errors.New("the etcd CA is missing")
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Dial)
	defer cancel()
	conn, err := c.dial(ctx, state.Etcd, node, etcd.ClientPort)
	if err != nil {
		return nil, err
	}
	return etcd.Open(ctx, conn, *c.EtcdCA)
}

// ActivePeers returns how much the member on a Node has received from each peer to which it is connected.
func (c *Cluster) ActivePeers(ctx context.Context, node string) (etcd.Traffic, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Dial)
	defer cancel()
	conn, err := c.dial(ctx, state.Etcd, node, etcd.MetricsPort)
	if err != nil {
		return nil, err
	}
	return etcd.ActivePeers(ctx, conn)
}
