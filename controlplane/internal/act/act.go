// Package act carries out decisions. It holds no policy.
//
// The process may die between any two writes, and a write may succeed while reporting an error. So each write can be
// repeated, and each is conditional on the version of the object that the decision was made from.
package act

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/inventory"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// Actor acts on one observation of a control plane, and keeps its inventory current with what it writes.
type Actor struct {
	Client client.Client
	// Live reads what is not worth a cache.
	Live client.Reader

	*inventory.Inventory
	Snapshot *state.Snapshot
	Workload *workload.Cluster
}

// Take makes a step.
func (a *Actor) Take(ctx context.Context, step plan.Step) error {
	switch step.Action {
	case plan.MintAuthorities:
		return a.mintAuthorities(ctx)
	case plan.AdoptMachine:
		return a.adopt(ctx, a.Server(step.Machine))
	case plan.CreateMachine:
		return a.createMachine(ctx, step)
	case plan.SweepMachine:
		return a.sweep(ctx)
	case plan.MarkInitialized:
		return a.markInitialized(ctx)
	case plan.MoveLeader:
		return a.moveLeader(ctx, step)
	case plan.DeleteMachine:
		return a.deleteMachine(ctx, step)
	case plan.ExcludeNode:
		return a.excludeNode(ctx, a.Server(step.Machine))
	case plan.RemoveMember:
		return a.removeMember(ctx, step)
	case plan.ReleaseMachine:
		return a.release(ctx, step)
	case plan.DeleteMachines:
		return a.deleteMachines(ctx)
	case plan.RemoveFinalizers:
		return a.removeFinalizers(ctx)
	}
	return fmt.Errorf("unknown action %q", step.Action)
}

// edit writes what a change does to an object, if anything, unless someone else has written to it since it was read.
func (a *Actor) edit(ctx context.Context, object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	change()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return a.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// EditStatus does for an object's status what edit does for the rest.
func (a *Actor) EditStatus(ctx context.Context, object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	change()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return a.Client.Status().Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// record writes down an intent on the control plane.
func record[T any](ctx context.Context, a *Actor, where inventory.Record[T], intent *T) error {
	var encodeErr error
	if err := a.edit(ctx, a.ControlPlane, func() { encodeErr = where.Write(a.ControlPlane, intent) }); err != nil {
		return fmt.Errorf("recording the intent: %w", err)
	}
	return encodeErr
}
