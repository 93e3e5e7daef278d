package act

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

func (a *Actor) restoreStatus(phase controlplanev1.RestorePhase, message string) *controlplanev1.RestoreStatus {
	request := a.ControlPlane.Spec.Restore
	return &controlplanev1.RestoreStatus{
		Snapshot: request.Snapshot, RequestedAt: request.RequestedAt,
		Phase: phase, Since: metav1.NewTime(a.State.Now), Message: message,
	}
}

// refuseRestore records why a restore request is refused. The refusal has its own annotation, so that it does not
// disturb a restore that is under way.
func (a *Actor) refuseRestore(ctx context.Context, why string) error {
	return record(ctx, a, objects.RestoreRefused, a.restoreStatus(controlplanev1.RestoreRefused, why))
}

// beginRestore verifies the whole snapshot, and then records that the restore has begun. After that one write, servers
// are deleted.
func (a *Actor) beginRestore(ctx context.Context, step plan.Step) Outcome {
	verify := a.withBucket(func(ctx context.Context, store *backup.Bucket, token string) (string, error) {
		return store.Prepare(ctx, step.Snapshot, token)
	})
	// Cancel any save: it prunes old snapshots when it ends, and might delete this one.
	a.Jobs.drop(jobKey{action: plan.SaveSnapshot})
	// The generation covers a change of bucket, too.
	subject := fmt.Sprint(a.ControlPlane.UID, a.ControlPlane.Generation)
	name, outcome := a.Jobs.run(ctx, task{
		jobKey: jobKey{action: step.Action}, subject: subject, timeout: transferTimeout, work: verify,
	})
	if unusable, ok := errors.AsType[backup.UnusableError](outcome.Err); ok {
		return outcomeOf(errors.Join(outcome.Err, a.refuseRestore(ctx, string(unusable))))
	} else if outcome.Result != Done {
		return outcome
	}
	begun := a.restoreStatus(step.Phase, "")
	begun.Snapshot = name
	return outcomeOf(record(ctx, a, objects.Restore, begun))
}

func (a *Actor) advanceRestore(ctx context.Context, step plan.Step) error {
	restore := a.ControlPlane.BegunRestore()
	restore.Phase, restore.Since = step.Phase, metav1.NewTime(a.State.Now)
	return record(ctx, a, objects.Restore, restore)
}

func (a *Actor) deleteNodes(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := a.Workload.DeleteNode(ctx, name, types.UID(a.State.Workload.NodeUIDs[name])); err != nil {
			return err
		}
	}
	return nil
}
