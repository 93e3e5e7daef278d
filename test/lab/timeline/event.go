// Package timeline is the record of one workload cluster's life in the lab: what its machines did,
// which faults were injected, and what the observer saw.
package timeline

import "time"

// Kind says what happened.
type Kind string

// Kinds that the lab records about its own machines and faults.
const (
	// PoweredOn carries a Host with an Address.
	PoweredOn Kind = "PoweredOn"
	// PoweredOff is recorded before the machine's processes are killed. Its Actor is Provider if the
	// infrastructure machine was deleted, and User for a fault.
	PoweredOff Kind = "PoweredOff"
	// Configured carries the whole Host, once RKE2 has read its configuration.
	Configured Kind = "Configured"
	// ProcessStarted carries a Process.
	ProcessStarted Kind = "ProcessStarted"
	// ProcessStopped carries a Process.
	ProcessStopped Kind = "ProcessStopped"
	// RemovalRequested carries the Member that Actor is about to remove. A removal that nobody
	// announced is charged to the provider.
	RemovalRequested Kind = "RemovalRequested"
	// FaultInjected is recorded before the fault takes effect. Detail names it.
	FaultInjected Kind = "FaultInjected"
	// FaultHealed ends the Machine's fault that Detail names, or all of them if Detail is empty.
	FaultHealed Kind = "FaultHealed"
	// Restored says that a machine has made a cluster of its own from the snapshot that Detail names.
	Restored Kind = "Restored"
	// BackendAdded carries a Host with the Address to which the endpoint now sends.
	BackendAdded Kind = "BackendAdded"
	// BackendDropped carries a Host with the Address to which the endpoint no longer sends.
	BackendDropped Kind = "BackendDropped"
	// Noted is a line for the reader, in Detail. No invariant looks at it.
	Noted Kind = "Noted"
)

// Kinds that the observer records.
const (
	// Viewed carries one etcd member's View, whenever it changes.
	Viewed Kind = "Viewed"
	// Listed carries a linearizable member list as a View, read when a Machine lost the provider's hook.
	Listed Kind = "Listed"
	// Identified carries, in Detail, the UID that a server's own API server gives for kube-system.
	Identified Kind = "Identified"
	// MachineChanged carries a MachineState.
	MachineChanged Kind = "MachineChanged"
	// NodeChanged carries a NodeState.
	NodeChanged Kind = "NodeChanged"
	// PodReady carries, in Detail, the name of a server's static pod that is ready for the first time.
	PodReady Kind = "PodReady"
	// ControlPlaneChanged carries a ControlPlaneState.
	ControlPlaneChanged Kind = "ControlPlaneChanged"
	// SecretChanged carries a SecretState.
	SecretChanged Kind = "SecretChanged"
	// Audited carries a Request from an API server's audit log.
	Audited Kind = "Audited"
	// TeardownStarted says that the Cluster or its control plane is being deleted.
	TeardownStarted Kind = "TeardownStarted"
	// ClusterGone says that the Cluster no longer exists.
	ClusterGone Kind = "ClusterGone"
	// WritesStalled says that no write was acknowledged for the Lasted that ended at At.
	WritesStalled Kind = "WritesStalled"
	// WriteLost names, in Detail, an acknowledged write that could not be read back.
	WriteLost Kind = "WriteLost"
)

// Actor says who caused an event.
type Actor string

// The actors.
const (
	// Provider is Cluster API with the providers under test, and RKE2 when it acts on their request.
	Provider Actor = "provider"
	// RKE2 is the RKE2 stand-in acting by itself.
	RKE2 Actor = "rke2"
	// User is a person or a test.
	User Actor = "user"
)

// Process is a program on a machine.
type Process string

// The processes.
const (
	Etcd      Process = "etcd"
	APIServer Process = "kube-apiserver"
	Kubelet   Process = "kubelet"
)

// Event is one entry of a timeline. Kind decides which of the optional fields are set.
type Event struct {
	At   time.Time `json:"at"`
	Kind Kind      `json:"kind"`
	// Machine is the name of the Cluster API Machine concerned, if there is one.
	Machine string `json:"machine,omitempty"`
	Actor   Actor  `json:"actor,omitempty"`
	Detail  string `json:"detail,omitempty"`

	Host         *Host              `json:"host,omitempty"`
	Process      Process            `json:"process,omitempty"`
	Member       *Member            `json:"member,omitempty"`
	View         *View              `json:"view,omitempty"`
	MachineState *MachineState      `json:"machineState,omitempty"`
	Node         *NodeState         `json:"node,omitempty"`
	ControlPlane *ControlPlaneState `json:"controlPlane,omitempty"`
	Secret       *SecretState       `json:"secret,omitempty"`
	Request      *Request           `json:"request,omitempty"`
	Lasted       time.Duration      `json:"lasted,omitempty"`
}

