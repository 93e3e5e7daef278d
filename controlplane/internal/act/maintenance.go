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
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/pkg/etcd"
	"github.com/drover-capi/drover/pkg/render"
)

// takeSlot counts again from a live read while no other control plane of this manager can.
func (a *Actor) takeSlot(ctx context.Context) error {
	a.Shared.takingSlot.Lock()
	defer a.Shared.takingSlot.Unlock()
	taken, err := a.Manager.SlotsTaken(ctx, a.Live)
	if err != nil {
		return err
	}
	if taken >= a.State.Fleet.Slots {
		return ErrStale
	}
	return a.edit(ctx, a.ControlPlane, func() { metav1.SetMetaDataLabel(&a.ControlPlane.ObjectMeta, controlplanev1.RolloutSlotLabel, "") })
}

func (a *Actor) job(kind jobKind) jobKey {
	return jobKey{client.ObjectKeyFromObject(a.ControlPlane), kind}
}

// withBucket returns a job that has the cluster's bucket and token. It shares no object with the pass that starts it.
func (a *Actor) withBucket(work func(context.Context, *backup.Bucket, string) (string, error)) func(context.Context) (string, error) {
	cp, cluster := a.ControlPlane.DeepCopy(), a.Cluster.Name
	return func(ctx context.Context) (string, error) {
		store, err := backup.Open(ctx, cp, cluster, a.Shared.AnyNamespace, render.FromAPI(a.Live))
		if err != nil {
			return "", err
		}
		defer store.Close()
		var token corev1.Secret
		if err := a.Live.Get(ctx, client.ObjectKey{Namespace: cp.Namespace, Name: render.TokenSecretName(cluster)}, &token); err != nil {
			return "", fmt.Errorf("reading the cluster's token: %w", err)
		}
		return work(ctx, store, string(token.Data[render.ServerTokenKey]))
	}
}

func (a *Actor) saveSnapshot(ctx context.Context, step plan.Step) error {
	saved := &controlplanev1.SnapshotStatus{Version: a.State.Spec.Version, Request: a.ControlPlane.Annotations[controlplanev1.SnapshotRequestAnnotation]}
	node, keep := a.machine(step.Via[0]).Node.Name, int(a.ControlPlane.Spec.Maintenance.Snapshots.Retention)
	save := a.withBucket(func(ctx context.Context, store *backup.Bucket, token string) (string, error) {
		name := store.NameAt(time.Now())
		err := a.Workload.WithOwnEtcd(ctx, node, func(member *etcd.Client) error {
			stream, err := member.Stream(ctx)
			if err != nil {
				return err
			}
			return store.Save(ctx, name, stream, token)
		})
		if err == nil && keep > 0 {
			if err := store.Prune(ctx, keep); err != nil {
				// A bucket that forbids deletion must not hold an upgrade.
				ctrl.LoggerFrom(ctx).Info("Could not remove old snapshots", "err", err)
			}
		}
		return name, err
	})

	var err error
	if saved.Name, err = a.Shared.Jobs.run(ctx, a.job(saving), saved.Version+" "+saved.Request, save); err != nil {
		return err
	}
	saved.Time = metav1.NewTime(a.State.Now)
	if err := record(ctx, a, objects.LastSnapshot, saved); err != nil {
		return err
	}
	a.Shared.Jobs.drop(a.job(saving))
	return nil
}

func (a *Actor) defragment(ctx context.Context, step plan.Step) error {
	node := a.machine(step.Machine).Node.Name
	_, err := a.Shared.Jobs.run(ctx, a.job(defragmenting), step.Machine, func(ctx context.Context) (string, error) {
		return "", a.Workload.WithOwnEtcd(ctx, node, func(member *etcd.Client) error {
			began := time.Now()
			err := member.Defragment(ctx)
			a.Workload.NoteDefragmented(node, time.Since(began))
			return err
		})
	})
	if err == nil {
		a.Shared.Jobs.drop(a.job(defragmenting))
	}
	return err
}
