package v1beta1

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

const (
	// retiredAnnotation keeps retiredFields on the stored object. A GitOps tool that applies them then reads back what
	// it wrote, and a later edit to them can be told from a repetition.
	retiredAnnotation = "rke2.controlplane.cluster.x-k8s.io/v1beta1-fields"

	// conversionDataAnnotation is a copy of the whole object, found in manifests that were exported from CAPRKE2.
	conversionDataAnnotation = "cluster.x-k8s.io/conversion-data"
)

// retiredFields are the fields of a spec that v1beta2 no longer has.
//
// +kubebuilder:object:generate=false
type retiredFields struct {
	InfrastructureRef corev1.ObjectReference `json:"infrastructureRef,omitzero"`
	NodeDrainTimeout  *metav1.Duration       `json:"nodeDrainTimeout,omitempty"`

	// Only templates lost these two.
	Replicas *int32 `json:"replicas,omitempty"`
	Version  string `json:"version,omitempty"`
}

// recorded treats a damaged annotation as absent: a failed conversion would make the object unreadable.
func recorded(annotations map[string]string) retiredFields {
	var fields retiredFields
	if json.Unmarshal([]byte(annotations[retiredAnnotation]), &fields) != nil {
		return retiredFields{}
	}
	return fields
}

func (r retiredFields) record(object *metav1.ObjectMeta) error {
	object.Annotations = maps.Clone(object.Annotations)
	delete(object.Annotations, conversionDataAnnotation)
	if r == (retiredFields{}) {
		delete(object.Annotations, retiredAnnotation)
		return nil
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(object, retiredAnnotation, string(text))
	return nil
}

// standIn gives a retired field's value to its successor if that is unset, or still has the value that the retired
// field gave it before.
func (r retiredFields) standIn(machine *controlplanev1.MachineTemplateSpec, before retiredFields) {
	ref := &machine.InfrastructureRef
	if now := referenceUp(r.InfrastructureRef); now.IsDefined() && (!ref.IsDefined() || *ref == referenceUp(before.InfrastructureRef)) {
		*ref = now
	}
	drain := &machine.Deletion.NodeDrainTimeoutSeconds
	if r.NodeDrainTimeout != nil && (*drain == nil || ptr.Equal(*drain, seconds(before.NodeDrainTimeout))) {
		*drain = seconds(r.NodeDrainTimeout)
	}
}

// IgnoredFields takes an object that was written as v1beta1, and names the fields of its spec that have no effect.
func IgnoredFields(annotations map[string]string, converted *controlplanev1.SharedSpec) []string {
	retired, machine := recorded(annotations), &converted.MachineTemplate.Spec
	var ignored []string
	if ref := referenceUp(retired.InfrastructureRef); ref.IsDefined() && ref != machine.InfrastructureRef {
		ignored = append(ignored, "infrastructureRef")
	}
	if drain := seconds(retired.NodeDrainTimeout); drain != nil && !ptr.Equal(drain, machine.Deletion.NodeDrainTimeoutSeconds) {
		ignored = append(ignored, "nodeDrainTimeout")
	}
	if retired.Replicas != nil {
		ignored = append(ignored, "replicas")
	}
	if retired.Version != "" {
		ignored = append(ignored, "version")
	}
	return ignored
}
