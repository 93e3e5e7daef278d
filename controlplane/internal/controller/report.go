package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/status"
)

const (
	reportErrorTimeout = 5 * time.Second
	// slowestReport bounds how far a backlog of steps slows status down.
	slowestReport = 30 * time.Second
)

// pause is the time after a report in which a control plane that is waiting gets no other.
type pause struct {
	began  time.Time
	length time.Duration
}

// left grows with the backlog: while the API server is the bottleneck, a fleeting reason is not worth a step's place.
func (p pause) left(backlog int) time.Duration {
	return min(p.length*time.Duration(1+backlog), max(p.length, slowestReport)) - time.Since(p.began)
}

func (r *Reconciler) report(ctx context.Context, req ctrl.Request, p *pass) error {
	report := &status.Report{Decision: p.Decision, Grace: r.RemoteConditionsGracePeriod, Manager: p.Flags()}
	if p.Cluster != nil {
		report.Endpoint = p.Cluster.Spec.ControlPlaneEndpoint.Host
	}
	if !r.due(req, p, report) {
		return nil
	}
	errs := []error{p.EditStatus(ctx, p.ControlPlane, func() { report.ControlPlane(p.ControlPlane) })}
	for _, server := range p.View.Servers {
		if machine := p.Server(server.Name).Machine; p.Ours(machine) {
			errs = append(errs, p.EditConditions(ctx, machine, func() { report.Machine(machine, server) }))
		}
	}
	for _, err := range errs {
		switch {
		case errors.Is(err, act.ErrStale):
			p.RequeueAfter = retryDelay
			r.pauses.Store(req, pause{time.Now(), min(r.ReportEvery, retryDelay)})
		case err != nil:
			r.pauses.Delete(req)
			return fmt.Errorf("writing status: %w", err)
		}
	}
	return nil
}

// due reports whether status is to be written now. If not, it has the pass come back when it is.
func (r *Reconciler) due(req ctrl.Request, p *pass, report *status.Report) bool {
	if len(p.Blockers) == 0 || p.RequeueAfter == 0 {
		r.pauses.Delete(req)
		return true
	}
	stored, _ := r.pauses.Load(req)
	last, _ := stored.(pause)
	if left := last.left(r.Observer.Limiter.Backlog()); left > 0 && !awaited(p.ControlPlane, report) {
		p.RequeueAfter = min(p.RequeueAfter, left)
		return false
	}
	r.pauses.Store(req, pause{time.Now(), r.ReportEvery})
	return true
}

// awaited reports whether the report has news that users or other controllers wait for.
func awaited(cp *controlplanev1.RKE2ControlPlane, report *status.Report) bool {
	news := func(cp *controlplanev1.RKE2ControlPlane) []any {
		// Unlike the status as a whole, this condition answers a spec even while a step fails.
		answered := ptr.Deref(conditions.Get(cp, controlplanev1.WaitingCondition), metav1.Condition{}).ObservedGeneration
		return []any{answered, cp.Status.Initialization, cp.Status.AvailableServerIPs}
	}
	next := cp.DeepCopy()
	report.ControlPlane(next)
	return !reflect.DeepEqual(news(cp), news(next))
}

// reportObserveError says why there is no snapshot, such as a kind that the manager may not read.
func (r *Reconciler) reportObserveError(ctx context.Context, req ctrl.Request, failure error) error {
	// The failure may be that the pass ran out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportErrorTimeout)
	defer cancel()
	cp := &controlplanev1.RKE2ControlPlane{}
	if err := r.Client.Get(ctx, req.NamespacedName, cp); err != nil {
		return err
	}
	actor := act.Actor{Client: r.Client}
	return actor.EditStatus(ctx, cp, func() { conditions.Set(cp, status.Waiting([]plan.Blocker{blockedBy(failure)})) })
}
