package act

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/backup"
	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
)

// takeSlot labels the control plane as rolling. It counts the slots again, live and under a lock, so that two
// control planes cannot both take the last one.
func (a *Actor) takeSlot(ctx context.Context) Outcome {
	a.Shared.takingSlot.Lock()
	defer a.Shared.takingSlot.Unlock()
	taken, err := a.Manager.SlotsTaken(ctx, a.Live)
	if err != nil {
		return outcomeOf(err)
	}
	if taken >= a.State.Fleet.Slots {
		return Outcome{Result: Conflict}
	}
	return outcomeOf(a.edit(ctx, a.ControlPlane, func() {
		metav1.SetMetaDataLabel(&a.ControlPlane.ObjectMeta, controlplanev1.RolloutSlotLabel, "")
	}))
}

// withBucket wraps work in a job that opens the cluster's bucket and reads its token. The job outlives the pass that
// starts it, so the two share no object.
func (a *Actor) withBucket(
	work func(context.Context, *backup.Bucket, string) (string, error),
) func(context.Context) (string, error) {
	cp, cluster := a.ControlPlane.DeepCopy(), a.Cluster.Name
	return func(ctx context.Context) (string, error) {
		store, err := backup.Open(ctx, cp, cluster, a.Shared.AnyNamespace, render.FromAPI(a.Live))
		if err != nil {
			return "", err
		}
		defer store.Close()
		var token corev1.Secret
		if err := a.Live.Get(ctx, client.ObjectKey{
			Namespace: cp.Namespace, Name: render.TokenSecretName(cluster),
		}, &token); err != nil {
			return "", fmt.Errorf("reading the cluster's token: %w", err)
		}
		if len(token.Data[render.ServerTokenKey]) == 0 {
			return "", fmt.Errorf("the Secret %s holds no token", token.Name)
		}
		return work(ctx, store, string(token.Data[render.ServerTokenKey]))
	}
}

func (a *Actor) saveSnapshot(ctx context.Context, step plan.Step) Outcome {
	saved := &controlplanev1.SnapshotStatus{
		Version: a.State.Spec.Version,
		Request: a.ControlPlane.Annotations[controlplanev1.SnapshotRequestAnnotation],
	}
	node, keep := a.State.Machine(step.Via[0]).Node.Name, int(a.ControlPlane.Spec.Maintenance.Snapshots.Retention)
	var versions []string
	for _, server := range a.Servers {
		if server.Machine.Status.NodeRef.IsDefined() {
			versions = append(versions, objects.RunningVersion(server.Machine))
		}
	}
	save := a.withBucket(func(ctx context.Context, store *backup.Bucket, token string) (string, error) {
		name := store.NameAt(time.Now())
		err := a.Workload.WithOwnEtcd(ctx, node, func(member *etcd.Client) error {
			stream, err := member.Stream(ctx)
			if err != nil {
				return err
			}
			return store.Save(ctx, name, stream, token, rke2.Oldest(versions))
		})
		if err == nil && keep > 0 {
			if err := store.Prune(ctx, keep); err != nil {
				// A bucket that forbids deletion must not hold an upgrade.
				ctrl.LoggerFrom(ctx).Info("Could not remove old snapshots", "err", err)
			}
		}
		return name, err
	})

	key := jobKey{action: plan.SaveSnapshot}
	name, outcome := a.Jobs.run(ctx, task{
		jobKey: key, subject: saved.Version + " " + saved.Request,
		timeout: transferTimeout, limit: a.Shared.Saves, work: save,
	})
	if outcome.Result != Done {
		return outcome
	}
	saved.Name, saved.Time = name, metav1.NewTime(a.State.Now)
	err := record(ctx, a, objects.LastSnapshot, saved)
	if err == nil {
		a.Jobs.drop(key)
	}
	return outcomeOf(err)
}

func (a *Actor) defragment(ctx context.Context, step plan.Step) Outcome {
	key, node := jobKey{plan.Defragment, step.Machine}, a.State.Machine(step.Machine).Node.Name
	// The planner has seen the result of the last one, and asks for another.
	if last := a.Jobs.latest[key]; last != nil && last.ended() && last.err == nil {
		a.Jobs.drop(key)
	}
	_, outcome := a.Jobs.run(ctx, task{
		jobKey: key, timeout: defragmentationTimeout, urgent: step.Compact,
		work: func(ctx context.Context) (string, error) {
			return "", a.Workload.WithOwnEtcd(ctx, node, func(member *etcd.Client) error {
				if step.Compact {
					if err := member.Compact(ctx); err != nil {
						return err
					}
				}
				return member.Defragment(ctx)
			})
		},
	})
	return outcome
}
