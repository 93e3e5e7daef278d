package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// ClusterCacheOptions are the settings of the connections to workload clusters.
type ClusterCacheOptions struct {
	QPS         float32
	Burst       int
	Concurrency int
	WatchFilter string
}

// ConnectThroughClusterCache keeps a connection to each of our workload clusters, and wakes the controller when one
// comes or goes, or when a server's Node or static pod changes.
func (r *Reconciler) ConnectThroughClusterCache(ctx context.Context, mgr ctrl.Manager, woken controller.Controller, opts ClusterCacheOptions) error {
	clusters, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient:     mgr.GetClient(),
		WatchFilterValue: opts.WatchFilter,
		ClusterFilter:    func(cluster *clusterv1.Cluster) bool { return len(ofCluster(ctx, cluster)) > 0 },
		Client:           clustercache.ClientOptions{QPS: opts.QPS, Burst: opts.Burst, UserAgent: "drover-control-plane"},
		Cache: clustercache.CacheOptions{
			DefaultTransform: slim,
			ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {
				Namespaces: map[string]cache.Config{metav1.NamespaceSystem: {}},
				Label:      labels.SelectorFromSet(labels.Set{"tier": "control-plane"}),
			}},
		},
	}, controller.Options{MaxConcurrentReconciles: opts.Concurrency})
	if err != nil {
		return fmt.Errorf("setting up the cluster cache: %w", err)
	}
	r.Observer.Workloads.Connect = func(ctx context.Context, cluster types.NamespacedName) workload.Link {
		health := clusters.GetHealthCheckingState(ctx, cluster)
		link, err := r.link(ctx, clusters, woken, cluster)
		if err != nil {
			ctrl.LoggerFrom(ctx).V(2).Info("The workload cluster cannot be reached", "err", err)
		}
		link.Attempted, link.LastContact = err == nil || health.ConsecutiveFailures > 0, health.LastProbeSuccessTime
		return link
	}
	return woken.Watch(clusters.GetClusterSource("rke2controlplane", ofCluster))
}

func (r *Reconciler) link(ctx context.Context, clusters clustercache.ClusterCache, woken controller.Controller, cluster types.NamespacedName) (workload.Link, error) {
	var link workload.Link
	var err error
	if link.Reader, err = clusters.GetReader(ctx, cluster); err != nil {
		return workload.Link{}, err
	}
	if link.Live, err = clusters.GetUncachedClient(ctx, cluster); err != nil {
		return workload.Link{}, err
	}
	if link.Config, err = clusters.GetRESTConfig(ctx, cluster); err != nil {
		return workload.Link{}, err
	}

	wake := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request { return r.ofClusterNamed(ctx, cluster) })
	for _, watch := range []clustercache.WatcherOptions{
		{Name: "nodes", Kind: &corev1.Node{}, Predicates: []predicate.Predicate{predicate.NewPredicateFuncs(isServerNode), changed}},
		{Name: "static-pods", Kind: &corev1.Pod{}, Predicates: []predicate.Predicate{changed}},
	} {
		watch.Watcher, watch.EventHandler = woken, wake
		if err := clusters.Watch(ctx, cluster, clustercache.NewWatcher(watch)); err != nil {
			return workload.Link{}, err
		}
	}
	return link, nil
}

// isServerNode only decides what wakes us. Until a Node has its label, its Machine's changes and polling do.
func isServerNode(node client.Object) bool {
	_, ok := node.GetLabels()[observe.ServerNodeLabel]
	return ok
}

// changed ignores the updates that touch nothing which slim keeps, such as heartbeats.
var changed = predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
	before := update.ObjectOld.DeepCopyObject().(client.Object)
	before.SetResourceVersion(update.ObjectNew.GetResourceVersion())
	return !equality.Semantic.DeepEqual(before, update.ObjectNew)
}}

// slim drops what we never read. Every Node of every cluster passes through here.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		o.ManagedFields, o.Spec = nil, corev1.NodeSpec{}
		o.Status = corev1.NodeStatus{Conditions: o.Status.Conditions}
		for i := range o.Status.Conditions {
			o.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
		}
	case *corev1.Pod:
		o.ManagedFields, o.Annotations, o.Spec = nil, nil, corev1.PodSpec{}
	}
	return object, nil
}
