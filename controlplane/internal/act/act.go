// Package act carries out decisions. It holds no policy.
//
// The process may die between any two writes, and a write may succeed while reporting an error. So each write can be
// repeated, and is conditional on the version of the object that the decision was made from, wherever a later one
// could change that decision.
package act

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/inplace"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/updater"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// Actor acts on one observation of a control plane, and keeps its inventory current with what it writes.
type Actor struct {
	Client client.Client
	// Live reads from the API server, for objects that are not worth caching.
	Live   client.Reader
	Shared *Shared
	Jobs   *Jobs

	*objects.Inventory
	State    *state.ControlPlane
	Workload *workload.Cluster
}

// Shared is what all control planes of a manager have in common.
type Shared struct {
	// AnyNamespace lets a spec name Secrets in other namespaces.
	AnyNamespace bool
	Identity     inplace.Identity
	// Updater is nil unless the manager runs it.
	Updater *updater.Updater
	// Saves limits the snapshots that are saved at once.
	Saves *semaphore.Weighted

	takingSlot sync.Mutex
}

// Execute takes a step.
func (a *Actor) Execute(ctx context.Context, step plan.Step) Outcome {
	outcome := a.execute(ctx, step)
	if outcome.Err != nil {
		outcome.Err = fmt.Errorf("could not %s: %w", step.What(), outcome.Err)
	}
	return outcome
}

//nolint:funlen // It has one case for each action.
func (a *Actor) execute(ctx context.Context, step plan.Step) Outcome {
	var err error
	//exhaustive:enforce
	switch step.Action {
	case plan.GenerateCAs:
		err = a.generateCAs(ctx)
	case plan.AdoptMachine:
		err = a.claim(ctx, a.Server(step.Machine).Machine)
	case plan.CreateMachine:
		err = a.createMachine(ctx, step)
	case plan.SweepMachine:
		err = a.sweep(ctx)
	case plan.MarkInitialized:
		err = a.markInitialized(ctx)
	case plan.MoveLeader:
		err = a.moveLeader(ctx, step)
	case plan.DeleteMachine:
		err = a.deleteMachine(ctx, step)
	case plan.ExcludeNode:
		err = a.excludeNode(ctx, a.Server(step.Machine))
	case plan.AddPlaceholder:
		err = a.addPlaceholder(ctx, step)
	case plan.RemoveMember, plan.RemovePlaceholder:
		err = a.removeMember(ctx, step)
	case plan.ReleaseMachine:
		err = a.release(ctx, step)
	case plan.DeleteMachines:
		err = a.deleteMachines(ctx)
	case plan.RemoveFinalizers:
		err = a.removeFinalizers(ctx)
	case plan.AskExtension:
		return a.askExtension(ctx, a.Server(step.Machine))
	case plan.UpdateMachine:
		err = a.updateMachine(ctx, a.Server(step.Machine))
	case plan.RestartServer:
		err = a.clearRestart(ctx, a.Server(step.Machine))
	case plan.RefuseRestore:
		err = a.refuseRestore(ctx, step.Why)
	case plan.AdvanceRestore:
		err = a.advanceRestore(ctx, step)
	case plan.DeleteNodes:
		err = a.deleteNodes(ctx, step.Nodes)
	case plan.TakeSlot:
		return a.takeSlot(ctx)
	case plan.SaveSnapshot:
		return a.saveSnapshot(ctx, step)
	case plan.Defragment:
		return a.defragment(ctx, step)
	case plan.BeginRestore:
		return a.beginRestore(ctx, step)
	case plan.CopySnapshot:
		return a.renewCopy(ctx, step)
	}
	return outcomeOf(err)
}

// edit calls change and patches the object with the difference, if there is one.
func (a *Actor) edit(ctx context.Context, object client.Object, change func()) error {
	return write(object, change, func(patch client.Patch) error { return a.Client.Patch(ctx, object, patch) })
}

// EditStatus calls change and patches the object's status with the difference, if there is one.
func (a *Actor) EditStatus(ctx context.Context, object client.Object, change func()) Outcome {
	return outcomeOf(write(object, change, func(patch client.Patch) error {
		return a.Client.Status().Patch(ctx, object, patch)
	}))
}

func write(object client.Object, change func(), send func(client.Patch) error) error {
	before, _ := object.DeepCopyObject().(client.Object)
	change()
	// The plain comparison is many times quicker, and settles nearly every call.
	if reflect.DeepEqual(before, object) || equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return markConflict(send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

// record stores an intent in an annotation of the control plane.
func record[T any](ctx context.Context, a *Actor, where objects.Record[T], intent *T) error {
	var encodeErr error
	err := a.edit(ctx, a.ControlPlane, func() {
		// The finalizer comes first: a Machine may get our hook only if the control plane will stay to remove it.
		controllerutil.AddFinalizer(a.ControlPlane, controlplanev1.Finalizer)
		encodeErr = where.Write(a.ControlPlane, intent)
	})
	if err != nil {
		return fmt.Errorf("recording the intent: %w", err)
	}
	return encodeErr
}
