// Package controlplane is Drover's control-plane provider: the RKE2ControlPlane controller and its webhooks.
package controlplane

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/cluster-api/feature"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/controller"
	"github.com/drover-capi/drover/controlplane/internal/inplace"
	"github.com/drover-capi/drover/controlplane/internal/metrics"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/validate"
)

// Manager describes `drover manager control-plane`.
func Manager() manager.Role {
	var own flags
	return manager.Role{
		Name:      "control-plane",
		LeaseName: "rke2-controlplane-manager-leader-election-capi",
		Trim:      observe.Trim,
		AddFlags:  own.add,
		Setup:     own.setup,
	}
}

// Kinds lets `drover validate` validate control planes and their templates.
func Kinds() []validate.Kind {
	return webhook.Kinds()
}

type flags struct {
	clusterCache controller.ClusterCacheOptions
	timeouts     workload.Timeouts
	grace        time.Duration
	anyNamespace bool
	rollouts     int32
	liveReads    int
	identity     inplace.Identity
	updater      updaterFlags
}

func (f *flags) add(set *pflag.FlagSet) {
	// Cluster API's spelling, and CAPRKE2's.
	for _, prefix := range []string{"clustercache", "clustercachetracker"} {
		set.Float32Var(&f.clusterCache.QPS, prefix+"-client-qps", 20, "Requests a second to each workload cluster.")
		set.IntVar(&f.clusterCache.Burst, prefix+"-client-burst", 30, "Requests in one burst to each workload cluster.")
	}
	set.IntVar(&f.clusterCache.Concurrency, "clustercache-concurrency", 100,
		"Workload clusters to connect to or check at once.")
	set.DurationVar(&f.timeouts.Dial, "etcd-dial-timeout-duration", 5*time.Second,
		"Time allowed for connecting to an etcd member.")
	set.DurationVar(&f.timeouts.Call, "etcd-call-timeout-duration", 3*time.Second,
		"Time allowed for a probe of, or a request to, a server.")
	set.DurationVar(&f.grace, "remote-conditions-grace-period", 5*time.Minute,
		"How long conditions about Nodes and static pods keep their values while a workload cluster cannot be reached.")
	set.BoolVar(&f.anyNamespace, "allow-cross-namespace-references", false,
		"Accept a spec that names a Secret or ConfigMap in another namespace. Set it as on the bootstrap manager.")
	set.Int32Var(&f.rollouts, "max-concurrent-rollouts", 0,
		"How many of this manager's control planes may roll at once. 0 is any number.")
	set.IntVar(&f.liveReads, "live-read-concurrency", 4,
		"How many control planes may at once make the uncached read that precedes a step. "+
			"This paces a fleet to its API server.")
	set.StringVar(&f.identity.CertFile, "runtime-extension-client-cert-file", "",
		"Certificate to show to the runtime extension for in-place updates.")
	set.StringVar(&f.identity.KeyFile, "runtime-extension-client-key-file", "", "Key of that certificate.")
	f.updater.add(set)
}

// The CRD migrator's rights.
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=rke2controlplanetemplates,verbs=get;list;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions;customresourcedefinitions/status,verbs=patch,resourceNames=rke2controlplanes.controlplane.cluster.x-k8s.io;rke2controlplanetemplates.controlplane.cluster.x-k8s.io

func (f *flags) setup(ctx context.Context, mgr ctrl.Manager, opts manager.Options) error {
	if f.rollouts < 0 {
		return fmt.Errorf("--max-concurrent-rollouts is %d: it must not be negative", f.rollouts)
	}
	if f.liveReads < 1 {
		return fmt.Errorf("--live-read-concurrency is %d: it must be at least 1", f.liveReads)
	}
	cached, err := observe.IndexedCache(ctx, mgr)
	if err != nil {
		return fmt.Errorf("indexing Machines: %w", err)
	}
	updater, err := f.updater.setup(mgr, opts, f.anyNamespace)
	if err != nil {
		return fmt.Errorf("setting up the updater: %w", err)
	}
	reconciler := &controller.Reconciler{
		Shared: act.Shared{
			AnyNamespace: f.anyNamespace, Identity: f.identity, Updater: updater, Saves: semaphore.NewWeighted(act.MaxSaves),
		},
		Limiter: controller.NewReadLimiter(f.liveReads, controller.LiveReadTimeout),
		Client:  mgr.GetClient(),
		Observer: &observe.Observer{
			Cached:       cached,
			Live:         mgr.GetAPIReader(),
			Mapper:       mgr.GetRESTMapper(),
			AnyNamespace: f.anyNamespace,
			Manager: &objects.Manager{
				ManagerStatus: controlplanev1.ManagerStatus{
					MaxConcurrentRollouts: f.rollouts,
					InPlaceUpdates:        feature.Gates.Enabled(feature.InPlaceUpdates),
					Updater:               updater != nil,
				},
				Namespace: opts.Namespace, WatchFilter: opts.WatchFilter,
			},
			Timeouts: f.timeouts,
		},
		Recorder:                    mgr.GetEventRecorder("rke2-control-plane"),
		Metrics:                     metrics.New(),
		RemoteConditionsGracePeriod: f.grace,
		ReportEvery:                 2 * time.Second,
	}
	if err := ctrlmetrics.Registry.Register(reconciler.Metrics); err != nil {
		return err
	}
	registered, err := reconciler.Register(mgr, opts.Concurrency, opts.WatchFilter)
	if err != nil {
		return err
	}
	f.clusterCache.WatchFilter = opts.WatchFilter
	if err := reconciler.ConnectThroughClusterCache(ctx, mgr, registered, f.clusterCache); err != nil {
		return err
	}
	if err := webhook.Setup(ctx, mgr, opts.Namespace); err != nil {
		return err
	}
	return manager.MigrateCRDs(ctx, mgr, opts,
		&controlplanev1.RKE2ControlPlane{}, &controlplanev1.RKE2ControlPlaneTemplate{})
}
