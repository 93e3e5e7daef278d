package forecast

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// Updater judges workers as Drover's updater would. The zero value is a cluster that has none.
type Updater struct {
	ControlPlane *controlplanev1.RKE2ControlPlane
}

// judge revises the changes that would replace a MachineDeployment's workers. The updater takes all of them or none.
func (u Updater) judge(
	changes []Change, deployment *clusterv1.MachineDeployment, was, is *unstructured.Unstructured,
) []Change {
	if u.ControlPlane == nil || deployment.Spec.Rollout.Strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType {
		return changes
	}
	why := u.needsNewHost(changes, deployment.Spec.Template.Spec.Version, was, is)
	for i := range changes {
		switch change := &changes[i]; {
		case change.Effect != ReplacesWorkers:
		case why == "":
			change.Effect = UpdatesWorkers
		default:
			change.Why = strings.TrimPrefix(change.Why+", as "+why, ", ")
		}
	}
	return changes
}

func (u Updater) needsNewHost(changes []Change, version string, was, is *unstructured.Unstructured) string {
	const kind = "RKE2ConfigTemplate"
	if slices.ContainsFunc(changes, func(c Change) bool {
		covered := func(field string) bool { return strings.Contains(c.Field, " "+field) }
		return c.Effect == ReplacesWorkers &&
			!slices.ContainsFunc([]string{"spec.template.spec.version", "spec.template.spec.bootstrap", kind + " "}, covered)
	}) {
		return "the updater covers only the version and the " + kind
	}
	var templates [2]bootstrapv1.RKE2ConfigTemplate
	for i, object := range []*unstructured.Unstructured{was, is} {
		if object == nil || object.GetKind() != kind ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &templates[i]) != nil {
			return "their " + kind + " could not be seen"
		}
	}
	return objects.SpecsNeedNewHost(
		objects.WorkerInput(u.ControlPlane, version, templates[0].Spec.Template.Spec),
		objects.WorkerInput(u.ControlPlane, version, templates[1].Spec.Template.Spec),
	)
}
