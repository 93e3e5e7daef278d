package v1beta2

import clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

// Conditions of an RKE2ControlPlane.
const (
	// AvailableCondition is true while etcd has quorum and at least one server is wholly healthy.
	AvailableCondition = clusterv1.AvailableCondition
	// InitializedCondition is true once the first server has started.
	InitializedCondition = "Initialized"
	// CertificatesAvailableCondition is true while every CA's Secret is usable.
	CertificatesAvailableCondition = "CertificatesAvailable"
	// EtcdClusterHealthyCondition is true while members and Machines pair off and each member is healthy.
	EtcdClusterHealthyCondition = "EtcdClusterHealthy"
	// EtcdSpaceAvailableCondition is true while every member's database is below 80% of its quota.
	EtcdSpaceAvailableCondition = "EtcdSpaceAvailable"
	// ControlPlaneComponentsHealthyCondition is true while the static pods of every server are ready.
	ControlPlaneComponentsHealthyCondition = "ControlPlaneComponentsHealthy"
	// MachinesReadyCondition is true while every Machine is ready.
	MachinesReadyCondition = clusterv1.MachinesReadyCondition
	// MachinesUpToDateCondition is true while every Machine matches the spec.
	MachinesUpToDateCondition = clusterv1.MachinesUpToDateCondition
	// RollingOutCondition is true while a Machine is yet to be replaced.
	RollingOutCondition = clusterv1.RollingOutCondition
	// ScalingUpCondition is true while there are fewer Machines than replicas.
	ScalingUpCondition = clusterv1.ScalingUpCondition
	// ScalingDownCondition is true while there are more Machines than replicas.
	ScalingDownCondition = clusterv1.ScalingDownCondition
	// RemediatingCondition is true while a Machine that failed its health check exists.
	RemediatingCondition = clusterv1.RemediatingCondition
	// DeletingCondition is true while the control plane is being deleted.
	DeletingCondition = clusterv1.DeletingCondition
	// WaitingCondition is true while something is held back. Its reason is that of the first blocker, and its
	// message lists every blocker with what ends it.
	WaitingCondition = "Waiting"
)

// Conditions that the control plane sets on its Machines.
const (
	// APIServerPodHealthyCondition is true while the server's kube-apiserver pod is ready.
	APIServerPodHealthyCondition = "APIServerPodHealthy"
	// ControllerManagerPodHealthyCondition is true while the server's kube-controller-manager pod is ready.
	ControllerManagerPodHealthyCondition = "ControllerManagerPodHealthy"
	// SchedulerPodHealthyCondition is true while the server's kube-scheduler pod is ready.
	SchedulerPodHealthyCondition = "SchedulerPodHealthy"
	// EtcdPodHealthyCondition is true while the server's etcd pod is ready.
	EtcdPodHealthyCondition = "EtcdPodHealthy"
	// EtcdMemberHealthyCondition is true while the server's own member answers, votes, has caught up and has no alarm.
	EtcdMemberHealthyCondition = "EtcdMemberHealthy"
	// AgentHealthyCondition is true while the server's Node is ready.
	AgentHealthyCondition = "AgentHealthy"
	// NodeMetadataUpToDateCondition is true while the Node carries agentConfig.nodeAnnotations.
	NodeMetadataUpToDateCondition = "NodeMetadataUpToDate"
)

// Reasons of the conditions above, beside Cluster API's common ones.
const (
	HealthyReason             = "Healthy"
	NotHealthyReason          = "NotHealthy"
	HealthUnknownReason       = "HealthUnknown"
	JudgedByNodesReason       = "JudgedByNodes"
	NearQuotaReason           = "NearQuota"
	RemediationDeferredReason = "RemediationDeferred"
	CannotBeRemediatedReason  = "CannotBeRemediated"
	MachineDeletingReason     = "MachineDeleting"
	NotWaitingReason          = "NotWaiting"
)

// WaitReason is a reason of the Waiting condition: the kind of thing that holds the control plane back.
type WaitReason string

// Waits for the management cluster.
const (
	WaitPaused                WaitReason = "Paused"
	WaitNoCluster             WaitReason = "NoCluster"
	WaitInfrastructure        WaitReason = "InfrastructureNotReady"
	WaitNoEndpoint            WaitReason = "NoEndpoint"
	WaitSecretUnusable        WaitReason = "SecretUnusable"
	WaitTemplateMissing       WaitReason = "TemplateMissing"
	WaitForeignMachine        WaitReason = "ForeignMachine"
	WaitTopologyUpgrade       WaitReason = "TopologyUpgradePending"
	WaitWorkersDeletion       WaitReason = "WaitingForWorkersDeletion"
	WaitStepFailed            WaitReason = "StepFailed"
	WaitStepRunning           WaitReason = "StepRunning"
	WaitStepQueued            WaitReason = "StepQueued"
	WaitWindow                WaitReason = "OutsideMaintenanceWindow"
	WaitHeld                  WaitReason = "RolloutHeld"
	WaitQueued                WaitReason = "RolloutQueued"
	WaitInvalidSpec           WaitReason = "InvalidSpec"
	WaitUnsupportedVersion    WaitReason = "UnsupportedVersionChange"
	WaitCriticalSettingChange WaitReason = "CriticalSettingChanged"
	WaitReferenceUnusable     WaitReason = "ReferenceUnusable"
)

// Waits for a server.
const (
	WaitEndpointInUse    WaitReason = "EndpointInUse"
	WaitJoinRefused      WaitReason = "JoinRefused"
	WaitFirstServer      WaitReason = "FirstServerStarting"
	WaitNoServers        WaitReason = "NoServersLeft"
	WaitJoining          WaitReason = "MachineJoining"
	WaitServerUnhealthy  WaitReason = "ServerUnhealthy"
	WaitMachineDeletion  WaitReason = "MachineDeleting"
	WaitNodeDeletion     WaitReason = "NodeDeleting"
	WaitDrain            WaitReason = "Draining"
	WaitForeignHook      WaitReason = "ForeignHook"
	WaitMachinePaused    WaitReason = "MachinePaused"
	WaitOnlyServer       WaitReason = "OnlyServer"
	WaitRemediationRetry WaitReason = "RemediationRetryPeriod"
	WaitRemediationLimit WaitReason = "RemediationRetriesExhausted"
	WaitReplacement      WaitReason = "ReplacementPending"
	WaitUpdate           WaitReason = "UpdatingInPlace"
	WaitUpdateFailed     WaitReason = "UpdateFailed"
	WaitNeedsNewHost     WaitReason = "ReplacementForbidden"
)

// Waits for etcd.
const (
	WaitUnreachable     WaitReason = "ClusterUnreachable"
	WaitNoQuorum        WaitReason = "NoQuorum"
	WaitPortForward     WaitReason = "PortForwardFailed"
	WaitServersDisagree WaitReason = "ServersDisagree"
	WaitMemberUnhealthy WaitReason = "MemberUnhealthy"
	WaitUnownedMember   WaitReason = "UnownedMember"
	WaitQuorumAtRisk    WaitReason = "QuorumAtRisk"
	WaitNoSuccessor     WaitReason = "NoLeaderSuccessor"
	WaitEtcdCredentials WaitReason = "EtcdCredentialsRejected"
	WaitRestore         WaitReason = "Restoring"
)
