package updater

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/rke2"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinesets;machinedeployments,verbs=get

// resumeWorker finds the attempt for the MachineSet to which Cluster API has moved a worker, or begins it.
func (a *attempt) resumeWorker(ctx context.Context) error {
	running, err := runningSpec(a.Config)
	if err != nil {
		return err
	}
	a.from = objects.WorkerInput(a.ControlPlane, objects.RunningVersion(a.Machine), running)
	a.to = objects.WorkerInput(a.ControlPlane, a.Machine.Spec.Version, objects.WithoutTurtles(a.Config))

	var set clusterv1.MachineSet
	var deployment clusterv1.MachineDeployment
	if err := a.readOwner(ctx, a.Machine, &set); err != nil {
		return err
	}
	if err := a.readOwner(ctx, &set, &deployment); err != nil {
		return err
	}
	a.superseded = movesOn(&set, &deployment)
	if a.progress != nil && a.progress.Goal == set.Name {
		return nil
	}
	a.progress = objects.NewProgress(set.Name, time.Now())
	return a.enter(ctx, objects.Preparing)
}

// movesOn reports whether Cluster API will move a MachineSet's Machines to another. Only then may an attempt be called
// off, because Cluster API takes that for success.
func movesOn(set *clusterv1.MachineSet, deployment *clusterv1.MachineDeployment) bool {
	if ptr.Deref(deployment.Spec.Paused, false) || annotations.HasPaused(deployment) {
		return false
	}
	was, is := &set.Spec.Template.Spec, &deployment.Spec.Template.Spec
	return was.Version != is.Version || was.Bootstrap.ConfigRef != is.Bootstrap.ConfigRef ||
		was.InfrastructureRef != is.InfrastructureRef
}

func (a *attempt) readOwner(ctx context.Context, object, owner client.Object) error {
	ref := metav1.GetControllerOf(object)
	if ref == nil {
		return errors.New("the Machine belongs to no MachineDeployment")
	}
	return a.Live.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: ref.Name}, owner)
}

// afterServers holds a worker back while its kubelet would be newer than an API server.
func (a *attempt) afterServers() error {
	wanted, wantedErr := rke2.ParseVersion(a.to.Version)
	oldest, oldestErr := rke2.ParseVersion(a.ControlPlane.Status.Version)
	if a.isServer() || wantedErr != nil || oldestErr != nil || wanted.Compare(oldest) <= 0 {
		return nil
	}
	return WaitError(fmt.Sprintf("the servers must be at %s first, and the oldest is at %s", wanted, oldest))
}
