package v1beta1

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// defaultedDrainSeconds is the drain timeout that CAPRKE2 stores in a control plane that sets none.
const defaultedDrainSeconds int32 = 120

// The retired fields infrastructureRef and nodeDrainTimeout stand in for their successors in machineTemplate, which win
// if both are written. So v1beta1 must show no successor that nobody wrote: it would be taken for the user's, and
// override the next edit of the retired field. An object that was stored without either has to show its successors, so
// those are marked, and give way once a retired field is written.

// asWritten returns the spec without the marked successors that give way, and the marks that are still true.
//
// An unchanged successor may well be in the manifest too, beside a retired field that is stale. So it gives way only if
// the two agree, which changes nothing in force, or if the manifest that kubectl applied has the retired field alone.
func asWritten(in, applied *RKE2ControlPlaneSpec, shown written) (*RKE2ControlPlaneSpec, written) {
	out, marks := *in, written{}
	machine := &out.MachineTemplate
	if ref := machine.InfrastructureRef; isSet(ref) && referenceUp(ref) == referenceUp(shown.ShownRef) &&
		ref.Namespace == shown.ShownRef.Namespace && !isSet(applied.MachineTemplate.InfrastructureRef) {
		retired := referenceUp(in.InfrastructureRef)
		if isSet(in.InfrastructureRef) && (retired == referenceUp(ref) || retired == referenceUp(applied.InfrastructureRef)) {
			machine.InfrastructureRef = nil
		} else {
			marks.ShownRef = shown.ShownRef
		}
	}
	if drain := machine.NodeDrainTimeout; drain == shown.ShownDrain && applied.MachineTemplate.NodeDrainTimeout == "" {
		retired := in.NodeDrainTimeout
		if retired != "" && (ptr.Equal(retired.seconds(), drain.seconds()) || retired == applied.NodeDrainTimeout) {
			machine.NodeDrainTimeout = ""
		} else {
			marks.ShownDrain = drain
		}
	}
	return &out, marks
}

// lastApplied returns the manifest of a client-side apply, or an empty one.
func lastApplied[T any](annotations map[string]string) *T {
	manifest := new(T)
	if json.Unmarshal([]byte(annotations[corev1.LastAppliedConfigAnnotation]), manifest) != nil {
		return new(T)
	}
	return manifest
}

// machineUp returns the settings that are in force.
func machineUp(in *RKE2ControlPlaneSpec, shown written) controlplanev1.MachineTemplateSpec {
	machine := &in.MachineTemplate
	drain := cmp.Or(machine.NodeDrainTimeout, in.NodeDrainTimeout).seconds()
	if drain == nil && shown.DefaultDrain {
		drain = new(defaultedDrainSeconds)
	}
	return controlplanev1.MachineTemplateSpec{
		InfrastructureRef: cmp.Or(referenceUp(machine.InfrastructureRef), referenceUp(in.InfrastructureRef)),
		ReadinessGates:    machine.ReadinessGates,
		Taints:            machine.Taints,
		Deletion: controlplanev1.MachineDeletion{
			NodeDrainTimeoutSeconds:        drain,
			NodeVolumeDetachTimeoutSeconds: machine.NodeVolumeDetachTimeout.seconds(),
			NodeDeletionTimeoutSeconds:     machine.NodeDeletionTimeout.seconds(),
		},
	}
}

// recordMachine adds to w where and how those settings were written, and stores w on the object.
func (w written) recordMachine(in *RKE2ControlPlaneSpec, object *metav1.ObjectMeta) error {
	machine, shown := &in.MachineTemplate, recorded(object.Annotations)
	w.InfrastructureRef, w.MachineRef = in.InfrastructureRef, machine.InfrastructureRef
	w.NodeDrainTimeout, w.MachineDrain = in.NodeDrainTimeout, machine.NodeDrainTimeout
	w.MachineDetach = machine.NodeVolumeDetachTimeout.ifRespelt()
	w.MachineDeletion = machine.NodeDeletionTimeout.ifRespelt()

	// When a manifest moves on to v1beta2, server-side apply tries the object without the fields that it had in
	// v1beta1. If the annotation of the field in force went too, it would conclude that the value is no longer wanted.
	var emptied []string
	if !isSet(w.InfrastructureRef) && !isSet(w.MachineRef) && isSet(shown.InfrastructureRef) && !isSet(shown.MachineRef) {
		emptied = append(emptied, "infrastructureRef")
	}
	switch {
	case w.MachineDrain != "" || w.NodeDrainTimeout != "":
	case shown.MachineDrain != "":
		emptied = append(emptied, "machineDrain")
	case shown.NodeDrainTimeout != "":
		emptied = append(emptied, "nodeDrainTimeout")
	}
	return w.record(object, emptied...)
}

