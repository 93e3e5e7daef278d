package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// AgentConfig configures what runs on every node, server or worker.
type AgentConfig struct {
	// dataDir is where RKE2 keeps its state. RKE2's default is /var/lib/rancher/rke2.
	// +optional
	DataDir string `json:"dataDir,omitempty"`

	// nodeLabels, each written key=value, are set when the Node registers.
	// +optional
	NodeLabels []string `json:"nodeLabels,omitempty"`

	// nodeAnnotations are added to the Nodes of a control plane. Workers do not get them.
	// +optional
	NodeAnnotations map[string]string `json:"nodeAnnotations,omitempty"`

	// nodeTaints, each written key=value:effect, are set when the Node registers.
	// +optional
	NodeTaints []string `json:"nodeTaints,omitempty"`

	// nodeName has no effect, and setting it gives a warning. A Node takes the name of its host.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// ntp sets up time synchronization.
	// +optional
	NTP *NTP `json:"ntp,omitempty"`

	// imageCredentialProviderConfigMap configures the kubelet's credential plugins. Its key credential-config.yaml
	// holds their configuration, and its key credential-provider-binaries the folder in which they are installed.
	// +optional
	ImageCredentialProviderConfigMap *corev1.ObjectReference `json:"imageCredentialProviderConfigMap,omitempty"`

	// containerRuntimeEndpoint is the CRI socket of a runtime to use in place of RKE2's containerd.
	// +optional
	ContainerRuntimeEndpoint string `json:"containerRuntimeEndpoint,omitempty"`

	// snapshotter selects containerd's snapshotter.
	// +optional
	Snapshotter string `json:"snapshotter,omitempty"`

	// cisProfile hardens the node to a CIS benchmark, and prepares the host's etcd user and kernel parameters for it.
	// Current RKE2 releases take only "cis".
	// +optional
	CISProfile CISProfile `json:"cisProfile,omitempty"`

	// resolvConf names a ConfigMap whose key resolv.conf is the resolver configuration that the kubelet gives to pods.
	// +optional
	ResolvConf *corev1.ObjectReference `json:"resolvConf,omitempty"`

	// protectKernelDefaults makes the kubelet refuse to start, rather than change a kernel parameter.
	// +optional
	ProtectKernelDefaults bool `json:"protectKernelDefaults,omitempty"`

	// systemDefaultRegistry is the registry from which RKE2 pulls its own images.
	// +optional
	SystemDefaultRegistry string `json:"systemDefaultRegistry,omitempty"`

	// enableContainerdSElinux turns on SELinux support in containerd.
	// +optional
	EnableContainerdSELinux bool `json:"enableContainerdSElinux,omitempty"`

	// kubeletPath is a kubelet binary on the host to run in place of RKE2's.
	// +optional
	KubeletPath string `json:"kubeletPath,omitempty"`

	// kubelet customizes the kubelet. It is no pod, so only extraArgs applies.
	// +optional
	Kubelet *ComponentConfig `json:"kubelet,omitempty"`

	// kubeProxy customizes the kube-proxy pod.
	// +optional
	KubeProxy *ComponentConfig `json:"kubeProxy,omitempty"`

	// runtimeImage replaces the image from which RKE2 unpacks containerd, the kubelet and its other binaries.
	// +optional
	RuntimeImage string `json:"runtimeImage,omitempty"`

	// loadBalancerPort is the local port through which the node reaches the servers. RKE2's default is 6444.
	// +optional
	LoadBalancerPort int `json:"loadBalancerPort,omitempty"`

	// airGapped installs with /opt/install.sh from /opt/rke2-artifacts, which the machine image must contain.
	// The artifacts then decide which version is installed.
	// +optional
	AirGapped bool `json:"airGapped,omitempty"`

	// airGappedChecksum is the SHA-256 of the sha256sum file in /opt/rke2-artifacts. A mismatch stops the installation.
	// +optional
	AirGappedChecksum string `json:"airGappedChecksum,omitempty"`

	// format is the language of the bootstrap data. The default is cloud-config.
	// +optional
	Format Format `json:"format,omitempty"`

	// additionalUserData is merged into the bootstrap data.
	// +optional
	AdditionalUserData AdditionalUserData `json:"additionalUserData,omitempty,omitzero"`

	// podSecurityAdmissionConfigFile is the path, on the node, of a Pod Security admission configuration.
	// +optional
	PodSecurityAdmissionConfigFile string `json:"podSecurityAdmissionConfigFile,omitempty"`

	// extraConfig passes further options to RKE2's config.yaml, under RKE2's own names.
	// Options that Drover sets to join the node, such as server and token, are refused.
	// +optional
	ExtraConfig map[string]apiextensionsv1.JSON `json:"extraConfig,omitempty"`
}

// Format is a language of bootstrap data.
//
// +kubebuilder:validation:Enum=cloud-config;ignition
type Format string

// The formats that Drover renders.
const (
	CloudConfig Format = "cloud-config"
	Ignition    Format = "ignition"
)

// CISProfile is an edition of the CIS Kubernetes benchmark.
//
// +kubebuilder:validation:Enum=cis;cis-1.23;cis-1.5;cis-1.6
type CISProfile string

// The CIS profiles. CIS follows the RKE2 release; the others belong to old releases.
//
//nolint:revive // The underscore stands for the dot of a version.
const (
	CIS     CISProfile = "cis"
	CIS1_23 CISProfile = "cis-1.23"
	CIS1_5  CISProfile = "cis-1.5"
	CIS1_6  CISProfile = "cis-1.6"
)

// NTP configures the host's time synchronization.
type NTP struct {
	// servers are the time sources. Listing any turns synchronization on.
	// +optional
	Servers []string `json:"servers,omitempty"`

	// enabled has no effect: servers alone decides.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
}

// AdditionalUserData is the user's own cloud-config or Butane.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.config) && has(self.data))",message="set config or data, not both"
type AdditionalUserData struct {
	// config is a whole document: cloud-config, or Butane if the format is ignition.
	// Of a cloud-config, the keys runcmd, write_files and ntp are left out.
	// +optional
	Config string `json:"config,omitempty"`

	// strict treats Butane's warnings as errors.
	// +optional
	Strict bool `json:"strict,omitempty"`

	// data gives top-level cloud-config keys one by one, each value as YAML. It does not apply to Ignition.
	// +optional
	Data map[string]string `json:"data,omitempty"`
}

// ComponentConfig customizes one Kubernetes component.
type ComponentConfig struct {
	// extraEnv adds environment variables to the component's pod.
	// +optional
	ExtraEnv map[string]string `json:"extraEnv,omitempty"`

	// extraArgs adds command-line flags, each written flag=value.
	// +optional
	ExtraArgs []string `json:"extraArgs,omitempty"`

	// extraMounts maps paths on the host to paths in the component's pod.
	// +optional
	ExtraMounts map[string]string `json:"extraMounts,omitempty"`

	// overrideImage replaces the component's image.
	// +optional
	OverrideImage string `json:"overrideImage,omitempty"`
}
