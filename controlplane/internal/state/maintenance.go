package state

import (
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// Maintenance is what the spec says about windows, holds, snapshots and defragmentation.
type Maintenance struct {
	// Closed is true if there are windows and none is open. Opens is when the next one does, or zero if none will.
	Closed bool      `json:"closed,omitempty"`
	Opens  time.Time `json:"opens,omitzero"`

	// Held is true while the user holds rollouts.
	Held bool `json:"held,omitempty"`

	// InPlace is empty unless the spec asks for Drover's updater.
	InPlace       controlplanev1.InPlacePolicy `json:"inPlace,omitempty"`
	AllowAPIPause bool                         `json:"allowAPIPause,omitempty"`

	SnapshotBeforeUpgrade bool `json:"snapshotBeforeUpgrade,omitempty"`
	// SnapshotRequested is true of a request that has not been served.
	SnapshotRequested bool `json:"snapshotRequested,omitempty"`
	// MinUnusedPercent is zero if members are never defragmented.
	MinUnusedPercent int64 `json:"minUnusedPercent,omitempty"`
}

// Fleet is the manager's budget of rollouts.
type Fleet struct {
	// Slots is how many control planes may roll at once; zero is any number.
	Slots int `json:"slots,omitempty"`
	// Holding is true if this control plane has one of them.
	Holding bool `json:"holding,omitempty"`
	// Taken counts the slots of others.
	Taken int `json:"taken,omitempty"`
}

// SavedSnapshot is a snapshot of etcd that has been verified.
type SavedSnapshot struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Version is what the spec asked for then.
	Version string `json:"version,omitempty"`
}

// RestoreRequest is the user's request to start again from a snapshot.
type RestoreRequest struct {
	Snapshot         string    `json:"snapshot"`
	RequestedAt      time.Time `json:"requestedAt"`
	Force            bool      `json:"force,omitempty"`
	AllowUnreachable bool      `json:"allowUnreachable,omitempty"`
}

// Restore is a restore that has begun.
type Restore struct {
	Snapshot string                      `json:"snapshot"`
	Phase    controlplanev1.RestorePhase `json:"phase"`
	Since    time.Time                   `json:"since"`
	// NoCopy is true if no copy of the snapshot has been stored, and Founder names the Machine that was given the copy.
	NoCopy  bool   `json:"noCopy,omitempty"`
	Founder string `json:"founder,omitempty"`
	// WorkersToReplace did not work when the restore completed.
	WorkersToReplace []string `json:"workersToReplace,omitempty"`
}

// UnderWay reports whether the restore has yet to end.
func (r Restore) UnderWay() bool {
	return r.Phase != "" && r.Phase != controlplanev1.RestoreCompleted
}

// Leftovers are the Nodes of a restored cluster that no Machine refers to.
type Leftovers struct {
	// Nodes are yet to be deleted, and Going are held by a finalizer.
	Nodes []string `json:"nodes,omitempty"`
	Going []string `json:"going,omitempty"`
	// Unmanaged are those of them that are not servers and never had a Machine.
	Unmanaged []string `json:"unmanaged,omitempty"`
}

// Worker is a worker Machine that had joined before a restore.
type Worker struct {
	Machine string `json:"machine"`
	Version string `json:"version,omitempty"`
	// HasNode is true if the restored cluster has its Node, and Heartbeat is when that Node's Lease was last renewed.
	HasNode   bool      `json:"hasNode,omitempty"`
	Heartbeat time.Time `json:"heartbeat,omitzero"`
}

// RestoreRequested reports whether the spec holds a request that has had no answer.
func (s *ControlPlane) RestoreRequested() bool {
	return s.Spec.Restore.RequestedAt.After(s.Intent.RestoreAnswered)
}
