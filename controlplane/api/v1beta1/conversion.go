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
	to.Spec = controlplanev1.RKE2ControlPlaneSpec{SharedSpec: specUp(&c.Spec), Replicas: c.Spec.Replicas, Version: c.Spec.Version, Restore: c.Spec.Restore}

	w := writtenIn(&c.Spec)
	w.standIn(&to.Spec.MachineTemplate.Spec, recorded(c.Annotations))
	return errors.Join(checkDurations(&c.Spec), w.record(&to.ObjectMeta))
}

// ConvertFrom takes the content of a v1beta2 RKE2ControlPlane.
func (c *RKE2ControlPlane) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*controlplanev1.RKE2ControlPlane)
	c.ObjectMeta, c.Status = from.ObjectMeta, statusDown(&from.Status)
	c.Spec = specDown(&from.Spec.SharedSpec, &from.ObjectMeta)
	c.Spec.Replicas, c.Spec.Version, c.Spec.Restore = from.Spec.Replicas, from.Spec.Version, from.Spec.Restore
	return nil
}

// ConvertTo fills in a v1beta2 RKE2ControlPlaneTemplate.
func (t *RKE2ControlPlaneTemplate) ConvertTo(hub conversion.Hub) error {
	to, spec := hub.(*controlplanev1.RKE2ControlPlaneTemplate), &t.Spec.Template.Spec
	to.ObjectMeta = t.ObjectMeta
	to.Spec.Template = controlplanev1.RKE2ControlPlaneTemplateResource{
		ObjectMeta: clusterv1.ObjectMeta(t.Spec.Template.ObjectMeta),
		Spec:       specUp(spec),
	}

	w := writtenIn(spec)
	w.Replicas, w.Version, w.Restore = spec.Replicas, spec.Version, spec.Restore
	w.standIn(&to.Spec.Template.Spec.MachineTemplate.Spec, recorded(t.Annotations))
	return errors.Join(checkDurations(spec), w.record(&to.ObjectMeta))
}

// ConvertFrom takes the content of a v1beta2 RKE2ControlPlaneTemplate.
func (t *RKE2ControlPlaneTemplate) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*controlplanev1.RKE2ControlPlaneTemplate)
	t.ObjectMeta = from.ObjectMeta
	t.Spec.Template = RKE2ControlPlaneTemplateResource{
		ObjectMeta: clusterv1beta1.ObjectMeta(from.Spec.Template.ObjectMeta),
		Spec:       specDown(&from.Spec.Template.Spec, &from.ObjectMeta),
	}
	return nil
}

func specUp(in *RKE2ControlPlaneSpec) controlplanev1.SharedSpec {
	machine := &in.MachineTemplate
	return controlplanev1.SharedSpec{
		RKE2ConfigSpec: in.RKE2ConfigSpec,
		MachineTemplate: controlplanev1.MachineTemplate{
			ObjectMeta: clusterv1.ObjectMeta(machine.ObjectMeta),
			Spec: controlplanev1.MachineTemplateSpec{
				InfrastructureRef: referenceUp(machine.InfrastructureRef),
				ReadinessGates:    machine.ReadinessGates,
				Taints:            machine.Taints,
				Deletion: controlplanev1.MachineDeletion{
					NodeDrainTimeoutSeconds:        machine.NodeDrainTimeout.seconds(),
					NodeVolumeDetachTimeoutSeconds: machine.NodeVolumeDetachTimeout.seconds(),
					NodeDeletionTimeoutSeconds:     machine.NodeDeletionTimeout.seconds(),
				},
			},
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

func specDown(in *controlplanev1.SharedSpec, object *metav1.ObjectMeta) RKE2ControlPlaneSpec {
	machine, w := &in.MachineTemplate.Spec, recorded(object.Annotations)
	return RKE2ControlPlaneSpec{
		RKE2ConfigSpec: in.RKE2ConfigSpec,
		MachineTemplate: MachineTemplate{
			ObjectMeta:              clusterv1beta1.ObjectMeta(in.MachineTemplate.ObjectMeta),
			InfrastructureRef:       referenceDown(machine.InfrastructureRef, w.MachineRef, object.Namespace),
			ReadinessGates:          machine.ReadinessGates,
			Taints:                  machine.Taints,
			NodeDrainTimeout:        durationDown(machine.Deletion.NodeDrainTimeoutSeconds, w.MachineDrain),
			NodeVolumeDetachTimeout: durationDown(machine.Deletion.NodeVolumeDetachTimeoutSeconds, w.MachineDetach),
			NodeDeletionTimeout:     durationDown(machine.Deletion.NodeDeletionTimeoutSeconds, w.MachineDeletion),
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

		InfrastructureRef: w.InfrastructureRef,
		NodeDrainTimeout:  w.NodeDrainTimeout,
		Replicas:          w.Replicas,
		Version:           w.Version,
		Restore:           w.Restore,
	}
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
