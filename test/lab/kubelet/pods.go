package kubelet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/drover-capi/drover/test/lab/control"
)

// syncPods makes no request unless a pod differs from what the kubelet knows.
func (k *Kubelet) syncPods(ctx context.Context, client kubernetes.Interface, pods cache.SharedIndexInformer) error {
	if !pods.HasSynced() {
		return nil
	}
	session := ctx
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var errs []error
	running := map[string]bool{}
	for _, static := range k.StaticPods() {
		mirror := k.mirror(static.Component)
		running[mirror.Name] = static.Running
		if _, exists, _ := pods.GetStore().Get(mirror); !exists {
			_, err := client.CoreV1().Pods(mirror.Namespace).Create(ctx, mirror, metav1.CreateOptions{})
			errs = append(errs, err)
		}
	}
	for _, item := range pods.GetStore().List() {
		pod, _ := item.(*corev1.Pod)
		_, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		isRunning, isStatic := running[pod.Name]
		switch {
		case isMirror && (!isStatic || pod.DeletionTimestamp != nil), pod.DeletionTimestamp != nil && k.stopped(pod):
			k.stopProgram(pod.UID)
			errs = append(errs, k.finish(ctx, client, pod))
		case pod.DeletionTimestamp == nil && strings.HasPrefix(pod.Spec.Containers[0].Image, control.ProgramImage):
			errs = append(errs, k.syncProgram(ctx, session, client, pod))
		case pod.DeletionTimestamp == nil:
			errs = append(errs, k.report(ctx, client, pod, isRunning || !isMirror))
		}
	}
	// These only say that the informer is behind.
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool {
		return apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
	})...)
}

func (k *Kubelet) mirror(component string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       metav1.NamespaceSystem,
			Name:            component + "-" + k.Node,
			Labels:          map[string]string{"component": component, "tier": "control-plane"},
			Annotations:     map[string]string{corev1.MirrorPodAnnotationKey: component},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: k.Node, UID: k.node.UID, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName:    k.Node,
			HostNetwork: true,
			Containers:  []corev1.Container{{Name: component, Image: component}},
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}},
		},
	}
}

// stopped reports whether a deleted pod's containers have ended, counting from when the kubelet learned of the deletion.
func (k *Kubelet) stopped(pod *corev1.Pod) bool {
	if _, known := k.stopping[pod.UID]; !known {
		takes := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		if asked, err := time.ParseDuration(pod.Annotations[control.StopAfterAnnotation]); err == nil {
			takes = min(takes, asked)
		}
		k.stopping[pod.UID] = time.Now().Add(takes)
	}
	return !time.Now().Before(k.stopping[pod.UID])
}

func (k *Kubelet) finish(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil // Only finalizers hold it.
	}
	return client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
	})
}

func (k *Kubelet) report(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, running bool) error {
	now := metav1.Now()
	ready, state := corev1.ConditionTrue, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	if !running {
		ready, state = corev1.ConditionFalse, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	}
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == ready }) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, HostIP: k.Address, PodIP: k.Address, StartTime: &now, QOSClass: pod.Status.QOSClass}
	for kind, status := range map[corev1.PodConditionType]corev1.ConditionStatus{
		corev1.PodScheduled: corev1.ConditionTrue, corev1.PodInitialized: corev1.ConditionTrue, corev1.ContainersReady: ready, corev1.PodReady: ready,
	} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses,
			corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: running, Started: &running, State: state})
	}
	_, err := client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
