package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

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
	}, controller.Options{MaxConcurrentReconciles: opts.Concurrency})
	if err != nil {
		return fmt.Errorf("setting up the cluster cache: %w", err)
	}
	r.Observer.Workloads.Connect = func(ctx context.Context, cluster types.NamespacedName) workload.Link {
		health := clusters.GetHealthCheckingState(ctx, cluster)
		link, err := linkTo(ctx, clusters, cluster)
		if err != nil {
			ctrl.LoggerFrom(ctx).V(2).Info("The workload cluster cannot be reached", "err", err)
		}
		link.Attempted, link.LastContact = err == nil || health.ConsecutiveFailures > 0, health.LastProbeSuccessTime
		return link
	}
	if err := woken.Watch(source.Func(r.mirrorInto)); err != nil {
		return err
	}
	return woken.Watch(clusters.GetClusterSource("rke2controlplane", ofCluster))
}

// mirrorInto runs before the first pass, with a context that lasts as long as the controller.
func (r *Reconciler) mirrorInto(ctx context.Context, q queue) error {
	r.Observer.Workloads.Watch = func(controlPlane types.NamespacedName, config *rest.Config) (*workload.Mirror, error) {
		log := ctrl.LoggerFrom(ctx).WithValues("RKE2ControlPlane", controlPlane)
		return workload.NewMirror(ctrl.LoggerInto(ctx, log), config, func() { q.Add(ctrl.Request{NamespacedName: controlPlane}) })
	}
	return nil
}

func linkTo(ctx context.Context, clusters clustercache.ClusterCache, cluster types.NamespacedName) (workload.Link, error) {
	live, err := clusters.GetUncachedClient(ctx, cluster)
	if err != nil {
		return workload.Link{}, err
	}
	config, err := clusters.GetRESTConfig(ctx, cluster)
	if err != nil {
		return workload.Link{}, err
	}
	return workload.Link{Config: config, Live: live}, nil
}
