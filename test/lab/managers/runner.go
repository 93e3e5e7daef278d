// Package managers stands in for the management cluster's kubelet, Services and cert-manager: it runs each provider's
// Deployment as a process, and makes its webhooks reachable.
package managers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

// Config is what a Runner needs.
type Config struct {
	Admin *rest.Config
	// Address is where managers' probes and proxies listen.
	Address string
	CA      certs.Pair
	// Dir holds a folder for each manager, and Logs a file.
	Dir, Logs string
}

// Runner runs the providers' managers.
type Runner struct {
	Config

	client client.Client

	// syncing makes a pass over the Deployments, and an action on a manager, happen one at a time.
	syncing  sync.Mutex
	mu       sync.Mutex
	managers map[string]*manager
}

// Setup makes mgr keep the processes in step with the Deployments.
func Setup(mgr ctrl.Manager, config Config) (*Runner, error) {
	live, err := client.New(config.Admin, client.Options{Scheme: mgr.GetScheme()})
	if err != nil {
		return nil, err
	}
	r := &Runner{Config: config, client: live, managers: map[string]*manager{}}
	byProvider := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		provider := object.GetLabels()[clusterv1.ProviderNameLabel]
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: provider}}}
	})
	builder := ctrl.NewControllerManagedBy(mgr).Named("managers")
	for _, kind := range []client.Object{
		&appsv1.Deployment{}, &corev1.Service{}, &apiextensionsv1.CustomResourceDefinition{},
		&admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfiguration{},
	} {
		builder = builder.WatchesMetadata(kind, byProvider)
	}
	return r, builder.Complete(r)
}

// Use names the binary that stands for a provider's image, from its Deployment's next change on. Managers end with ctx.
func (r *Runner) Use(ctx context.Context, provider, binary string) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	m, err := r.manager(provider)
	if err != nil {
		if m, err = newManager(ctx, r, provider); err != nil {
			return err
		}
	}
	m.nextBinary = binary
	r.mu.Lock()
	defer r.mu.Unlock()
	r.managers[provider] = m
	return nil
}

func (r *Runner) manager(provider string) (*manager, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.managers[provider]; m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("the lab runs no provider %q, only %v", provider, slices.Sorted(maps.Keys(r.managers)))
}

// Reconcile brings the provider that the request names in step with its components.
func (r *Runner) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if m, _ := r.manager(request.Name); m != nil {
		return ctrl.Result{}, r.sync(ctx, m)
	}
	return ctrl.Result{}, nil
}

func (r *Runner) sync(ctx context.Context, m *manager) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	var deployments appsv1.DeploymentList
	if err := r.client.List(ctx, &deployments, m.components()); err != nil {
		return err
	}
	if len(deployments.Items) == 0 {
		m.follow(nil)
		return nil
	}
	deployment := &deployments.Items[0]
	if err := r.connectWebhooks(ctx, m); err != nil {
		return err
	}
	m.follow(deployment)
	return nil
}

// Await returns once every manager is ready, or as soon as one has crashed.
func (r *Runner) Await(ctx context.Context) error {
	for _, state := range r.States() {
		m, err := r.manager(state.Provider)
		if err != nil {
			return err
		}
		if err := process.Retry(ctx, time.Second, func(ctx context.Context) error { return r.sync(ctx, m) }); err != nil {
			return err
		}
		if err := m.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// States describes the managers.
func (r *Runner) States() []control.Manager {
	r.mu.Lock()
	defer r.mu.Unlock()
	states := make([]control.Manager, 0, len(r.managers))
	for _, provider := range slices.Sorted(maps.Keys(r.managers)) {
		states = append(states, r.managers[provider].snapshot())
	}
	return states
}

// Act kills, stops or starts a manager.
func (r *Runner) Act(ctx context.Context, request control.ManagerRequest) error {
	m, err := r.manager(request.Provider)
	if err != nil {
		return err
	}
	if err := r.act(m, request.Action); err != nil || request.Action == control.StopManager {
		return err
	}
	return m.await(ctx)
}

func (r *Runner) act(m *manager, action control.ManagerAction) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	switch action {
	case control.KillManager:
		m.kill()
	case control.RestartManager:
		m.stop()
	case control.StopManager:
		m.stop()
		return nil
	case control.StartManager:
	default:
		return fmt.Errorf("unknown action %q: choose kill, restart, stop or start", action)
	}
	m.start()
	return nil
}

// SetFlags restarts every manager but the core's with further flags.
func (r *Runner) SetFlags(ctx context.Context, flags []string) error {
	for _, provider := range []string{control.BootstrapProvider, control.ControlPlaneProvider} {
		m, err := r.manager(provider)
		if err != nil {
			return err
		}
		m.update(func() { m.flags = flags })
		if err := r.Act(ctx, control.ManagerRequest{Provider: provider, Action: control.RestartManager}); err != nil {
			return err
		}
	}
	return nil
}

// Interfere disturbs a manager's traffic.
func (r *Runner) Interfere(_ context.Context, request control.InterferenceRequest) error {
	m, err := r.manager(request.Provider)
	if err != nil {
		return err
	}
	if m.proxy == nil {
		return errors.New("the core provider's traffic cannot be disturbed")
	}
	m.proxy.interference.Store(&request.Interference)
	return nil
}
