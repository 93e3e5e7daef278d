package v1beta1

import (
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

const (
	// writtenPrefix begins the annotations that keep the fields of written on the stored object.
	//
	// Each field has an annotation of its own. Server-side apply carries the removal of a field across versions by
	// comparing which keys exist, and would not notice a change within one value.
	writtenPrefix = "v1beta1.rke2.controlplane.cluster.x-k8s.io/"

	// combinedAnnotation holds all of written in objects that the first release stored.
	combinedAnnotation = "rke2.controlplane.cluster.x-k8s.io/v1beta1-fields"

	// conversionDataAnnotation is a copy of the whole object, found in manifests that were exported from CAPRKE2.
	conversionDataAnnotation = "cluster.x-k8s.io/conversion-data"
)

// written is what a v1beta1 spec says that v1beta2 cannot hold. With it, a GitOps tool reads back what it applied.
//
// +kubebuilder:object:generate=false
type written struct {
	// These fields are retired; the last three only from templates.
	InfrastructureRef *corev1.ObjectReference       `json:"infrastructureRef,omitempty"`
	NodeDrainTimeout  Duration                      `json:"nodeDrainTimeout,omitempty"`
	Replicas          *int32                        `json:"replicas,omitempty"`
	Version           string                        `json:"version,omitempty"`
	Restore           controlplanev1.RestoreRequest `json:"restore,omitzero"`

	// These are machineTemplate's, where conversion would leave them out or spell them differently.
	MachineRef      *corev1.ObjectReference `json:"machineRef,omitempty"`
	MachineDrain    Duration                `json:"machineDrain,omitempty"`
	MachineDetach   Duration                `json:"machineDetach,omitempty"`
	MachineDeletion Duration                `json:"machineDeletion,omitempty"`

	// These are machineTemplate's as conversion showed them, for as long as nobody is known to have written them.
	ShownRef   *corev1.ObjectReference `json:"shownRef,omitempty"`
	ShownDrain Duration                `json:"shownDrain,omitempty"`

	// DefaultDrain is set only in v1beta1, and says that the drain timeout is left out because it is the default.
	DefaultDrain bool `json:"defaultDrain,omitempty"`
}

// recorded reads written from an object's annotations. A damaged one counts as absent, because a failed conversion
// would make the object unreadable.
func recorded(annotations map[string]string) written {
	var w written
	if json.Unmarshal([]byte(annotations[combinedAnnotation]), &w) != nil {
		w = written{}
	}
	// That annotation also lists a successor that conversion filled in.
	if w.InfrastructureRef != nil && referenceUp(w.InfrastructureRef) == referenceUp(w.MachineRef) {
		w.MachineRef = nil
	}
	for key, value := range annotations {
		if name, ours := strings.CutPrefix(key, writtenPrefix); ours {
			field, _ := json.Marshal(map[string]json.RawMessage{name: json.RawMessage(value)})
			_ = json.Unmarshal(field, &w)
		}
	}
	if w.NodeDrainTimeout.check() != nil {
		w.NodeDrainTimeout = ""
	}
	return w
}

// record replaces the object's record. The fields named in emptied keep an annotation, without a value.
func (w written) record(object *metav1.ObjectMeta, emptied ...string) error {
	fields := map[string]json.RawMessage{}
	for _, name := range emptied {
		fields[name] = json.RawMessage("null")
	}
	text, err := json.Marshal(w)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	object.Annotations = maps.Clone(object.Annotations)
	maps.DeleteFunc(object.Annotations, func(key, _ string) bool {
		return key == conversionDataAnnotation || key == combinedAnnotation || strings.HasPrefix(key, writtenPrefix)
	})
	for name, value := range fields {
		metav1.SetMetaDataAnnotation(object, writtenPrefix+name, string(value))
	}
	return nil
}
