package v1beta2

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// The condition types of an RKE2Config, besides Cluster API's Paused.
const (
	// ReadyCondition sums up the others. Cluster API shows it on the Machine as BootstrapConfigReady.
	ReadyCondition = clusterv1.ReadyCondition

	// DataSecretAvailableCondition is true once the bootstrap data is stored. Until then it says what is missing.
	DataSecretAvailableCondition = "DataSecretAvailable"

	// CertificatesAvailableCondition is true when the cluster's CAs exist.
	CertificatesAvailableCondition = "CertificatesAvailable"

	// JoinTokenAvailableCondition is true while the cluster accepts a worker's bootstrap token. It goes once the
	// Machine has a Node.
	JoinTokenAvailableCondition = "JoinTokenAvailable"

	// BootstrapFailedCondition is true if the host has reported a failure, and otherwise unknown. It goes once the
	// Machine has a Node.
	BootstrapFailedCondition = "BootstrapFailed"

	// MisconfiguredCondition is true, and otherwise absent, while the spec has settings that are admitted but harmful.
	MisconfiguredCondition = "Misconfigured"
)

// The reasons of those conditions.
const (
	// ReadyReason and NotReadyReason belong to ReadyCondition.
	ReadyReason    = clusterv1.ReadyReason
	NotReadyReason = clusterv1.NotReadyReason

	// AvailableReason means that the data, or the certificates, exist.
	AvailableReason = clusterv1.AvailableReason

	// InternalErrorReason means that a request failed and will be tried again.
	InternalErrorReason = clusterv1.InternalErrorReason

	// WaitingForClusterInfrastructureReason means that the cluster has no infrastructure or no endpoint yet.
	WaitingForClusterInfrastructureReason = "WaitingForClusterInfrastructure"

	// WaitingForControlPlaneReason means that there is no server to join yet.
	WaitingForControlPlaneReason = "WaitingForControlPlane"

	// WaitingForCertificatesReason means that a CA's Secret is missing.
	WaitingForCertificatesReason = "WaitingForCertificates"

	// WaitingForReferenceReason means that a Secret, a ConfigMap or a key that the spec names is missing.
	WaitingForReferenceReason = "WaitingForReference"

	// BootstrapFailedReason belongs to BootstrapFailedCondition and ReadyCondition, whose messages give the cause.
	BootstrapFailedReason = "BootstrapFailed"

	// NoReportReason means that the host has neither joined nor reported a failure.
	NoReportReason = "NoReport"

	// HarmfulSettingsReason belongs to MisconfiguredCondition, whose message names each field.
	HarmfulSettingsReason = "HarmfulSettings"

	// InvalidConfigurationReason means that nothing can be rendered until the spec, or what it names, is corrected.
	InvalidConfigurationReason = "InvalidConfiguration"
)
