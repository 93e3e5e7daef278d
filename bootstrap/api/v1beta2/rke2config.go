package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RKE2Config describes how one machine becomes an RKE2 node. Drover renders it into bootstrap data once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=rke2configs,scope=Namespaced,categories=cluster-api
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta1=v1beta1","cluster.x-k8s.io/v1beta2=v1beta2"}
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="DataSecretAvailable")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Paused",type=string,JSONPath=`.status.conditions[?(@.type=="Paused")].status`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="DataSecretAvailable")].message`,priority=1
type RKE2Config struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the node should get.
	// +optional
	Spec RKE2ConfigSpec `json:"spec,omitempty,omitzero"`

	// status says whether the bootstrap data exists, and where.
	// +optional
	Status RKE2ConfigStatus `json:"status,omitempty,omitzero"`
}

// RKE2ConfigSpec holds the settings that servers and workers have in common.
type RKE2ConfigSpec struct {
	// files are written before the first command runs.
	// +optional
	Files []File `json:"files,omitempty"`

	// preRKE2Commands run in order, in one shell, before RKE2 is installed.
	// +optional
	PreRKE2Commands []string `json:"preRKE2Commands,omitempty"`

	// postRKE2Commands run in order, in the same shell, once RKE2 has started.
	// +optional
	PostRKE2Commands []string `json:"postRKE2Commands,omitempty"`

	// agentConfig configures the node itself: kubelet, container runtime and installation.
	// +optional
	AgentConfig AgentConfig `json:"agentConfig,omitempty,omitzero"`

	// privateRegistriesConfig becomes /etc/rancher/rke2/registries.yaml.
	// +optional
	PrivateRegistriesConfig Registries `json:"privateRegistriesConfig,omitempty,omitzero"`

	// gzipUserData compresses the bootstrap data, for infrastructure that limits its size.
	// +optional
	GzipUserData *bool `json:"gzipUserData,omitempty"`
}

// RKE2ConfigStatus is the observed state of an RKE2Config.
type RKE2ConfigStatus struct {
	// conditions are Ready, DataSecretAvailable, CertificatesAvailable and Paused, and at times JoinTokenAvailable,
	// BootstrapFailed and Misconfigured.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization reports one-time progress to Cluster API.
	// +optional
	Initialization RKE2ConfigInitializationStatus `json:"initialization,omitempty,omitzero"`

	// dataSecretName names the Secret that holds the bootstrap data.
	// +optional
	DataSecretName string `json:"dataSecretName,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// RKE2ConfigInitializationStatus holds the milestone that Cluster API waits for before it provisions a machine.
//
// +kubebuilder:validation:MinProperties=1
type RKE2ConfigInitializationStatus struct {
	// dataSecretCreated turns true when the bootstrap data has been stored, and stays true.
	// +optional
	DataSecretCreated *bool `json:"dataSecretCreated,omitempty"`
}

// GetConditions returns the status conditions.
func (c *RKE2Config) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the status conditions.
func (c *RKE2Config) SetConditions(conditions []metav1.Condition) { c.Status.Conditions = conditions }

// RKE2ConfigList is a list of RKE2Configs.
//
// +kubebuilder:object:root=true
type RKE2ConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2Config `json:"items"`
}
