package v1beta2

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// MaxReplicas is the most servers that a control plane may have.
const MaxReplicas = 15

// HasStarted reports whether any record on the control plane, or on its Cluster if given, says that the first server
// has started. One is enough, because a move drops all status and keeps only the annotation.
func (c *RKE2ControlPlane) HasStarted(cluster *clusterv1.Cluster) bool {
	if metav1.HasAnnotation(c.ObjectMeta, InitializedAnnotation) ||
		ptr.Deref(c.Status.Initialization.ControlPlaneInitialized, false) {
		return true
	}
	return cluster != nil && (ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false) ||
		meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition))
}

// Controls reports whether the control plane is an object's controller. It goes by name, because the UID changes when
// a backup is restored.
func (c *RKE2ControlPlane) Controls(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Kind == Kind && owner.Name == c.Name
}

// MaxSurge reads rolloutStrategy.rollingUpdate.maxSurge: a number, quoted or not, or a percentage. Any percentage above
// zero gives more than 1, and the default is 1.
func (s *SharedSpec) MaxSurge() (int, error) {
	strategy := s.RolloutStrategy
	if strategy == nil || strategy.RollingUpdate == nil || strategy.RollingUpdate.MaxSurge == nil {
		return 1, nil
	}
	surge := intstr.Parse(strategy.RollingUpdate.MaxSurge.String())
	return intstr.GetScaledValueFromIntOrPercent(&surge, 200, true)
}

// NeedsOperator reports whether a wait for this reason lasts until a person acts or a server recovers by itself.
func (r WaitReason) NeedsOperator() bool {
	return slices.Contains([]WaitReason{
		WaitSecretUnusable, WaitTemplateMissing, WaitReferenceUnusable, WaitInvalidSpec, WaitUnsupportedVersion,
		WaitCriticalSettingChange, WaitForeignMachine, WaitNoServers, WaitServersDisagree, WaitEtcdCredentials,
		WaitRemediationLimit, WaitOnlyServer, WaitQuorumAtRisk, WaitNoQuorum, WaitPortForward,
		WaitJoinRefused, WaitEndpointInUse, WaitUpdateFailed, WaitNeedsNewHost,
	}, r)
}
