package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// RKE2ControlPlane runs the RKE2 servers of one cluster, each on a Machine of its own.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=rke2controlplanes,scope=Namespaced,categories=cluster-api,shortName=rke2cp
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta1=v1beta1","cluster.x-k8s.io/v1beta2=v1beta2"}
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.ownerReferences[?(@.kind=="Cluster")].name`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Current",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDateReplicas`
// +kubebuilder:printcolumn:name="Waiting",type=string,JSONPath=`.status.conditions[?(@.type=="Waiting")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Initialized",type=boolean,JSONPath=`.status.initialization.controlPlaneInitialized`,priority=1
// +kubebuilder:printcolumn:name="Paused",type=string,JSONPath=`.status.conditions[?(@.type=="Paused")].status`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Waiting")].message`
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

// RKE2ControlPlaneSpec is the desired state of an RKE2ControlPlane.
type RKE2ControlPlaneSpec struct {
	SharedSpec `json:",inline"`

	// replicas is the number of servers, from 1 to 15. The default is 1. An odd number suits etcd best.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// version is the RKE2 release to run, such as v1.34.3+rke2r1. Changing it replaces the servers one by one.
	// A minor version can be neither skipped nor taken back.
	// +required
	// +kubebuilder:validation:Pattern=`(v\d\.\d{2}\.\d+\+rke2r\d)|^$`
	Version string `json:"version"`

	// restore asks to start the cluster again from a snapshot, which loses every later write. `drover restore` sets it.
	// +optional
	Restore RestoreRequest `json:"restore,omitempty,omitzero"`
}

// SharedSpec is the part of a control plane's spec that its template can set too.
type SharedSpec struct {
	bootstrapv1.RKE2ConfigSpec `json:",inline"`

	// machineTemplate describes the Machines that the servers run on.
	// +optional
	MachineTemplate MachineTemplate `json:"machineTemplate,omitempty,omitzero"`

	// machineNaming chooses the names of new Machines.
	// +optional
	MachineNaming MachineNaming `json:"machineNaming,omitempty,omitzero"`

	// serverConfig holds the RKE2 options that only servers have. Changing it replaces the servers one by one.
	// +optional
	ServerConfig ServerConfig `json:"serverConfig,omitempty,omitzero"`

	// manifestsConfigMapReference names a ConfigMap of manifests. Each key becomes a file in the folder that RKE2
	// applies to the cluster, on every new server.
	// +optional
	ManifestsConfigMapReference corev1.ObjectReference `json:"manifestsConfigMapReference,omitempty,omitzero"`

	// registrationMethod chooses the address at which new nodes join. The default is the cluster's control-plane
	// endpoint. Once set, it cannot change.
	// +optional
	RegistrationMethod RegistrationMethod `json:"registrationMethod,omitempty"`

	// registrationAddress is the host at which new nodes join if registrationMethod is "address".
	// +optional
	RegistrationAddress string `json:"registrationAddress,omitempty"`

	// rolloutStrategy says how outdated servers are replaced.
	// +required
	RolloutStrategy *RolloutStrategy `json:"rolloutStrategy,omitempty"`

	// rollout replaces servers that match the spec, by date or ahead of the expiry of their certificates.
	// +optional
	Rollout Rollout `json:"rollout,omitempty,omitzero"`

	// remediationStrategy limits how often servers that fail a MachineHealthCheck are replaced.
	// +optional
	RemediationStrategy *RemediationStrategy `json:"remediationStrategy,omitempty"`

	// maintenance says when servers may be disturbed, and how etcd is looked after.
	// +optional
	Maintenance Maintenance `json:"maintenance,omitempty,omitzero"`
}

// RegistrationMethod is a way of choosing the address at which nodes join.
//
// +kubebuilder:validation:Enum=internal-first;internal-only-ips;external-only-ips;address;control-plane-endpoint;""
type RegistrationMethod string

