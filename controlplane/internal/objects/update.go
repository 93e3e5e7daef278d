package objects

import (
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

const (
	updateHook = "UpdateMachine"
	// unfinishedUpdate is the difference reported for a Machine whose objects may have been updated while its host was
	// not.
	unfinishedUpdate = "an unfinished update in place"
)

// Coverable reports whether a runtime extension can be shown every difference. It sees only the specs of a server's
// three objects, which hold neither serverConfig nor the manifests.
func Coverable(differences []string) bool {
	return !slices.ContainsFunc(differences, func(field string) bool {
		return strings.HasPrefix(field, serverConfigField) || field == manifestsField || field == impliedSetting
	})
}

func pendingHooks(machine *clusterv1.Machine) []string {
	return strings.FieldsFunc(machine.Annotations[runtimev1.PendingHooksAnnotation], func(r rune) bool { return r == ',' })
}

// UpdateRunning reports whether Cluster API has been asked to have a Machine updated, and has not finished.
func UpdateRunning(machine *clusterv1.Machine) bool {
	return slices.Contains(pendingHooks(machine), updateHook)
}

// UpdateBegun reports whether a Machine's objects were being changed for an update that was never handed over.
func UpdateBegun(machine *clusterv1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, clusterv1.UpdateInProgressAnnotation) && !UpdateRunning(machine)
}

// MarkUpdating tells Cluster API and admission webhooks that an object's spec changes for an update in place.
func MarkUpdating(object metav1.Object) {
	Annotate(object, clusterv1.UpdateInProgressAnnotation, "")
}

// UpdateMachine gives a Machine its target, and hands the update over to Cluster API.
func UpdateMachine(machine *clusterv1.Machine, target *Target) {
	machine.Spec.Version = target.Version
	Annotate(machine, runtimev1.PendingHooksAnnotation, strings.Join(append(pendingHooks(machine), updateHook), ","))
}

// UpdateConfig gives an RKE2Config its target.
func UpdateConfig(config *bootstrapv1.RKE2Config, target *Target) {
	MarkUpdating(config)
	if target.Config != nil {
		config.Spec = *target.Config.DeepCopy()
		Annotate(config, controlplanev1.ConfigDigestAnnotation, digest(target.Config))
	}
}

// UpdateInfrastructure gives an infrastructure machine its target.
func UpdateInfrastructure(infrastructure *unstructured.Unstructured, target *Target) error {
	MarkUpdating(infrastructure)
	if target.Template == "" {
		return nil
	}
	Annotate(infrastructure, clusterv1.TemplateClonedFromNameAnnotation, target.Template)
	text, err := infrastructure.MarshalJSON()
	if err != nil {
		return err
	}
	if text, err = jsonpatch.MergePatch(text, target.Infrastructure); err != nil {
		return err
	}
	return infrastructure.UnmarshalJSON(text)
}

// NewTarget is what the spec asks of a server, but for its infrastructure machine.
func NewTarget(cp *controlplanev1.RKE2ControlPlane, server *Server) *Target {
	target := &Target{Version: Version(cp)}
	if len(configDifferences(cp, server.Config)) > 0 {
		target.Config = &cp.Spec.RKE2ConfigSpec
	}
	return target
}

// TemplateChange is the merge patch that brings a clone of one template to another. What the infrastructure provider
// has added to the clone stays.
func TemplateChange(old, next *unstructured.Unstructured) (json.RawMessage, error) {
	var specs [2][]byte
	for i, template := range []*unstructured.Unstructured{old, next} {
		spec, _, err := unstructured.NestedMap(template.Object, "spec", "template", "spec")
		if err != nil {
			return nil, err
		}
		clone := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
		if spec != nil {
			clone.Object["spec"] = spec
		}
		if specs[i], err = json.Marshal(clone.Object); err != nil {
			return nil, err
		}
	}
	return jsonpatch.CreateMergePatch(specs[0], specs[1])
}
