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
	// snapshot is the request's, or the unpacked copy that is restored in place of a compressed one.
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

	// message says why the request was refused.
	// +optional
	Message string `json:"message,omitempty"`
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
	// RestoreTidying lasts until the snapshot's Nodes that no longer have a Machine are deleted.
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
