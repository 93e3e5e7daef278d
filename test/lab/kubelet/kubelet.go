// Package kubelet stands in for a kubelet. It runs no containers, but tells an API server what a kubelet would.
package kubelet

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
)

const requestTimeout = 5 * time.Second

// Kubelet is one machine's kubelet. Set its fields, then call Run.
type Kubelet struct {
	Node       string
	Address    string
	ProviderID string
	Version    string
	Labels     map[string]string
	Taints     []corev1.Taint
	// Client is its identity towards API servers; Serving is its own certificate, with the CA of its callers.
	Client, Serving control.Credentials
	// APIServer returns the address of the server to use. It is asked again after each failure.
	APIServer func() string
	// StaticPods lists the control-plane components that the machine has.
	StaticPods func() []StaticPod
	Forward    Forward
	Heartbeat  time.Duration
	// Registered is called once the Node exists.
	Registered func()
	// Connected is told each API server that the kubelet turns to.
	Connected func(address string)
	// RunProgram runs a pod whose image is a program of the lab's host, until it ends.
	RunProgram func(context.Context, kubernetes.Interface, *corev1.Pod) corev1.ContainerStateTerminated
	Log        *slog.Logger

	node *corev1.Node
	// stopping holds when each deleted pod's containers end.
	stopping map[types.UID]time.Time
	programs map[types.UID]*program
}

// StaticPod is a component that is mirrored in kube-system.
type StaticPod struct {
	Component string
	Running   bool
}

// Run runs the kubelet until ctx ends.
func (k *Kubelet) Run(ctx context.Context) error {
	server, err := k.serve(ctx)
	if err != nil {
		return fmt.Errorf("kubelet: %w", err)
	}
	defer server.Close()
	k.stopping, k.programs = map[types.UID]time.Time{}, map[types.UID]*program{}
	for {
		if err := k.session(ctx, k.APIServer()); ctx.Err() == nil {
			k.Log.Warn("The kubelet lost its API server", "error", err)
		}
		if process.Sleep(ctx, time.Second) != nil {
			return nil // Being stopped is no failure.
		}
	}
}

// session works with one API server until a request fails.
func (k *Kubelet) session(ctx context.Context, address string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := kube.Clientset(ctx, address, k.Client)
	if err != nil {
		return err
	}
	k.Connected(address)
	defer k.stopPrograms()
	if err := k.register(ctx, client); err != nil {
		return err
	}
	changed := process.NewTrigger()
	pods, err := k.watchPods(ctx, client, changed)
	if err != nil {
		return err
	}
	heartbeat, look := time.NewTicker(k.Heartbeat), time.NewTicker(time.Second)
	defer heartbeat.Stop()
	defer look.Stop()
	for err = k.beat(ctx, client); err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-heartbeat.C:
			err = k.beat(ctx, client)
		case <-look.C:
			err = k.syncPods(ctx, client, pods)
		case <-changed:
			err = k.syncPods(ctx, client, pods)
		}
	}
	return err
}

func (k *Kubelet) watchPods(ctx context.Context, client kubernetes.Interface, changed process.Trigger) (cache.SharedIndexInformer, error) {
	pods := coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = "spec.nodeName=" + k.Node
	})
	return pods, kube.Follow(ctx, pods, changed)
}
