package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
)

// RKE2ControlPlane runs the RKE2 servers of one cluster, each on a Machine of its own.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
type RKE2ControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the control plane that should exist.
	// +optional
	Spec RKE2ControlPlaneSpec `json:"spec,omitempty,omitzero"`

	// status is the control plane as last observed.
	// +optional
	Status RKE2ControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// RKE2ControlPlaneTemplate is the pattern from which a ClusterClass makes the control plane of each of its clusters.
//
// +kubebuilder:object:root=true
type RKE2ControlPlaneTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +optional
	Spec RKE2ControlPlaneTemplateSpec `json:"spec,omitempty,omitzero"`

	// status is never set, and is not stored.
	// +optional
	Status RKE2ControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// RKE2ControlPlaneTemplateSpec is the content of an RKE2ControlPlaneTemplate.
type RKE2ControlPlaneTemplateSpec struct {
	// template is the control plane to make.
	// +required
	Template RKE2ControlPlaneTemplateResource `json:"template"`
}

// RKE2ControlPlaneTemplateResource is the RKE2ControlPlane that a template produces.
type RKE2ControlPlaneTemplateResource struct {
	// metadata gives the control plane labels and annotations.
	// +optional
	ObjectMeta clusterv1beta1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec becomes the spec of the control plane.
	// +required
	Spec RKE2ControlPlaneSpec `json:"spec"`
}

// RKE2ControlPlaneList is a list of RKE2ControlPlanes.
//
// +kubebuilder:object:root=true
type RKE2ControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2ControlPlane `json:"items"`
}

// RKE2ControlPlaneTemplateList is a list of RKE2ControlPlaneTemplates.
//
// +kubebuilder:object:root=true
type RKE2ControlPlaneTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2ControlPlaneTemplate `json:"items"`
}
