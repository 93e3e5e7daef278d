package v1beta2

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// MachineTemplate describes the Machines of a control plane.
type MachineTemplate struct {
	// metadata is kept on each Machine, its infrastructure machine and its RKE2Config. A change replaces nothing.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec goes into each Machine's spec.
	// +optional
	Spec MachineTemplateSpec `json:"spec,omitempty,omitzero"`
}

// MachineTemplateSpec is the part of a Machine's spec that the user chooses. Only a new infrastructureRef replaces
// Machines; the other fields are updated on those that exist.
type MachineTemplateSpec struct {
	// infrastructureRef names the infrastructure machine template to clone for each server. A control plane needs it.
	// A template does not, because its ClusterClass supplies it.
	// +optional
	InfrastructureRef clusterv1.ContractVersionedObjectReference `json:"infrastructureRef,omitempty,omitzero"`

	// readinessGates are further conditions that a Machine needs in order to be Ready.
	// +optional
	// +listType=map
	// +listMapKey=conditionType
	// +kubebuilder:validation:MaxItems=32
	ReadinessGates []clusterv1.MachineReadinessGate `json:"readinessGates,omitzero"`

	// taints are put on each server's Node by Cluster API, which needs its MachineTaintPropagation gate for that.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=64
	Taints []clusterv1.MachineTaint `json:"taints,omitzero"`

	// deletion bounds the steps of a Machine's deletion.
	// +optional
	Deletion MachineDeletion `json:"deletion,omitempty,omitzero"`
}

// DefaultNodeDeletionTimeoutSeconds is what admission gives a control plane that sets none.
const DefaultNodeDeletionTimeoutSeconds int32 = 10

// MachineDeletion holds the time limits of a Machine's deletion. Zero means no limit.
//
// +kubebuilder:validation:MinProperties=1
type MachineDeletion struct {
	// nodeDrainTimeoutSeconds limits the eviction of pods. Unset or 0, a disruption budget holds it for as long as it lasts.
	// +optional
	// +kubebuilder:validation:Minimum=0
	NodeDrainTimeoutSeconds *int32 `json:"nodeDrainTimeoutSeconds,omitempty"`

	// nodeVolumeDetachTimeoutSeconds limits the wait for volumes to detach. Unset or 0, there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	NodeVolumeDetachTimeoutSeconds *int32 `json:"nodeVolumeDetachTimeoutSeconds,omitempty"`

	// nodeDeletionTimeoutSeconds limits the attempts to delete the Node. The default is 10, and 0 means no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	NodeDeletionTimeoutSeconds *int32 `json:"nodeDeletionTimeoutSeconds,omitempty"`
}

// MachineNaming chooses the names of a control plane's Machines.
//
// +kubebuilder:validation:MinProperties=1
type MachineNaming struct {
	// template is a Go template over .cluster.name, .controlPlane.name and .random, and must use .random.
	// The default is "{{ .controlPlane.name }}-{{ .random }}". A change replaces nothing.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Template string `json:"template,omitempty"`
}
