package objects

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Record is an annotation that holds a T as JSON.
type Record[T any] string

// The records. Their JSON is a stored format: fields may be added, never changed.
const (
	NextMachine           Record[Creation]                      = controlplanev1.NextMachineAnnotation
	RemediationInProgress Record[state.Remediation]             = controlplanev1.RemediationInProgressAnnotation
	RemediationFor        Record[state.Remediation]             = controlplanev1.RemediationForAnnotation
	ServerConfig          Record[controlplanev1.ServerConfig]   = controlplanev1.ServerConfigAnnotation
	ClusterNetwork        Record[clusterv1.ClusterNetwork]      = controlplanev1.ClusterNetworkAnnotation
	LastSnapshot          Record[controlplanev1.SnapshotStatus] = controlplanev1.LastSnapshotAnnotation
	Restore               Record[controlplanev1.RestoreStatus]  = controlplanev1.RestoreAnnotation
	RestoreRefused        Record[controlplanev1.RestoreStatus]  = controlplanev1.RestoreRefusedAnnotation
	InPlaceUpdate         Record[Verdict]                       = controlplanev1.InPlaceUpdateAnnotation
	UpdateProgress        Record[Progress]                      = controlplanev1.UpdateProgressAnnotation
	RunningSpec           Record[bootstrapv1.RKE2ConfigSpec]    = bootstrapv1.RunningSpecAnnotation
)

// maxRecord is the largest size of a record. It leaves a quarter of the space for annotations to others.
const maxRecord = 192 << 10

// Creation records a Machine that is about to be created, with enough to find its RKE2Config and infrastructure object
// if the spec changes first.
type Creation struct {
	Name string `json:"name"`
	// Generation is the control plane's at the time.
	Generation     int64            `json:"generation"`
	Infrastructure metav1.GroupKind `json:"infrastructure"`
}

// Verdict is a runtime extension's answer about one generation of one control plane.
type Verdict struct {
	ControlPlane types.UID `json:"controlPlane"`
	Generation   int64     `json:"generation"`
	// Declined says why there is no Target.
	Declined string  `json:"declined,omitempty"`
	Target   *Target `json:"target,omitempty"`
}

// Target is what an update in place makes of a server. It holds only the parts that change, besides the version.
type Target struct {
	Version string                      `json:"version"`
	Config  *bootstrapv1.RKE2ConfigSpec `json:"config,omitempty"`
	// Infrastructure is the merge patch that brings the infrastructure machine to the Template of that name.
	Template       string          `json:"template,omitempty"`
	Infrastructure json.RawMessage `json:"infrastructure,omitempty"`
	// Server and Manifests are what the Machine records afterwards. Only a target for Drover's updater has them.
	Server    *controlplanev1.ServerConfig `json:"server,omitempty"`
	Manifests string                       `json:"manifests,omitempty"`
}

// RestoreAnswer is the answer to the latest request that has one, or nil.
func RestoreAnswer(cp *controlplanev1.RKE2ControlPlane) *controlplanev1.RestoreStatus {
	var latest *controlplanev1.RestoreStatus
	for _, answer := range []*controlplanev1.RestoreStatus{cp.BegunRestore(), RestoreRefused.Lookup(cp), cp.Status.Restore} {
		if answer != nil && (latest == nil || latest.RequestedAt.Before(&answer.RequestedAt)) {
			latest = answer
		}
	}
	return latest
}

// Read decodes the record, or returns nil if the object has none.
func (r Record[T]) Read(object metav1.Object) (*T, error) {
	text, ok := object.GetAnnotations()[string(r)]
	if !ok {
		return nil, nil
	}
	value := new(T)
	if err := json.Unmarshal([]byte(text), value); err != nil {
		return nil, fmt.Errorf("annotation %s of %s: %w", r, object.GetName(), err)
	}
	return value, nil
}

// Lookup is Read for records that are only advice: a damaged one counts as absent.
func (r Record[T]) Lookup(object metav1.Object) *T {
	value, _ := r.Read(object)
	return value
}

// Write sets the record on an object.
func (r Record[T]) Write(object metav1.Object, value *T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("annotation %s: %w", r, err)
	}
	if len(text) > maxRecord {
		return fmt.Errorf("annotation %s would be larger than %d KiB", r, maxRecord>>10)
	}
	Annotate(object, string(r), string(text))
	return nil
}

// Annotate sets one annotation.
func Annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	object.SetAnnotations(annotations)
}
