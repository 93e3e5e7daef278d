// Package observe reads a control plane into a snapshot. It never writes, and it judges nothing.
//
// A failed read of the management cluster is an error. Whatever the workload cluster does not tell is unknown.
package observe

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/pki"
)

// Observer reads control planes.
type Observer struct {
	// Cached may lag, and may lack Secrets that have no cluster label. Live does neither.
	Cached, Live client.Reader
	Mapper       meta.RESTMapper
	Workloads    *workload.Pool
	Limiter      *ReadLimiter
	// Manager is nil outside a manager.
	Manager *objects.Manager
	// AnyNamespace says that the bootstrap controller follows references out of their namespace.
	AnyNamespace bool
	// WorkloadBudget, unless zero, bounds all questions to the workload cluster together.
	WorkloadBudget time.Duration
	// Now is time.Now if nil.
	Now func() time.Time

	// kinds maps an infrastructure provider's schema.GroupKind to what was last lookedUp.
	kinds       sync.Map
	comparisons comparisons
}

// Observation is a snapshot, with the objects and the connection that it came from.
type Observation struct {
	State     *state.ControlPlane
	Inventory *objects.Inventory
	// Workload is nil where there was nothing to ask: while paused or deleting, or without a Cluster.
	Workload *workload.Cluster
}

// Freshness says where the control plane, its Cluster, Machines, Nodes and pods are read. etcd is always asked afresh.
type Freshness bool

// The two kinds of read.
const (
	FromCache Freshness = false
	Live      Freshness = true
)

// Observe takes a snapshot. If the control plane does not exist, its error is the API's NotFound.
func (o *Observer) Observe(ctx context.Context, key types.NamespacedName, freshness Freshness) (*Observation, error) {
	reader, limiter := o.Cached, (*ReadLimiter)(nil)
	if freshness == Live {
		reader, limiter = o.Live, o.Limiter
	}
	// The wait comes before every read, so it makes nothing in the snapshot older.
	var inv *objects.Inventory
	err := limiter.Do(ctx, func(ctx context.Context) (err error) {
		inv, err = o.readInventory(ctx, reader, key)
		return err
	})
	if err != nil {
		o.comparisons.forget(key)
		return nil, err
	}
	seen := &Observation{Inventory: inv, State: describe(inv, o.comparisons.of(key, inv, freshness), o.now())}
	observed := seen.State

	switch {
	case inv.Cluster == nil || observed.Paused:
	case observed.Deleting:
		observed.Cluster.Workers, err = readWorkers(ctx, reader, inv.Cluster)
	case !observed.Cluster.Deleting:
		if err = o.readCredentials(ctx, inv, observed); err != nil {
			return nil, err
		}
		o.askWorkload(ctx, key, seen, freshness)
		err = errors.Join(o.readReferences(ctx, inv, observed), o.readFleet(ctx, observed), o.readLeftovers(ctx, seen))
	}
	if err != nil {
		return nil, err
	}
	return seen, nil
}

func (o *Observer) askWorkload(ctx context.Context, key types.NamespacedName, seen *Observation, freshness Freshness) {
	if o.WorkloadBudget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.WorkloadBudget)
		defer cancel()
	}
	seen.Workload = o.open(ctx, key, seen)
	o.readWorkload(ctx, seen, freshness)
}

func (o *Observer) open(ctx context.Context, key types.NamespacedName, seen *Observation) *workload.Cluster {
	var nodes []string
	for _, machine := range seen.State.Machines {
		nodes = append(nodes, machine.Node.Name)
	}
	var etcdCA *pki.KeyPair
	if pair, usable := seen.Inventory.CA(pki.EtcdServerCA); usable {
		etcdCA = &pair
	}
	return o.Workloads.Open(ctx, key, seen.Inventory.ClusterKey(), nodes, etcdCA)
}

func (o *Observer) now() time.Time {
	if o.Now != nil {
		return o.Now()
	}
	return time.Now()
}
