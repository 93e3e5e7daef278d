package forecast

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
)

const pauses = "it stops or resumes the controllers"

var clusterRules = rules{
	{Field: "spec.paused", Effect: Nothing, Why: pauses},
	{Field: "spec.availabilityGates", Effect: Nothing, Why: "it governs the Cluster's conditions"},
	{
		Field: "spec.controlPlaneEndpoint", Effect: NotJudged,
		Why: "later nodes join through it, but the running servers' certificates and the kubeconfig keep the old one",
	},
}

// ClusterChanges returns the effects of an edit of a Cluster, except for its topology. Predict refines the effect of a
// change to its network.
func ClusterChanges(before, after *clusterv1.Cluster) []Change {
	was, is := before.Spec, after.Spec
	was.Topology, is.Topology = clusterv1.Topology{}, clusterv1.Topology{}
	return Of(clusterv1.ClusterKind, slices.Concat(
		clusterRules.judge(differences("spec", fieldsOf(&was), fieldsOf(&is))),
		metadataChanges(&before.ObjectMeta, &after.ObjectMeta,
			rules{{Field: clusterv1.PausedAnnotation, Effect: Nothing, Why: pauses}}),
	))
}

// TopologyChanges returns the effects of changes to the objects that Cluster API generates for a Cluster, except for
// its control plane.
func (u Updater) TopologyChanges(before, after *scope.ClusterState) []Change {
	provider := rules{{Effect: NotJudged, Why: "the infrastructure provider decides what it does"}}
	return slices.Concat(
		Of(after.InfrastructureCluster.GetKind(),
			provider.judge(SpecDifferences(before.InfrastructureCluster, after.InfrastructureCluster))),
		healthCheckChanges("of the servers", before.ControlPlane.MachineHealthCheck, after.ControlPlane.MachineHealthCheck),
		compareEach(before.MachineDeployments, after.MachineDeployments, u.generatedWorkerChanges),
		compareEach(before.MachinePools, after.MachinePools, poolChanges),
	)
}

// SpecDifferences lists the fields in which the specs of two objects of any kind differ. Either may be nil.
func SpecDifferences(before, after *unstructured.Unstructured) []Change {
	if before == nil || after == nil || before.GroupVersionKind().GroupKind() != after.GroupVersionKind().GroupKind() {
		if before == after {
			return nil
		}
		return []Change{{Field: "kind"}}
	}
	return differences("spec", before.Object["spec"], after.Object["spec"])
}

func healthCheckChanges(whose string, before, after *clusterv1.MachineHealthCheck) []Change {
	spec := func(check *clusterv1.MachineHealthCheck) any {
		if check == nil {
			return nil
		}
		return fieldsOf(&check.Spec)
	}
	if len(differences("spec", spec(before), spec(after))) == 0 {
		return nil
	}
	return []Change{{Field: "MachineHealthCheck " + whose, Effect: Nothing, Why: "it governs repairs"}}
}
