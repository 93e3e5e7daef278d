// Package controller runs the control plane's loop: observe, plan, act, report.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/metrics"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

const (
	// afterStep leaves the cache a moment to see our write.
	afterStep = 50 * time.Millisecond
	// afterRemoval is as good as no pause: members are never read from a cache.
	afterRemoval = time.Millisecond
	// retryDelay is short because etcd refuses changes for only five seconds after a peer connects. Where the
	// setback was a stale cache, its watch may wake us sooner.
	retryDelay = 500 * time.Millisecond
	// whileRunning is how often a step in the background is asked after.
	whileRunning = 2 * time.Second
	// longestBackoff is no longer than the poll at rest, because a pass also reports health.
	longestBackoff = 10 * time.Second
)

// Reconciler reconciles RKE2ControlPlanes.
type Reconciler struct {
	Client   client.Client
	Observer *observe.Observer
	Recorder events.EventRecorder
	Metrics  *metrics.Recorder
	Shared   act.Shared
	// RemoteConditionsGracePeriod is how long conditions about Nodes and pods outlast the connection to them.
	RemoteConditionsGracePeriod time.Duration
	// ReportEvery paces status in mid-change, where most reasons for waiting last less than a second. Cluster API
	// answers each of our writes with some of its own.
	ReportEvery time.Duration

	// failingSince maps each control plane whose writes keep failing to the time.Time of the first failure.
	failingSince sync.Map
	// pauses maps each control plane that is waiting to the pause after its last report.
	pauses sync.Map
}

// pass is one observation, what was decided from it, and the means to act on it.
type pass struct {
	plan.Decision
	*act.Actor
}

// Reconcile makes at most one step, and only one that a second look from live reads asks for too.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	began := time.Now()
	p, err := r.observeAndPlan(ctx, req, observe.FromCache)
	if p == nil {
		return ctrl.Result{}, err
	}
	failures := p.ApplyUpkeep(ctx, p.Upkeep)

	overtaken := false
	if planned := p.Step; planned.Action != "" {
		switch live, err := r.observeAndPlan(ctx, req, observe.Live); {
		case errors.Is(err, observe.ErrThrottled):
			failures = append(failures, err)
		case live == nil:
			return ctrl.Result{}, err
		case !live.Step.Same(planned):
			p = live
		default:
			p = live
			if err := r.take(ctx, p); err != nil {
				failures, overtaken = append(failures, err), errors.Is(err, act.ErrStale)
			} else if !slices.ContainsFunc(failures, isFault) {
				r.Metrics.Pass(req.NamespacedName, p.Decision)
				r.failingSince.Delete(req)
				// What we saw is already out of date, and the next pass is moments away.
				return ctrl.Result{RequeueAfter: pauseAfter(p.Step)}, nil
			}
		}
		p.RequeueAfter = retryDelay
	}

	for _, failure := range failures {
		p.explain(ctx, failure)
	}
	r.backOff(req, p)
	r.Metrics.Pass(req.NamespacedName, p.Decision)
	if err := r.report(ctx, req, p); err != nil {
		return ctrl.Result{}, err
	}
	if overtaken && !slices.ContainsFunc(failures, isFault) {
		// The write that got in first may have been of status, for which no watch wakes us at once.
		p.RequeueAfter = afterStep
	}
	return ctrl.Result{RequeueAfter: untilNext(p.Decision, time.Since(began))}, nil
}

func pauseAfter(step plan.Step) time.Duration {
	if step.Action == plan.RemoveMember {
		return afterRemoval
	}
	return afterStep
}

// untilNext is the pause after a pass that lasted so long. A member is reported dead only by a second pass, and one
// that hangs has made the first wait long enough already.
func untilNext(d plan.Decision, lasted time.Duration) time.Duration {
	justFailed := func(s *plan.Server) bool { return !s.Etcd.FailingSince.Before(d.View.Now) }
	if slices.ContainsFunc(d.View.Servers, justFailed) {
		return max(d.RequeueAfter-lasted, afterStep)
	}
	return d.RequeueAfter
}

func isFault(failure error) bool {
	return !errors.Is(failure, act.ErrStale)
}

