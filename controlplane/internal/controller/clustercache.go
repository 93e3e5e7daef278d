package controller

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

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
func (r *Reconciler) ConnectThroughClusterCache(
	ctx context.Context, mgr ctrl.Manager, woken controller.Controller, opts ClusterCacheOptions,
) error {
	clusters, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient:     mgr.GetClient(),
		WatchFilterValue: opts.WatchFilter,
		ClusterFilter:    func(cluster *clusterv1.Cluster) bool { return len(ofCluster(ctx, cluster)) > 0 },
		Cache:            workload.CacheOptions(),
		Client:           clustercache.ClientOptions{QPS: opts.QPS, Burst: opts.Burst, UserAgent: "drover-control-plane"},
	}, controller.Options{MaxConcurrentReconciles: opts.Concurrency})
	if err != nil {
		return fmt.Errorf("setting up the cluster cache: %w", err)
	}
	r.Observer.Connect = func(ctx context.Context, cluster types.NamespacedName) workload.Link {
		health := clusters.GetHealthCheckingState(ctx, cluster)
		link, err := linkTo(ctx, clusters, cluster)
		if err == nil {
			err = r.watchServers(ctx, clusters, cluster, woken)
		}
		if err != nil {
			ctrl.LoggerFrom(ctx).V(2).Info("The workload cluster cannot be reached", "err", err)
		}
		link.Attempted, link.LastContact = err == nil || health.ConsecutiveFailures > 0, health.LastProbeSuccessTime
		return link
	}
	return woken.Watch(clusters.GetClusterSource("rke2controlplane", ofCluster))
}

func linkTo(ctx context.Context, clusters clustercache.ClusterCache, cluster types.NamespacedName) (workload.Link, error) {
	config, configErr := clusters.GetRESTConfig(ctx, cluster)
	live, liveErr := clusters.GetUncachedClient(ctx, cluster)
	cached, cachedErr := clusters.GetReader(ctx, cluster)
	if err := cmp.Or(configErr, liveErr, cachedErr); err != nil {
		return workload.Link{}, err
	}
	return workload.Link{Config: config, Live: live, Cached: cached}, nil
}

// watchServers wakes the controller for a cluster's server Nodes and static pods. ClusterCache starts each watch once
// for each connection.
func (r *Reconciler) watchServers(
	ctx context.Context, clusters clustercache.ClusterCache, cluster types.NamespacedName, woken controller.Controller,
) error {
	watch := func(name string, kind client.Object, filters ...predicate.Predicate) error {
		return clusters.Watch(ctx, cluster, clustercache.NewWatcher(clustercache.WatcherOptions{
			Name: name, Watcher: woken, Kind: kind, Predicates: filters,
			EventHandler: handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
				return r.ofClusterNamed(ctx, cluster)
			}),
		}))
	}
	return cmp.Or(watch("nodes", &corev1.Node{}, isServer, contentChanged), watch("pods", &corev1.Pod{}, contentChanged))
}

// isServer passes events for server Nodes only. Until a Node has the label, Machine events and polling wake the
// controller.
var isServer = predicate.NewPredicateFuncs(func(node client.Object) bool {
	_, server := node.GetLabels()[workload.ServerNodeLabel]
	return server
})

// contentChanged drops resyncs, and updates of what the cache has trimmed away, such as heartbeats.
var contentChanged = predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
	old := update.ObjectOld.DeepCopyObject().(client.Object)
	old.SetResourceVersion(update.ObjectNew.GetResourceVersion())
	return !equality.Semantic.DeepEqual(old, update.ObjectNew)
}}
