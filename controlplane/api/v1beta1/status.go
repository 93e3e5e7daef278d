package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// RKE2ControlPlaneStatus is the observed state of an RKE2ControlPlane.
type RKE2ControlPlaneStatus struct {
	// ready is true while the Available condition is.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// initialized turns true when the first server answers requests, and stays true.
	// +optional
	Initialized *bool `json:"initialized,omitempty"`

	// selector matches the control plane's Machines.
	// +optional
	Selector string `json:"selector,omitempty"`

	// replicas counts the control plane's Machines.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// readyReplicas repeats v1beta2.readyReplicas.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas,omitempty"`

	// updatedReplicas repeats v1beta2.upToDateReplicas.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas,omitempty"`

	// unavailableReplicas counts the Machines that are not available.
	// +optional
	UnavailableReplicas int32 `json:"unavailableReplicas,omitempty"`

	// version is the oldest RKE2 release among the servers.
	// +optional
	Version string `json:"version,omitempty"`

	// versions counts the servers on each release, oldest release first.
	// +optional
	Versions []clusterv1.StatusVersion `json:"versions,omitempty"`

	// availableServerIPs are the hosts at which a new node can join.
	// +optional
	AvailableServerIPs []string `json:"availableServerIPs,omitempty"`

	// blockers is all that holds the control plane back, the most urgent first. The Waiting condition tells the same in words.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Blockers []controlplanev1.Blocker `json:"blockers,omitempty"`

	// lastRemediation is the latest replacement of an unhealthy server.
	// +optional
	LastRemediation *controlplanev1.LastRemediationStatus `json:"lastRemediation,omitempty"`

	// lastSnapshot is the latest snapshot that Drover saved.
	// +optional
	LastSnapshot *controlplanev1.SnapshotStatus `json:"lastSnapshot,omitempty"`

	// restore is the answer to the latest spec.restore.
	// +optional
	Restore *controlplanev1.RestoreStatus `json:"restore,omitempty"`

	// manager repeats the manager's flags that matter to a forecast.
	// +optional
	Manager controlplanev1.ManagerStatus `json:"manager,omitempty,omitzero"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// v1beta2 holds the fields that v1beta2 has directly under status.
	// +optional
	V1Beta2 RKE2ControlPlaneV1Beta2Status `json:"v1beta2,omitempty,omitzero"`

	// conditions is never set: see v1beta2.conditions.
	// +optional
	Conditions clusterv1beta1.Conditions `json:"conditions,omitempty"`

	// dataSecretName is never set.
	// +optional
	DataSecretName string `json:"dataSecretName,omitempty"`

	// failureReason is never set.
	// +optional
	FailureReason string `json:"failureReason,omitempty"`

	// failureMessage is never set.
	// +optional
	FailureMessage string `json:"failureMessage,omitempty"`
}

// RKE2ControlPlaneV1Beta2Status holds the status fields that took a new form in v1beta2.
type RKE2ControlPlaneV1Beta2Status struct {
	// conditions report health and progress.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// readyReplicas counts the Machines whose Ready condition is true.
	// +optional
	ReadyReplicas *int32 `json:"readyReplicas,omitempty"`

	// availableReplicas counts the Machines whose Available condition is true.
	// +optional
	AvailableReplicas *int32 `json:"availableReplicas,omitempty"`

	// upToDateReplicas counts the Machines whose UpToDate condition is true.
	// +optional
	UpToDateReplicas *int32 `json:"upToDateReplicas,omitempty"`
}
