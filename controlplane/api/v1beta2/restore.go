package v1beta2

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RestoreRequest asks to delete every server, and to start the cluster again from a snapshot.
type RestoreRequest struct {
	// snapshot is the name of a snapshot in the folder of serverConfig.etcd.backupConfig.s3.
	// +required
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._+-]*$`
	Snapshot string `json:"snapshot,omitempty"`

	// requestedAt identifies the request. It is answered once, only if it is later than every earlier request, and
	// is refused unless the restore can begin within an hour of it.
	// +required
	RequestedAt metav1.Time `json:"requestedAt,omitempty,omitzero"`

	// force restores even a cluster that has quorum.
	// +optional
	Force bool `json:"force,omitempty"`

	// allowUnreachable restores a cluster that cannot be reached, unless it shows a quorum after all. Silence does not
	// prove that quorum is lost, so check the servers first.
	// +optional
	AllowUnreachable bool `json:"allowUnreachable,omitempty"`
}

// RestoreStatus is how far a request to restore has come.
type RestoreStatus struct {
	// snapshot is the request's.
	// +required
	Snapshot string `json:"snapshot"`

	// requestedAt is the request's.
	// +required
	RequestedAt metav1.Time `json:"requestedAt"`

	// phase is Refused, or else Clearing, Founding, Tidying and Completed in turn.
	// +required
	Phase RestorePhase `json:"phase"`

	// since is when the phase began.
	// +required
	Since metav1.Time `json:"since"`

	// message says why the request was refused, or why workers must be replaced.
	// +optional
	Message string `json:"message,omitempty"`

	// copy names the object in the bucket's folder from which the first new server starts. It is removed at the end.
	// +optional
	Copy string `json:"copy,omitempty"`

	// founder is the Machine that was given the copy. If it is deleted, the next one gets a new copy.
	// +optional
	Founder string `json:"founder,omitempty"`

	// workersToReplace names the worker Machines that did not work when the restore completed, 1000 at most.
	// +optional
	// +listType=atomic
	WorkersToReplace []string `json:"workersToReplace,omitempty"`
}

// RestorePhase is a stage of a restore.
type RestorePhase string

const (
	// RestoreRefused is final, and nothing was changed.
	RestoreRefused RestorePhase = "Refused"
	// RestoreClearing lasts until every old server is gone.
	RestoreClearing RestorePhase = "Clearing"
	// RestoreFounding lasts until a new server runs from the snapshot.
	RestoreFounding RestorePhase = "Founding"
	// RestoreTidying lasts until no Node is left without its Machine, and each worker has reported or is given up.
	RestoreTidying RestorePhase = "Tidying"
	// RestoreCompleted is final. The other servers are then added as in any scale-up.
	RestoreCompleted RestorePhase = "Completed"
)

// BegunRestore returns the latest restore that began, or nil. Its annotation outlives a move, which drops the status,
// and the status outlives a manifest that takes the annotation off or puts an old one back.
func (c *RKE2ControlPlane) BegunRestore() *RestoreStatus {
	var recorded *RestoreStatus
	if json.Unmarshal([]byte(c.Annotations[RestoreAnnotation]), &recorded) != nil {
		recorded = nil
	}
	if reported := c.Status.Restore; reported != nil && reported.Phase != RestoreRefused &&
		(recorded == nil || recorded.precedes(reported)) {
		return reported.DeepCopy()
	}
	return recorded
}

func (r *RestoreStatus) precedes(other *RestoreStatus) bool {
	phases := []RestorePhase{RestoreClearing, RestoreFounding, RestoreTidying, RestoreCompleted}
	return cmp.Or(
		r.RequestedAt.Compare(other.RequestedAt.Time),
		slices.Index(phases, r.Phase)-slices.Index(phases, other.Phase),
	) < 0
}
