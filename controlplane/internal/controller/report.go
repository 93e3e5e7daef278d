package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/status"
)

const reportErrorTimeout = 5 * time.Second

// report writes the status of the control plane and the conditions of its Machines, unless that can be put off.
func (r *Reconciler) report(ctx context.Context, s *session, p *pass, o *outcome) error {
	report := &status.Report{Decision: p.Decision, Grace: r.RemoteConditionsGracePeriod, Manager: p.Flags()}
	if p.Cluster != nil {
		report.Endpoint = p.Cluster.Spec.ControlPlaneEndpoint.Host
	}
	waiting := len(p.Blockers) > 0 && p.RequeueAfter > 0
	dueIn := reportInterval(s.reportInterval, r.Limiter.backlog()) - time.Since(s.reported)
	if waiting && dueIn > 0 && !awaited(p.ControlPlane, report) {
		o.reportDueIn = dueIn
		return nil
	}

	s.reported, s.reportInterval = time.Now(), 0
	writes := []act.Outcome{p.EditStatus(ctx, p.ControlPlane, func() { report.ControlPlane(p.ControlPlane) })}
	for _, server := range p.View.Servers {
		if machine := p.Server(server.Name).Machine; p.ControlPlane.Controls(machine) {
			writes = append(writes, p.EditStatus(ctx, machine, func() { report.Machine(machine, server) }))
		}
	}
	switch worst := slices.MaxFunc(writes, func(a, b act.Outcome) int { return cmp.Compare(a.Result, b.Result) }); {
	case worst.Result == act.Failed:
		return fmt.Errorf("writing status: %w", worst.Err)
	case worst.Result == act.Conflict:
		o.writes, s.reportInterval = max(o.writes, act.Conflict), min(r.ReportEvery, retryDelay)
	case waiting:
		s.reportInterval = r.ReportEvery
	}
	return nil
}

// countOutdatedSecrets renews that metric now and then, in a pass that has no step to hurry on from.
func (r *Reconciler) countOutdatedSecrets(ctx context.Context, s *session, p *pass) {
	if r.Metrics == nil || p.Cluster == nil || p.Step.Action != "" || !r.Observer.ReferencesDue(&s.references) {
		return
	}
	count, err := r.Observer.CountOutdatedSecrets(ctx, p.Cluster, &s.references)
	if err != nil {
		ctrl.LoggerFrom(ctx).Info("Could not count outdated Secrets", "err", err)
	}
	r.Metrics.OutdatedSecrets(s.key, count)
}

// awaited reports whether the report has news that users or other controllers wait for.
func awaited(cp *controlplanev1.RKE2ControlPlane, report *status.Report) bool {
	news := func(cp *controlplanev1.RKE2ControlPlane) []any {
		// Unlike status.observedGeneration, this condition's follows the spec even while a step fails.
		answered := ptr.Deref(conditions.Get(cp, controlplanev1.WaitingCondition), metav1.Condition{}).ObservedGeneration
		return []any{
			answered, conditions.IsTrue(cp, clusterv1.PausedCondition),
			cp.Status.Initialization, cp.Status.AvailableServerIPs,
		}
	}
	next := cp.DeepCopy()
	report.ControlPlane(next)
	return !reflect.DeepEqual(news(cp), news(next))
}

// reportObserveError says in status and metrics why the control plane could not be observed, such as for a kind that
// the manager may not read. It returns the error.
func (r *Reconciler) reportObserveError(ctx context.Context, key types.NamespacedName, failure error) error {
	if apierrors.IsNotFound(failure) || errors.Is(failure, context.Canceled) {
		return failure
	}
	blockers := []plan.Blocker{errorToBlocker(failure)}
	r.Metrics.Pass(key, plan.Decision{Blockers: blockers})

	// The failure may be that the pass ran out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportErrorTimeout)
	defer cancel()
	cp := &controlplanev1.RKE2ControlPlane{}
	if err := r.Client.Get(ctx, key, cp); err != nil {
		return errors.Join(failure, err)
	}
	actor := act.Actor{Client: r.Client}
	return errors.Join(failure, actor.EditStatus(ctx, cp, func() { status.SetWaiting(cp, blockers) }).Err)
}
