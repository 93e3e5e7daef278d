// Package controller runs the control plane's loop: observe, plan, act, report.
package controller

import (
	"context"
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
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// Reconciler reconciles RKE2ControlPlanes.
type Reconciler struct {
	Client   client.Client
	Observer *observe.Observer
	Limiter  *ReadLimiter
	Recorder events.EventRecorder
	Metrics  *metrics.Recorder
	Shared   act.Shared
	// RemoteConditionsGracePeriod is how long conditions about Nodes and pods keep their values after the connection to
	// the workload cluster is lost.
	RemoteConditionsGracePeriod time.Duration
	// ReportEvery is the least time between writes of status during a change. Most waits then last less than a second,
	// and each of our writes causes several by Cluster API.
	ReportEvery time.Duration

	// sessions maps the name of a control plane to its *session.
	sessions sync.Map
}

// pass is one observation, what was decided from it, and the means to act on it.
type pass struct {
	plan.Decision
	*act.Actor
}

// Reconcile plans from the cache and does the upkeep. It takes at most one step, which comes from live reads, and only
// if the cache or the last live reads gave the same.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	result, err := r.reconcile(ctx, r.session(req.NamespacedName))
	if apierrors.IsNotFound(err) {
		r.closeSession(req.NamespacedName)
		return ctrl.Result{}, nil
	}
	return result, err
}

func (r *Reconciler) reconcile(ctx context.Context, s *session) (ctrl.Result, error) {
	began := time.Now()
	p, err := r.observeAndPlan(ctx, s, observe.FromCache)
	if err != nil {
		return ctrl.Result{}, r.reportObserveError(ctx, s.key, err)
	}
	upkeep := p.ApplyUpkeep(ctx, p.Upkeep)

	var o outcome
	if planned := p.Step; planned.Action != "" {
		switch live, err := r.observeAndPlan(ctx, s, observe.Live); {
		case err != nil:
			return ctrl.Result{}, r.reportObserveError(ctx, s.key, err)
		case live == nil:
			o.unconfirmed = true
			p.block(throttled(planned))
		case !s.confirms(planned, live.Step):
			// If the live reads give no step, none is waiting to be confirmed.
			p, o.unconfirmed = live, live.Step.Action != ""
		default:
			p, o.executed, o.step = live, true, r.execute(ctx, s, live)
		}
	}
	for _, write := range upkeep {
		p.blockIfUnfinished(ctx, write)
		o.writes = max(o.writes, write.Result)
	}
	o.failingFor = s.failingFor(o.failed())
	r.Metrics.Pass(s.key, p.Decision)

	// After a step, what we saw is already out of date, and the next pass is moments away.
	if !o.progressed() {
		if err := r.report(ctx, s, p, &o); err != nil {
			return ctrl.Result{}, err
		}
	}
	r.countOutdatedSecrets(ctx, s, p)
	o.took = time.Since(began)
	return ctrl.Result{RequeueAfter: requeueAfter(p.Decision, o)}, nil
}

// observeAndPlan observes the control plane and decides what to do. It returns a nil pass if the limiter had no room
// for a live read.
func (r *Reconciler) observeAndPlan(ctx context.Context, s *session, freshness observe.Freshness) (*pass, error) {
	var inv *objects.Inventory
	var err error
	read := func(ctx context.Context) { inv, err = r.Observer.ReadInventory(ctx, s.key, freshness) }
	if freshness == observe.FromCache {
		read(ctx)
	} else if !r.Limiter.Do(ctx, read) {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}

	// The jobs are read before the probes, so that a probe from before a defragmentation ended cannot ask for another.
	defragmentations := s.jobs.Defragmentations()
	seen, err := r.Observer.Observe(ctx, inv, &s.memory, freshness)
	if err != nil {
		return nil, err
	}
	if seen.Workload == nil {
		s.disconnect()
	} else if seen.State.Paused {
		s.jobs.Close()
	}
	for i := range seen.State.Machines {
		machine := &seen.State.Machines[i]
		machine.Defragmenting, machine.Etcd.JustDefragmented = defragmentations[machine.Name]
	}

	decision := plan.Decide(seen.State)
	for decision.Needs() != 0 {
		if err := r.Observer.ReadSkipped(ctx, seen, decision.Needs()); err != nil {
			return nil, err
		}
		decision = plan.Decide(seen.State)
	}
	return &pass{Decision: decision, Actor: &act.Actor{
		Client: r.Client, Live: r.Observer.Live, Shared: &r.Shared, Jobs: &s.jobs,
		Inventory: inv, State: seen.State, Workload: seen.Workload,
	}}, nil
}

// execute takes the pass's step, and reports it in the log, an Event, the metrics or a blocker.
func (r *Reconciler) execute(ctx context.Context, s *session, p *pass) act.Result {
	began := time.Now()
	ended := p.Execute(ctx, p.Step)
	p.blockIfUnfinished(ctx, ended)
	if ended.Result == act.Failed {
		p.Blockers[0].Action = p.Step.Action
	}
	if ended.Result == act.Done || ended.Result == act.Failed {
		r.Metrics.Step(p.Step.Action, time.Since(began), ended.Err)
	}
	// A defragmentation is announced when it begins, because the planner does not ask for it again.
	if ended.Result == act.Done || ended.Result == act.Running && p.Step.Action == plan.Defragment {
		r.announce(ctx, p)
	}
	if ended.Result == act.Done && p.Step.Action == plan.RemoveMember {
		s.memory.MemberRemoved(p.Step.Machine)
	}
	return ended.Result
}

func (r *Reconciler) announce(ctx context.Context, p *pass) {
	ctrl.LoggerFrom(ctx).Info("Took a step", "action", p.Step.Action, "step", p.Step.String())
	// Without the Machine, the same action on two servers would be merged into one Event.
	var related runtime.Object
	if server := p.Server(p.Step.Machine); server != nil {
		related = server.Machine
	}
	r.Recorder.Eventf(p.ControlPlane, related, corev1.EventTypeNormal, string(p.Step.Action), string(p.Step.Action),
		"%s", p.Step)
}

// blockIfUnfinished turns work that was not done into a blocker, so that a control plane never waits without a reason.
func (p *pass) blockIfUnfinished(ctx context.Context, ended act.Outcome) {
	switch ended.Result {
	case act.Done, act.Conflict:
	case act.Running:
		p.block(plan.Running(p.Step))
	case act.Queued:
		p.block(plan.Blocker{
			Reason: controlplanev1.WaitStepQueued,
			What:   "the manager is saving as many snapshots as it may at once", Until: "one of them has ended",
		})
	case act.Failed:
		ctrl.LoggerFrom(ctx).Info("Will try again", "err", ended.Err)
		p.block(errorToBlocker(ended.Err))
	}
}

func (p *pass) block(blocker plan.Blocker) {
	p.Blockers = slices.Insert(p.Blockers, 0, blocker)
}

func throttled(step plan.Step) plan.Blocker {
	return plan.Blocker{
		Reason: controlplanev1.WaitStepQueued,
		What:   "the management cluster is busy with the steps of other control planes",
		Until:  "this one has its turn to " + step.What(),
	}
}

func errorToBlocker(failure error) plan.Blocker {
	return plan.Blocker{Reason: controlplanev1.WaitStepFailed, What: failure.Error(), Until: "another attempt succeeds"}
}
