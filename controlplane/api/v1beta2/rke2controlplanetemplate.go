package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// RKE2ControlPlaneTemplate is the pattern from which a ClusterClass makes the control plane of each of its clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=rke2controlplanetemplates,scope=Namespaced,categories=cluster-api,shortName=rke2ct
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta1=v1beta1","cluster.x-k8s.io/v1beta2=v1beta2"}
// +kubebuilder:storageversion
// +kubebuilder:printcolumn:name="ClusterClass",type=string,JSONPath=`.metadata.ownerReferences[?(@.kind=="ClusterClass")].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RKE2ControlPlaneTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec RKE2ControlPlaneTemplateSpec `json:"spec"`
}

// RKE2ControlPlaneTemplateSpec is the content of an RKE2ControlPlaneTemplate.
type RKE2ControlPlaneTemplateSpec struct {
	// template is the control plane to make. Its replicas and version come from the Cluster's topology.
	// +required
	Template RKE2ControlPlaneTemplateResource `json:"template"`
}

// RKE2ControlPlaneTemplateResource is the RKE2ControlPlane that a template produces.
type RKE2ControlPlaneTemplateResource struct {
	// metadata gives the control plane labels and annotations.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec becomes the spec of the control plane.
	// +required
	Spec SharedSpec `json:"spec"`
}

// RKE2ControlPlaneTemplateList is a list of RKE2ControlPlaneTemplates.
//
// +kubebuilder:object:root=true
type RKE2ControlPlaneTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2ControlPlaneTemplate `json:"items"`
}
