// Package act carries out decisions. It holds no policy.
//
// The process may die between any two writes, and a write may succeed while reporting an error. So each write can be
// repeated, and is conditional on the version of the object that the decision was made from, wherever a later one
// could change that decision.
package act

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/inplace"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// Actor acts on one observation of a control plane, and keeps its inventory current with what it writes.
type Actor struct {
	Client client.Client
	// Live reads what is not worth a cache.
	Live   client.Reader
	Shared *Shared

	*objects.Inventory
	State    *state.ControlPlane
	Workload *workload.Cluster
}

// Shared is what all passes of a manager have in common.
type Shared struct {
	// AnyNamespace lets a spec name Secrets in other namespaces.
	AnyNamespace bool
	Identity     inplace.Identity
	Jobs         Jobs

	takingSlot sync.Mutex
	// inOrderAt maps a control plane's name to the versions at which its objects last needed no write.
	inOrderAt sync.Map
}

// Forget ends a control plane's jobs, and drops what is remembered of it.
func (s *Shared) Forget(controlPlane client.ObjectKey) {
	s.Jobs.Forget(controlPlane)
	s.inOrderAt.Delete(controlPlane)
}

// Execute makes a step.
func (a *Actor) Execute(ctx context.Context, step plan.Step) error {
	switch step.Action {
	case plan.GenerateCAs:
		return a.generateCAs(ctx)
	case plan.AdoptMachine:
		return a.claim(ctx, a.Server(step.Machine).Machine)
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
	case plan.TakeSlot:
		return a.takeSlot(ctx)
	case plan.SaveSnapshot:
		return a.saveSnapshot(ctx, step)
	case plan.AskExtension:
		return a.askExtension(ctx, a.Server(step.Machine))
	case plan.UpdateMachine:
		return a.updateMachine(ctx, a.Server(step.Machine))
	case plan.Defragment:
		return a.defragment(ctx, step)
	case plan.RefuseRestore:
		return a.refuseRestore(ctx, step.Why)
	case plan.BeginRestore:
		return a.beginRestore(ctx, step)
	case plan.AdvanceRestore:
		return a.advanceRestore(ctx, step)
	case plan.DeleteNodes:
		return a.deleteNodes(ctx, step.Nodes)
	}
	return fmt.Errorf("unknown action %q", step.Action)
}

// ErrStale means that an object has changed or gone since it was read. That is no fault: the next pass will see how.
var ErrStale = errors.New("the object has changed since it was read")

func stale(err error) error {
	// A patch with the UID of an earlier object of that name is refused as an edit of the UID.
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || cause.Field == "metadata.uid" {
		return ErrStale
	}
	return err
}

// edit writes what a change does to an object, if anything.
func (a *Actor) edit(ctx context.Context, object client.Object, change func()) error {
	return write(object, change, func(patch client.Patch) error { return a.Client.Patch(ctx, object, patch) })
}

// EditStatus writes what a change does to an object's status, if anything.
func (a *Actor) EditStatus(ctx context.Context, object client.Object, change func()) error {
	return write(object, change, func(patch client.Patch) error { return a.Client.Status().Patch(ctx, object, patch) })
}

// EditConditions is EditStatus for a change of conditions alone. At rest, it saves copying and comparing every Machine.
func (a *Actor) EditConditions(ctx context.Context, machine *clusterv1.Machine, change func()) error {
	before := slices.Clone(machine.Status.Conditions)
	change()
	after := machine.Status.Conditions
	if slices.Equal(before, after) {
		return nil
	}
	machine.Status.Conditions = before
	return a.EditStatus(ctx, machine, func() { machine.Status.Conditions = after })
}

func write(object client.Object, change func(), send func(client.Patch) error) error {
	before, _ := object.DeepCopyObject().(client.Object)
	change()
	// The plain comparison is many times quicker, and settles nearly every call.
	if reflect.DeepEqual(before, object) || equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return stale(send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

// record writes down an intent on the control plane.
func record[T any](ctx context.Context, a *Actor, where objects.Record[T], intent *T) error {
	var encodeErr error
	err := a.edit(ctx, a.ControlPlane, func() {
		// No Machine may get our hook before the control plane is sure to stay and release it.
		controllerutil.AddFinalizer(a.ControlPlane, controlplanev1.Finalizer)
		encodeErr = where.Write(a.ControlPlane, intent)
	})
	if err != nil {
		return fmt.Errorf("recording the intent: %w", err)
	}
	return encodeErr
}
