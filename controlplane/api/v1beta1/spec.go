package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// RKE2ControlPlaneSpec is the desired state of an RKE2ControlPlane. It has every field of v1beta2, so that a client
// of this version loses nothing when it writes an object back.
type RKE2ControlPlaneSpec struct {
	bootstrapv1.RKE2ConfigSpec `json:",inline"`

	// replicas is the number of servers, from 1 to 15. It has no effect in a template.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// version is the RKE2 release to run, such as v1.34.3+rke2r1. It has no effect in a template.
	// +optional
	// +kubebuilder:validation:Pattern=`(v\d\.\d{2}\.\d+\+rke2r\d)|^$`
	Version string `json:"version,omitempty"`

	// machineTemplate describes the Machines that the servers run on.
	// +optional
	MachineTemplate MachineTemplate `json:"machineTemplate,omitempty,omitzero"`

	// infrastructureRef stands in for machineTemplate.infrastructureRef, which is preferred.
	// +optional
	InfrastructureRef *corev1.ObjectReference `json:"infrastructureRef,omitempty"`

	// nodeDrainTimeout stands in for machineTemplate.nodeDrainTimeout, which is preferred.
	// +optional
	NodeDrainTimeout Duration `json:"nodeDrainTimeout,omitempty"`

	// machineNaming chooses the names of new Machines.
	// +optional
	MachineNaming controlplanev1.MachineNaming `json:"machineNaming,omitempty,omitzero"`

	// serverConfig holds the RKE2 options that only servers have.
	// +optional
	ServerConfig controlplanev1.ServerConfig `json:"serverConfig,omitempty,omitzero"`

	// manifestsConfigMapReference names a ConfigMap of manifests for RKE2 to apply to the cluster.
	// +optional
	ManifestsConfigMapReference corev1.ObjectReference `json:"manifestsConfigMapReference,omitempty,omitzero"`

	// registrationMethod chooses the address at which new nodes join.
	// +optional
	RegistrationMethod controlplanev1.RegistrationMethod `json:"registrationMethod,omitempty"`

	// registrationAddress is the host at which new nodes join if registrationMethod is "address".
	// +optional
	RegistrationAddress string `json:"registrationAddress,omitempty"`

	// rolloutStrategy says how outdated servers are replaced.
	// +required
	RolloutStrategy *controlplanev1.RolloutStrategy `json:"rolloutStrategy,omitempty"`

	// rollout replaces servers that match the spec, by date or ahead of the expiry of their certificates.
	// +optional
	Rollout controlplanev1.Rollout `json:"rollout,omitempty,omitzero"`

	// remediationStrategy limits how often servers that fail a MachineHealthCheck are replaced.
	// +optional
	RemediationStrategy *controlplanev1.RemediationStrategy `json:"remediationStrategy,omitempty"`

	// maintenance says when servers may be disturbed, and how etcd is looked after.
	// +optional
	Maintenance controlplanev1.Maintenance `json:"maintenance,omitempty,omitzero"`

	// restore asks to start the cluster again from a snapshot. It has no effect in a template.
	// +optional
	Restore controlplanev1.RestoreRequest `json:"restore,omitempty,omitzero"`
}

// MachineTemplate describes the Machines of a control plane.
type MachineTemplate struct {
	// metadata is kept on each Machine, its infrastructure machine and its RKE2Config.
	// +optional
	ObjectMeta clusterv1beta1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// infrastructureRef names the infrastructure machine template, in the same namespace, to clone for each server.
	// A control plane needs it. A template does not, because its ClusterClass supplies it.
	// +optional
	InfrastructureRef *corev1.ObjectReference `json:"infrastructureRef,omitempty"`

	// readinessGates are further conditions that a Machine needs in order to be Ready.
	// +optional
	// +listType=map
	// +listMapKey=conditionType
	// +kubebuilder:validation:MaxItems=32
	ReadinessGates []clusterv1.MachineReadinessGate `json:"readinessGates,omitzero"`

	// taints are put on each server's Node by Cluster API.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=64
	Taints []clusterv1.MachineTaint `json:"taints,omitzero"`

	// nodeDrainTimeout limits the eviction of pods. Zero means no limit.
	// +optional
	NodeDrainTimeout Duration `json:"nodeDrainTimeout,omitempty"`

	// nodeVolumeDetachTimeout limits the wait for volumes to detach. Zero means no limit.
	// +optional
	NodeVolumeDetachTimeout Duration `json:"nodeVolumeDetachTimeout,omitempty"`

	// nodeDeletionTimeout limits the attempts to delete the Node. Zero means no limit.
	// +optional
	NodeDeletionTimeout Duration `json:"nodeDeletionTimeout,omitempty"`
}
