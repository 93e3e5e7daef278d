package workload

import (
	"context"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServerNodeLabel marks the Nodes of servers, some time after they register.
const ServerNodeLabel = "node-role.kubernetes.io/control-plane"

var staticPodLabels = labels.Set{"tier": "control-plane"}

// StaticPods lists the static pods of all servers.
func StaticPods(ctx context.Context, reader client.Reader) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := reader.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels(staticPodLabels))
	return pods.Items, err
}

// CacheOptions limits each workload cluster's cache to what the controller reads of Nodes and static pods.
func CacheOptions() clustercache.CacheOptions {
	return clustercache.CacheOptions{
		DefaultTransform: trim,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: {
				Namespaces: map[string]cache.Config{metav1.NamespaceSystem: {}},
				Label:      staticPodLabels.AsSelector(),
			},
		},
	}
}

// trim drops what is never read from the cache. That includes the time of a Node's heartbeat, so that a heartbeat
// changes nothing but the resourceVersion.
func trim(item any) (any, error) {
	switch object := item.(type) {
	case *corev1.Node:
		object.ManagedFields = nil
		object.Status = corev1.NodeStatus{Conditions: object.Status.Conditions}
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
		}
	case *corev1.Pod:
		object.ManagedFields, object.Annotations, object.Spec = nil, nil, corev1.PodSpec{}
		object.Status = corev1.PodStatus{
			Conditions: object.Status.Conditions, ContainerStatuses: object.Status.ContainerStatuses,
		}
	}
	return item, nil
}

// DeleteNode deletes the Node with the given UID. If another Node now has the name, it does nothing: that Node is a new
// server's, and RKE2 would remove its member.
func (c *Cluster) DeleteNode(ctx context.Context, name string, uid types.UID) error {
	return c.WithNodes(ctx, func(ctx context.Context, nodes corev1client.NodeInterface) error {
		err := nodes.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}})
		if apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
}

// WithNodes makes a change to the cluster's Nodes, which must be safe to repeat. The endpoint may still lead to a
// server whose member has just been removed, and which will never answer. So each attempt has a connection of its own,
// and the next begins without waiting for a slow one to end.
func (c *Cluster) WithNodes(ctx context.Context, change func(context.Context, corev1client.NodeInterface) error) error {
	const attempts, slow = 4, 250 * time.Millisecond
	if !c.Connected() {
		return errNotConnected
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, attempts)
	for i := range attempts {
		go func() {
			select {
			case <-time.After(time.Duration(i*i) * slow):
				results <- client.IgnoreNotFound(c.onNewConnection(ctx, change))
			case <-ctx.Done():
				results <- ctx.Err()
			}
		}()
	}
	var err error
	for range attempts {
		if err = <-results; err == nil {
			break
		}
	}
	return err
}

func (c *Cluster) onNewConnection(
	ctx context.Context, change func(context.Context, corev1client.NodeInterface) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Call)
	defer cancel()
	tlsConfig, err := rest.TLSConfigFor(c.Config)
	if err != nil {
		return err
	}
	// The defaults take a proxy from the environment, unless the kubeconfig has named one.
	transport, err := rest.HTTPWrappersForConfig(c.Config, utilnet.SetOldTransportDefaults(&http.Transport{
		TLSClientConfig: tlsConfig, Proxy: c.Config.Proxy, DialContext: c.Config.Dial, DisableKeepAlives: true,
	}))
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(c.Config, &http.Client{Transport: transport})
	if err != nil {
		return err
	}
	return change(ctx, core.Nodes())
}
