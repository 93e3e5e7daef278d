package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/machine"
)

// host is a machine in its place.
type host struct {
	*machine.Machine

	cluster *Cluster
	request control.HostRequest
	place   int
	// released is when its deletion was first asked for.
	released time.Time
}

// Ready implements balancer.Server.
func (h *host) Ready(ctx context.Context) error {
	a := h.cluster.admin.Load()
	if a == nil {
		return errors.New("the cluster has no CAs yet")
	}
	return kube.Ready(ctx, a.http, h.Address())
}

func (c *Cluster) allHosts() []*host {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.hosts)
}

func (c *Cluster) liveHost(match func(*host) bool) *host {
	for _, h := range c.allHosts() {
		if !h.Deleted() && match(h) {
			return h
		}
	}
	return nil
}

// FaultsAt implements rke2.Cluster.
func (c *Cluster) FaultsAt(address string) *fault.State {
	if h := c.liveHost(func(h *host) bool { return h.Address() == address }); h != nil {
		return h.Faults()
	}
	return nil
}

// PowerOn gives a machine a place and boots it, unless it has one. It returns nil while no host is free.
func (c *Cluster) PowerOn(request control.HostRequest) (*control.Machine, error) {
	c.placing.Lock()
	defer c.placing.Unlock()
	if h := c.liveHost(func(h *host) bool { return h.request.Name == request.Name }); h != nil {
		return new(h.State()), nil
	}
	place, hostname, free := c.freePlace()
	if !free {
		return nil, nil
	}
	dir := filepath.Join(c.dir, request.Machine)
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	m, err := machine.New(c.life, machine.Spec{
		Name: request.Machine, Hostname: cmp.Or(hostname, request.Name), Address: c.address(firstHostByte + place),
		ProviderID: request.ProviderID, FailureDomain: request.FailureDomain, UserData: request.UserData,
		PreloadedVersion: request.PreloadedVersion, Trap: c.takeTrap(!request.ControlPlane),
		Management: c.config.Management, Dir: dir, Tools: c.config.Tools, Recorder: &c.Recorder, Cluster: c,
	})
	if err != nil {
		return nil, err
	}
	h := &host{Machine: m, cluster: c, request: request, place: place}
	c.mu.Lock()
	c.hosts = append(c.hosts, h)
	c.mu.Unlock()
	if request.ControlPlane {
		c.balancer.Load().Add(c.life, h)
	}
	return new(m.State()), nil
}

// freePlace takes the first free host of a pool. Without one, it reuses an address only when it has run out of new ones.
func (c *Cluster) freePlace() (place int, hostname string, found bool) {
	if c.balancer.Load() == nil || c.ended() {
		return 0, "", false
	}
	free := func(place int) bool { return c.liveHost(func(h *host) bool { return h.place == place }) == nil }
	if pool := c.spec.Load().Hosts; len(pool) > 0 {
		for place, h := range pool {
			if free(place) {
				return place, h.Name, true
			}
		}
		return 0, "", false
	}
	const places = lastHostByte - firstHostByte + 1
	for i := range places {
		if place := (len(c.allHosts()) + i) % places; free(place) {
			return place, "", true
		}
	}
	return 0, "", false
}

// Release deletes a LabMachine's machine, or returns how long that is still to run.
func (c *Cluster) Release(ctx context.Context, name string) (time.Duration, error) {
	c.placing.Lock()
	defer c.placing.Unlock()
	h := c.liveHost(func(h *host) bool { return h.request.Name == name })
	if h == nil {
		return 0, nil
	}
	if h.released.IsZero() {
		h.released = time.Now()
	}
	if left := time.Until(h.released.Add(c.spec.Load().PowerOffDelay.Duration)); left > 0 {
		return left, nil
	}
	if c.Observer.Finishing() {
		return 100 * time.Millisecond, nil
	}
	defer c.balancer.Load().Remove(h)
	return 0, h.Delete(ctx)
}

// Trap queues a trap.
func (c *Cluster) Trap(trap control.Trap) error {
	switch {
	case trap.PauseAt != "" && !slices.Contains(control.Stages(), trap.PauseAt):
		return fmt.Errorf("unknown stage %q: choose from %v", trap.PauseAt, control.Stages())
	case trap.Worker && trap.PauseAt != "" && trap.PauseAt != control.BeforeBoot:
		return fmt.Errorf("a worker can pause only at %s", control.BeforeBoot)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traps = append(c.traps, trap)
	return nil
}

// Disarm drops the queued traps.
func (c *Cluster) Disarm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traps = nil
}

func (c *Cluster) takeTrap(worker bool) (trap control.Trap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.traps, func(t control.Trap) bool { return t.Worker == worker }); i >= 0 {
		trap, c.traps = c.traps[i], slices.Delete(slices.Clone(c.traps), i, i+1)
	}
	return trap
}
