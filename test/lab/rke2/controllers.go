package rke2

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	etcdLabel         = "node-role.kubernetes.io/etcd"

	memberAnnotation  = "etcd.rke2.cattle.io/node-name"
	addressAnnotation = "etcd.rke2.cattle.io/node-address"
	removeAnnotation  = "etcd.rke2.cattle.io/remove"
	removedAnnotation = "etcd.rke2.cattle.io/removed-node-name"
	memberFinalizer   = "wrangler.cattle.io/managed-etcd-controller"
)

// startControllers gives the Node its roles, and starts what every server does in the background.
func (s *server) startControllers(ctx context.Context) error {
	if err := process.Retry(ctx, time.Second, func(ctx context.Context) error { return s.editNode(ctx, s.node, s.claimRoles) }); err != nil {
		return err
	}
	if _, err := s.nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(node any) { s.forgetPassword(ctx, node) }}); err != nil {
		return err
	}
	changed := process.NewTrigger()
	if err := kube.Follow(s.pods, s.nodes, changed); err != nil {
		return err
	}
	retire := process.NewTrigger()
	s.workers.Go(func() { s.watchOwnNode(s.pods, changed, retire) })
	if !s.external() {
		s.workers.Go(func() { s.retireMembers(s.pods, retire) })
		s.workers.Go(func() { s.tendMembers(s.pods) })
	}
	return nil
}

func (s *server) claimRoles(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, controlPlaneLabel, "true")
	if s.external() {
		return
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, etcdLabel, "true")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, memberAnnotation, s.member)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, addressAnnotation, s.Address)
	if node.DeletionTimestamp == nil && !slices.Contains(node.Finalizers, memberFinalizer) {
		node.Finalizers = append(node.Finalizers, memberFinalizer)
	}
}

func (s *server) editNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := s.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(node)
		_, err = s.api.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func (s *server) knownNodes() []*corev1.Node {
	var nodes []*corev1.Node
	for _, item := range s.nodes.GetStore().List() {
		if node, ok := item.(*corev1.Node); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s *server) forgetPassword(ctx context.Context, node any) {
	name, err := cache.DeletionHandlingMetaNamespaceKeyFunc(node)
	if err == nil {
		// Every server tries, so one that fails does not matter.
		_ = s.api.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, passwordSecret(name), metav1.DeleteOptions{})
	}
}

func leaving(node *corev1.Node) bool {
	return node.Annotations[removeAnnotation] == "true" || node.DeletionTimestamp != nil
}

// watchOwnNode acts on what this server can see of its Node, and passes each change on.
func (s *server) watchOwnNode(ctx context.Context, changed, next process.Trigger) {
	var stop <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-stop:
			s.Cluster.Look(ctx)
			s.Record(timeline.Event{Kind: timeline.Noted, Actor: timeline.RKE2, Detail: "stops its control-plane pods, because its Node is marked for removal"})
			s.runner.removePods(s)
			s.removePods()
			return
		case <-changed:
			next.Pull()
		}
		nodes := s.knownNodes()
		i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == s.node })
		if i < 0 {
			continue
		}
		_, excluded := nodes[i].Labels[corev1.LabelNodeExcludeBalancers]
		s.update(func(status *Status) { status.Excluded = excluded })
		if behaviour := s.Cluster.Behaviour(); stop == nil && leaving(nodes[i]) && (behaviour.EarlyStop == nil || *behaviour.EarlyStop) {
			s.Blame(requester(nodes[i]))
			stop = time.After(v1alpha1.DurationOr(behaviour.EarlyStopDelay, 2*time.Second))
		}
	}
}

// requester returns who is behind a Node's leaving.
func requester(node *corev1.Node) timeline.Actor {
	if node.Annotations[removeAnnotation] == "true" {
		return timeline.Provider
	}
	return timeline.RKE2
}
