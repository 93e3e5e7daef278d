package v1beta1

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

const (
	// writtenAnnotation keeps written on the stored object. A GitOps tool then reads back exactly what it applied,
	// and an edit to a retired field can be told from a repetition.
	writtenAnnotation = "rke2.controlplane.cluster.x-k8s.io/v1beta1-fields"

	// conversionDataAnnotation is a copy of the whole object, found in manifests that were exported from CAPRKE2.
	conversionDataAnnotation = "cluster.x-k8s.io/conversion-data"
)

// written is what a v1beta1 spec says that v1beta2 cannot hold.
//
// +kubebuilder:object:generate=false
type written struct {
	// These fields are retired; the last three only from templates.
	InfrastructureRef corev1.ObjectReference        `json:"infrastructureRef,omitzero"`
	NodeDrainTimeout  Duration                      `json:"nodeDrainTimeout,omitempty"`
	Replicas          *int32                        `json:"replicas,omitempty"`
	Version           string                        `json:"version,omitempty"`
	Restore           controlplanev1.RestoreRequest `json:"restore,omitzero"`

	// These are machineTemplate's, where conversion would spell them differently.
	MachineRef      corev1.ObjectReference `json:"machineRef,omitzero"`
	MachineDrain    Duration               `json:"machineDrain,omitempty"`
	MachineDetach   Duration               `json:"machineDetach,omitempty"`
	MachineDeletion Duration               `json:"machineDeletion,omitempty"`
}

// writtenIn leaves out replicas, version and restore, which only a template has to keep this way.
func writtenIn(spec *RKE2ControlPlaneSpec) written {
	machine := &spec.MachineTemplate
	w := written{
		InfrastructureRef: spec.InfrastructureRef,
		NodeDrainTimeout:  spec.NodeDrainTimeout,
		MachineDrain:      machine.NodeDrainTimeout.ifRespelt(),
		MachineDetach:     machine.NodeVolumeDetachTimeout.ifRespelt(),
		MachineDeletion:   machine.NodeDeletionTimeout.ifRespelt(),
	}
	if machine.InfrastructureRef.GroupVersionKind().Version != "" {
		w.MachineRef = machine.InfrastructureRef
	}
	return w
}

// recorded treats a damaged annotation as absent: a failed conversion would make the object unreadable.
func recorded(annotations map[string]string) written {
	var w written
	if json.Unmarshal([]byte(annotations[writtenAnnotation]), &w) != nil {
		return written{}
	}
	if w.NodeDrainTimeout.check() != nil {
		w.NodeDrainTimeout = ""
	}
	return w
}

func (w written) record(object *metav1.ObjectMeta) error {
	object.Annotations = maps.Clone(object.Annotations)
	delete(object.Annotations, conversionDataAnnotation)
	if w == (written{}) {
		delete(object.Annotations, writtenAnnotation)
		return nil
	}
	text, err := json.Marshal(w)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(object, writtenAnnotation, string(text))
	return nil
}

// standIn gives a retired field's value to its successor if that is unset, or still has the value that the retired
// field gave it before.
func (w written) standIn(machine *controlplanev1.MachineTemplateSpec, before written) {
	ref := &machine.InfrastructureRef
	if now := referenceUp(w.InfrastructureRef); now.IsDefined() && (!ref.IsDefined() || *ref == referenceUp(before.InfrastructureRef)) {
		*ref = now
	}
	drain := &machine.Deletion.NodeDrainTimeoutSeconds
	if *drain == nil || ptr.Equal(*drain, before.NodeDrainTimeout.seconds()) {
		*drain = cmp.Or(w.NodeDrainTimeout.seconds(), *drain)
	}
}

// IgnoredFields takes an object that was written as v1beta1, and names the fields of its spec that have no effect.
func IgnoredFields(annotations map[string]string, converted *controlplanev1.SharedSpec) []string {
	w, machine := recorded(annotations), &converted.MachineTemplate.Spec
	var ignored []string
	if ref := referenceUp(w.InfrastructureRef); ref.IsDefined() && ref != machine.InfrastructureRef {
		ignored = append(ignored, "infrastructureRef")
	}
	if drain := w.NodeDrainTimeout.seconds(); drain != nil && !ptr.Equal(drain, machine.Deletion.NodeDrainTimeoutSeconds) {
		ignored = append(ignored, "nodeDrainTimeout")
	}
	if w.Replicas != nil {
		ignored = append(ignored, "replicas")
	}
	if w.Version != "" {
		ignored = append(ignored, "version")
	}
	if w.Restore.Snapshot != "" {
		ignored = append(ignored, "restore")
	}
	return ignored
}

func referenceUp(ref corev1.ObjectReference) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: ref.GroupVersionKind().Group, Kind: ref.Kind, Name: ref.Name}
}

// referenceDown returns the reference as it was written, if that still holds. Otherwise its version is left empty,
// for the conversion webhook to look up.
func referenceDown(ref clusterv1.ContractVersionedObjectReference, asWritten corev1.ObjectReference, namespace string) corev1.ObjectReference {
	switch {
	case referenceUp(asWritten) == ref:
		return asWritten
	case !ref.IsDefined():
		return corev1.ObjectReference{}
	}
	return corev1.ObjectReference{APIVersion: ref.APIGroup + "/", Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
}

// Duration is a length of time, such as "90s" or "5m". Unlike metav1.Duration, it keeps its spelling.
type Duration string

func (d Duration) check() error {
	if _, err := time.ParseDuration(string(d)); d != "" && err != nil {
		return fmt.Errorf(`%q is not a duration such as "90s" or "5m"`, d)
	}
	return nil
}

// seconds rounds away from zero, because zero means no limit at all.
func (d Duration) seconds() *int32 {
	length, err := time.ParseDuration(string(d))
	if err != nil {
		return nil
	}
	whole := min(math.Ceil(length.Abs().Seconds()), math.MaxInt32)
	return new(int32(math.Copysign(whole, length.Seconds())))
}

func (d Duration) ifRespelt() Duration {
	if durationDown(d.seconds(), "") == d {
		return ""
	}
	return d
}

// durationDown returns the duration as it was written, if that still holds.
func durationDown(seconds *int32, asWritten Duration) Duration {
	switch {
	case seconds == nil:
		return ""
	case ptr.Equal(seconds, asWritten.seconds()):
		return asWritten
	}
	return Duration((time.Duration(*seconds) * time.Second).String())
}
