// Package observe reads the state of a control plane. It never writes, and it holds no policy.
//
// A failed read of the management cluster is an error. Whatever the workload cluster does not tell is unknown, and so
// is whatever a skipped read would have told.
package observe

import (
	"context"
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
	Connect      workload.Connector
	Timeouts     workload.Timeouts
	// Manager is nil outside a manager.
	Manager *objects.Manager
	// AnyNamespace says that the bootstrap controller follows references out of their namespace.
	AnyNamespace bool
	// WorkloadBudget, unless zero, bounds all questions to the workload cluster together.
	WorkloadBudget time.Duration
	// Now is time.Now if nil.
	Now func() time.Time

	// kinds maps an infrastructure provider's schema.GroupKind to what was last lookedUp.
	kinds sync.Map
}

// Observation is the observed state, with the objects and the connection that it came from.
type Observation struct {
	State     *state.ControlPlane
	Inventory *objects.Inventory
	// Workload is nil where there was nothing to ask: while the control plane or its Cluster is deleted, or without a
	// Cluster.
	Workload *workload.Cluster

	memory *Memory
}

// Freshness says where the control plane, its Cluster, Machines, Nodes and pods are read. etcd is always asked afresh.
type Freshness bool

// The two kinds of read.
const (
	FromCache Freshness = false
	Live      Freshness = true
)

func (o *Observer) reader(freshness Freshness) client.Reader {
	if freshness == Live {
		return o.Live
	}
	return o.Cached
}

// ObserveOnce makes every read, live and with no memory, for a command. If the control plane does not exist, its error
// is the API's NotFound.
func (o *Observer) ObserveOnce(ctx context.Context, key types.NamespacedName) (*Observation, error) {
	inv, err := o.ReadInventory(ctx, key, Live)
	if err != nil {
		return nil, err
	}
	var memory Memory
	defer memory.Close()
	seen, err := o.Observe(ctx, inv, &memory, Live)
	if err != nil {
		return nil, err
	}
	return seen, o.ReadSkipped(ctx, seen, seen.State.Skipped)
}

// Observe adds the credentials and the workload cluster to an inventory, and describes it all.
func (o *Observer) Observe(
	ctx context.Context, inv *objects.Inventory, memory *Memory, freshness Freshness,
) (*Observation, error) {
	observed := Describe(inv, o.now())
	seen := &Observation{Inventory: inv, State: observed, memory: memory}
	var err error
	switch {
	case inv.Cluster == nil:
	case observed.Deleting:
		observed.Cluster.Workers, err = readWorkers(ctx, o.reader(freshness), inv)
	case !observed.Cluster.Deleting:
		if err = o.readCredentials(ctx, inv, observed); err != nil {
			return nil, err
		}
		observed.Skipped = state.References | state.RolloutSlots
		o.askWorkload(ctx, seen, freshness)
		err = o.readRestored(ctx, seen)
	}
	return seen, err
}

func (o *Observer) askWorkload(ctx context.Context, seen *Observation, freshness Freshness) {
	if o.WorkloadBudget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.WorkloadBudget)
		defer cancel()
	}
	var nodes []string
	for _, machine := range seen.State.Machines {
		nodes = append(nodes, machine.Node.Name)
	}
	var etcdCA *pki.KeyPair
	if pair, usable := seen.Inventory.CA(pki.EtcdServerCA); usable {
		etcdCA = &pair
	}
	link := o.Connect(ctx, seen.Inventory.ClusterKey())
	seen.memory.track(seen.State.Machines)
	seen.Workload = seen.memory.connections.Open(link, o.Timeouts, nodes, etcdCA)
	o.readWorkload(ctx, seen, freshness)
}

func (o *Observer) now() time.Time {
	if o.Now != nil {
		return o.Now()
	}
	return time.Now()
}