// observeAndPlan returns no pass if the control plane is gone or could not be read.
func (r *Reconciler) observeAndPlan(ctx context.Context, req ctrl.Request, freshness observe.Freshness) (*pass, error) {
	seen, err := r.Observer.Observe(ctx, req.NamespacedName, freshness)
	if apierrors.IsNotFound(err) || err == nil && seen.Workload == nil {
		r.Observer.Workloads.Forget(req.NamespacedName)
		r.Shared.Forget(req.NamespacedName)
	}
	switch {
	case apierrors.IsNotFound(err):
		r.Metrics.Forget(req.NamespacedName)
		r.failingSince.Delete(req)
		r.pauses.Delete(req)
		return nil, nil
	case errors.Is(err, context.Canceled), errors.Is(err, observe.ErrThrottled):
		return nil, err
	case err != nil:
		r.Metrics.Pass(req.NamespacedName, plan.Decision{Blockers: []plan.Blocker{blockedBy(err)}})
		return nil, errors.Join(err, r.reportObserveError(ctx, req, err))
	}
	return &pass{
		Decision: plan.Decide(seen.State),
		Actor: &act.Actor{
			Client: r.Client, Live: r.Observer.Live, Shared: &r.Shared,
			Inventory: seen.Inventory, State: seen.State, Workload: seen.Workload,
		},
	}, nil
}

func (r *Reconciler) take(ctx context.Context, p *pass) error {
	// A member may still answer a probe just after it was told to pause.
	if paused := r.Shared.Jobs.Defragmenting(client.ObjectKeyFromObject(p.ControlPlane)); paused != "" {
		p.Step = plan.Step{Action: plan.Defragment, Machine: paused}
		return act.ErrRunning
	}
	began := time.Now()
	err := p.Execute(ctx, p.Step)
	if errors.Is(err, act.ErrTooManySaves) {
		return err
	}
	if errors.Is(err, act.ErrRunning) {
		// The planner stops asking for a defragmentation that has worked, so its start is the only time to tell of it.
		if p.Step.Action == plan.Defragment {
			r.announce(ctx, p)
		}
		return err
	}
	r.Metrics.Step(p.Step.Action, time.Since(began), err)
	if err != nil {
		return fmt.Errorf("could not %s: %w", p.Step.What(), err)
	}
	r.announce(ctx, p)
	return nil
}

func (r *Reconciler) announce(ctx context.Context, p *pass) {
	ctrl.LoggerFrom(ctx).Info("Took a step", "action", p.Step.Action, "step", p.Step.String())
	// Without the Machine, the same action on two servers would be merged into one Event.
	var related runtime.Object
	if server := p.Server(p.Step.Machine); server != nil {
		related = server.Machine
	}
	r.Recorder.Eventf(p.ControlPlane, related, corev1.EventTypeNormal, string(p.Step.Action), string(p.Step.Action), "%s", p.Step)
}

// explain makes a failed write a blocker like any other, so that a control plane never waits without a reason.
func (p *pass) explain(ctx context.Context, failure error) {
	p.RequeueAfter = retryDelay
	var blocker plan.Blocker
	switch {
	case errors.Is(failure, act.ErrStale):
		return
	case errors.Is(failure, act.ErrRunning):
		p.RequeueAfter = whileRunning
		blocker = plan.Blocker{Reason: controlplanev1.WaitStepRunning, What: "the controller has begun to " + p.Step.What(), Until: "that has ended"}
	case errors.Is(failure, observe.ErrThrottled):
		blocker = plan.Blocker{
			Reason: controlplanev1.WaitStepQueued, What: "the management cluster is busy with the steps of other control planes",
			Until: "this one has its turn to " + p.Step.What(),
		}
	case errors.Is(failure, act.ErrTooManySaves):
		// Each attempt costs a live read, and hundreds may be waiting.
		p.RequeueAfter = longestBackoff
		blocker = plan.Blocker{Reason: controlplanev1.WaitStepQueued, What: failure.Error(), Until: "one of them has ended"}
	default:
		ctrl.LoggerFrom(ctx).Info("Will try again", "err", failure)
		blocker = blockedBy(failure)
	}
	p.Blockers = slices.Insert(p.Blockers, 0, blocker)
}

// backOff slows the retries of a write down, the longer it has been failing.
func (r *Reconciler) backOff(req ctrl.Request, p *pass) {
	if len(p.Blockers) == 0 || p.Blockers[0].Reason != controlplanev1.WaitStepFailed {
		r.failingSince.Delete(req)
		return
	}
	stored, _ := r.failingSince.LoadOrStore(req, time.Now())
	since, _ := stored.(time.Time)
	p.RequeueAfter = min(max(time.Since(since)/10, retryDelay), longestBackoff)
}

func blockedBy(failure error) plan.Blocker {
	return plan.Blocker{Reason: controlplanev1.WaitStepFailed, What: failure.Error(), Until: "another attempt succeeds"}
}
