package infra

import (
	"context"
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
	var retry time.Duration
	var err error
	if lab.DeletionTimestamp != nil {
		retry, err = r.release(ctx, lab)
	} else {
		retry, err = r.provision(ctx, lab)
	}
	return ctrl.Result{RequeueAfter: retry}, err
}

func providerID(lab *v1alpha1.LabMachine) string { return "lab://" + lab.Namespace + "/" + lab.Name }

func (r *machineReconciler) provision(ctx context.Context, lab *v1alpha1.LabMachine) (time.Duration, error) {
	machine, err := util.GetOwnerMachine(ctx, r.client, lab.ObjectMeta)
	if err != nil || machine == nil || machine.Spec.Bootstrap.DataSecretName == nil || lab.Status.Initialization.Provisioned != nil {
		return 0, client.IgnoreNotFound(err)
	}
	if lab.Annotations[homeAnnotation] == "" || !controllerutil.ContainsFinalizer(lab, finalizer) {
		home, err := r.homeOfCluster(ctx, lab)
		if home == "" {
			return hostRetry, err
		}
		return 0, r.patch(ctx, lab, func() { settle(lab, home) })
	}
	host, err := r.powerOn(ctx, lab, machine)
	if err != nil {
		return 0, err
	} else if host == nil {
		return hostRetry, nil
	}
	return 0, r.patch(ctx, lab, func() {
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

// homeOfCluster is empty until the LabCluster has been provisioned.
func (r *machineReconciler) homeOfCluster(ctx context.Context, lab *v1alpha1.LabMachine) (string, error) {
	owner, surroundings := &clusterv1.Cluster{}, &v1alpha1.LabCluster{}
	err := r.client.Get(ctx, clusterOf(lab), owner)
	if err == nil {
		err = r.client.Get(ctx, client.ObjectKey{Namespace: lab.Namespace, Name: owner.Spec.InfrastructureRef.Name}, surroundings)
	}
	return surroundings.Annotations[homeAnnotation], client.IgnoreNotFound(err)
}

func (r *machineReconciler) powerOn(ctx context.Context, lab *v1alpha1.LabMachine, machine *clusterv1.Machine) (*control.Machine, error) {
	secret := &corev1.Secret{}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: *machine.Spec.Bootstrap.DataSecretName}, secret); err != nil {
		return nil, fmt.Errorf("reading the bootstrap data: %w", err)
	}
	return r.labIn(lab.Annotations[homeAnnotation]).PowerOn(ctx, control.HostRequest{
		Cluster: clusterOf(lab), Name: lab.Name, Machine: machine.Name, ControlPlane: util.IsControlPlaneMachine(machine), ProviderID: providerID(lab),
		Version: machine.Spec.Version, FailureDomain: machine.Spec.FailureDomain, UserData: secret.Data["value"], PreloadedVersion: lab.Spec.PreloadedVersion,
	})
}

func (r *machineReconciler) release(ctx context.Context, lab *v1alpha1.LabMachine) (time.Duration, error) {
	if home := lab.Annotations[homeAnnotation]; home != "" {
		if left, err := r.labIn(home).Release(ctx, clusterOf(lab), lab.Name); err != nil || left > 0 {
			return left, err
		}
	}
	return 0, r.patch(ctx, lab, func() { controllerutil.RemoveFinalizer(lab, finalizer) })
}
