package upstream

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capie2e "sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// waiters stand in for Cluster API's, which look for a KubeadmControlPlane.
var waiters = clusterctl.ControlPlaneWaiters{
	WaitForControlPlaneInitialized: awaitControlPlane(HaveField("Status.Initialization.ControlPlaneInitialized", HaveValue(BeTrue()))),
	WaitForControlPlaneMachinesReady: awaitControlPlane(Satisfy(func(cp *controlplanev1.RKE2ControlPlane) bool {
		return atRest(cp) && conditions.IsTrue(cp, controlplanev1.MachinesReadyCondition)
	})),
}

func atRest(cp *controlplanev1.RKE2ControlPlane) bool {
	return cp.Status.ObservedGeneration == cp.Generation && !slices.ContainsFunc([]string{
		controlplanev1.WaitingCondition, controlplanev1.RollingOutCondition, controlplanev1.ScalingUpCondition, controlplanev1.ScalingDownCondition,
	}, func(condition string) bool { return !conditions.IsFalse(cp, condition) })
}

func awaitControlPlane(matcher OmegaMatcher) clusterctl.Waiter {
	return func(_ context.Context, input clusterctl.ApplyCustomClusterTemplateAndWaitInput, result *clusterctl.ApplyCustomClusterTemplateAndWaitResult) {
		Eventually(controlPlaneOf, input.WaitForControlPlaneIntervals...).WithArguments(result.Cluster).Should(matcher)
	}
}

func controlPlaneOf(cluster *clusterv1.Cluster) (*controlplanev1.RKE2ControlPlane, error) {
	if err := proxy.GetClient().Get(ctx, client.ObjectKeyFromObject(cluster), cluster); err != nil {
		return nil, err
	}
	cp := &controlplanev1.RKE2ControlPlane{}
	return cp, proxy.GetClient().Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name}, cp)
}

var _ = Describe("Cluster API's", Label("upstream"), func() {
	for name, suffix := range map[string]string{"quick start": "", "quick start with a ClusterClass": "-topology"} {
		Context(name, Label("quick-start"+suffix), func() {
			capie2e.QuickStartSpec(ctx, func() capie2e.QuickStartSpecInput {
				return capie2e.QuickStartSpecInput{
					E2EConfig: specConfig, ClusterctlConfigPath: site.ClusterctlConfig, BootstrapClusterProxy: proxy, ArtifactFolder: artifacts,
					InfrastructureProvider: infrastructure, Flavor: new(*infrastructure + suffix), ControlPlaneWaiters: waiters,
				}
			})
		})
	}

	Context("scaling of a MachineDeployment", func() {
		capie2e.MachineDeploymentScaleSpec(ctx, func() capie2e.MachineDeploymentScaleSpecInput {
			return capie2e.MachineDeploymentScaleSpecInput{
				E2EConfig: specConfig, ClusterctlConfigPath: site.ClusterctlConfig, BootstrapClusterProxy: proxy, ArtifactFolder: artifacts,
				InfrastructureProvider: infrastructure, Flavor: *infrastructure, ControlPlaneWaiters: waiters,
			}
		})
	})

	Context("deletion of a Cluster", func() {
		capie2e.ClusterDeletionSpec(ctx, func() capie2e.ClusterDeletionSpecInput {
			return capie2e.ClusterDeletionSpecInput{
				E2EConfig: specConfig, ClusterctlConfigPath: site.ClusterctlConfig, BootstrapClusterProxy: proxy, ArtifactFolder: artifacts,
				InfrastructureProvider: infrastructure, Flavor: infrastructure, ControlPlaneWaiters: waiters,
				ClusterDeletionPhases: []capie2e.ClusterDeletionPhase{
					phase("MachineSet", "MachineDeployment"), phase("RKE2ControlPlane"), phase("", "LabCluster", "DevCluster"),
				},
			}
		})
	})

	Context("remediation of a control plane", func() {
		capie2e.KCPRemediationSpec(ctx, func() capie2e.KCPRemediationSpecInput {
			return capie2e.KCPRemediationSpecInput{
				E2EConfig: specConfig, ClusterctlConfigPath: site.ClusterctlConfig, BootstrapClusterProxy: proxy, ArtifactFolder: artifacts,
				InfrastructureProvider: infrastructure,
			}
		})
	})
})

// phase is the deletion of the objects of some kinds, and of the Machines that the first kind owns. The spec holds
// those Machines or, where no kind owns any, the objects themselves.
func phase(machineOwner string, kinds ...string) capie2e.ClusterDeletionPhase {
	ownedMachine := func(object corev1.ObjectReference, owners []metav1.OwnerReference) bool {
		return object.Kind == "Machine" && slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.Kind == machineOwner })
	}
	return capie2e.ClusterDeletionPhase{
		ObjectFilter: func(object corev1.ObjectReference, owners []metav1.OwnerReference) bool {
			return object.Kind == machineOwner || slices.Contains(kinds, object.Kind) || ownedMachine(object, owners)
		},
		BlockingObjectFilter: func(object corev1.ObjectReference, owners []metav1.OwnerReference) bool {
			return machineOwner == "" || ownedMachine(object, owners)
		},
	}
}
