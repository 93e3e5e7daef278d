package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/drover-capi/drover/test/lab/process"
)

// program is the process of a pod. Unlike a container, it ends with the kubelet's session, and the next runs it again.
type program struct {
	task  *process.Task
	ended chan corev1.ContainerStateTerminated
}

// syncProgram starts a pod's program for the length of the session. The pod is Pending until that has ended.
func (k *Kubelet) syncProgram(ctx, session context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	p := k.programs[pod.UID]
	if p == nil {
		p = &program{ended: make(chan corev1.ContainerStateTerminated, 1)}
		p.task = process.Go(session, func(ctx context.Context) { p.ended <- k.RunProgram(ctx, client, pod) })
		k.programs[pod.UID] = p
	}
	select {
	case end := <-p.ended:
		p.ended <- end
		pod = pod.DeepCopy()
		if pod.Status.Phase = corev1.PodSucceeded; end.ExitCode != 0 {
			pod.Status.Phase = corev1.PodFailed
		}
		container := pod.Spec.Containers[0]
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: container.Name, Image: container.Image, State: corev1.ContainerState{Terminated: &end}},
		}
		_, err := client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	default:
		return nil
	}
}

func (k *Kubelet) stopProgram(pod types.UID) {
	if p := k.programs[pod]; p != nil {
		p.task.Stop()
		delete(k.programs, pod)
	}
}

func (k *Kubelet) stopPrograms() {
	for pod := range k.programs {
		k.stopProgram(pod)
	}
}
