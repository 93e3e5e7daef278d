package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=rke2controlplanes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=rke2controlplanes/status,verbs=patch
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=rke2controlplanes/finalizers,verbs=update
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machinepools,verbs=get;list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines/status,verbs=patch
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=rke2configs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=*,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	// passTimeout bounds a pass whose management cluster hangs. Every call to a workload cluster has a shorter deadline.
	passTimeout = 2 * time.Minute
	// LiveReadTimeout bounds the wait for a live read, and the read, so that half of a pass is left for its step.
	LiveReadTimeout = passTimeout / 4
)

// Register adds the controller to a manager, watching everything in the management cluster that a plan depends on.
// With a watch filter it serves only the control planes that have that label.
func (r *Reconciler) Register(mgr ctrl.Manager, concurrency int, watchFilter string) (controller.Controller, error) {
	ofItsCluster := func(ctx context.Context, object client.Object) []ctrl.Request {
		return r.ofClusterNamed(ctx, types.NamespacedName{
			Namespace: object.GetNamespace(),
			Name:      object.GetLabels()[clusterv1.ClusterNameLabel],
		})
	}
	ofItsController := handler.EnqueueRequestForOwner(
		mgr.GetScheme(), mgr.GetRESTMapper(), &controlplanev1.RKE2ControlPlane{}, handler.OnlyControllerOwner(),
	)
	registered, err := ctrl.NewControllerManagedBy(mgr).
		For(&controlplanev1.RKE2ControlPlane{}, builder.WithPredicates(factsChanged)).
		Watches(&clusterv1.Machine{}, debouncedUpdates{ofItsController}).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(ofCluster), builder.WithPredicates(factsChanged)).
		Watches(&corev1.Secret{}, debounceAll(ofItsCluster),
			builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrency, ReconciliationTimeout: passTimeout}).
		Build(r.shard(watchFilter))
	if err != nil {
		return nil, fmt.Errorf("setting up the control-plane controller: %w", err)
	}
	return registered, nil
}

// shard returns a reconciler that serves only the control planes with the watch label. It filters requests and not
// events, because requests also come from objects without the label.
func (r *Reconciler) shard(watchFilter string) reconcile.Reconciler {
	if watchFilter == "" {
		return r
	}
	return reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		cp := &controlplanev1.RKE2ControlPlane{}
		if err := r.Client.Get(ctx, req.NamespacedName, cp); err == nil && cp.Labels[clusterv1.WatchLabel] != watchFilter {
			r.closeSession(req.NamespacedName)
			return ctrl.Result{}, nil
		}
		return r.Reconcile(ctx, req)
	})
}

func ofCluster(_ context.Context, object client.Object) []ctrl.Request {
	cluster, ok := object.(*clusterv1.Cluster)
	if !ok ||
		cluster.Spec.ControlPlaneRef.GroupKind() != controlplanev1.GroupVersion.WithKind(controlplanev1.Kind).GroupKind() {
		return nil
	}
	return []ctrl.Request{{NamespacedName: types.NamespacedName{
		Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name,
	}}}
}

func (r *Reconciler) ofClusterNamed(ctx context.Context, key types.NamespacedName) []ctrl.Request {
	cluster := &clusterv1.Cluster{}
	if err := r.Client.Get(ctx, key, cluster); err != nil {
		return nil
	}
	return ofCluster(ctx, cluster)
}
