package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// LabClusterSpec describes a cluster's surroundings. Every field may be edited while the cluster runs.
type LabClusterSpec struct {
	// controlPlaneEndpoint is the load balancer's address. The lab sets it.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`

	// simulated runs no process for the cluster, so that a lab can hold hundreds. It has only servers, takes no faults
	// and has no observer. The first cluster of a name decides it for the life of the lab.
	// +optional
	Simulated bool `json:"simulated,omitempty"`

	// failureDomains names the zones on offer.
	// +optional
	// +listType=set
	FailureDomains []string `json:"failureDomains,omitempty"`

	// hosts is a fixed pool, as on bare metal: a machine takes the first free host and its address, or waits for one.
	// Without a pool, every machine gets a new address.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Hosts []Host `json:"hosts,omitempty"`

	// powerOffDelay keeps a deleted machine running for this long.
	// +optional
	PowerOffDelay metav1.Duration `json:"powerOffDelay,omitempty,omitzero"`

	// rke2 chooses how RKE2 behaves where its releases differ or its source leaves doubt.
	// +optional
	RKE2 RKE2Behaviour `json:"rke2,omitempty,omitzero"`

	// balancer chooses how the control-plane endpoint behaves.
	// +optional
	Balancer BalancerBehaviour `json:"balancer,omitempty,omitzero"`
}

// Host is one place in a fixed pool.
type Host struct {
	// name is the hostname, and so the default node name. If empty, it is the LabMachine's name.
	// +optional
	Name string `json:"name,omitempty"`
}

// RKE2Behaviour holds the switches of the RKE2 stand-in.
type RKE2Behaviour struct {
	// earlyStop makes a server stop its etcd and API server when it sees its Node marked for removal, whether or not
	// the member has been removed. The default is true.
	// +optional
	EarlyStop *bool `json:"earlyStop,omitempty"`

	// earlyStopDelay is the time from seeing the mark to stopping. The default is 2s.
	// +optional
	EarlyStopDelay *metav1.Duration `json:"earlyStopDelay,omitempty"`

	// rejoinAfterRemoval makes a removed server that restarts drop its data and join under a new member name.
	// Otherwise it waits for its etcd forever.
	// +optional
	RejoinAfterRemoval bool `json:"rejoinAfterRemoval,omitempty"`

	// acknowledgementDelay is the time from removing an annotated Node's member to saying so on the Node.
	// +optional
	AcknowledgementDelay metav1.Duration `json:"acknowledgementDelay,omitempty,omitzero"`

	// electionTimeout applies to each etcd started from now on; the heartbeat is a tenth of it. The default is RKE2's 5s.
	// +optional
	ElectionTimeout *metav1.Duration `json:"electionTimeout,omitempty"`

	// stalledLearnerTimeout is how long a learner may stay one before RKE2 removes it. The default is RKE2's 5m.
	// +optional
	StalledLearnerTimeout *metav1.Duration `json:"stalledLearnerTimeout,omitempty"`

	// certificateLifetime applies to the serving certificates of each server started from now on. The default is
	// RKE2's 365 days.
	// +optional
	CertificateLifetime *metav1.Duration `json:"certificateLifetime,omitempty"`

	// nodeMonitorGracePeriod is how long a silent Node stays Ready. It is read when the first server starts.
	// The default is Kubernetes' 50s.
	// +optional
	NodeMonitorGracePeriod *metav1.Duration `json:"nodeMonitorGracePeriod,omitempty"`
}

// BalancerMode is the way an endpoint picks a server.
// +kubebuilder:validation:Enum=RoundRobin;VirtualIP
type BalancerMode string

const (
	// RoundRobin spreads connections over the servers that pass their health check.
	RoundRobin BalancerMode = "RoundRobin"
	// VirtualIP sends everything to one server, healthy or not, until that is powered off or excluded.
	VirtualIP BalancerMode = "VirtualIP"
)

// BalancerBehaviour holds the switches of the load balancer.
type BalancerBehaviour struct {
	// mode is RoundRobin (the default) or VirtualIP.
	// +optional
	Mode BalancerMode `json:"mode,omitempty"`

	// honourExclusion drops a server once it sees, through its own API server, that its Node has the label
	// node.kubernetes.io/exclude-from-external-load-balancers.
	// +optional
	HonourExclusion bool `json:"honourExclusion,omitempty"`

	// checkInterval is the time between health checks; two failures in a row drop a server. The default is 1s.
	// +optional
	CheckInterval *metav1.Duration `json:"checkInterval,omitempty"`

	// keepConnections leaves open connections to a dropped server alone. Otherwise they are cut.
	// +optional
	KeepConnections bool `json:"keepConnections,omitempty"`
}

// LabClusterStatus is the state of a cluster's surroundings.
type LabClusterStatus struct {
	// initialization reports that the load balancer listens.
	// +optional
	Initialization Initialization `json:"initialization,omitempty,omitzero"`

	// failureDomains lists the zones on offer.
	// +optional
	// +listType=map
	// +listMapKey=name
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
}

// LabCluster is a range of loopback addresses with a load balancer.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=".spec.controlPlaneEndpoint.host"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type LabCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec LabClusterSpec `json:"spec"`
	// +optional
	Status LabClusterStatus `json:"status,omitempty,omitzero"`
}

// LabClusterList is a list of LabClusters.
// +kubebuilder:object:root=true
type LabClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LabCluster `json:"items"`
}

// LabClusterTemplateSpec holds the LabCluster to stamp out.
type LabClusterTemplateSpec struct {
	Template LabClusterTemplateResource `json:"template"`
}

// LabClusterTemplateResource is a LabCluster without a name.
type LabClusterTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`
	// +optional
	Spec LabClusterSpec `json:"spec"`
}

// LabClusterTemplate is a ClusterClass's pattern for LabClusters.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
type LabClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LabClusterTemplateSpec `json:"spec"`
}

// LabClusterTemplateList is a list of LabClusterTemplates.
// +kubebuilder:object:root=true
type LabClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LabClusterTemplate `json:"items"`
}
