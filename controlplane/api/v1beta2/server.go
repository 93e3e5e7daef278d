package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// ServerConfig holds the RKE2 options that only servers have.
type ServerConfig struct {
	// auditPolicySecret names a Secret whose key audit-policy.yaml is the API server's audit policy.
	// +optional
	AuditPolicySecret *corev1.ObjectReference `json:"auditPolicySecret,omitempty"`

	// bindAddress is the local address on which the server listens.
	// +optional
	BindAddress string `json:"bindAddress,omitempty"`

	// advertiseAddress is the address that the API server publishes to the cluster.
	// +optional
	AdvertiseAddress string `json:"advertiseAddress,omitempty"`

	// tlsSan adds names and addresses to the serving certificate. The control-plane endpoint is always among them.
	// +optional
	TLSSan []string `json:"tlsSan,omitempty"`

	// serviceNodePortRange is the span of ports for NodePort Services, such as "30000-32767".
	// +optional
	ServiceNodePortRange string `json:"serviceNodePortRange,omitempty"`

	// clusterDNS is the Service address of the cluster's DNS. It is fixed once the cluster exists.
	// +optional
	ClusterDNS string `json:"clusterDNS,omitempty"`

	// clusterDomain is the DNS suffix of Services. It is fixed once the cluster exists.
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// disableComponents leaves out parts of RKE2.
	// +optional
	DisableComponents DisableComponents `json:"disableComponents,omitempty,omitzero"`

	// cni is the network plugin that RKE2 installs. RKE2's default is canal.
	// +optional
	CNI CNI `json:"cni,omitempty"`

	// cniMultusEnable installs Multus in front of cni, which must then be set.
	// +optional
	CNIMultusEnable bool `json:"cniMultusEnable,omitempty"`

	// ingressController lists the ingress controllers that RKE2 installs.
	// +optional
	IngressController []IngressController `json:"ingressController,omitempty"`

	// pauseImage names the image of pod sandboxes. Setting it gives a warning that says how it is treated.
	// +optional
	PauseImage string `json:"pauseImage,omitempty"`

	// etcd configures the embedded etcd.
	// +optional
	Etcd EtcdConfig `json:"etcd,omitempty,omitzero"`

	// secretsEncryption chooses how Secrets are encrypted in the datastore.
	// +optional
	SecretsEncryption *SecretsEncryption `json:"secretsEncryption,omitempty"`

	// kubeAPIServer customizes the kube-apiserver pod.
	// +optional
	KubeAPIServer *bootstrapv1.ComponentConfig `json:"kubeAPIServer,omitempty"`

	// kubeControllerManager customizes the kube-controller-manager pod.
	// +optional
	KubeControllerManager *bootstrapv1.ComponentConfig `json:"kubeControllerManager,omitempty"`

	// kubeScheduler customizes the kube-scheduler pod.
	// +optional
	KubeScheduler *bootstrapv1.ComponentConfig `json:"kubeScheduler,omitempty"`

	// cloudControllerManager customizes the pod of RKE2's own cloud controller.
	// +optional
	CloudControllerManager *bootstrapv1.ComponentConfig `json:"cloudControllerManager,omitempty"`

	// cloudProviderName selects the cloud provider, for servers and workers alike.
	// +optional
	CloudProviderName string `json:"cloudProviderName,omitempty"`

	// cloudProviderConfigMap names a ConfigMap whose key cloud-config configures that provider, on workers too.
	// +optional
	CloudProviderConfigMap *corev1.ObjectReference `json:"cloudProviderConfigMap,omitempty"`

	// embeddedRegistry lets nodes pull images from each other. It is fixed once the cluster exists.
	// +optional
	EmbeddedRegistry bool `json:"embeddedRegistry,omitempty"`

	// supervisorMetrics serves RKE2's own metrics on the supervisor port. It is fixed once the cluster exists.
	// +optional
	SupervisorMetrics *bool `json:"supervisorMetrics,omitempty"`

	// externalDatastoreSecret names a Secret that describes a datastore to use in place of the embedded etcd: its key
	// endpoint, and optionally ca.pem, cert.pem and key.pem. A cluster cannot switch between the two kinds.
	// +optional
	ExternalDatastoreSecret *corev1.ObjectReference `json:"externalDatastoreSecret,omitempty"`

	// extraConfig passes further options to the servers' config.yaml, under RKE2's own names.
	// Options that Drover sets to join the node, such as server and token, are refused.
	// +optional
	ExtraConfig map[string]apiextensionsv1.JSON `json:"extraConfig,omitempty"`
}

// CNI is a network plugin.
//
// +kubebuilder:validation:Enum=none;calico;canal;cilium
type CNI string

// IngressController is an ingress controller that RKE2 packages.
//
// +kubebuilder:validation:Enum=none;traefik;ingress-nginx
type IngressController string

// DisableComponents lists the parts of RKE2 to leave out.
type DisableComponents struct {
	// kubernetesComponents are static pods not to run. The choice for cloudController is fixed once the cluster exists.
	// +optional
	KubernetesComponents []KubernetesComponent `json:"kubernetesComponents,omitempty"`

	// pluginComponents are packaged charts not to install.
	// +optional
	PluginComponents []PluginComponent `json:"pluginComponents,omitempty"`
}

// KubernetesComponent is a static pod that can be turned off.
//
// +kubebuilder:validation:Enum=scheduler;kubeProxy;cloudController
type KubernetesComponent string

// The static pods that can be turned off.
const (
	Scheduler       KubernetesComponent = "scheduler"
	KubeProxy       KubernetesComponent = "kubeProxy"
	CloudController KubernetesComponent = "cloudController"
)

// PluginComponent is a chart that RKE2 packages.
//
// +kubebuilder:validation:Enum=rke2-coredns;rke2-ingress-nginx;rke2-metrics-server;rke2-snapshot-controller;rke2-snapshot-controller-crd;rke2-snapshot-validation-webhook;rke2-traefik;rke2-traefik-crd
type PluginComponent string

// SecretsEncryption configures the encryption of Secrets at rest.
type SecretsEncryption struct {
	// provider is the cipher. RKE2's default is aescbc. It is fixed once the cluster exists.
	// +optional
	// +kubebuilder:validation:Enum=aescbc;secretbox
	Provider string `json:"provider,omitempty"`

	// encryptionKeySecret names a Secret whose key encryptionKey is used in place of a key that RKE2 generates.
	// +optional
	EncryptionKeySecret *corev1.ObjectReference `json:"encryptionKeySecret,omitempty"`
}
