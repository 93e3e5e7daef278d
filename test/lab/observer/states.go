package observer

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// The names by which any RKE2 control plane provider makes itself known.
const (
	memberHook       = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/rke2-cleanup"
	exclusionHook    = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/rke2-lb-exclusion"
	removeAnnotation = "etcd.rke2.cattle.io/remove"

	waitingCondition       = "Waiting"
	etcdHealthyCondition   = "EtcdClusterHealthy"
	memberHealthyCondition = "EtcdMemberHealthy"
)

func machineState(machine *clusterv1.Machine, renewalWindow time.Duration, now time.Time) timeline.MachineState {
	expiry := machine.Status.CertificatesExpiryDate
	state := timeline.MachineState{
		Server:  metav1.HasLabel(machine.ObjectMeta, clusterv1.MachineControlPlaneLabel),
		Version: machine.Spec.Version,
		Node:    machine.Status.NodeRef.Name,
		Stage:   stage(machine),
		Held:    metav1.HasAnnotation(machine.ObjectMeta, memberHook),
		Unhealthy: metav1.HasAnnotation(machine.ObjectMeta, clusterv1.RemediateMachineAnnotation) ||
			meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition),
		CertificatesExpiring: renewalWindow > 0 && !expiry.IsZero() && expiry.Sub(now) < renewalWindow,
		MemberHealthy:        meta.IsStatusConditionTrue(machine.Status.Conditions, memberHealthyCondition),
		Paused:               metav1.HasAnnotation(machine.ObjectMeta, clusterv1.PausedAnnotation),
	}
	for _, key := range slices.Sorted(maps.Keys(machine.Annotations)) {
		isHook := strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) ||
			strings.HasPrefix(key, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
		if isHook && key != memberHook && key != exclusionHook {
			state.ForeignHooks = append(state.ForeignHooks, key)
		}
	}
	return state
}

func stage(machine *clusterv1.Machine) timeline.Stage {
	if machine.DeletionTimestamp.IsZero() {
		return ""
	}
	deleting := ptr.Deref(meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineDeletingCondition), metav1.Condition{})
	switch deleting.Reason {
	case clusterv1.MachineDeletingDrainingNodeReason, clusterv1.MachineDeletingWaitingForVolumeDetachReason:
		return timeline.Draining
	case clusterv1.MachineDeletingWaitingForPreTerminateHookReason,
		clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason,
		clusterv1.MachineDeletingWaitingForBootstrapDeletionReason,
		clusterv1.MachineDeletingDeletingNodeReason,
		clusterv1.MachineDeletingDeletionCompletedReason:
		return timeline.Drained
	default:
		return timeline.BeforeDrain
	}
}

func nodeState(node *corev1.Node, gone bool) timeline.NodeState {
	if gone {
		return timeline.NodeState{Name: node.Name, Gone: true}
	}
	return timeline.NodeState{
		Name: node.Name,
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
		Excluded: metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers),
		Retired:  node.Annotations[removeAnnotation] == "true",
	}
}

// controlPlane is the part of an RKE2ControlPlane that the observer understands.
type controlPlane struct {
	Spec struct {
		Replicas        *int   `json:"replicas"`
		Version         string `json:"version"`
		RolloutStrategy struct {
			RollingUpdate struct {
				MaxSurge *intstr.IntOrString `json:"maxSurge"`
			} `json:"rollingUpdate"`
		} `json:"rolloutStrategy"`
		Maintenance struct {
			InPlace struct {
				Policy string `json:"policy"`
			} `json:"inPlace"`
		} `json:"maintenance"`
		Rollout struct {
			After  metav1.Time `json:"after"`
			Before struct {
				CertificatesExpiryDays int `json:"certificatesExpiryDays"`
			} `json:"before"`
		} `json:"rollout"`
		Restore struct {
			RequestedAt string `json:"requestedAt"`
			Force       bool   `json:"force"`
		} `json:"restore"`
	} `json:"spec"`
	Status struct {
		Initialization struct {
			ControlPlaneInitialized bool `json:"controlPlaneInitialized"`
		} `json:"initialization"`
		Conditions []metav1.Condition `json:"conditions"`
		Restore    struct {
			RequestedAt string `json:"requestedAt"`
			Phase       string `json:"phase"`
		} `json:"restore"`
	} `json:"status"`

	// template holds every field of the spec that can ask for other Machines, understood or not.
	template map[string]json.RawMessage
}

func readControlPlane(object json.Marshaler) (controlPlane, error) {
	var plane controlPlane
	data, err := object.MarshalJSON()
	if err != nil {
		return plane, err
	}
	var whole struct {
		Spec map[string]json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(data, &whole); err != nil {
		return plane, err
	}
	plane.template = whole.Spec
	for _, key := range []string{"replicas", "rolloutStrategy", "remediationStrategy", "maintenance", "restore"} {
		delete(plane.template, key)
	}
	err = json.Unmarshal(data, &plane)
	return plane, err
}

func (p controlPlane) state(now time.Time) timeline.ControlPlaneState {
	surge := ptr.Deref(p.Spec.RolloutStrategy.RollingUpdate.MaxSurge, intstr.FromInt32(1))
	state := timeline.ControlPlaneState{
		Replicas:    ptr.Deref(p.Spec.Replicas, 1),
		MaxSurge:    surge.IntValue(),
		InPlace:     p.Spec.Maintenance.InPlace.Policy != "",
		Version:     p.Spec.Version,
		Template:    digest(p.template),
		Initialized: p.Status.Initialization.ControlPlaneInitialized,
		Restore:     p.Spec.Restore.RequestedAt, RestoreForced: p.Spec.Restore.Force,
		EtcdHealthy: meta.IsStatusConditionTrue(p.Status.Conditions, etcdHealthyCondition),
	}
	if answer := p.Status.Restore; answer.Phase == "Refused" && answer.RequestedAt == state.Restore {
		state.Restore, state.RestoreForced = "", false
	}
	// The arrival of the time in rollout.after changes what the spec asks for, just as an edit does.
	if after := p.Spec.Rollout.After; !after.IsZero() && after.Time.Before(now) {
		state.Template += "+due"
	}
	if waiting := meta.FindStatusCondition(p.Status.Conditions, waitingCondition); waiting != nil && waiting.Status == metav1.ConditionTrue {
		state.Blocker = waiting.Reason
	}
	return state
}

func (p controlPlane) renewalWindow() time.Duration {
	return time.Duration(p.Spec.Rollout.Before.CertificatesExpiryDays) * 24 * time.Hour
}

func digest[V ~[]byte](fields map[string]V) string {
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		text = fmt.Appendf(text, "%q=%q,", key, fields[key])
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:4])
}
