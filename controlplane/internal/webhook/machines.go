package webhook

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=list;watch

// byController indexes Machines by the name of their controller.
const byController = "admission.controller"

// machineCache returns a cache of the servers' Machines in all namespaces, with the index byController.
//
// A live list would read a whole namespace from etcd for each edit, and a fleet that is upgraded at once would overrun
// admission's ten seconds. The cache may lag, but the planner makes the same checks before each step.
func machineCache(ctx context.Context, mgr ctrl.Manager, servedNamespace string) (client.Reader, error) {
	machines := mgr.GetCache()
	// The webhooks are asked about every namespace, whichever one the manager serves.
	if servedNamespace != "" {
		servers, err := labels.Parse(clusterv1.MachineControlPlaneLabel)
		if err != nil {
			return nil, err
		}
		everywhere, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
			o.Scheme, o.HTTPClient = mgr.GetScheme(), mgr.GetHTTPClient()
			o.Cache = cache.Options{DefaultLabelSelector: servers, DefaultTransform: cache.TransformStripManagedFields()}
		})
		if err != nil {
			return nil, err
		}
		if err := mgr.Add(everywhere); err != nil {
			return nil, err
		}
		machines = everywhere.GetCache()
	}
	return machines, machines.IndexField(ctx, &clusterv1.Machine{}, byController, func(machine client.Object) []string {
		if owner := metav1.GetControllerOfNoCopy(machine); owner != nil {
			return []string{owner.Name}
		}
		return nil
	})
}

// machinesOf returns the Machines that a control plane controls. The commands have no cache, and list them once.
func (h controlPlaneHook) machinesOf(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) ([]clusterv1.Machine, error) {
	reader, selector := h.machines, client.ListOption(client.MatchingFields{byController: cp.Name})
	if reader == nil {
		reader, selector = h.live, client.HasLabels{clusterv1.MachineControlPlaneLabel}
	}
	var machines clusterv1.MachineList
	if err := reader.List(ctx, &machines, client.InNamespace(cp.Namespace), selector); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	return slices.DeleteFunc(machines.Items, func(m clusterv1.Machine) bool { return !cp.Controls(&m) }), nil
}
