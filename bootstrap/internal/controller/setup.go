package controller

import (
	"context"
	"errors"
	"reflect"
	"time"

	"k8s.io/client-go/metadata"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

const (
	// afterLostRace is the pause before a retry when another writer got in first.
	afterLostRace = 100 * time.Millisecond
	// These indexes keep the cost of an event independent of the size of the fleet.
	byCluster, byControlPlane = "spec.clusterName", "spec.controlPlaneRef.name"
)

// Setup adds the RKE2Config controller to a manager.
func Setup(ctx context.Context, mgr ctrl.Manager, opts Options) error {
	errs := []error{
		index(ctx, mgr, &clusterv1.Machine{}, byCluster, func(m *clusterv1.Machine) string { return m.Spec.ClusterName }),
		index(ctx, mgr, &clusterv1.Cluster{}, byControlPlane,
			func(c *clusterv1.Cluster) string { return c.Spec.ControlPlaneRef.Name }),
	}
	if opts.MachinePools {
		errs = append(errs, index(ctx, mgr, &clusterv1.MachinePool{}, byCluster,
			func(p *clusterv1.MachinePool) string { return p.Spec.ClusterName }))
	}
	watcher, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	r := &reconciler{Options: opts, cached: mgr.GetClient(), live: mgr.GetAPIReader(), awaited: &awaiter{client: watcher}}
	b := ctrl.NewControllerManagedBy(mgr).
		For(&bootstrapv1.RKE2Config{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: opts.Concurrency}).
		WatchesRawSource(r.awaited).
		Watches(&clusterv1.Machine{}, enqueue(r.forMachine), onChangeOf(machineOwner)).
		Watches(&clusterv1.Cluster{}, enqueue(r.forCluster), onChangeOf(clusterFacts)).
		Watches(&controlplanev1.RKE2ControlPlane{}, enqueue(r.forControlPlane), onChangeOf(controlPlaneFacts))
	if opts.MachinePools {
		b = b.Watches(&clusterv1.MachinePool{}, enqueue(forPool), onChangeOf(poolOwner))
	}
	return b.Complete(r)
}

func index[T client.Object](ctx context.Context, mgr ctrl.Manager, kind T, field string, value func(T) string) error {
	return mgr.GetFieldIndexer().IndexField(ctx, kind, field, func(obj client.Object) []string {
		return []string{value(obj.(T))}
	})
}

func enqueue[T client.Object](configs func(context.Context, T) []ctrl.Request) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []ctrl.Request {
		if typed, ok := obj.(T); ok {
			return configs(ctx, typed)
		}
		return nil
	})
}

// onChangeOf drops updates that do not change the given facts, such as most status updates.
func onChangeOf[T client.Object, F any](facts func(T) F) builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, wasT := e.ObjectOld.(T)
		after, isT := e.ObjectNew.(T)
		return !wasT || !isT || !reflect.DeepEqual(facts(before), facts(after))
	}})
}

func clusterFacts(c *clusterv1.Cluster) []any {
	return []any{
		c.Generation, c.Labels, c.Status.Initialization,
		conditions.IsTrue(c, clusterv1.ClusterControlPlaneInitializedCondition),
	}
}

func controlPlaneFacts(c *controlplanev1.RKE2ControlPlane) []any {
	_, latched := c.Annotations[controlplanev1.InitializedAnnotation]
	return []any{c.Generation, latched, c.BegunRestore(), c.Status.Initialization, c.Status.AvailableServerIPs}
}

// forMachine maps a Machine to its config. A server also wakes the other servers that have no data, because one of them
// may be the next founder.
func (r *reconciler) forMachine(ctx context.Context, machine *clusterv1.Machine) []ctrl.Request {
	o := machineOwner(machine)
	requests := request(machine.Namespace, o)
	if o.server {
		requests = append(requests, r.configs(ctx, machine.Namespace, o.spec.ClusterName,
			func(o owner) bool { return o.server && !o.hasData() })...)
	}
	return requests
}

func forPool(_ context.Context, pool *clusterv1.MachinePool) []ctrl.Request {
	return request(pool.Namespace, poolOwner(pool))
}

func (r *reconciler) forCluster(ctx context.Context, cluster *clusterv1.Cluster) []ctrl.Request {
	return r.configs(ctx, cluster.Namespace, cluster.Name, func(owner) bool { return true })
}

// forControlPlane maps a control plane to the configs that may wait for it. It finds the Cluster by its
// controlPlaneRef, since the control plane may have no owner or label yet.
func (r *reconciler) forControlPlane(ctx context.Context, controlPlane *controlplanev1.RKE2ControlPlane) []ctrl.Request {
	var clusters clusterv1.ClusterList
	r.list(ctx, &clusters, controlPlane.Namespace, client.MatchingFields{byControlPlane: controlPlane.Name})
	var requests []ctrl.Request
	for i := range clusters.Items {
		requests = append(requests, r.configs(ctx, controlPlane.Namespace, clusters.Items[i].Name,
			func(o owner) bool { return o.pool || !o.hasData() })...)
	}
	return requests
}

func (r *reconciler) configs(ctx context.Context, namespace, cluster string, wanted func(owner) bool) []ctrl.Request {
	var requests []ctrl.Request
	add := func(o owner) {
		if wanted(o) {
			requests = append(requests, request(namespace, o)...)
		}
	}
	var machines clusterv1.MachineList
	r.list(ctx, &machines, namespace, client.MatchingFields{byCluster: cluster})
	for i := range machines.Items {
		add(machineOwner(&machines.Items[i]))
	}
	if r.MachinePools {
		var pools clusterv1.MachinePoolList
		r.list(ctx, &pools, namespace, client.MatchingFields{byCluster: cluster})
		for i := range pools.Items {
			add(poolOwner(&pools.Items[i]))
		}
	}
	return requests
}

// list fills a list from the cache without copying, so the caller must not change its items.
func (r *reconciler) list(ctx context.Context, list client.ObjectList, namespace string, matching client.MatchingFields) {
	if err := r.cached.List(ctx, list, client.InNamespace(namespace), matching, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot find the configs that an event concerns")
	}
}

func request(namespace string, o owner) []ctrl.Request {
	if name := o.configName(); name != "" {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
	}
	return nil
}
