package updater

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/noderefutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/host"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/render"
)

// clearanceLifetime is how long the planner's leave to restart a server holds. A pod may start much later, as when
// its kubelet was down, and by then the other servers may no longer have a quorum of their own.
const clearanceLifetime = 30 * time.Second

// attempt is one update of one Machine.
type attempt struct {
	*subject

	progress *objects.Progress
	// target is nil for a worker, whose objects Cluster API has changed already.
	target *objects.Target
	// superseded is true once the Machine's owner wants something else.
	superseded bool
}

// updateMachine takes an update as far as it can go now, and returns nil once it has ended. It reads everything but
// the name itself, so a call from anyone but Cluster API can only hasten what has been decided.
func (u *Updater) updateMachine(ctx context.Context, key client.ObjectKey) error {
	machine := &clusterv1.Machine{}
	if err := u.Live.Get(ctx, key, machine); err != nil || !objects.UpdateRunning(machine) {
		return err
	}
	a, err := u.resume(ctx, machine)
	for err == nil && a.progress.Phase != objects.Updated && a.progress.Phase != objects.Failed {
		var next objects.UpdatePhase
		if next, err = a.advance(ctx); err == nil {
			err = a.enter(ctx, next)
		}
	}
	if err != nil {
		return err
	}
	return a.finish(ctx)
}

func (u *Updater) resume(ctx context.Context, machine *clusterv1.Machine) (*attempt, error) {
	inv, err := u.readCluster(ctx, machine.Namespace, machine.Spec.ClusterName)
	if err != nil {
		return nil, err
	} else if inv.ControlPlane == nil {
		return nil, errors.New("the Cluster has no RKE2ControlPlane")
	}
	server, err := u.readConfig(ctx, machine)
	if err != nil {
		return nil, err
	}
	a := &attempt{progress: objects.UpdateProgress.Lookup(server.Config)}
	if a.subject, err = u.newSubject(ctx, inv, server); err != nil {
		return nil, err
	}
	if a.isServer() {
		return a, a.resumeServer()
	}
	return a, a.resumeWorker(ctx)
}

func (a *attempt) resumeServer() error {
	verdict := objects.InPlaceUpdate.Lookup(a.Config)
	if verdict == nil || verdict.Target == nil || verdict.Target.Server == nil || a.progress == nil {
		return errors.New("the record of the update is gone from the RKE2Config: delete the Machine, or its annotation " +
			clusterv1.UpdateInProgressAnnotation)
	}
	a.target, a.superseded = verdict.Target, a.progress.Goal != objects.Goal(a.ControlPlane)
	a.from, a.to = objects.ServerInputs(a.Inventory, a.Server, a.target)
	return nil
}

// advance does the work of the present phase, and returns the next.
func (a *attempt) advance(ctx context.Context) (objects.UpdatePhase, error) {
	phase := a.progress.Phase
	switch {
	case a.superseded && phase != objects.Cleared && phase != objects.Restarting:
		if a.isServer() {
			// An attempt that was called off says nothing against its goal, should that be wanted again.
			a.progress.Goal = ""
		}
		return a.expect(ctx, host.Discard, "", "")
	case phase == objects.Preparing:
		return a.prepare(ctx)
	case phase == objects.Draining:
		return objects.Drained, a.drain(ctx, a.progress.Since.Time)
	case phase == objects.Drained && a.isServer():
		return "", WaitError(strings.TrimSuffix("it is ready to restart: "+a.progress.Why, ": "))
	case phase == objects.Drained:
		return objects.Cleared, nil
	case phase == objects.Cleared:
		return a.commit(ctx)
	}
	next, err := a.expect(ctx, host.Commit, host.Updated, objects.Updated)
	if err != nil && time.Since(a.progress.Since.Time) > 2*a.job("").Timeout {
		err = fmt.Errorf("the host is long overdue: see journalctl -u drover-update there: %w", err)
	}
	return next, err
}

func (a *attempt) enter(ctx context.Context, phase objects.UpdatePhase) error {
	// A restart counts from its clearance.
	if a.progress.Phase = phase; phase != objects.Restarting {
		a.progress.Since = metav1.Now()
	}
	if err := a.edit(ctx, a.Config, func() error { return objects.UpdateProgress.Write(a.Config, a.progress) }); err != nil {
		return err
	}
	if phase == objects.Failed && !a.superseded {
		a.Recorder.Eventf(a.ControlPlane, a.Machine, corev1.EventTypeWarning, "UpdateFailed", "UpdateMachine",
			"the update of Machine %s failed: %s", a.Machine.Name, a.progress.Why)
	}
	return nil
}

