package blueprint

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// NoSpareWorker is the strategy under which Cluster API updates workers without adding one.
func NoSpareWorker() clusterv1.MachineDeploymentRolloutStrategy {
	return clusterv1.MachineDeploymentRolloutStrategy{
		Type: clusterv1.RollingUpdateMachineDeploymentStrategyType,
		RollingUpdate: clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
			MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1)),
		},
	}
}

// ChangeWorkers gives the workers of AddWorkers a version and a new template.
func ChangeWorkers(ctx context.Context, c client.Client, cluster types.NamespacedName, version, name string, agent bootstrapv1.AgentConfig) error {
	template := &bootstrapv1.RKE2ConfigTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name}}
	template.Spec.Template.Spec.AgentConfig = agent
	if err := c.Create(ctx, template); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	workers := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name + "-worker"}}
	return c.Patch(ctx, workers, client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"template":{"spec":{"version":%q,"bootstrap":{"configRef":{"name":%q}}}}}}`, version, name)))
}

// SettledWorker returns the name of a cluster's only worker, or why that is not ready and up to date at a version.
func SettledWorker(ctx context.Context, c client.Client, cluster types.NamespacedName, version string) (string, error) {
	var workers clusterv1.MachineList
	if err := c.List(ctx, &workers, client.InNamespace(cluster.Namespace),
		client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: cluster.Name + "-worker"}); err != nil || len(workers.Items) != 1 {
		return "", errors.Join(err, fmt.Errorf("there are %d workers", len(workers.Items)))
	}
	worker := &workers.Items[0]
	if info := worker.Status.NodeInfo; info == nil || info.KubeletVersion != version ||
		metav1.HasAnnotation(worker.ObjectMeta, clusterv1.UpdateInProgressAnnotation) ||
		!conditions.IsTrue(worker, clusterv1.MachineUpToDateCondition) || !conditions.IsTrue(worker, clusterv1.MachineReadyCondition) {
		return "", fmt.Errorf("the worker is not at rest at %s: %s", version, conditions.GetMessage(worker, clusterv1.MachineUpdatingCondition))
	}
	return worker.Name, nil
}

// NoTracesOfUpdates fails if a workload cluster has a pod or a Secret of the updater, or a cordoned Node.
func NoTracesOfUpdates(ctx context.Context, workload client.Client) error {
	pods, secrets, nodes := &corev1.PodList{}, &corev1.SecretList{}, &corev1.NodeList{}
	ours := client.MatchingLabels{"app.kubernetes.io/name": "drover-update"}
	errs := []error{workload.List(ctx, pods, ours), workload.List(ctx, secrets, ours), workload.List(ctx, nodes)}
	if len(pods.Items)+len(secrets.Items) > 0 {
		errs = append(errs, fmt.Errorf("%d pods and %d Secrets are left", len(pods.Items), len(secrets.Items)))
	}
	for _, node := range nodes.Items {
		if node.Spec.Unschedulable {
			errs = append(errs, fmt.Errorf("the Node %s is cordoned", node.Name))
		}
	}
	return errors.Join(errs...)
}