// Host is a machine as its operating system knows it.
type Host struct {
	Address string `json:"address"`
	Node    string `json:"node,omitempty"`
	Server  bool   `json:"server,omitempty"`
	// Founder is set on a server whose configuration names no server to join.
	Founder bool `json:"founder,omitempty"`
	// AuditLog is the path of its API server's audit log.
	AuditLog string `json:"auditLog,omitempty"`
}

// Member is an entry of etcd's member list.
type Member struct {
	ID uint64 `json:"id"`
	// Name is empty until the member has started.
	Name string `json:"name,omitempty"`
	// Address is the host part of its peer URL.
	Address string `json:"address,omitempty"`
	Learner bool   `json:"learner,omitempty"`
}

// View is one etcd process's own account of its cluster. A process that does not answer has the zero View.
type View struct {
	ClusterID uint64 `json:"clusterID,omitempty"`
	Self      uint64 `json:"self,omitempty"`
	Leader    uint64 `json:"leader,omitempty"`
	// Members is empty in a learner's view, because learners do not serve the list.
	Members []Member `json:"members,omitempty"`
}

// Stage is how far a Machine's deletion has come.
type Stage string

// The stages, in order. A Machine that is not being deleted has none.
const (
	// BeforeDrain lasts while pre-drain hooks hold the Machine.
	BeforeDrain Stage = "deleting"
	// Draining includes the wait for volumes to detach.
	Draining Stage = "draining"
	// Drained means that the drain has ended, timed out or been skipped.
	Drained Stage = "drained"
	// Gone means that the Machine no longer exists.
	Gone Stage = "gone"
)

// MachineState is what the invariants need to know of a Machine.
type MachineState struct {
	Server  bool   `json:"server,omitempty"`
	Version string `json:"version,omitempty"`
	Node    string `json:"node,omitempty"`
	Stage   Stage  `json:"stage,omitempty"`
	// Held is set while the control plane provider's own pre-terminate hook is on the Machine.
	Held bool `json:"held,omitempty"`
	// ForeignHooks are everyone else's deletion hooks.
	ForeignHooks []string `json:"foreignHooks,omitempty"`
	// Unhealthy is set while the Machine fails its health check.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// CertificatesExpiring is set once the control plane's spec asks to replace it for that reason.
	CertificatesExpiring bool `json:"certificatesExpiring,omitempty"`
	// MemberHealthy is set while its condition EtcdMemberHealthy is true.
	MemberHealthy bool `json:"memberHealthy,omitempty"`
	Paused        bool `json:"paused,omitempty"`
}

// NodeState is what the invariants need to know of a Node.
type NodeState struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready,omitempty"`
	// Excluded is set while the Node is labelled to be left out of load balancers.
	Excluded bool `json:"excluded,omitempty"`
	// Retired is set once RKE2 has been asked to remove the Node's member.
	Retired bool `json:"retired,omitempty"`
	Gone    bool `json:"gone,omitempty"`
}

// ControlPlaneState is the control plane's goal, and its own account of what holds it back.
type ControlPlaneState struct {
	Replicas int    `json:"replicas"`
	MaxSurge int    `json:"maxSurge"`
	Version  string `json:"version"`
	// InPlace is set if the spec asks for servers to be restarted rather than replaced.
	InPlace bool `json:"inPlace,omitempty"`
	// Template is a digest of the spec without its replicas.
	Template    string `json:"template"`
	Initialized bool   `json:"initialized,omitempty"`
	// Restore identifies the user's latest request to restore a snapshot, unless that was refused.
	Restore       string `json:"restore,omitempty"`
	RestoreForced bool   `json:"restoreForced,omitempty"`
	// Blocker is the reason of the condition that says why the control plane waits.
	Blocker string `json:"blocker,omitempty"`
	// EtcdHealthy is set while its condition EtcdClusterHealthy is true.
	EtcdHealthy bool `json:"etcdHealthy,omitempty"`
	// Paused is set while the control plane or its Cluster is paused.
	Paused bool `json:"paused,omitempty"`
}

// SecretState identifies the content of the token or of a CA without revealing it.
type SecretState struct {
	Name string `json:"name"`
	// Digest is empty once the Secret is gone.
	Digest string `json:"digest,omitempty"`
}

// Request is a successful write to an API server.
type Request struct {
	User     string `json:"user"`
	Verb     string `json:"verb"`
	Resource string `json:"resource"`
	Name     string `json:"name"`
}