// give gives an order about this attempt.
func (a *attempt) give(ctx context.Context, order host.Order) (host.Answer, error) {
	job := a.job(a.progress.ID)
	if order == host.Commit && a.isServer() {
		job.NotAfter = a.progress.Since.Add(clearanceLifetime).UTC()
	}
	return a.order(ctx, order, job)
}

// expect gives an order. Any answer but the wanted one fails the attempt, unless the host has let a clearance lapse.
func (a *attempt) expect(
	ctx context.Context, order host.Order, wanted host.Phase, next objects.UpdatePhase,
) (objects.UpdatePhase, error) {
	answer, err := a.give(ctx, order)
	if err != nil {
		return "", err
	}
	switch a.progress.Why, a.progress.Version = answer.Why, answer.Version; {
	case answer.Phase == wanted:
		return next, nil
	case order == host.Commit && answer.Phase == host.Ready:
		return objects.Drained, nil
	}
	return objects.Failed, nil
}

func (a *attempt) prepare(ctx context.Context) (objects.UpdatePhase, error) {
	if err := a.afterServers(); err != nil {
		return "", err
	}
	// The sources are recorded before the change is sent, so that they never claim newer content than the host got.
	if a.progress.Sources == "" {
		_, sources, err := a.change(ctx)
		if why, declined := errors.AsType[render.NeedsNewHostError](err); declined {
			a.progress.Why = string(why)
			return objects.Failed, nil
		}
		a.progress.Sources = sources
		return objects.Preparing, err
	}
	return a.expect(ctx, host.Prepare, host.Ready, objects.Draining)
}

// commit starts the pod that restarts the node. If the manager was away since the planner gave its leave, the planner
// must judge again.
func (a *attempt) commit(ctx context.Context) (objects.UpdatePhase, error) {
	pod, err := a.readPod(ctx)
	if err != nil {
		return "", err
	}
	if pod == nil && a.isServer() && time.Since(a.progress.Since.Time) > clearanceLifetime {
		return objects.Drained, nil
	}
	// An answer that has come already is asked for again in the next phase.
	_, err = a.give(ctx, host.Commit)
	if _, waiting := errors.AsType[WaitError](err); err != nil && !waiting {
		return "", err
	}
	return objects.Restarting, nil
}

// finish makes the objects say what the host has. Each write can be repeated.
func (a *attempt) finish(ctx context.Context) error {
	node, err := a.workload.CoreV1().Nodes().Get(ctx, a.node(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	updated := a.progress.Phase == objects.Updated
	if updated && (!noderefutil.IsNodeReady(node) || node.Status.NodeInfo.KubeletVersion != a.progress.Version) {
		return WaitError("its Node is not yet ready at " + a.progress.Version)
	}
	if err := a.uncordon(ctx, node); err != nil {
		return err
	}
	switch {
	case updated:
		return a.recordSuccess(ctx)
	case !a.isServer() && !a.superseded:
		// To Cluster API, an update that has ended has succeeded, and it would go on to the next worker.
		return WaitError(fmt.Sprintf("it failed: %s; correct the MachineDeployment, or remove the annotation %s "+
			"from the Machine's RKE2Config to try again", a.progress.Why, controlplanev1.UpdateProgressAnnotation))
	case a.isServer() && a.progress.Version == a.target.Version:
		// The host had to keep the new release.
		return a.edit(ctx, a.Machine, func() error {
			a.Machine.Spec.Version = a.target.Version
			return nil
		})
	}
	return nil
}

func (a *attempt) recordSuccess(ctx context.Context) error {
	data, err := a.bootstrapData(ctx)
	if err == nil && data.Name != "" {
		err = a.edit(ctx, data, func() error {
			objects.Annotate(data, render.SourcesAnnotation, a.progress.Sources)
			return nil
		})
	}
	if err != nil {
		return err
	}
	if err := a.edit(ctx, a.Config, func() error {
		if delete(a.Config.Annotations, bootstrapv1.RunningSpecAnnotation); a.isServer() {
			objects.UpdateConfig(a.Config, a.target)
		}
		return nil
	}); err != nil || !a.isServer() {
		return err
	}
	return a.edit(ctx, a.Machine, func() error { return objects.RecordUpdate(a.Machine, a.target, a.progress.Began.Time) })
}
