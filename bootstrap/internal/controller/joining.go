package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// joining is one pass's state for a node that has its bootstrap data and is expected to join.
type joining struct {
	*subject

	// data is the Secret of the bootstrap data. Its extra keys say whether there is a join token or a report to
	// maintain.
	data     *corev1.Secret
	workload func() (kubernetes.Interface, error)
	// over is set once the Machine has a Node, or is being deleted.
	over bool
	// again holds the pauses after which there is more to do.
	again []time.Duration
}

// followJoin looks after a node's join token and report. It returns when to do so again, or 0.
func (r *reconciler) followJoin(ctx context.Context, s *subject) (time.Duration, error) {
	j := &joining{subject: s, over: s.owner.joined || s.owner.deleting}
	followed := conditions.Has(s.config, bootstrapv1.JoinTokenAvailableCondition) ||
		conditions.Has(s.config, bootstrapv1.BootstrapFailedCondition)
	if s.config.Status.DataSecretName == "" || j.over && !followed {
		return 0, nil
	}
	stored, err := r.secret(ctx, s.config.Namespace, s.config.Status.DataSecretName)
	if err != nil {
		return 0, err
	}
	if stored == nil {
		stored = &corev1.Secret{}
	}
	j.data = stored.DeepCopy()
	j.workload = sync.OnceValues(func() (kubernetes.Interface, error) { return r.workload(ctx, s) })
	j.keepToken(ctx)
	if err := r.followReport(ctx, j); err != nil {
		return 0, err
	}
	if len(j.data.Data) < len(stored.Data) {
		if err := r.cached.Update(ctx, j.data); err != nil {
			return 0, err
		}
	}
	if len(j.again) > 0 {
		return slices.Min(j.again), nil
	}
	if s.owner.joined {
		if err := r.deleteLog(ctx, s.config); err != nil {
			return 0, err
		}
	}
	if j.over {
		conditions.Delete(s.config, bootstrapv1.JoinTokenAvailableCondition)
		conditions.Delete(s.config, bootstrapv1.BootstrapFailedCondition)
	}
	return 0, nil
}
