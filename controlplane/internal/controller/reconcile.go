// Package controller runs the control plane's loop: observe, plan, act, report.
package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/status"
)

const (
	// afterStep leaves the cache a moment to see our write. If it has not, the second look will tell.
	afterStep = 50 * time.Millisecond
	// afterFailure is short because etcd refuses changes for only five seconds after a peer connects.
	afterFailure = time.Second
)

// Reconciler reconciles RKE2ControlPlanes.
type Reconciler struct {
	Client   client.Client
	Observer *observe.Observer
	Recorder events.EventRecorder
	// RemoteConditionsGracePeriod is how long conditions about Nodes and pods outlast the connection to them.
	RemoteConditionsGracePeriod time.Duration
}

// pass is one observation, what was decided from it, and the means to act on it.
type pass struct {
	plan.Decision
	*act.Actor
}

// Reconcile makes at most one step, and only one that a second look from live reads asks for too.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	p, err := r.look(ctx, req, observe.FromCache)
	if p == nil {
		return ctrl.Result{}, err
	}
	failures := p.Keep(ctx, p.Upkeep)

	if planned := p.Step; planned.Action != "" {
		if p, err = r.look(ctx, req, observe.Live); p == nil {
			return ctrl.Result{}, err
		}
		p.LookAgain = afterStep
		if p.Step.Same(planned) {
			failures = append(failures, r.take(ctx, p)...)
		}
	}

	for _, failure := range failures {
		p.explain(ctx, failure)
	}
	if err := r.report(ctx, p); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: p.LookAgain}, nil
}

// look returns no pass if the control plane is gone or could not be read.
func (r *Reconciler) look(ctx context.Context, req ctrl.Request, freshness observe.Freshness) (*pass, error) {
	seen, err := r.Observer.Observe(ctx, req.NamespacedName, freshness)
	if apierrors.IsNotFound(err) || err == nil && seen.Workload == nil {
		r.Observer.Workloads.Forget(req.NamespacedName)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &pass{
		Decision: plan.Decide(seen.Snapshot),
		Actor: &act.Actor{
			Client: r.Client, Live: r.Observer.Live, Inventory: seen.Inventory, Snapshot: seen.Snapshot, Workload: seen.Workload,
		},
	}, nil
}

func (r *Reconciler) take(ctx context.Context, p *pass) []error {
	if err := p.Take(ctx, p.Step); err != nil {
		what := p.Step
		what.Why = ""
		return []error{fmt.Errorf("could not %s: %w", what, err)}
	}
	ctrl.LoggerFrom(ctx).Info("Took a step", "action", p.Step.Action, "step", p.Step.String())
	r.Recorder.Eventf(p.ControlPlane, nil, corev1.EventTypeNormal, string(p.Step.Action), string(p.Step.Action), "%s", p.Step)
	return nil
}

// explain makes a failed write a blocker like any other, so that a control plane never waits without a reason.
func (p *pass) explain(ctx context.Context, failure error) {
	if raced(failure) {
		p.LookAgain = afterStep
		return
	}
	ctrl.LoggerFrom(ctx).Info("Will try again", "err", failure)
	p.LookAgain = afterFailure
	p.Blockers = slices.Insert(p.Blockers, 0, plan.Blocker{
		Reason: controlplanev1.WaitStepFailed, What: failure.Error(), Until: "another attempt succeeds",
	})
}

// raced reports whether a write lost to another one. That is no fault: the next pass will see the winner.
func raced(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (r *Reconciler) report(ctx context.Context, p *pass) error {
	report := status.Report{Decision: p.Decision, Grace: r.RemoteConditionsGracePeriod}
	if p.Cluster != nil {
		report.Endpoint = p.Cluster.Spec.ControlPlaneEndpoint.Host
	}
	errs := []error{p.EditStatus(ctx, p.ControlPlane, func() { report.ControlPlane(p.ControlPlane) })}
	for _, server := range p.View.Servers {
		if machine := p.Server(server.Name).Machine; p.Ours(machine) {
			errs = append(errs, p.EditStatus(ctx, machine, func() { report.Machine(machine, server) }))
		}
	}
	for _, err := range errs {
		switch {
		case raced(err):
			p.LookAgain = afterStep
		case err != nil:
			return fmt.Errorf("writing status: %w", err)
		}
	}
	return nil
}
