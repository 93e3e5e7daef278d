package v1beta2

import (
	"encoding/json"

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
// and the status outlives a replacement of the object's metadata.
func (c *RKE2ControlPlane) BegunRestore() *RestoreStatus {
	restore := &RestoreStatus{}
	if text, ok := c.Annotations[RestoreAnnotation]; ok && json.Unmarshal([]byte(text), restore) == nil {
		return restore
	}
	if c.Status.Restore != nil && c.Status.Restore.Phase != RestoreRefused {
		return c.Status.Restore.DeepCopy()
	}
	return nil
}
