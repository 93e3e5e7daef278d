package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/observer"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// The last byte of each address in a cluster's range.
const (
	balancerByte  = 1
	firstHostByte = 10
	places        = 20
)

// Cluster is one cluster's hosts and load balancer.
type Cluster struct {
	site *Site
	name string
	// block is the third byte of its addresses.
	block int
	dir   string
	// owner says who has claimed its name.
	owner atomic.Pointer[string]

	recorder timeline.Recorder
	observer atomic.Pointer[observer.Observer]
	// key is the Cluster's namespace and name, once it is observed.
	key   atomic.Pointer[types.NamespacedName]
	admin atomic.Pointer[control.Admin]

	// placing makes containers come and go one at a time, and guards the three fields below it.
	placing  sync.Mutex
	spec     v1alpha1.LabClusterSpec
	balancer string
	traps    []control.Trap

	mu    sync.Mutex
	hosts []*host
}

func (c *Cluster) address(last int) string { return c.site.address(c.block, last) }

func (c *Cluster) endpoint() string { return kube.APIAddress(c.address(balancerByte)) }

func (c *Cluster) allHosts() []*host {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.hosts)
}

func (c *Cluster) liveHost(matches func(*host) bool) *host {
	h, _ := find(c.allHosts(), "", func(h *host) bool { return !h.State().Deleted && matches(h) })
	return h
}

// observe starts the cluster's observer, unless it has one.
func (c *Cluster) observe(name types.NamespacedName, management *rest.Config) {
	o := observer.New(observer.Config{
		Management: management, Cluster: name, Recorder: &c.recorder, AuditLog: c.site.AuditLog(), Access: c.access,
	})
	if c.observer.CompareAndSwap(nil, o) {
		c.key.Store(&name)
		go func() {
			if err := o.Run(c.site.life); err != nil {
				slog.Error("The observer failed", "cluster", name, "error", err)
			}
		}()
	}
}

func (c *Cluster) access() (observer.Access, bool) {
	admin := c.admin.Load()
	if admin == nil {
		return observer.Access{}, false
	}
	api, apiErr := admin.API.TLS()
	etcd, etcdErr := admin.Etcd.TLS()
	return observer.Access{Endpoint: c.endpoint(), API: api, Etcd: etcd}, apiErr == nil && etcdErr == nil
}

func (c *Cluster) look(ctx context.Context) {
	if o := c.observer.Load(); o != nil {
		o.Look(ctx)
	}
}

// finishing reports whether the hosts must stay on, for the last writes to be read back.
func (c *Cluster) finishing() bool {
	o := c.observer.Load()
	return o != nil && o.Finishing()
}

func (c *Cluster) report(ctx context.Context) (timeline.Report, error) {
	o := c.observer.Load()
	if o == nil {
		return timeline.Report{}, fmt.Errorf("cluster %s is not observed", c.name)
	}
	return o.Report(ctx), nil
}

// State describes the cluster.
func (c *Cluster) State(ctx context.Context) control.Cluster {
	state := control.Cluster{Endpoint: c.endpoint(), Backends: c.backends(ctx)}
	if admin := c.admin.Load(); admin != nil {
		state.API, state.Etcd = admin.API, admin.Etcd
	}
	for _, h := range c.allHosts() {
		state.Machines = append(state.Machines, h.State())
	}
	return state
}

// provision applies a LabCluster's spec, and returns the load balancer's address.
func (c *Cluster) provision(ctx context.Context, spec v1alpha1.LabClusterSpec) (string, error) {
	c.placing.Lock()
	defer c.placing.Unlock()
	if len(spec.Hosts) > places {
		return "", fmt.Errorf("a cluster has at most %d real hosts", places)
	}
	var err error
	if c.spec = spec; c.balancer == "" {
		c.balancer, err = c.startBalancer(ctx)
	}
	return c.address(balancerByte), err
}

// freePlace takes the first free host of a pool. Without one, it reuses an address only when it has run out of new ones.
func (c *Cluster) freePlace() (address, hostname string, found bool) {
	pool, first := c.spec.Hosts, 0
	if len(pool) == 0 {
		pool, first = make([]v1alpha1.Host, places), len(c.allHosts())
	}
	for i := range pool {
		place := (first + i) % len(pool)
		address := c.address(firstHostByte + place)
		if c.liveHost(func(h *host) bool { return h.guest.Address == address }) == nil {
			return address, pool[place].Name, true
		}
	}
	return "", "", false
}

// PowerOn boots a LabMachine's host from a NoCloud seed, unless it has one. It returns nil while no host is free.
func (c *Cluster) PowerOn(request control.HostRequest) (*control.Machine, error) {
	c.placing.Lock()
	defer c.placing.Unlock()
	if h := c.liveHost(func(h *host) bool { return h.labMachine == request.Name }); h != nil {
		return new(h.State()), nil
	}
	address, hostname, free := c.freePlace()
	if !free {
		return nil, nil
	}
	var trap control.Trap
	if i := slices.IndexFunc(c.traps, func(t control.Trap) bool { return t.Worker != request.ControlPlane }); i >= 0 {
		trap = c.traps[i]
		c.traps = slices.Delete(c.traps, i, i+1)
	}
	spec := hostSpec{
		container: container{name: c.site.id + "-" + request.Machine, address: address},
		machine:   request.Machine, labMachine: request.Name, hostname: cmp.Or(hostname, request.Name),
		providerID: request.ProviderID, userData: request.UserData, trap: trap,
	}
	if request.PreloadedVersion != "" {
		spec.options = c.site.preload(request.PreloadedVersion)
	}
	h, err := c.addHost(c.site.life, spec)
	if err != nil {
		return nil, err
	}
	go func() {
		if err := h.bootUnlessPaused(c.site.life); err != nil {
			slog.Error("A host did not boot", "machine", h.machine, "error", err)
		}
	}()
	return new(h.State()), nil
}

// Release deletes a LabMachine's host, or returns how long that is still to run.
func (c *Cluster) Release(ctx context.Context, labMachine string) (time.Duration, error) {
	h := c.liveHost(func(h *host) bool { return h.labMachine == labMachine })
	if h == nil {
		return 0, nil
	}
	if c.finishing() {
		return 100 * time.Millisecond, nil
	}
	return 0, h.delete(ctx)
}

// End removes the cluster's containers. Its timeline stays.
func (c *Cluster) End(ctx context.Context) error {
	c.placing.Lock()
	defer c.placing.Unlock()
	var errs []error
	for _, h := range c.allHosts() {
		errs = append(errs, h.delete(ctx))
	}
	if c.balancer != "" {
		errs, c.balancer = append(errs, remove(ctx, c.balancer, "")), ""
	}
	return errors.Join(errs...)
}

func (c *Cluster) trap(trap control.Trap) error {
	if trap.PauseAt != "" && trap.PauseAt != control.BeforeBoot {
		return fmt.Errorf("a real host can pause only at %s", control.BeforeBoot)
	}
	c.placing.Lock()
	defer c.placing.Unlock()
	c.traps = append(c.traps, trap)
	return nil
}
