package workload

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/etcd"
	"github.com/drover-capi/drover/pkg/pki"
)

// firstContact is how long a cluster that nobody has even tried to reach passes for one that soon will be.
const firstContact = 30 * time.Second

// Pool keeps a connection open to each etcd member between passes: a probe then costs two small calls, not two TLS
// handshakes and a port-forward.
type Pool struct {
	Connect  Connector
	Timeouts Timeouts

	// controlPlanes maps the name of a control plane to its *site.
	controlPlanes sync.Map
}

// Open returns the workload cluster of a control plane, and closes the connections to Nodes that it no longer has.
func (p *Pool) Open(ctx context.Context, controlPlane, cluster types.NamespacedName, nodes []string, etcdCA *pki.KeyPair) *Cluster {
	stored, _ := p.controlPlanes.LoadOrStore(controlPlane, &site{byNode: map[string]*member{}, since: time.Now()})
	open := stored.(*site)
	link := p.Connect(ctx, cluster)
	if open.trustChanged(link, etcdCA) {
		open.disconnect()
	}
	open.keepOnly(nodes)
	link.Attempted = link.Attempted || time.Since(open.since) > firstContact
	return &Cluster{Link: link, Timeouts: p.Timeouts, EtcdCA: etcdCA, site: open}
}

// Forget closes every connection of a control plane.
func (p *Pool) Forget(controlPlane types.NamespacedName) {
	if stored, ok := p.controlPlanes.LoadAndDelete(controlPlane); ok {
		stored.(*site).keepOnly(nil)
	}
}

// site is what is kept of one workload cluster, and is shared by the probes of a pass. Passes over one control plane never overlap.
type site struct {
	mu     sync.Mutex
	byNode map[string]*member
	since  time.Time
	// endpoint and the two CAs are what the open connections were made with.
	endpoint, serverCA, etcdCA string
}

// trustChanged records what new connections would be made with, and reports whether the open ones were made otherwise.
// Those would go on answering, and hide that no new one can be made. A link that is down changes nothing: without a
// quorum, the open connections are the only way to etcd.
func (s *site) trustChanged(link Link, etcdCA *pki.KeyPair) bool {
	before := [...]string{s.endpoint, s.serverCA, s.etcdCA}
	if link.Config != nil {
		s.endpoint, s.serverCA = link.Config.Host, string(link.Config.CAData)
	}
	if etcdCA != nil {
		s.etcdCA = string(etcdCA.Cert)
	}
	return before != [...]string{s.endpoint, s.serverCA, s.etcdCA}
}

func (s *site) disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.byNode {
		open.disconnect()
	}
}

// member has a lock of its own because two Machines name one Node if a dead server's host is used again.
type member struct {
	sync.Mutex

	expiryRead   time.Time
	client       *etcd.Client
	failingSince time.Time
	removed      bool
	restsUntil   time.Time
	hearing      hearing
}

func (s *site) on(node string) *member {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNode[node] == nil {
		s.byNode[node] = &member{}
	}
	return s.byNode[node]
}

func (s *site) keepOnly(nodes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for node, open := range s.byNode {
		if !slices.Contains(nodes, node) {
			open.disconnect()
			delete(s.byNode, node)
		}
	}
}

func (m *member) disconnect() {
	if m.client != nil {
		m.client.Close()
		m.client = nil
	}
}

// WithEtcd makes calls to the etcd on a Node. They must be safe to repeat: a kept connection may have died with the
// API server that carried it, and then they are made again on a new one.
func (c *Cluster) WithEtcd(ctx context.Context, node string, calls func(context.Context, *etcd.Client) error) error {
	open := c.site.on(node)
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

// WithOwnEtcd makes a call that takes long, on a connection that no probe has to wait for.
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

// FailingSince notes the outcome of a probe that began at the given time, and returns when the current run of
// failures began.
func (c *Cluster) FailingSince(node string, began time.Time, failed bool) time.Time {
	probed := c.site.on(node)
	probed.Lock()
	defer probed.Unlock()
	switch {
	case !failed:
		probed.failingSince = time.Time{}
	case probed.failingSince.IsZero():
		probed.failingSince = began
	}
	return probed.failingSince
}

// NoteRemoved remembers that the member on a Node has been taken out of etcd.
func (c *Cluster) NoteRemoved(node string) {
	server := c.site.on(node)
	server.Lock()
	defer server.Unlock()
	server.removed = true
}

// Removed reports whether this process has taken the member on a Node out of etcd.
func (c *Cluster) Removed(node string) bool {
	server := c.site.on(node)
	server.Lock()
	defer server.Unlock()
	return server.removed
}

// NoteDefragmented has the member on a Node rest for ten times as long as that took, and for half a minute at least.
func (c *Cluster) NoteDefragmented(node string, took time.Duration) {
	server := c.site.on(node)
	server.Lock()
	defer server.Unlock()
	server.restsUntil = time.Now().Add(max(10*took, 30*time.Second))
}

// JustDefragmented reports whether the member on a Node is resting.
func (c *Cluster) JustDefragmented(node string) bool {
	server := c.site.on(node)
	server.Lock()
	defer server.Unlock()
	return time.Now().Before(server.restsUntil)
}

// ExpiryReadDue reports whether a server's certificate was last asked for at least an interval ago, and if so takes
// it that it is being asked for now.
func (c *Cluster) ExpiryReadDue(node string, now time.Time, interval time.Duration) bool {
	server := c.site.on(node)
	server.Lock()
	defer server.Unlock()
	due := now.Sub(server.expiryRead) >= interval
	if due {
		server.expiryRead = now
	}
	return due
}
