package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// LabMachineSpec describes a machine.
type LabMachineSpec struct {
	// providerID identifies the host. The lab sets it at power-on.
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// preloadedVersion is the RKE2 version that the machine's image carries for an air-gapped install:
	// /opt/install.sh and /opt/rke2-artifacts. If empty, the image has neither.
	// +optional
	PreloadedVersion string `json:"preloadedVersion,omitempty"`
}

// LabMachineStatus is the state of a machine.
type LabMachineStatus struct {
	// initialization reports that the host has been powered on.
	// +optional
	Initialization Initialization `json:"initialization,omitempty,omitzero"`

	// addresses holds the host's address and name.
	// +optional
	// +listType=atomic
	Addresses []clusterv1.MachineAddress `json:"addresses,omitempty"`

	// failureDomain is the zone that the Machine asked for.
	// +optional
	FailureDomain string `json:"failureDomain,omitempty"`
}

// LabMachine is a loopback address and a folder on which bootstrap data runs.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=".status.addresses[0].address"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type LabMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec LabMachineSpec `json:"spec"`
	// +optional
	Status LabMachineStatus `json:"status,omitempty,omitzero"`
}

// LabMachineList is a list of LabMachines.
// +kubebuilder:object:root=true
type LabMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LabMachine `json:"items"`
}

// LabMachineTemplateSpec holds the LabMachine to stamp out.
type LabMachineTemplateSpec struct {
	Template LabMachineTemplateResource `json:"template"`
}

// LabMachineTemplateResource is a LabMachine without a name.
type LabMachineTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`
	// +optional
	Spec LabMachineSpec `json:"spec"`
}

// LabMachineTemplate is a pattern for LabMachines.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
type LabMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LabMachineTemplateSpec `json:"spec"`
}

// LabMachineTemplateList is a list of LabMachineTemplates.
// +kubebuilder:object:root=true
type LabMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LabMachineTemplate `json:"items"`
}
