// Package cluster is the ground under workload clusters: for each a range of addresses, its machines, its load balancer
// and its observer.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/machine"
	"github.com/drover-capi/drover/test/lab/tools"
)

const maxClusters = 254

// Config is what every cluster needs.
type Config struct {
	// Network is the lab's /16. Each cluster gets a /24 of it, other than the first.
	Network    netip.Prefix
	Dir        string
	Tools      tools.Set
	Management *rest.Config
	AuditLog   string
}

// Registry holds a lab's clusters, and keeps ended ones until their names are used again.
type Registry struct {
	config Config
	life   context.Context // Clusters outlive the requests that make them.

	mu       sync.Mutex
	clusters map[types.NamespacedName]*Cluster
	made     int
}

// NewRegistry returns a Registry whose clusters end with ctx.
func NewRegistry(ctx context.Context, config Config) *Registry {
	return &Registry{config: config, life: ctx, clusters: map[types.NamespacedName]*Cluster{}}
}

// Ensure returns the cluster of that name which has not ended, and makes it if need be.
func (r *Registry) Ensure(name types.NamespacedName) (*Cluster, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.clusters[name]; c != nil && !c.ended() {
		return c, nil
	}
	if len(validation.IsDNS1123Label(name.Namespace))+len(validation.IsDNS1123Subdomain(name.Name)) > 0 {
		return nil, fmt.Errorf("%q is not a cluster's namespace and name", name)
	}
	for range maxClusters {
		r.made++
		base := r.config.Network.Addr().As4()
		base[2] = byte((r.made-1)%maxClusters + 1)
		network := netip.PrefixFrom(netip.AddrFrom4(base), 24)
		if !slices.ContainsFunc(r.all(), func(c *Cluster) bool { return c.network == network && !c.ended() }) {
			dir := filepath.Join(r.config.Dir, fmt.Sprintf("%s_%s_%d", name.Namespace, name.Name, r.made))
			r.clusters[name] = newCluster(r.life, r.config, name, network, dir)
			return r.clusters[name], nil
		}
	}
	return nil, fmt.Errorf("a lab holds at most %d clusters", maxClusters)
}

func (r *Registry) all() []*Cluster { return slices.Collect(maps.Values(r.clusters)) }

// ErrUnknown means that the lab has never had a cluster or machine of that name.
var ErrUnknown = errors.New("the lab has no")

// Get returns a cluster, even one that has ended.
func (r *Registry) Get(name types.NamespacedName) (*Cluster, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.clusters[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%w cluster %s", ErrUnknown, name)
}

// Names returns the names of all clusters, in order.
func (r *Registry) Names() []types.NamespacedName {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Keys(r.clusters), func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
}

// Machine returns the machine of a Cluster API Machine, even a deleted one.
func (r *Registry) Machine(name types.NamespacedName) (*machine.Machine, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.clusters {
		for _, h := range slices.Backward(c.allHosts()) {
			if c.name.Namespace == name.Namespace && h.request.Machine == name.Name {
				return h.Machine, nil
			}
		}
	}
	return nil, fmt.Errorf("%w machine %s", ErrUnknown, name)
}