const (
	// RegistrationInternalFirst uses each ready server's internal address, or its external one if it has none.
	RegistrationInternalFirst RegistrationMethod = "internal-first"
	// RegistrationInternalOnly uses each ready server's internal address.
	RegistrationInternalOnly RegistrationMethod = "internal-only-ips"
	// RegistrationExternalOnly uses each ready server's external address.
	RegistrationExternalOnly RegistrationMethod = "external-only-ips"
	// RegistrationAddress uses spec.registrationAddress.
	RegistrationAddress RegistrationMethod = "address"
	// RegistrationControlPlaneEndpoint uses the host of the Cluster's control-plane endpoint.
	RegistrationControlPlaneEndpoint RegistrationMethod = "control-plane-endpoint"
)

// RKE2ControlPlaneStatus is the observed state of an RKE2ControlPlane.
type RKE2ControlPlaneStatus struct {
	// conditions report health and progress. Waiting says what holds a change back.
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization reports one-time progress to Cluster API.
	// +optional
	Initialization RKE2ControlPlaneInitializationStatus `json:"initialization,omitempty,omitzero"`

	// selector matches the control plane's Machines. It is a label selector in its string form.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Selector string `json:"selector,omitempty"`

	// replicas counts the control plane's Machines.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// readyReplicas counts the Machines whose Ready condition is true.
	// +optional
	ReadyReplicas *int32 `json:"readyReplicas,omitempty"`

	// availableReplicas counts the Machines whose Available condition is true.
	// +optional
	AvailableReplicas *int32 `json:"availableReplicas,omitempty"`

	// upToDateReplicas counts the Machines whose UpToDate condition is true.
	// +optional
	UpToDateReplicas *int32 `json:"upToDateReplicas,omitempty"`

	// version is the oldest RKE2 release among the servers.
	// +optional
	Version string `json:"version,omitempty"`

	// versions counts the servers on each release, oldest release first.
	// +optional
	// +listType=map
	// +listMapKey=version
	// +kubebuilder:validation:MaxItems=100
	Versions []clusterv1.StatusVersion `json:"versions,omitempty"`

	// availableServerIPs are the hosts at which a new node can join, as registrationMethod selects them.
	// +optional
	AvailableServerIPs []string `json:"availableServerIPs,omitempty"`

	// blockers is all that holds the control plane back, the most urgent first. The Waiting condition tells the same in words.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Blockers []Blocker `json:"blockers,omitempty"`

	// lastRemediation is the latest replacement of an unhealthy server.
	// +optional
	LastRemediation *LastRemediationStatus `json:"lastRemediation,omitempty"`

	// lastSnapshot is the latest snapshot that Drover saved.
	// +optional
	LastSnapshot *SnapshotStatus `json:"lastSnapshot,omitempty"`

	// restore is the answer to the latest spec.restore.
	// +optional
	Restore *RestoreStatus `json:"restore,omitempty"`

	// manager repeats the manager's flags that matter to a forecast.
	// +optional
	Manager ManagerStatus `json:"manager,omitempty,omitzero"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// RKE2ControlPlaneInitializationStatus holds the milestone that Cluster API waits for before workers may join.
//
// +kubebuilder:validation:MinProperties=1
type RKE2ControlPlaneInitializationStatus struct {
	// controlPlaneInitialized turns true when the first server answers requests, and stays true.
	// +optional
	ControlPlaneInitialized *bool `json:"controlPlaneInitialized,omitempty"`
}

// LastRemediationStatus records the replacement of an unhealthy server.
type LastRemediationStatus struct {
	// machine is the name of the Machine that was removed.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Machine string `json:"machine"`

	// timestamp is when that was decided.
	// +required
	Timestamp metav1.Time `json:"timestamp"`

	// retryCount is the number of replacements in a row that had failed before.
	// +required
	RetryCount int `json:"retryCount"`
}

// GetConditions returns the status conditions.
func (c *RKE2ControlPlane) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the status conditions.
func (c *RKE2ControlPlane) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// RKE2ControlPlaneList is a list of RKE2ControlPlanes.
//
// +kubebuilder:object:root=true
type RKE2ControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2ControlPlane `json:"items"`
}
