package act

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/collections"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

const (
	// maxNamedWorkers keeps the record within its size.
	maxNamedWorkers = 1000
	removalTimeout  = 10 * time.Second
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

// beginRestore verifies and copies the whole snapshot, and then records that the restore has begun. After that one
// write, servers are deleted.
func (a *Actor) beginRestore(ctx context.Context, step plan.Step) Outcome {
	// Cancel any save: it prunes old snapshots when it ends, and might delete this one.
	a.Jobs.drop(jobKey{action: plan.SaveSnapshot})
	name, outcome := a.copySnapshot(ctx, step, "")
	if unusable, ok := errors.AsType[backup.UnusableError](outcome.Err); ok {
		return outcomeOf(errors.Join(outcome.Err, a.refuseRestore(ctx, string(unusable))))
	} else if outcome.Result != Done {
		return outcome
	}
	begun := a.restoreStatus(step.Phase, "")
	begun.Copy = name
	return outcomeOf(record(ctx, a, objects.Restore, begun))
}

func (a *Actor) renewCopy(ctx context.Context, step plan.Step) Outcome {
	restore := a.ControlPlane.BegunRestore()
	name, outcome := a.copySnapshot(ctx, step, restore.Founder)
	if outcome.Result != Done {
		return outcome
	}
	restore.Copy, restore.Founder = name, ""
	return outcomeOf(record(ctx, a, objects.Restore, restore))
}

// copySnapshot stores the copy for the founder that follows the given one, in the background.
func (a *Actor) copySnapshot(ctx context.Context, step plan.Step, after string) (string, Outcome) {
	cluster, version := client.ObjectKeyFromObject(a.Cluster), a.State.Spec.Version
	work := a.withBucket(func(ctx context.Context, store *backup.Bucket, token string) (string, error) {
		var machines clusterv1.MachineList
		if err := a.Live.List(ctx, &machines, client.InNamespace(cluster.Namespace),
			client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}); err != nil {
			return "", fmt.Errorf("listing Machines: %w", err)
		}
		return store.Copy(ctx, step.Snapshot, backup.Target{
			Token: token, Version: version, Machines: collections.FromMachineList(&machines).Names(),
		})
	})
	return a.Jobs.run(ctx, task{
		jobKey: jobKey{action: plan.CopySnapshot}, timeout: transferTimeout, work: work,
		// The generation covers a change of bucket or version, too.
		subject: fmt.Sprintln(a.ControlPlane.UID, a.ControlPlane.Generation, step.Action, after),
	})
}

// spendCopy records which Machine gets the copy, if a restore is waiting for its founder.
func (a *Actor) spendCopy(ctx context.Context, machine string) error {
	restore := a.ControlPlane.BegunRestore()
	if restore == nil || restore.Phase != controlplanev1.RestoreFounding {
		return nil
	}
	restore.Founder = machine
	return record(ctx, a, objects.Restore, restore)
}

func (a *Actor) advanceRestore(ctx context.Context, step plan.Step) error {
	restore := a.ControlPlane.BegunRestore()
	restore.Phase, restore.Since = step.Phase, metav1.NewTime(a.State.Now)
	if len(step.Workers) > 0 {
		restore.WorkersToReplace, restore.Message = step.Workers[:min(len(step.Workers), maxNamedWorkers)], step.Why
	}
	if step.Phase == controlplanev1.RestoreCompleted {
		restore.Copy = ""
		a.removeCopies(ctx)
	}
	return record(ctx, a, objects.Restore, restore)
}

// removeCopies only logs a failure: a bucket that forbids deletion must not hold a restore.
func (a *Actor) removeCopies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	if _, err := a.withBucket(func(ctx context.Context, store *backup.Bucket, _ string) (string, error) {
		return "", store.RemoveCopies(ctx)
	})(ctx); err != nil {
		ctrl.LoggerFrom(ctx).Info("Could not remove the copy of the snapshot", "err", err)
	}
}

func (a *Actor) deleteNodes(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := a.Workload.DeleteNode(ctx, name, types.UID(a.State.Workload.NodeUIDs[name])); err != nil {
			return err
		}
	}
	return nil
}
