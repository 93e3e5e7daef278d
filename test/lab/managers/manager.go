package managers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
)

const (
	terminationGrace = 10 * time.Second
	crashBackoff     = 3 * time.Second
)

// manager is one provider's process, through all its restarts.
type manager struct {
	runner   *Runner
	provider string
	ports    ports
	proxy    *proxy
	// life ends with the lab.
	life context.Context // Processes outlive the requests that start them.

	// The Runner's syncing guards these.
	nextBinary, binary string
	deployment         *appsv1.Deployment
	task               *process.Task

	mu      sync.Mutex
	state   control.Manager
	process *process.Process
	crash   error
	flags   []string

	// Only the task uses these. help holds what each binary says of its flags.
	help map[string]string
	// cannotElect is set for a manager that can elect a leader only inside a pod.
	cannotElect bool
}

func newManager(ctx context.Context, r *Runner, provider string) (*manager, error) {
	m := &manager{runner: r, provider: provider, life: ctx, help: map[string]string{}}
	var err error
	if m.ports, err = freePorts(ctx); err != nil {
		return nil, err
	}
	m.state = control.Manager{
		Provider:    provider,
		Log:         filepath.Join(r.Logs, provider+".log"),
		Diagnostics: r.hostPort(m.ports.diagnostics),
	}
	if provider != control.CoreProvider {
		m.proxy, err = startProxy(ctx, r.Config, func() { _ = r.act(m, control.KillManager) })
	}
	return m, err
}

func (m *manager) components() client.MatchingLabels {
	return client.MatchingLabels{clusterv1.ProviderNameLabel: m.provider}
}

// follow replaces the process if the Deployment is new, changed or gone.
func (m *manager) follow(deployment *appsv1.Deployment) {
	if old := m.deployment; old != nil && deployment != nil && old.UID == deployment.UID && old.Generation == deployment.Generation {
		return
	}
	m.stop()
	m.deployment, m.binary = deployment, m.nextBinary
	m.start()
}

func (m *manager) start() {
	if m.task != nil || m.deployment == nil || *m.deployment.Spec.Replicas == 0 {
		return
	}
	m.update(func() { m.crash = nil })
	deployment, binary := m.deployment, m.binary
	m.task = process.Go(m.life, func(ctx context.Context) { m.keepRunning(ctx, deployment, binary) })
}

func (m *manager) stop() {
	m.task.Stop()
	m.task = nil
}

func (m *manager) kill() {
	m.update(func() {
		if m.process != nil {
			m.process.Kill()
			m.process = nil
		}
	})
	m.stop()
}

func (m *manager) keepRunning(ctx context.Context, deployment *appsv1.Deployment, binary string) {
	for {
		err := m.runOnce(ctx, deployment, binary)
		if err == nil || ctx.Err() != nil {
			return
		}
		if !m.cannotElect && strings.Contains(err.Error(), "leader election namespace") {
			m.cannotElect = true
			continue
		}
		slog.Error("A manager crashed", "provider", m.provider, "error", err)
		m.update(func() { m.crash = err; m.state.Crashes++ })
		if process.Sleep(ctx, crashBackoff) != nil {
			return
		}
	}
}

// runOnce returns nil if the process was stopped or killed on purpose.
func (m *manager) runOnce(ctx context.Context, deployment *appsv1.Deployment, binary string) error {
	spec, err := m.pod(ctx, deployment, binary)
	if err != nil {
		return err
	}
	// The previous process has ended, so the new one need not wait for its Lease to run out.
	if err := m.runner.client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(deployment.Namespace)); err != nil {
		return err
	}
	p, err := process.Start(m.life, spec)
	if err != nil {
		return err
	}
	m.update(func() { m.process, m.state.PID = p, p.PID(); m.state.Starts++ })
	probe := "http://" + m.runner.hostPort(m.ports.health) + "/readyz"
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	if p.Await(ctx, func(ctx context.Context) error { return kube.Probe(ctx, direct, probe) }) == nil {
		m.report(deployment, 1)
		m.update(func() { m.state.Ready, m.crash = true, nil })
	}
	select {
	case <-ctx.Done():
		p.Terminate(terminationGrace)
	case <-p.Done():
	}
	m.update(func() {
		if m.process == p && ctx.Err() == nil {
			err = p.Failure()
		}
		m.process, m.state.PID, m.state.Ready = nil, 0, false
	})
	m.report(deployment, 0)
	return err
}

// report writes the Deployment's status, which clusterctl waits on.
func (m *manager) report(deployment *appsv1.Deployment, replicas int32) {
	available := appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse}
	if replicas > 0 {
		available.Status = corev1.ConditionTrue
	}
	updated := deployment.DeepCopy()
	updated.ResourceVersion = ""
	updated.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Replicas:           replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
		Conditions: []appsv1.DeploymentCondition{available},
	}
	if err := m.runner.client.Status().Update(m.life, updated); client.IgnoreNotFound(err) != nil && m.life.Err() == nil {
		slog.Error("Cannot write a Deployment's status", "provider", m.provider, "error", err)
	}
}

func (m *manager) await(ctx context.Context) error {
	return process.Retry(ctx, 50*time.Millisecond, func(context.Context) (err error) {
		m.update(func() {
			if m.crash != nil {
				err = process.Permanent(fmt.Errorf("the manager of %s does not start: %w", m.provider, m.crash))
			} else if !m.state.Ready {
				err = errors.New("the manager of " + m.provider + " is not ready; see " + m.state.Log)
			}
		})
		return err
	})
}

func (m *manager) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *manager) snapshot() control.Manager {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.state
	if m.proxy != nil {
		state.Disturbed = int(m.proxy.disturbed.Load())
	}
	return state
}
