package infra

import (
	"cmp"
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

const apiPort = 6443

type clusterReconciler struct{ provider }

func (r *clusterReconciler) setup(mgr ctrl.Manager) error {
	toLabCluster := func(_ context.Context, object client.Object) []ctrl.Request {
		c, _ := object.(*clusterv1.Cluster)
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.InfrastructureRef.Name}}}
	}
	return ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.LabCluster{}).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(toLabCluster)).
		Complete(r)
}

// Reconcile starts or ends a cluster's surroundings.
func (r *clusterReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	lab := &v1alpha1.LabCluster{}
	if err := r.client.Get(ctx, request.NamespacedName, lab); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if active, err := r.active(ctx, lab); !active {
		return ctrl.Result{}, err
	}
	if lab.DeletionTimestamp != nil {
		return ctrl.Result{}, r.end(ctx, lab)
	}
	return ctrl.Result{}, r.provision(ctx, lab)
}

func (r *clusterReconciler) provision(ctx context.Context, lab *v1alpha1.LabCluster) error {
	home := cmp.Or(lab.Annotations[homeAnnotation], r.dir)
	address, err := r.labIn(home).Provision(ctx, control.ProvisionRequest{Cluster: clusterOf(lab), Spec: lab.Spec})
	if err != nil {
		return err
	}
	return r.patch(ctx, lab, func() {
		settle(lab, home)
		lab.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: address, Port: apiPort}
		lab.Status = v1alpha1.LabClusterStatus{Initialization: v1alpha1.Initialization{Provisioned: new(true)}}
		for _, name := range lab.Spec.FailureDomains {
			lab.Status.FailureDomains = append(lab.Status.FailureDomains, clusterv1.FailureDomain{Name: name, ControlPlane: new(true)})
		}
	})
}

func (r *clusterReconciler) end(ctx context.Context, lab *v1alpha1.LabCluster) error {
	if home := lab.Annotations[homeAnnotation]; home != "" {
		if err := r.labIn(home).End(ctx, clusterOf(lab)); err != nil {
			return err
		}
	}
	return r.patch(ctx, lab, func() { controllerutil.RemoveFinalizer(lab, finalizer) })
}
