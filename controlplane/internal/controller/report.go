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

const lastWordTimeout = 5 * time.Second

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
			errs = append(errs, p.EditStatus(ctx, machine, func() { report.Machine(machine, server) }))
		}
	}
	for _, err := range errs {
		switch {
		case errors.Is(err, act.ErrStale):
			p.LookAgain = afterSetback
			r.reportedAt.Delete(req)
		case err != nil:
			r.reportedAt.Delete(req)
			return fmt.Errorf("writing status: %w", err)
		}
	}
	return nil
}

// due reports whether status is to be written now. If not, it has the pass come back when it is.
func (r *Reconciler) due(req ctrl.Request, p *pass, report *status.Report) bool {
	if len(p.Blockers) == 0 || p.LookAgain == 0 {
		r.reportedAt.Delete(req)
		return true
	}
	stored, _ := r.reportedAt.Load(req)
	last, _ := stored.(time.Time)
	if left := r.ReportEvery - time.Since(last); left > 0 && !awaited(p.ControlPlane, report) {
		p.LookAgain = min(p.LookAgain, left)
		return false
	}
	r.reportedAt.Store(req, time.Now())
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

// reportBlind says why there is no snapshot, such as a kind that the manager may not read.
func (r *Reconciler) reportBlind(ctx context.Context, req ctrl.Request, failure error) error {
	// The failure may be that the pass ran out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	cp := &controlplanev1.RKE2ControlPlane{}
	if err := r.Client.Get(ctx, req.NamespacedName, cp); err != nil {
		return err
	}
	actor := act.Actor{Client: r.Client}
	return actor.EditStatus(ctx, cp, func() { conditions.Set(cp, status.Waiting([]plan.Blocker{blockedBy(failure)})) })
}
