package controller

import (
	"context"
	"reflect"
	"time"

	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Most updates in a management cluster are of status that no step depends on, and each pass costs a probe of etcd.

// unhurried is how long such updates of Machines are gathered into one pass.
const unhurried = time.Second

// facts is what a step may be waiting for in an object.
func facts(object client.Object) []any {
	common := []any{
		object.GetGeneration(), object.GetDeletionTimestamp(), object.GetLabels(), object.GetAnnotations(),
		object.GetOwnerReferences(), object.GetFinalizers(),
	}
	switch o := object.(type) {
	case *clusterv1.Cluster:
		return append(common, o.Status.Initialization, o.Status.FailureDomains)
	case *clusterv1.Machine:
		return append(common, o.Status.NodeRef, conditions.GetReason(o, clusterv1.MachineDeletingCondition),
			conditions.IsFalse(o, clusterv1.MachineOwnerRemediatedCondition))
	}
	return common
}

func factsDiffer(update event.UpdateEvent) bool {
	return !reflect.DeepEqual(facts(update.ObjectOld), facts(update.ObjectNew))
}

var factsChanged = predicate.Funcs{UpdateFunc: factsDiffer}

// gathering delays the updates that change no facts.
type gathering struct {
	handler.EventHandler
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

func (g gathering) Update(ctx context.Context, update event.UpdateEvent, q queue) {
	switch {
	case update.ObjectOld.GetResourceVersion() == update.ObjectNew.GetResourceVersion():
		// A resync adds nothing to polling.
	case factsDiffer(update):
		g.EventHandler.Update(ctx, update, q)
	default:
		g.EventHandler.Update(ctx, update, delayed{q})
	}
}

type delayed struct {
	queue
}

func (d delayed) Add(req ctrl.Request) { d.AddAfter(req, unhurried) }
