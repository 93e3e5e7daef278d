package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const port = 10250

// register creates the Node once. Like a real kubelet, it does not bring back a deleted one until it is restarted.
func (k *Kubelet) register(ctx context.Context, client kubernetes.Interface) error {
	if k.node != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	labels := map[string]string{corev1.LabelHostname: k.Node, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH}
	maps.Copy(labels, k.Labels)
	nodes := client.CoreV1().Nodes()
	node, err := nodes.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: k.Node, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: k.ProviderID, Taints: k.Taints},
		Status:     k.status(),
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		node, err = k.postStatus(ctx, client)
	}
	if err != nil {
		return fmt.Errorf("registering: %w", err)
	}
	k.node = node
	k.Registered()
	return nil
}

func (k *Kubelet) status() corev1.NodeStatus {
	condition := func(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason string) corev1.NodeCondition {
		now := metav1.Now()
		return corev1.NodeCondition{Type: kind, Status: status, Reason: reason, Message: reason, LastHeartbeatTime: now, LastTransitionTime: now}
	}
	return corev1.NodeStatus{
		Conditions: []corev1.NodeCondition{
			condition(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory"),
			condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure"),
			condition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID"),
			condition(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady"),
		},
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: k.Address}, {Type: corev1.NodeHostName, Address: k.Node}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: port}},
		NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: k.Version, OperatingSystem: "linux", Architecture: runtime.GOARCH, OSImage: "lab"},
	}
}

func (k *Kubelet) postStatus(ctx context.Context, client kubernetes.Interface) (*corev1.Node, error) {
	patch, err := json.Marshal(map[string]corev1.NodeStatus{"status": k.status()})
	if err != nil {
		return nil, err
	}
	return client.CoreV1().Nodes().PatchStatus(ctx, k.Node, patch)
}

// beat renews the Lease, and says again that the Node is ready if it has been given up on.
func (k *Kubelet) beat(ctx context.Context, client kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	node, err := client.CoreV1().Nodes().Get(ctx, k.Node, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		if _, err := k.postStatus(ctx, client); err != nil {
			return err
		}
	}
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: k.Node},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &k.Node, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(time.Now()))},
	}
	patch, err := json.Marshal(lease)
	if err != nil {
		return err
	}
	leases := client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	if _, err = leases.Patch(ctx, k.Node, types.MergePatchType, patch, metav1.PatchOptions{}); apierrors.IsNotFound(err) {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	}
	return err
}