// showMachine puts each setting that is in force in the field in which it was written.
func (w *written) showMachine(in *controlplanev1.MachineTemplateSpec, out *RKE2ControlPlaneSpec, namespace string) {
	machine := &out.MachineTemplate
	machine.ReadinessGates, machine.Taints = in.ReadinessGates, in.Taints
	machine.NodeVolumeDetachTimeout = durationDown(in.Deletion.NodeVolumeDetachTimeoutSeconds, w.MachineDetach)
	machine.NodeDeletionTimeout = durationDown(in.Deletion.NodeDeletionTimeoutSeconds, w.MachineDeletion)

	out.InfrastructureRef, machine.InfrastructureRef = w.InfrastructureRef, w.MachineRef
	ref := &machine.InfrastructureRef
	if isSet(w.InfrastructureRef) && !isSet(w.MachineRef) {
		ref = &out.InfrastructureRef
	}
	*ref = referenceDown(in.InfrastructureRef, *ref, namespace)
	if !isSet(w.MachineRef) || w.ShownRef != nil {
		w.ShownRef = referenceDown(referenceUp(machine.InfrastructureRef), nil, namespace)
	}

	out.NodeDrainTimeout = w.NodeDrainTimeout
	switch drain := in.Deletion.NodeDrainTimeoutSeconds; {
	case w.NodeDrainTimeout != "" && w.MachineDrain == "":
		out.NodeDrainTimeout = durationDown(drain, w.NodeDrainTimeout)
	case w.MachineDrain == "" && ptr.Deref(drain, 0) == defaultedDrainSeconds:
		w.DefaultDrain = true
	default:
		machine.NodeDrainTimeout = durationDown(drain, w.MachineDrain)
		if w.MachineDrain == "" || w.ShownDrain != "" {
			w.ShownDrain = machine.NodeDrainTimeout
		}
	}
}

// IgnoredFields takes an object that was written as v1beta1, and names the fields of its spec that have no effect.
func IgnoredFields(annotations map[string]string, converted *controlplanev1.SharedSpec) []string {
	w, machine := recorded(annotations), &converted.MachineTemplate.Spec
	var ignored []string
	if isSet(w.InfrastructureRef) && referenceUp(w.InfrastructureRef) != machine.InfrastructureRef {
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

// isSet is false of `infrastructureRef: {}`, which templates carry because CAPRKE2 requires the field.
func isSet(ref *corev1.ObjectReference) bool {
	return referenceUp(ref) != clusterv1.ContractVersionedObjectReference{}
}

func referenceUp(ref *corev1.ObjectReference) clusterv1.ContractVersionedObjectReference {
	if ref == nil {
		return clusterv1.ContractVersionedObjectReference{}
	}
	return clusterv1.ContractVersionedObjectReference{APIGroup: ref.GroupVersionKind().Group, Kind: ref.Kind, Name: ref.Name}
}

// referenceDown converts a reference to v1beta1. It keeps it as written if that still names the same object, and
// otherwise leaves its version empty for the conversion webhook to look up.
func referenceDown(
	ref clusterv1.ContractVersionedObjectReference, asWritten *corev1.ObjectReference, namespace string,
) *corev1.ObjectReference {
	switch {
	case referenceUp(asWritten) == ref:
		return asWritten
	case !ref.IsDefined():
		return nil
	}
	return &corev1.ObjectReference{APIVersion: ref.APIGroup + "/", Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
}
