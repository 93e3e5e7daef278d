package workload

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// longestWatch ends a watch that a proxy keeps open but no longer feeds. A reflector asks for ten minutes at most.
const longestWatch = 11 * time.Minute

// Mirror follows a cluster's Nodes and its servers' static pods. It uses bare reflectors: informers would cost four
// times the goroutines, and keep whole objects, for each cluster of a fleet.
type Mirror struct {
	// Stop ends the watches.
	Stop context.CancelFunc

	config *rest.Config
	nodes  *table[*corev1.Node, corev1.Node]
	pods   *table[*corev1.Pod, Pod]
}

// NewMirror returns at once. It calls wake when a static pod changes, or the Node of a server.
func NewMirror(ctx context.Context, config *rest.Config, wake func()) (*Mirror, error) {
	watching := rest.CopyConfig(config)
	watching.Timeout, watching.ContentType = longestWatch, runtime.ContentTypeProtobuf
	watching.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	watching.APIPath, watching.GroupVersion, watching.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion()
	core, err := rest.RESTClientFor(watching)
	if err != nil {
		return nil, fmt.Errorf("making a client: %w", err)
	}
	m := &Mirror{
		config: config,
		// Until a Node has its label, its Machine's changes and polling wake us.
		nodes: newTable(slimNode, isServer, wake),
		pods:  newTable(describePod, func(*Pod) bool { return true }, wake),
	}
	ctx, m.Stop = context.WithCancel(ctx)
	follow := func(resource, namespace, selector string, kind runtime.Object, into cache.ReflectorStore) {
		source := cache.NewFilteredListWatchFromClient(core, resource, namespace, func(o *metav1.ListOptions) { o.LabelSelector = selector })
		go cache.NewReflectorWithOptions(source, kind, into, cache.ReflectorOptions{Name: resource, Logger: new(klog.FromContext(ctx))}).RunWithContext(ctx)
	}
	follow("nodes", "", "", &corev1.Node{}, m.nodes)
	follow("pods", metav1.NamespaceSystem, "tier=control-plane", &corev1.Pod{}, m.pods)
	return m, nil
}

// Node waits for the first list, as do the other reads.
func (m *Mirror) Node(ctx context.Context, name string) (*corev1.Node, error) {
	return m.nodes.get(ctx, name)
}

// ServerNodes names the Nodes that have ServerNodeLabel.
func (m *Mirror) ServerNodes(ctx context.Context) ([]string, error) {
	return m.nodes.notableNames(ctx)
}

// StaticPod knows only the pods of the control plane's tier.
func (m *Mirror) StaticPod(ctx context.Context, name string) (*Pod, error) {
	return m.pods.get(ctx, name)
}

func isServer(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, ServerNodeLabel)
}

// slimNode drops what we never read, and what changes with each heartbeat. Every Node of every cluster is kept so.
func slimNode(node *corev1.Node) *corev1.Node {
	slim := &corev1.Node{ObjectMeta: node.ObjectMeta}
	slim.ResourceVersion, slim.ManagedFields = "", nil
	slim.Status.Conditions = make([]corev1.NodeCondition, len(node.Status.Conditions))
	for i, condition := range node.Status.Conditions {
		condition.LastHeartbeatTime = metav1.Time{}
		slim.Status.Conditions[i] = condition
	}
	return slim
}
