// Package report builds the output of `drover status`: the planner's decision about a capture, as JSON or text. It
// reads no cluster.
package report

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status is what `-o json` prints. Programs rely on it, so it shares no type with the planner.
type Status struct {
	metav1.TypeMeta `json:",inline"`

	ControlPlanes []ControlPlane `json:"controlPlanes"`
}

// ControlPlane is the status of one control plane.
type ControlPlane struct {
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	Cluster    string    `json:"cluster,omitempty"`
	ObservedAt time.Time `json:"observedAt"`
	Health     Health    `json:"health"`
	// Version is the wanted one, and RunningVersions are those of the servers.
	Version         string   `json:"version"`
	RunningVersions []string `json:"runningVersions,omitempty"`
	Replicas        int      `json:"replicas"`
	// Datastore is Etcd, EtcdWithoutCredentials or External.
	Datastore string   `json:"datastore"`
	Servers   []Server `json:"servers"`
	// Workers is nil for a cluster that has none.
	Workers *Workers `json:"workers,omitempty"`
	// Topology is set while Cluster API has not applied the Cluster's topology.
	Topology *Topology `json:"topology,omitempty"`
	// Quorum is nil if no member confirmed one.
	Quorum   *Quorum   `json:"quorum,omitempty"`
	NextStep *Step     `json:"nextStep,omitempty"`
	Blockers []Blocker `json:"blockers"`
	// LastSnapshot is the latest that Drover saved, and Restore the latest restore that began.
	LastSnapshot *SavedSnapshot `json:"lastSnapshot,omitempty"`
	Restore      *Restore       `json:"restore,omitempty"`
	// Controller is the controller's Waiting condition.
	Controller *Waiting `json:"controller,omitempty"`
	Unseen     []string `json:"unseen,omitempty"`

	unreadable bool
}

// Workers counts a cluster's other Machines, as its Cluster does.
type Workers struct {
	Replicas int `json:"replicas"`
	Ready    int `json:"ready"`
	UpToDate int `json:"upToDate"`
	// ChangedReferences lists, by Machine, the Secrets and ConfigMaps that have changed since it was rendered.
	ChangedReferences map[string][]string `json:"changedReferences,omitempty"`
}

// Topology is the Cluster's TopologyReconciled condition.
type Topology struct {
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// SavedSnapshot is a snapshot of etcd.
type SavedSnapshot struct {
	Name    string    `json:"name"`
	SavedAt time.Time `json:"savedAt"`
}

// Restore is how far a restore has come.
type Restore struct {
	Snapshot string    `json:"snapshot"`
	Phase    string    `json:"phase"`
	Since    time.Time `json:"since"`
	// WorkersToReplace did not work when the restore completed.
	WorkersToReplace []string `json:"workersToReplace,omitempty"`
}

// Server is a Machine, or an etcd member or server Node that has none.
type Server struct {
	Machine string `json:"machine,omitempty"`
	Node    string `json:"node,omitempty"`
	Version string `json:"version,omitempty"`
	Zone    string `json:"zone,omitempty"`
	State   State  `json:"state"`
	// Etcd is nil if the server is known to have no member.
	Etcd               *Member   `json:"etcd,omitempty"`
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	// NotUpToDate says why the Machine's UpToDate condition is false, if it is.
	NotUpToDate string `json:"notUpToDate,omitempty"`
	// OutdatedBy lists the fields for which the Machine is to be replaced or updated.
	OutdatedBy []string `json:"outdatedBy,omitempty"`
	// InPlace is true if Drover's updater makes that change. WhyReplaced says why an update in place will not do.
	InPlace           bool     `json:"inPlace,omitempty"`
	WhyReplaced       string   `json:"whyReplaced,omitempty"`
	ChangedReferences []string `json:"changedReferences,omitempty"`
}

// State is where a server is in its life.
type State string

// The states.
const (
	Provisioning State = "Provisioning"
	Joining      State = "Joining"
	Ready        State = "Ready"
	NotReady     State = "NotReady"
	Unhealthy    State = "Unhealthy"
	Updating     State = "Updating"
	Draining     State = "Draining"
	Deleting     State = "Deleting"
	NoMachine    State = "NoMachine"
	UnknownState State = "Unknown"
)

// Member is an etcd member.
type Member struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	Role Role   `json:"role"`
	// Lag is how many raft entries it is behind the leader.
	Lag          *uint64 `json:"lag,omitempty"`
	DatabaseSize int64   `json:"databaseSizeBytes,omitempty"`
	Alarm        string  `json:"alarm,omitempty"`
}

// Role is the part that a member plays.
type Role string

// The roles. A member is down only if the leader says so; otherwise one that does not answer is unknown.
const (
	Leader      Role = "leader"
	Voter       Role = "voter"
	Learner     Role = "learner"
	Down        Role = "down"
	UnknownRole Role = "unknown"
)

// Quorum is how near etcd is to losing its majority.
type Quorum struct {
	Voters         int `json:"voters"`
	Healthy        int `json:"healthy"`
	Needed         int `json:"needed"`
	FaultTolerance int `json:"faultTolerance"`
}

// Step is something that the controller does.
type Step struct {
	Action      string `json:"action"`
	Machine     string `json:"machine,omitempty"`
	Description string `json:"description"`
}

// Blocker is something that holds the controller back.
type Blocker struct {
	Reason string `json:"reason"`
	// Action is the step that fails or runs, if the blocker is about one.
	Action  string    `json:"action,omitempty"`
	Machine string    `json:"machine,omitempty"`
	What    string    `json:"what"`
	Until   string    `json:"until,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// SinceIsEarliest is true if Since is when the controller began to wait, perhaps for something else at first.
	SinceIsEarliest bool `json:"sinceIsEarliest,omitempty"`
}

func (b Blocker) String() string {
	if b.Until == "" {
		return b.What
	}
	return b.What + "; waiting until " + b.Until
}
