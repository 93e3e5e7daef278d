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
	Turns        *Turns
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
	Snapshot  *state.Snapshot
	Inventory *objects.Inventory
	// Workload is nil where there was nothing to ask: while paused or deleting, or without a Cluster.
	Workload *workload.Cluster
}

// Freshness says where the control plane, its Cluster and its Machines are read. etcd is always asked afresh.
type Freshness bool

// The two kinds of read.
const (
	FromCache Freshness = false
	Live      Freshness = true
)

// Observe takes a snapshot. If the control plane does not exist, its error is the API's NotFound.
func (o *Observer) Observe(ctx context.Context, key types.NamespacedName, freshness Freshness) (*Observation, error) {
	reader, turns := o.Cached, (*Turns)(nil)
	if freshness == Live {
		reader, turns = o.Live, o.Turns
	}
	// The wait comes before every read, so it makes nothing in the snapshot older.
	var inv *objects.Inventory
	err := turns.Take(ctx, func(ctx context.Context) (err error) {
		inv, err = o.readInventory(ctx, reader, key)
		return err
	})
	if err != nil {
		o.comparisons.forget(key)
		return nil, err
	}
	seen := &Observation{Inventory: inv, Snapshot: describe(inv, o.comparisons.of(key, inv, freshness), o.now())}
	snapshot := seen.Snapshot

	switch {
	case inv.Cluster == nil || snapshot.Paused:
	case snapshot.Deleting:
		snapshot.Cluster.Workers, err = readWorkers(ctx, reader, inv.Cluster)
	case !snapshot.Cluster.Deleting:
		if err = o.readCredentials(ctx, inv, snapshot); err != nil {
			return nil, err
		}
		o.askWorkload(ctx, key, seen)
		err = errors.Join(o.readReferences(ctx, inv, snapshot), o.readFleet(ctx, snapshot), o.readLeftovers(ctx, seen))
	}
	if err != nil {
		return nil, err
	}
	return seen, nil
}

func (o *Observer) askWorkload(ctx context.Context, key types.NamespacedName, seen *Observation) {
	if o.WorkloadBudget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.WorkloadBudget)
		defer cancel()
	}
	seen.Workload = o.open(ctx, key, seen)
	o.readWorkload(ctx, seen)
}

func (o *Observer) open(ctx context.Context, key types.NamespacedName, seen *Observation) *workload.Cluster {
	var nodes []string
	for _, machine := range seen.Snapshot.Machines {
		nodes = append(nodes, machine.Node.Name)
	}
	var etcdAuthority *pki.KeyPair
	if pair, usable := seen.Inventory.Authority(pki.EtcdServerCA); usable {
		etcdAuthority = &pair
	}
	return o.Workloads.Open(ctx, key, seen.Inventory.ClusterKey(), nodes, etcdAuthority)
}

func (o *Observer) now() time.Time {
	if o.Now != nil {
		return o.Now()
	}
	return time.Now()
}
