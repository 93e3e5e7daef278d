package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// RKE2Config describes how one machine becomes an RKE2 node. Only its status differs from v1beta2.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type RKE2Config struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the node should get.
	// +optional
	Spec bootstrapv1.RKE2ConfigSpec `json:"spec,omitempty,omitzero"`

	// status says whether the bootstrap data exists, and where.
	// +optional
	Status RKE2ConfigStatus `json:"status,omitempty,omitzero"`
}

// RKE2ConfigStatus is the observed state of an RKE2Config.
type RKE2ConfigStatus struct {
	// ready turns true when the bootstrap data has been stored.
	// +optional
	Ready *bool `json:"ready,omitempty"`

	// dataSecretName names the Secret that holds the bootstrap data.
	// +optional
	DataSecretName string `json:"dataSecretName,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// v1beta2 holds the fields that v1beta2 has directly under status.
	// +optional
	V1Beta2 RKE2ConfigV1Beta2Status `json:"v1beta2,omitempty,omitzero"`

	// conditions is never set: see v1beta2.conditions.
	// +optional
	Conditions clusterv1beta1.Conditions `json:"conditions,omitempty"`

	// failureReason is never set.
	// +optional
	FailureReason string `json:"failureReason,omitempty"`

	// failureMessage is never set.
	// +optional
	FailureMessage string `json:"failureMessage,omitempty"`
}

// RKE2ConfigV1Beta2Status holds the status fields that took a new form in v1beta2.
type RKE2ConfigV1Beta2Status struct {
	// conditions are Ready, DataSecretAvailable, CertificatesAvailable and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RKE2ConfigTemplate is the pattern for the RKE2Configs of a MachineDeployment. It is the same as in v1beta2.
//
// +kubebuilder:object:root=true
type RKE2ConfigTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec bootstrapv1.RKE2ConfigTemplateSpec `json:"spec"`
}

// RKE2ConfigList is a list of RKE2Configs.
//
// +kubebuilder:object:root=true
type RKE2ConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2Config `json:"items"`
}

// RKE2ConfigTemplateList is a list of RKE2ConfigTemplates.
//
// +kubebuilder:object:root=true
type RKE2ConfigTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2ConfigTemplate `json:"items"`
}
