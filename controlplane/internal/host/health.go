package host

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/controllers/noderefutil"
)

const lookTimeout = 5 * time.Second

// Health is what the cluster says of the host's Node.
type Health struct {
	Ready   bool
	Version string
	// Heartbeat is when the kubelet last renewed its Lease, by the host's own clock.
	Heartbeat time.Time
	// Failing names the static pods that are not ready.
	Failing []string
}

// askAsKubelet reads with the kubelet's credentials and address. On a server that is its own API server, which answers
// only while its own etcd member has a quorum.
func (h *Host) askAsKubelet(ctx context.Context, job Job) (Health, error) {
	config, err := clientcmd.BuildConfigFromFlags("", h.path(path.Join(job.DataDir, "agent", "kubelet.kubeconfig")))
	if err != nil {
		return Health{}, err
	}
	config.Timeout = lookTimeout
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return Health{}, err
	}
	node, err := client.CoreV1().Nodes().Get(ctx, job.Node, metav1.GetOptions{})
	if err != nil {
		return Health{}, err
	}
	lease, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, job.Node, metav1.GetOptions{})
	if err != nil {
		return Health{}, err
	}
	pods, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{
		FieldSelector: "spec.nodeName=" + job.Node, LabelSelector: "tier=control-plane",
	})
	if err != nil {
		return Health{}, err
	}
	health := Health{Ready: noderefutil.IsNodeReady(node), Version: node.Status.NodeInfo.KubeletVersion}
	if lease.Spec.RenewTime != nil {
		health.Heartbeat = lease.Spec.RenewTime.Time
	}
	for _, pod := range pods.Items {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			health.Failing = append(health.Failing, pod.Name)
		}
	}
	return health, nil
}

// prove waits until the node is healthy from one heartbeat of the new kubelet to the next. A single look could show
// what the old kubelet last said, or a component between two crashes.
func (h *Host) prove(ctx context.Context, job Job, version string, timeouts int) error {
	restarted, allowed := time.Now(), time.Duration(timeouts)*job.Timeout
	var first time.Time
	err := h.until(ctx, allowed, func(ctx context.Context) error {
		heartbeat, err := h.healthy(ctx, job, version)
		switch {
		case err != nil:
			first = time.Time{}
			return err
		case !heartbeat.After(restarted):
			return errors.New("the kubelet has not reported since the restart")
		case first.IsZero():
			first = heartbeat
		case heartbeat.After(first):
			return nil
		}
		return errors.New("the kubelet does not keep reporting")
	})
	if err != nil {
		return fmt.Errorf("the node was not healthy within %s: %w", allowed, err)
	}
	return nil
}

func (h *Host) healthy(ctx context.Context, job Job, version string) (heartbeat time.Time, err error) {
	if h.systemctl(ctx, "is-active", job.unit()) != nil {
		return heartbeat, fmt.Errorf("%[1]s has not started (see journalctl -u %[1]s)", job.unit())
	}
	switch health, err := h.Look(ctx, job); {
	case err != nil:
		return heartbeat, fmt.Errorf("the API cannot be read: %w", err)
	case health.Version != version:
		return heartbeat, fmt.Errorf("the kubelet last reported %s", health.Version)
	case !health.Ready:
		return heartbeat, errors.New("the Node is not ready")
	case len(health.Failing) > 0:
		return heartbeat, errors.New("these pods are not ready: " + strings.Join(health.Failing, ", "))
	default:
		return health.Heartbeat, nil
	}
}

// until repeats a check until it passes, and returns its last error if the time runs out.
func (h *Host) until(ctx context.Context, allowed time.Duration, check func(context.Context) error) error {
	for deadline := time.Now().Add(allowed); ; {
		if err := check(ctx); err == nil || time.Now().After(deadline) || h.pause(ctx) != nil {
			return err
		}
	}
}
