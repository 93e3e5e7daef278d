package infra

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/cluster"
	"github.com/drover-capi/drover/test/lab/control"
)

const hostRetry = 500 * time.Millisecond

type machineReconciler struct{ provider }

func (r *machineReconciler) setup(mgr ctrl.Manager) error {
	fromCluster, err := util.ClusterToTypedObjectsMapper(r.client, &v1alpha1.LabMachineList{}, mgr.GetScheme())
	if err != nil {
		return err
	}
	fromMachine := util.MachineToInfrastructureMapFunc(v1alpha1.GroupVersion.WithKind("LabMachine"))
	return ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.LabMachine{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(fromMachine)).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(fromCluster)).
		Complete(r)
}

// Reconcile powers a machine on once it has bootstrap data, and off when it is deleted.
func (r *machineReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	lab := &v1alpha1.LabMachine{}
	if err := r.client.Get(ctx, request.NamespacedName, lab); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if active, err := r.active(ctx, lab); !active {
		return ctrl.Result{}, err
	}
	c, _ := r.clusters.Get(clusterOf(lab))
	switch {
	case lab.DeletionTimestamp != nil:
		return r.release(ctx, c, lab)
	case c == nil:
		return ctrl.Result{RequeueAfter: hostRetry}, nil
	}
	err := r.provision(ctx, c, lab)
	if errors.Is(err, cluster.ErrNoHost) {
		return ctrl.Result{RequeueAfter: hostRetry}, nil
	}
	return ctrl.Result{}, err
}

func providerID(lab *v1alpha1.LabMachine) string { return "lab://" + lab.Namespace + "/" + lab.Name }

func (r *machineReconciler) provision(ctx context.Context, c *cluster.Cluster, lab *v1alpha1.LabMachine) error {
	machine, err := util.GetOwnerMachine(ctx, r.client, lab.ObjectMeta)
	if err != nil || machine == nil || machine.Spec.Bootstrap.DataSecretName == nil {
		return client.IgnoreNotFound(err)
	}
	if !controllerutil.ContainsFinalizer(lab, finalizer) {
		return r.patch(ctx, lab, func() { controllerutil.AddFinalizer(lab, finalizer) })
	}
	host, found := c.Find(lab.Name)
	if !found && lab.Spec.ProviderID != "" {
		return nil // Its host is in the lab that it was moved from.
	}
	if !found {
		if host, err = r.powerOn(ctx, c, lab, machine); err != nil {
			return err
		}
	}
	return r.patch(ctx, lab, func() {
		lab.Spec.ProviderID = providerID(lab)
		lab.Status = v1alpha1.LabMachineStatus{
			Initialization: v1alpha1.Initialization{Provisioned: new(true)},
			FailureDomain:  machine.Spec.FailureDomain,
			Addresses: []clusterv1.MachineAddress{
				{Type: clusterv1.MachineInternalIP, Address: host.Address},
				{Type: clusterv1.MachineExternalIP, Address: host.Address},
				{Type: clusterv1.MachineHostName, Address: host.Hostname},
			},
		}
	})
}

func (r *machineReconciler) powerOn(ctx context.Context, c *cluster.Cluster, lab *v1alpha1.LabMachine, machine *clusterv1.Machine) (control.Machine, error) {
	secret := &corev1.Secret{}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: *machine.Spec.Bootstrap.DataSecretName}, secret); err != nil {
		return control.Machine{}, fmt.Errorf("reading the bootstrap data: %w", err)
	}
	return c.PowerOn(cluster.Request{
		Name: lab.Name, Machine: machine.Name, ControlPlane: util.IsControlPlaneMachine(machine), ProviderID: providerID(lab),
		FailureDomain: machine.Spec.FailureDomain, UserData: secret.Data["value"], PreloadedVersion: lab.Spec.PreloadedVersion,
	})
}

func (r *machineReconciler) release(ctx context.Context, c *cluster.Cluster, lab *v1alpha1.LabMachine) (ctrl.Result, error) {
	if c != nil {
		if left, err := c.Release(ctx, lab.Name); err != nil || left > 0 {
			return ctrl.Result{RequeueAfter: left}, err
		}
	}
	return ctrl.Result{}, r.patch(ctx, lab, func() { controllerutil.RemoveFinalizer(lab, finalizer) })
}
