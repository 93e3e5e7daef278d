package v1beta2

import clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

// Finalizers of an RKE2ControlPlane.
const (
	// Finalizer keeps the control plane until its Machines are gone.
	Finalizer = "rke2.controlplane.cluster.x-k8s.io"
	// LegacyFinalizer is a misspelling that early CAPRKE2 releases wrote. It is removed, never added.
	LegacyFinalizer = "rke2.controleplane.cluster.x-k8s.io"
)

// Annotations that users set on an RKE2ControlPlane.
const (
	// LoadBalancerExclusionAnnotation, set to "true", takes a server's Node out of load balancers before its drain.
	LoadBalancerExclusionAnnotation = "rke2.controlplane.cluster.x-k8s.io/load-balancer-exclusion"
	// LegacyAnnotation marks a cluster whose etcd CA the management cluster does not hold. Its members are judged by
	// their Nodes and removed by RKE2.
	LegacyAnnotation = "controlplane.cluster.x-k8s.io/legacy"
	// RolloutHoldAnnotation, with any value, keeps a rollout from beginning its next replacement.
	RolloutHoldAnnotation = "rke2.controlplane.cluster.x-k8s.io/rollout-hold"
	// SnapshotRequestAnnotation asks for one snapshot each time that it gets a new value.
	SnapshotRequestAnnotation = "rke2.controlplane.cluster.x-k8s.io/snapshot-request"
)

// GeneratedLabel marks the Secrets that a provider made for a cluster. It tells them from the user's own after a restore
// has stripped their owners.
const GeneratedLabel = "rke2.controlplane.cluster.x-k8s.io/generated"

// RolloutSlotLabel marks the control planes that count against the manager's --max-concurrent-rollouts.
const RolloutSlotLabel = "rke2.controlplane.cluster.x-k8s.io/rollout-slot"

// Annotations in which the controller keeps what must outlive a crash or a move, which drops all status.
const (
	// InitializedAnnotation records that the cluster has started. From then on no server may found it again.
	InitializedAnnotation = "rke2.controlplane.cluster.x-k8s.io/initialized"
	// NextMachineAnnotation names the Machine that is being created, before any of its objects exists.
	NextMachineAnnotation = "rke2.controlplane.cluster.x-k8s.io/next-machine"
	// RemediationInProgressAnnotation names the Machine that is being remediated, until its replacement exists.
	RemediationInProgressAnnotation = "controlplane.cluster.x-k8s.io/remediation-in-progress"
	// LastSnapshotAnnotation holds a SnapshotStatus as JSON.
	LastSnapshotAnnotation = "rke2.controlplane.cluster.x-k8s.io/last-snapshot"
	// RestoreAnnotation holds, as JSON, the RestoreStatus of the latest restore that began.
	RestoreAnnotation = "rke2.controlplane.cluster.x-k8s.io/restore"
	// RestoreRefusedAnnotation holds that of the latest request that was refused.
	RestoreRefusedAnnotation = "rke2.controlplane.cluster.x-k8s.io/restore-refused"
)

// Annotations that a control plane gets when its cluster is founded. A cluster that started without them keeps the
// defaults that it started with.
const (
	// ServiceDomainAnnotation holds the Cluster's serviceDomain at that time, the default of serverConfig.clusterDomain.
	ServiceDomainAnnotation = "rke2.controlplane.cluster.x-k8s.io/service-domain"
	// VerifyS3Annotation, set to "true", has the S3 store's certificate verified by default.
	VerifyS3Annotation = "rke2.controlplane.cluster.x-k8s.io/verify-s3"
)

// Annotations that the controller sets on its Machines.
const (
	// ServerConfigAnnotation holds, as JSON, the serverConfig with which the Machine was created.
	ServerConfigAnnotation = "controlplane.cluster.x-k8s.io/rke2-server-configuration"
	// ClusterNetworkAnnotation holds, as JSON, the Cluster's clusterNetwork when the Machine was created.
	ClusterNetworkAnnotation = "rke2.controlplane.cluster.x-k8s.io/cluster-network"
	// ManifestsAnnotation names the ConfigMap of manifests with which the Machine was created.
	ManifestsAnnotation = "rke2.controlplane.cluster.x-k8s.io/manifests"
	// ConfigDigestAnnotation, on the Machine's RKE2Config, identifies the spec as it was before any admission webhook
	// changed it.
	ConfigDigestAnnotation = "rke2.controlplane.cluster.x-k8s.io/config-digest"
	// InPlaceUpdateAnnotation, on the Machine's RKE2Config, holds the runtime extension's verdict on a change, and the
	// target that it approved.
	InPlaceUpdateAnnotation = "rke2.controlplane.cluster.x-k8s.io/in-place-update"
	// UpdateProgressAnnotation, on the RKE2Config of a server or a worker, holds the updater's latest attempt. Removing
	// it after a failure has the update tried again.
	UpdateProgressAnnotation = "rke2.controlplane.cluster.x-k8s.io/update-progress"
	// UpdatedAnnotation holds when the Machine's latest update began. For spec.rollout.after it counts as its creation.
	UpdatedAnnotation = "rke2.controlplane.cluster.x-k8s.io/updated"
	// RemediationForAnnotation names the remediated Machine that this one replaces, and counts the retries.
	RemediationForAnnotation = "controlplane.cluster.x-k8s.io/remediation-for"
	// PropagatedLabelsAnnotation lists the labels that came from machineTemplate.metadata, so that they can be removed.
	PropagatedLabelsAnnotation = "rke2.controlplane.cluster.x-k8s.io/propagated-labels"
	// PropagatedAnnotationsAnnotation does the same for annotations.
	PropagatedAnnotationsAnnotation = "rke2.controlplane.cluster.x-k8s.io/propagated-annotations"

	// MemberHookAnnotation keeps a deleted Machine running until its etcd member is gone.
	MemberHookAnnotation = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/rke2-cleanup"
	// LoadBalancerHookAnnotation delays the drain of a deleted Machine until its Node is out of load balancers.
	LoadBalancerHookAnnotation = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/rke2-lb-exclusion"
)
