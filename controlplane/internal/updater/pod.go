package updater

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/host"
)

const (
	// podNamespace is exempt from Pod Security under RKE2's CIS profile too.
	podNamespace = metav1.NamespaceSystem
	podLabel     = "app.kubernetes.io/name"
	podApp       = "drover-update"
	hostMount    = "/host"
	changeMount  = "/change"
)

// underWay says what a pod that has not ended is doing.
var underWay = map[host.Order]string{
	host.Inspect: "its host is being inspected",
	host.Prepare: "its host is fetching and checking the change",
	host.Commit:  "its host is restarting RKE2, and goes back by itself unless the node becomes healthy",
	host.Discard: "its host is dropping the change",
}

// podName names the one pod that a node has at a time, and its Secret.
func (s *subject) podName() string {
	sum := sha256.Sum256([]byte(s.node()))
	return fmt.Sprintf("%s-%x", podApp, sum[:5])
}

// order has a pod give an order to the host. It returns a WaitError until there is an answer, and then removes the pod.
// Since an order can be given again, a pod that was lost or that failed is simply made anew.
func (s *subject) order(ctx context.Context, order host.Order, job host.Job) (answer host.Answer, err error) {
	wanted, err := s.newPod(order, job)
	if err != nil {
		return answer, err
	}
	pod, err := s.readPod(ctx)
	if err == nil && pod == nil {
		pod, err = s.workload.CoreV1().Pods(podNamespace).Create(ctx, wanted, metav1.CreateOptions{})
	}
	if err != nil {
		return answer, fmt.Errorf("%s, but the cluster's API fails: %w", underWay[order], err)
	}

	has, wants := pod.Spec.Containers[0], wanted.Spec.Containers[0]
	// Admission may have moved the image to a mirror, so it is the annotation that is compared.
	if !slices.Equal(has.Args, wants.Args) || pod.Annotations[imageAnnotation] != s.Image || pod.DeletionTimestamp != nil {
		return answer, cmp.Or[error](s.removePod(ctx), WaitError("an earlier pod of the updater is ending"))
	}
	var state corev1.ContainerState
	if len(pod.Status.ContainerStatuses) > 0 {
		state = pod.Status.ContainerStatuses[0].State
	}
	switch pod.Status.Phase {
	case corev1.PodSucceeded, corev1.PodFailed:
		ended := cmp.Or(state.Terminated, &corev1.ContainerStateTerminated{Message: pod.Status.Message})
		if json.Unmarshal([]byte(ended.Message), &answer) != nil {
			err = fmt.Errorf("pod %s/%s failed, and is tried again: %.300s", podNamespace, pod.Name, ended.Message)
		}
		return answer, cmp.Or(s.removePod(ctx), err)
	case corev1.PodPending:
		if order == host.Prepare {
			err = s.sendChange(ctx, pod, job)
		}
		if waiting := state.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" {
			err = fmt.Errorf("pod %s/%s of image %s cannot start: %s", podNamespace, pod.Name, has.Image, waiting.Reason)
		}
	default:
	}
	return answer, cmp.Or[error](err, WaitError(underWay[order]))
}

// readPod returns nil if the node has no pod of ours.
func (s *subject) readPod(ctx context.Context) (*corev1.Pod, error) {
	pod, err := s.workload.CoreV1().Pods(podNamespace).Get(ctx, s.podName(), metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

// removePod deletes the Secret first, so that none outlasts its pod.
func (s *subject) removePod(ctx context.Context) error {
	core := s.workload.CoreV1()
	if err := core.Secrets(podNamespace).Delete(ctx, s.podName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) &&
		err != nil {
		return err
	}
	return client.IgnoreNotFound(core.Pods(podNamespace).Delete(ctx, s.podName(), metav1.DeleteOptions{}))
}

// sendChange creates the Secret that the pod waits for. The pod owns it, so it goes even if the Machine is deleted first.
func (s *subject) sendChange(ctx context.Context, pod *corev1.Pod, job host.Job) error {
	change, _, err := s.change(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(change)
	if err != nil {
		return err
	}
	_, err = s.workload.CoreV1().Secrets(podNamespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: pod.Name, Labels: map[string]string{podLabel: podApp},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}},
		},
		// With the job's ID as the key, a kubelet's cached copy of an earlier Secret is never taken for this one.
		Data: map[string][]byte{job.ID: text},
	}, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

const imageAnnotation = "rke2.controlplane.cluster.x-k8s.io/image"

// newPod needs no scheduler, network plugin or credentials. It has the host's files, to leave a unit there, and the
// host's process IDs, without which systemctl does not recognize systemd.
func (s *subject) newPod(order host.Order, job host.Job) (*corev1.Pod, error) {
	text, err := json.Marshal(job)
	container := corev1.Container{
		Name: "update", Image: s.Image, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{"/drover"},
		Args: []string{
			"host", string(order), "--job=" + string(text), "--chroot=" + hostMount,
			"--answer=" + corev1.TerminationMessagePathDefault,
		},
		Env:                      []corev1.EnvVar{{Name: "SYSTEMD_IGNORE_CHROOT", Value: "1"}},
		VolumeMounts:             []corev1.VolumeMount{{Name: "host", MountPath: hostMount}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"SYS_CHROOT"}},
			SELinuxOptions: &corev1.SELinuxOptions{Type: "spc_t"},
			// The runtime's default profile keeps a container from talking to systemd.
			AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
		},
	}
	volumes := []corev1.Volume{
		{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}},
	}
	if order == host.Prepare {
		container.Args = append(container.Args, "--change="+changeMount+"/"+job.ID)
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "change", MountPath: changeMount})
		volumes = append(volumes, corev1.Volume{Name: "change", VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: s.podName(), DefaultMode: new(int32(0o400))},
		}})
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.podName(), Labels: map[string]string{podLabel: podApp},
			Annotations: map[string]string{imageAnnotation: s.Image},
		},
		Spec: corev1.PodSpec{
			NodeName: s.node(), HostPID: true, HostNetwork: true, AutomountServiceAccountToken: new(false),
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
			PriorityClassName: "system-node-critical",
			Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers:        []corev1.Container{container}, Volumes: volumes,
		},
	}, err
}
