package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServerNodeLabel marks the Nodes of servers, some time after they register.
const ServerNodeLabel = "node-role.kubernetes.io/control-plane"

// Objects reads what a pass needs of a workload cluster's API. What does not exist is nil.
type Objects interface {
	// Node is only to be read. Beyond its metadata it may have nothing but its conditions.
	Node(ctx context.Context, name string) (*corev1.Node, error)
	ServerNodes(ctx context.Context) ([]string, error)
	StaticPod(ctx context.Context, name string) (*Pod, error)
}

// Pod is the state of a static pod.
type Pod struct {
	Ready bool
	// Waiting is why a container has not started.
	Waiting string
}

func describePod(pod *corev1.Pod) *Pod {
	described := &Pod{}
	for _, condition := range pod.Status.Conditions {
		described.Ready = described.Ready || condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	}
	for i := range pod.Status.ContainerStatuses {
		if waiting := pod.Status.ContainerStatuses[i].State.Waiting; waiting != nil && described.Waiting == "" {
			described.Waiting = waiting.Reason
		}
	}
	return described
}

type liveObjects struct {
	api client.Reader
}

func (l liveObjects) Node(ctx context.Context, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := l.api.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return node, nil
}

func (l liveObjects) ServerNodes(ctx context.Context) ([]string, error) {
	var nodes corev1.NodeList
	err := l.api.List(ctx, &nodes, client.HasLabels{ServerNodeLabel})
	names := make([]string, len(nodes.Items))
	for i := range nodes.Items {
		names[i] = nodes.Items[i].Name
	}
	return names, err
}

func (l liveObjects) StaticPod(ctx context.Context, name string) (*Pod, error) {
	pod := &corev1.Pod{}
	if err := l.api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return describePod(pod), nil
}
