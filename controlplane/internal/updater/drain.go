package updater

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/noderefutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cordonAnnotation marks a Node that the updater has cordoned. One that someone else has cordoned stays so.
const cordonAnnotation = "rke2.controlplane.cluster.x-k8s.io/cordoned"

// drain cordons the Node, and evicts the pods that have somewhere to go. The others run on through the restart.
func (s *subject) drain(ctx context.Context, began time.Time) error {
	core := s.workload.CoreV1()
	nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool { return n.Name == s.node() && !n.Spec.Unschedulable }) {
		if err := s.patchNode(ctx, `""`, "true"); err != nil {
			return err
		}
	}
	timeout := time.Duration(ptr.Deref(s.Machine.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
	if timeout > 0 && time.Since(began) > timeout ||
		metav1.HasAnnotation(s.Machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation) {
		return nil
	}
	pods, err := core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + s.node()})
	if err != nil {
		return err
	}
	var left []string
	for i := range pods.Items {
		pod := &pods.Items[i]
		if !movable(pod, nodes.Items) {
			continue
		}
		state := "stopping"
		if pod.DeletionTimestamp == nil {
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
			// Without this, the client would sit out each refusal by a disruption budget.
			if err := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
				SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error(); client.IgnoreNotFound(err) != nil {
				state = err.Error()
			}
		}
		left = append(left, fmt.Sprintf("%s/%s (%s)", pod.Namespace, pod.Name, state))
	}
	if len(left) == 0 {
		return nil
	}
	const shown = 3
	return WaitError(fmt.Sprintf("its Node is being drained, with %d left: %s",
		len(left), strings.Join(left[:min(shown, len(left))], ", ")))
}

// movable reports whether a controller would make the pod again, and another Node would take it.
func movable(pod *corev1.Pod, nodes []corev1.Node) bool {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind == "DaemonSet" || owner.Kind == "Node" ||
		pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
		strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], string(clusterv1.MachineDrainRuleDrainBehaviorSkip)) {
		return false
	}
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
				return t.ToleratesTaint(klog.Background(), &taint, false)
			})
	}
	// A pod that tolerates the cordon would come straight back.
	if !repels(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return false
	}
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool {
		return node.Name != pod.Spec.NodeName && !node.Spec.Unschedulable && noderefutil.IsNodeReady(&node) &&
			!slices.ContainsFunc(node.Spec.Taints, repels) &&
			labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels))
	})
}

func (s *subject) uncordon(ctx context.Context, node *corev1.Node) error {
	if !metav1.HasAnnotation(node.ObjectMeta, cordonAnnotation) {
		return nil
	}
	return s.patchNode(ctx, "null", "null")
}

// patchNode sets the cordon and its mark in one write. The values are JSON.
func (s *subject) patchNode(ctx context.Context, mark, unschedulable string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}},"spec":{"unschedulable":%s}}`,
		cordonAnnotation, mark, unschedulable)
	_, err := s.workload.CoreV1().Nodes().Patch(ctx, s.node(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
