package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RKE2ConfigTemplate is the pattern from which a MachineDeployment makes an RKE2Config for each of its Machines.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=rke2configtemplates,scope=Namespaced,categories=cluster-api
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta1=v1beta1","cluster.x-k8s.io/v1beta2=v1beta2"}
// +kubebuilder:storageversion
// +kubebuilder:printcolumn:name="ClusterClass",type=string,JSONPath=`.metadata.ownerReferences[?(@.kind=="ClusterClass")].name`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.ownerReferences[?(@.kind=="Cluster")].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RKE2ConfigTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec RKE2ConfigTemplateSpec `json:"spec"`
}

// RKE2ConfigTemplateSpec is the content of an RKE2ConfigTemplate.
type RKE2ConfigTemplateSpec struct {
	// template is copied for each new Machine. An edit does not reach Machines that exist.
	// +required
	Template RKE2ConfigTemplateResource `json:"template"`
}

// RKE2ConfigTemplateResource is the RKE2Config that a template produces.
type RKE2ConfigTemplateResource struct {
	// spec becomes the spec of each RKE2Config.
	// +required
	Spec RKE2ConfigSpec `json:"spec"`
}

// RKE2ConfigTemplateList is a list of RKE2ConfigTemplates.
//
// +kubebuilder:object:root=true
type RKE2ConfigTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2ConfigTemplate `json:"items"`
}
