package v1beta1

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// ConvertTo fills in a v1beta2 RKE2ControlPlane.
func (c *RKE2ControlPlane) ConvertTo(hub conversion.Hub) error {
	to := hub.(*controlplanev1.RKE2ControlPlane)
	to.ObjectMeta, to.Status = c.ObjectMeta, statusUp(&c.Status)
	spec, w := asWritten(&c.Spec, &lastApplied[RKE2ControlPlane](c.Annotations).Spec, recorded(c.Annotations))
	to.Spec = controlplanev1.RKE2ControlPlaneSpec{
		SharedSpec: specUp(spec, &c.ObjectMeta),
		Replicas:   c.Spec.Replicas, Version: c.Spec.Version, Restore: c.Spec.Restore,
	}
	return errors.Join(checkDurations(&c.Spec), w.recordMachine(spec, &to.ObjectMeta))
}

// ConvertFrom takes the content of a v1beta2 RKE2ControlPlane.
func (c *RKE2ControlPlane) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*controlplanev1.RKE2ControlPlane)
	c.ObjectMeta, c.Status = from.ObjectMeta, statusDown(&from.Status)
	w := recorded(c.Annotations)
	c.Spec = specDown(&from.Spec.SharedSpec, &w, c.Namespace)
	c.Spec.Replicas, c.Spec.Version, c.Spec.Restore = from.Spec.Replicas, from.Spec.Version, from.Spec.Restore
	return w.record(&c.ObjectMeta)
}

// ConvertTo fills in a v1beta2 RKE2ControlPlaneTemplate.
func (t *RKE2ControlPlaneTemplate) ConvertTo(hub conversion.Hub) error {
	to, applied := hub.(*controlplanev1.RKE2ControlPlaneTemplate), lastApplied[RKE2ControlPlaneTemplate](t.Annotations)
	spec, w := asWritten(&t.Spec.Template.Spec, &applied.Spec.Template.Spec, recorded(t.Annotations))
	to.ObjectMeta = t.ObjectMeta
	to.Spec.Template = controlplanev1.RKE2ControlPlaneTemplateResource{
		ObjectMeta: clusterv1.ObjectMeta(t.Spec.Template.ObjectMeta),
		Spec:       specUp(spec, &t.ObjectMeta),
	}
	w.Replicas, w.Version, w.Restore = spec.Replicas, spec.Version, spec.Restore
	return errors.Join(checkDurations(spec), w.recordMachine(spec, &to.ObjectMeta))
}

// ConvertFrom takes the content of a v1beta2 RKE2ControlPlaneTemplate.
func (t *RKE2ControlPlaneTemplate) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*controlplanev1.RKE2ControlPlaneTemplate)
	t.ObjectMeta = from.ObjectMeta
	w := recorded(t.Annotations)
	t.Spec.Template = RKE2ControlPlaneTemplateResource{
		ObjectMeta: clusterv1beta1.ObjectMeta(from.Spec.Template.ObjectMeta),
		Spec:       specDown(&from.Spec.Template.Spec, &w, t.Namespace),
	}
	return w.record(&t.ObjectMeta)
}

func specUp(in *RKE2ControlPlaneSpec, object *metav1.ObjectMeta) controlplanev1.SharedSpec {
	return controlplanev1.SharedSpec{
		RKE2ConfigSpec: in.RKE2ConfigSpec,
		MachineTemplate: controlplanev1.MachineTemplate{
			ObjectMeta: clusterv1.ObjectMeta(in.MachineTemplate.ObjectMeta),
			Spec:       machineUp(in, recorded(object.Annotations)),
		},
		MachineNaming:               in.MachineNaming,
		ServerConfig:                in.ServerConfig,
		ManifestsConfigMapReference: in.ManifestsConfigMapReference,
		RegistrationMethod:          in.RegistrationMethod,
		RegistrationAddress:         in.RegistrationAddress,
		RolloutStrategy:             in.RolloutStrategy,
		Rollout:                     in.Rollout,
		RemediationStrategy:         in.RemediationStrategy,
		Maintenance:                 in.Maintenance,
	}
}

