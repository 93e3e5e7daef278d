// Package host is the part of an update in place that runs on the node.
//
// A short-lived pod gives an order and reports the answer. The work is done by a systemd unit, because it must go on,
// and be undone, when there is no kubelet. The unit records each phase before it acts, and each phase can be repeated.
package host

import (
	"time"
)

// Job is one update of one node. It is in the pod's spec, so it holds no secret.
type Job struct {
	ID      string `json:"id"`
	Node    string `json:"node"`
	Version string `json:"version"`
	Agent   bool   `json:"agent,omitempty"`
	// Etcd is true of a server that runs an etcd member.
	Etcd    bool   `json:"etcd,omitempty"`
	DataDir string `json:"dataDir"`
	// ArtifactURL holds a folder for each release. Without it, the release is taken from the host's own disk.
	ArtifactURL string `json:"artifactURL,omitempty"`
	// Checksum, if set, is the SHA-256 of the release's list of checksums.
	Checksum string `json:"checksum,omitempty"`
	// Timeout is how long the node has to become healthy.
	Timeout time.Duration `json:"timeout"`
	// NotAfter, if set, is when the leave to restart ends. A Commit that reaches the host later changes nothing.
	NotAfter time.Time `json:"notAfter,omitzero"`
}

func (j Job) unit() string {
	if j.Agent {
		return "rke2-agent.service"
	}
	return "rke2-server.service"
}

// Order is what a pod asks of its host. Giving one again does no harm.
type Order string

// The orders.
const (
	// Inspect asks whether the installation can be updated, and changes nothing.
	Inspect Order = "inspect"
	// Prepare fetches and checks everything, and stops nothing.
	Prepare Order = "prepare"
	// Commit puts what is prepared in place, and restarts RKE2.
	Commit Order = "commit"
	// Discard drops what is prepared.
	Discard Order = "discard"
)

// Phase is how far a job has come on the host.
type Phase string

// The phases in which the unit works, and those in which a job rests.
const (
	preparing Phase = "Preparing"
	swapping  Phase = "Swapping"
	undoing   Phase = "Undoing"

	// Ready awaits the next order.
	Ready Phase = "Ready"
	// Updated has been proven healthy.
	Updated Phase = "Updated"
	// Refused has changed nothing.
	Refused Phase = "Refused"
	// Undone has gone back as far as it could.
	Undone Phase = "Undone"
)

func (p Phase) working() bool { return p == preparing || p == swapping || p == undoing }

// Answer is the pod's termination message. It holds no secret.
type Answer struct {
	Phase Phase `json:"phase"`
	// Why is the cause of a refusal or an undoing.
	Why string `json:"why,omitempty"`
	// Version is the release that the host is left with, if a restart has put it in effect.
	Version string `json:"version,omitempty"`
}

// record is the host's memory of its latest job.
type record struct {
	Answer

	Job Job `json:"job"`
	// From is the release that the job found.
	From  string `json:"from,omitempty"`
	Swaps []swap `json:"swaps,omitempty"`
}
