// Package simulated stands in for workload clusters by the hundred. Each has Cluster API's in-memory API server, and an
// etcd that only keeps a member list. Its machines run nothing, and are ready as soon as they are powered on.
package simulated

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	inmemory "sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/runtime"
	"sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/server/api"
)

// A simulated cluster has one address, of those that real clusters leave free in each /24.
const (
	firstByte, lastByte = 4, 9
	perRange            = lastByte - firstByte + 1
	maxClusters         = 254 * perRange
)

// Fleet holds a lab's simulated clusters.
type Fleet struct {
	network netip.Prefix
	life    context.Context // Clusters outlive the requests that make them.
	objects inmemory.Manager
	api     http.Handler
	etcd    *etcdServer
	start   func() error

	mu       sync.Mutex
	clusters map[types.NamespacedName]*Cluster
	made     int
}

// NewFleet returns a Fleet whose clusters end with ctx.
func NewFleet(ctx context.Context, network netip.Prefix) *Fleet {
	f := &Fleet{network: network, life: ctx, clusters: map[types.NamespacedName]*Cluster{}}
	f.start = sync.OnceValue(func() (err error) {
		f.objects, f.etcd = inmemory.NewManager(clientgoscheme.Scheme), startEtcd(ctx)
		// A cluster's objects are kept under the host and port of its endpoint.
		server := api.NewAPIServerHandler(f.objects, logr.Discard(), func(host string) (string, error) { return host, nil })
		if f.api, err = resumableWatches(ctx, f.objects, server); err != nil {
			return err
		}
		return f.objects.Start(logr.NewContext(ctx, logr.Discard()))
	})
	return f
}

// Find returns nil for a cluster that is not simulated. It keeps ended ones until their names are used again.
func (f *Fleet) Find(name types.NamespacedName) *Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.clusters[name]
}

// Provision returns the address of a cluster, which it makes if need be.
func (f *Fleet) Provision(name types.NamespacedName) (string, error) {
	if err := f.start(); err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.clusters[name]; c != nil && c.life.Err() == nil {
		return c.address, nil
	}
	if f.made == maxClusters {
		return "", fmt.Errorf("a lab simulates at most %d clusters in its life", maxClusters)
	}
	address := f.network.Addr().As4()
	address[2], address[3] = byte(1+f.made/perRange), byte(firstByte+f.made%perRange)
	f.made++
	f.clusters[name] = newCluster(f, netip.AddrFrom4(address).String())
	return f.clusters[name].address, nil
}
