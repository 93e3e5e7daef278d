package controller

import (
	"context"
	"reflect"

	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// This file decides which events wake the controller at once. Most updates in a management cluster are to status that
// no step depends on, and each pass costs a probe of etcd.

// debounce is how long other updates are collected into one pass. During a change, the next poll comes first.
const debounce = plan.PollDuringChange

// facts returns the fields of an object that a step may be waiting for.
func facts(object client.Object) []any {
	common := []any{
		object.GetDeletionTimestamp(), object.GetLabels(), object.GetAnnotations(),
		object.GetOwnerReferences(), object.GetFinalizers(),
	}
	switch o := object.(type) {
	case *clusterv1.Cluster:
		return append(common, o.Generation, o.Status.Initialization, o.Status.FailureDomains)
	case *clusterv1.Machine:
		// The generation is left out: Cluster API fills in the spec while the host starts, but the next step needs the
		// Node.
		return append(common, o.Status.NodeRef, observe.Deletion(o).Phase,
			conditions.IsFalse(o, clusterv1.MachineOwnerRemediatedCondition))
	}
	return append(common, object.GetGeneration())
}

func factsDiffer(update event.UpdateEvent) bool {
	return !reflect.DeepEqual(facts(update.ObjectOld), facts(update.ObjectNew))
}

var factsChanged = predicate.Funcs{UpdateFunc: factsDiffer}

// debouncedUpdates is an event handler that delays the updates that change no facts.
type debouncedUpdates struct {
	handler.EventHandler
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

func (g debouncedUpdates) Update(ctx context.Context, update event.UpdateEvent, q queue) {
	switch {
	case update.ObjectOld.GetResourceVersion() == update.ObjectNew.GetResourceVersion():
		// A resync adds nothing to polling.
	case factsDiffer(update):
		g.EventHandler.Update(ctx, update, q)
	default:
		g.EventHandler.Update(ctx, update, delayed{q})
	}
}

// debounceAll returns an event handler that delays every event. It is for Secrets, where nearly every event is about a
// Machine's bootstrap data.
func debounceAll(requests handler.MapFunc) handler.EventHandler {
	enqueue := handler.EnqueueRequestsFromMapFunc(requests)
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { enqueue.Create(ctx, e, delayed{q}) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue.Update(ctx, e, delayed{q}) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { enqueue.Delete(ctx, e, delayed{q}) },
	}
}

type delayed struct {
	queue
}

func (d delayed) Add(req ctrl.Request) { d.AddAfter(req, debounce) }
