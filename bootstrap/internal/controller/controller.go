// Package controller gives each RKE2Config its bootstrap data.
package controller

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=rke2configs,verbs=get;list;watch
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=rke2configs/status,verbs=patch
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=rke2configs/finalizers,verbs=update
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=rke2controlplanes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machines;machinepools,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets;configmaps,verbs=get;watch;create;update

// Where the API server enforces permissions on owner references, changing an object's owners needs this too.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=delete

// Options are the manager's flags that the controller obeys.
type Options struct {
	Concurrency  int
	WatchFilter  string
	MachinePools bool
	// AnyNamespace lets a spec name Secrets and ConfigMaps in other namespaces.
	AnyNamespace bool
}

type reconciler struct {
	Options

	// cached is read to find out whether there is work. What is written is based on reads from live.
	cached  client.Client
	live    client.Reader
	awaited *awaiter
}

// subject is a config with its owner and its Cluster.
type subject struct {
	config  *bootstrapv1.RKE2Config
	owner   owner
	cluster *clusterv1.Cluster
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// The end of the pass closes its connection to the workload cluster.
	ctx, end := context.WithCancel(ctx)
	defer end()
	awaits := sets.New[render.Ref]()
	defer func() { r.awaited.set(req, awaits) }()

	s, err := r.subjectOf(ctx, req.NamespacedName)
	if s == nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := s.config.DeepCopy()
	paused := annotations.IsPaused(s.cluster, s.config)
	setPaused(s.config, paused)
	if paused {
		return ctrl.Result{}, r.saveStatus(ctx, before, s.config)
	}
	err = r.provide(ctx, s)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{RequeueAfter: afterLostRace}, nil
	}
	setAvailability(s.config, err)
	setMisconfigured(s.config)
	again, joinErr := r.followJoin(ctx, s)
	setReady(s)
	if wait, ok := errors.AsType[*waitError](err); ok {
		awaits.Insert(wait.objects...)
		if err = nil; wait.askAgain {
			again = askAgainAfter
		}
	}
	if err := errors.Join(err, joinErr, r.saveStatus(ctx, before, s.config)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: again}, nil
}

// subjectOf reads a config with its owner and Cluster. It returns nil for a config that is deleted, has no owner yet,
// or is in another shard.
func (r *reconciler) subjectOf(ctx context.Context, key client.ObjectKey) (*subject, error) {
	s := &subject{config: &bootstrapv1.RKE2Config{}, cluster: &clusterv1.Cluster{}}
	if err := r.cached.Get(ctx, key, s.config); err != nil || !s.config.DeletionTimestamp.IsZero() {
		return nil, err
	}
	var err error
	if s.owner, err = r.ownerOf(ctx, s.config); err != nil || s.owner.name == "" {
		return nil, err
	}
	if err := r.cached.Get(ctx, client.ObjectKey{
		Namespace: key.Namespace, Name: s.owner.spec.ClusterName,
	}, s.cluster); err != nil {
		return nil, err
	}
	// A config that was cloned without the label follows its Cluster.
	filter, labelled := s.config.Labels[clusterv1.WatchLabel]
	if !labelled {
		filter = s.cluster.Labels[clusterv1.WatchLabel]
	}
	if r.WatchFilter != "" && filter != r.WatchFilter {
		return nil, nil
	}
	return s, nil
}

func (r *reconciler) saveStatus(ctx context.Context, before, after *bootstrapv1.RKE2Config) error {
	if equality.Semantic.DeepEqual(before.Status, after.Status) {
		return nil
	}
	err := r.cached.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		return nil // The newer config is on its way to the cache, and will be reconciled.
	}
	return client.IgnoreNotFound(err)
}