func specDown(in *controlplanev1.SharedSpec, w *written, namespace string) RKE2ControlPlaneSpec {
	out := RKE2ControlPlaneSpec{
		RKE2ConfigSpec:              in.RKE2ConfigSpec,
		MachineTemplate:             MachineTemplate{ObjectMeta: clusterv1beta1.ObjectMeta(in.MachineTemplate.ObjectMeta)},
		MachineNaming:               in.MachineNaming,
		ServerConfig:                in.ServerConfig,
		ManifestsConfigMapReference: in.ManifestsConfigMapReference,
		RegistrationMethod:          in.RegistrationMethod,
		RegistrationAddress:         in.RegistrationAddress,
		RolloutStrategy:             in.RolloutStrategy,
		Rollout:                     in.Rollout,
		RemediationStrategy:         in.RemediationStrategy,
		Maintenance:                 in.Maintenance,

		Replicas: w.Replicas,
		Version:  w.Version,
		Restore:  w.Restore,
	}
	w.showMachine(&in.MachineTemplate.Spec, &out, namespace)
	return out
}

// checkDurations names the first field that holds no duration. The schema takes any string.
func checkDurations(spec *RKE2ControlPlaneSpec) error {
	for _, field := range []struct {
		name  string
		value Duration
	}{
		{"nodeDrainTimeout", spec.NodeDrainTimeout},
		{"machineTemplate.nodeDrainTimeout", spec.MachineTemplate.NodeDrainTimeout},
		{"machineTemplate.nodeVolumeDetachTimeout", spec.MachineTemplate.NodeVolumeDetachTimeout},
		{"machineTemplate.nodeDeletionTimeout", spec.MachineTemplate.NodeDeletionTimeout},
	} {
		if err := field.value.check(); err != nil {
			return fmt.Errorf("%s: %w", field.name, err)
		}
	}
	return nil
}

func statusUp(in *RKE2ControlPlaneStatus) controlplanev1.RKE2ControlPlaneStatus {
	return controlplanev1.RKE2ControlPlaneStatus{
		Conditions:         in.V1Beta2.Conditions,
		Initialization:     controlplanev1.RKE2ControlPlaneInitializationStatus{ControlPlaneInitialized: in.Initialized},
		Selector:           in.Selector,
		Replicas:           in.Replicas,
		ReadyReplicas:      in.V1Beta2.ReadyReplicas,
		AvailableReplicas:  in.V1Beta2.AvailableReplicas,
		UpToDateReplicas:   in.V1Beta2.UpToDateReplicas,
		Version:            in.Version,
		Versions:           in.Versions,
		AvailableServerIPs: in.AvailableServerIPs,
		LastRemediation:    in.LastRemediation,
		Blockers:           in.Blockers,
		LastSnapshot:       in.LastSnapshot,
		Restore:            in.Restore,
		Manager:            in.Manager,
		ObservedGeneration: in.ObservedGeneration,
	}
}

func statusDown(in *controlplanev1.RKE2ControlPlaneStatus) RKE2ControlPlaneStatus {
	return RKE2ControlPlaneStatus{
		V1Beta2: RKE2ControlPlaneV1Beta2Status{
			Conditions:        in.Conditions,
			ReadyReplicas:     in.ReadyReplicas,
			AvailableReplicas: in.AvailableReplicas,
			UpToDateReplicas:  in.UpToDateReplicas,
		},
		Initialized:        in.Initialization.ControlPlaneInitialized,
		Selector:           in.Selector,
		Replicas:           in.Replicas,
		Version:            in.Version,
		Versions:           in.Versions,
		AvailableServerIPs: in.AvailableServerIPs,
		LastRemediation:    in.LastRemediation,
		Blockers:           in.Blockers,
		LastSnapshot:       in.LastSnapshot,
		Restore:            in.Restore,
		Manager:            in.Manager,
		ObservedGeneration: in.ObservedGeneration,

		Ready:               meta.IsStatusConditionTrue(in.Conditions, clusterv1.AvailableCondition),
		ReadyReplicas:       ptr.Deref(in.ReadyReplicas, 0),
		UpdatedReplicas:     ptr.Deref(in.UpToDateReplicas, 0),
		UnavailableReplicas: ptr.Deref(in.Replicas, 0) - ptr.Deref(in.AvailableReplicas, 0),
	}
}
