package forecast

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
)

// deploymentRules follows Cluster API's MachineDeployment controller.
var deploymentRules = rules{
	{Field: "spec.template.spec.version", Effect: ReplacesWorkers},
	{Field: "spec.template.spec.bootstrap", Effect: ReplacesWorkers},
	{Field: "spec.template.spec.infrastructureRef", Effect: ReplacesWorkers},
	{Field: "spec.template.spec.failureDomain", Effect: ReplacesWorkers},
	{Field: "spec.rollout.after", Effect: ReplacesWorkers, Why: "those that are older, once that time has come"},
	{Field: "spec.replicas", Effect: Scales},
	{Field: "spec.template.metadata", Effect: InPlace},
	{Field: "spec.template.spec.deletion", Effect: InPlace},
	{Field: "spec.template.spec.minReadySeconds", Effect: InPlace},
	{Field: "spec.template.spec.readinessGates", Effect: InPlace},
	{Field: "spec.template.spec.taints", Effect: InPlace},
	{Field: "spec.rollout.strategy", Effect: Nothing, Why: "it governs how workers are replaced"},
	{Field: "spec.deletion", Effect: Nothing, Why: "it governs which workers leave first"},
	{Field: "spec.remediation", Effect: Nothing, Why: "it governs repairs"},
	{Field: "spec.machineNaming", Effect: Nothing, Why: "it names later Machines"},
	{Field: "spec.paused", Effect: Nothing, Why: "it stops or resumes the rollout"},
}

// compareEach compares the values of two maps by key. A value that one lacks is nil.
func compareEach[M ~map[string]*V, V any](before, after M, compare func(name string, before, after *V) []Change) []Change {
	var changes []Change
	for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		changes = append(changes, compare(name, before[name], after[name])...)
	}
	return changes
}

// WorkerChanges judges the MachineDeployments of a cluster, given by name. templates returns the bootstrap templates of
// one before and after, or nil for one that cannot be seen.
func (u Updater) WorkerChanges(
	before, after map[string]*clusterv1.MachineDeployment,
	templates func(before, after *clusterv1.MachineDeployment) (was, is *unstructured.Unstructured),
) []Change {
	return compareEach(before, after, func(name string, before, after *clusterv1.MachineDeployment) []Change {
		changes := deploymentChanges(name, before, after, nil)
		if u.ControlPlane == nil || before == nil || after == nil {
			return changes
		}
		was, is := templates(before, after)
		return u.judge(changes, after, was, is)
	})
}

// generatedWorkerChanges also compares the templates, as Cluster API makes a new one for any change to their specs.
func (u Updater) generatedWorkerChanges(name string, before, after *scope.MachineDeploymentState) []Change {
	switch {
	case before == nil:
		return deploymentChanges(name, nil, after.Object, nil)
	case after == nil:
		return deploymentChanges(name, before.Object, nil, nil)
	}
	rotated := rules{{Effect: ReplacesWorkers}}.judge(slices.Concat(
		Of(after.BootstrapTemplate.GetKind(), SpecDifferences(before.BootstrapTemplate, after.BootstrapTemplate)),
		Of(after.InfrastructureMachineTemplate.GetKind(),
			SpecDifferences(before.InfrastructureMachineTemplate, after.InfrastructureMachineTemplate)),
	))
	changes := deploymentChanges(name, before.Object, after.Object, rotated)
	return append(u.judge(changes, after.Object, before.BootstrapTemplate, after.BootstrapTemplate),
		healthCheckChanges("of "+name, before.MachineHealthCheck, after.MachineHealthCheck)...)
}

func deploymentChanges(name string, before, after *clusterv1.MachineDeployment, rotated []Change) []Change {
	name = "MachineDeployment " + name
	switch {
	case before == nil:
		return []Change{{Field: name, Effect: Scales, Why: "it is new"}}
	case after == nil:
		return []Change{{Field: name, Effect: DeletesWorkers, Why: "it is deleted, with all its workers"}}
	}
	was, is := before.Spec, after.Spec
	// If replicas is unset, an autoscaler owns it.
	if is.Replicas == nil {
		is.Replicas = was.Replicas
	}
	changes := slices.Concat(
		deploymentRules.judge(differences("spec", fieldsOf(&was), fieldsOf(&is))), rotated,
		metadataChanges(&before.ObjectMeta, &after.ObjectMeta, nil),
	)
	for i := range changes {
		switch change := &changes[i]; {
		case change.Effect == Scales && ptr.Equal(is.Replicas, new(int32(0))):
			change.Effect, change.Why = DeletesWorkers, "none is left"
		case change.Effect != ReplacesWorkers || change.Why != "":
		case ptr.Equal(was.Replicas, new(int32(0))):
			change.Effect, change.Why = Nothing, "it has no workers"
		case is.Rollout.Strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType:
			change.Why = "each when you delete it"
		case was.Replicas != nil:
			change.Why = fmt.Sprintf("%d of %[1]d", *was.Replicas)
		}
	}
	return Of(name, changes)
}

func poolChanges(name string, before, after *scope.MachinePoolState) []Change {
	if before != nil && after != nil && reflect.DeepEqual(before.Object, after.Object) &&
		len(SpecDifferences(before.BootstrapObject, after.BootstrapObject)) == 0 &&
		len(SpecDifferences(before.InfrastructureMachinePoolObject, after.InfrastructureMachinePoolObject)) == 0 {
		return nil
	}
	return []Change{{
		Field: "MachinePool " + name, Effect: NotJudged, Why: "the infrastructure provider decides what a change does",
	}}
}
