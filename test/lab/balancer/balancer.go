// Package balancer is a cluster's control-plane endpoint: a TCP proxy with health checks.
package balancer

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/relay"
)

const (
	// InternalPort reaches a healthy API server whatever the mode, for the controllers that real servers run themselves.
	InternalPort = "6444"

	failuresToDrop = 2
	checkTimeout   = 2 * time.Second
)

// Server is a machine behind the balancer.
type Server interface {
	Address() string
	PoweredOn() bool
	// Excluded reports whether the server has seen that its Node is to be left out of load balancers.
	Excluded() bool
	// Ready asks its API server.
	Ready(ctx context.Context) error
}

// Balancer is one cluster's endpoint.
type Balancer struct {
	behaviour func() v1alpha1.BalancerBehaviour
	changed   func(address string, inService bool)

	mu       sync.Mutex
	backends []*backend
	holder   *backend
	turn     int
}

type backend struct {
	Server

	checks   *process.Task
	failures int
	// wasReady is set once it has passed a check.
	wasReady bool
	// cut is closed when it is dropped, and nil while it is out of service.
	cut chan struct{}
}

// Start listens on an address until ctx ends. It calls changed when a server enters or leaves service.
func Start(
	ctx context.Context, address string, behaviour func() v1alpha1.BalancerBehaviour, changed func(string, bool),
) (*Balancer, error) {
	b := &Balancer{behaviour: behaviour, changed: changed}
	for front, back := range map[string]string{"6443": "6443", "9345": "9345", InternalPort: "6443"} {
		if _, err := relay.Listen(ctx, net.JoinHostPort(address, front), func(ctx context.Context, conn net.Conn) {
			b.serve(ctx, conn, back, front == InternalPort)
		}); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Add starts to check a server, until ctx ends or it is removed.
func (b *Balancer) Add(ctx context.Context, server Server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	added := &backend{Server: server, failures: failuresToDrop}
	added.checks = process.Go(ctx, func(ctx context.Context) { b.check(ctx, added) })
	b.backends = append(b.backends, added)
}

// Remove forgets a server.
func (b *Balancer) Remove(server Server) {
	b.mu.Lock()
	i := slices.IndexFunc(b.backends, func(k *backend) bool { return k.Server == server })
	if i < 0 {
		b.mu.Unlock()
		return
	}
	removed := b.backends[i]
	b.backends = slices.Delete(b.backends, i, i+1)
	b.place(removed, false)
	b.settle()
	b.mu.Unlock()
	removed.checks.Stop()
}

// Backends returns the addresses that are in service.
func (b *Balancer) Backends() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var addresses []string
	for _, k := range b.backends {
		if k.cut != nil {
			addresses = append(addresses, k.Address())
		}
	}
	return addresses
}

func (b *Balancer) check(ctx context.Context, k *backend) {
	for {
		interval := v1alpha1.DurationOr(b.behaviour().CheckInterval, time.Second)
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, checkTimeout)
		err := k.Ready(attempt)
		cancel()
		b.mu.Lock()
		if k.failures++; err == nil {
			k.failures, k.wasReady = 0, true
		}
		b.settle()
		b.mu.Unlock()
		if process.Sleep(ctx, interval-time.Since(began)) != nil {
			return
		}
	}
}

func (k *backend) healthy() bool { return k.failures < failuresToDrop }

// settle decides which backends are in service.
func (b *Balancer) settle() {
	behaviour := b.behaviour()
	welcome := func(k *backend) bool { return !behaviour.HonourExclusion || !k.Excluded() }
	mayHold := func(k *backend) bool { return k.wasReady && k.PoweredOn() && welcome(k) }
	if !slices.Contains(b.backends, b.holder) || !mayHold(b.holder) {
		b.holder = nil
		if i := slices.IndexFunc(b.backends, func(k *backend) bool { return mayHold(k) && k.healthy() }); i >= 0 {
			b.holder = b.backends[i]
		}
	}
	for _, k := range b.backends {
		if behaviour.Mode == v1alpha1.VirtualIP {
			b.place(k, k == b.holder)
		} else {
			b.place(k, k.healthy() && welcome(k))
		}
	}
}

func (b *Balancer) place(k *backend, inService bool) {
	switch {
	case inService && k.cut == nil:
		k.cut = make(chan struct{})
		b.changed(k.Address(), true)
	case !inService && k.cut != nil:
		if !b.behaviour().KeepConnections {
			close(k.cut)
		}
		k.cut = nil
		b.changed(k.Address(), false)
	}
}

// route is a backend as it was when a connection came.
type route struct {
	address string
	cut     <-chan struct{}
}

// routes returns the backends in the order in which to try them.
func (b *Balancer) routes(internal bool) []route {
	b.mu.Lock()
	defer b.mu.Unlock()
	var routes []route
	for _, k := range b.backends {
		if internal && k.healthy() || !internal && k.cut != nil {
			routes = append(routes, route{address: k.Address(), cut: k.cut})
		}
	}
	b.turn++
	first := b.turn % max(len(routes), 1)
	return slices.Concat(routes[first:], routes[:first])
}

func (b *Balancer) serve(ctx context.Context, conn net.Conn, port string, internal bool) {
	for _, r := range b.routes(internal) {
		if r.relay(ctx, conn, port) == nil {
			return
		}
	}
}

func (r route) relay(ctx context.Context, conn net.Conn, port string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-r.cut:
			cancel()
		case <-ctx.Done():
		}
	}()
	return relay.To(ctx, conn, net.JoinHostPort(r.address, port))
}
