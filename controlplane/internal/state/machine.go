package state

import (
	"slices"
	"time"
)

// Machine is a control-plane Machine, with what its Node and its etcd say.
type Machine struct {
	Name          string    `json:"name"`
	Created       time.Time `json:"created"`
	FailureDomain string    `json:"failureDomain,omitempty"`
	// Version is what the Machine was asked to run, and KubeletVersion what it reports.
	Version        string `json:"version"`
	KubeletVersion string `json:"kubeletVersion,omitempty"`

	// Paused is true if the Machine itself has the paused annotation.
	Paused bool `json:"paused,omitempty"`
	// Orphan is true if nothing controls the Machine.
	Orphan bool `json:"orphan,omitempty"`
	// Foreign names the Machine's other controller or bootstrap provider, as a clause.
	Foreign string `json:"foreign,omitempty"`

	// Differences are the fields of the spec that differ from what the Machine was made from.
	Differences []string `json:"differences,omitempty"`
	// Conflicts are the differences for which RKE2 would refuse a new server beside this one.
	Conflicts          []string  `json:"conflicts,omitempty"`
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`

	// Bootstrapped is true once the Machine has bootstrap data. From then on its host may be running.
	Bootstrapped bool `json:"bootstrapped,omitempty"`
	Provisioned  bool `json:"provisioned,omitempty"`
	// Pending is the bootstrap or infrastructure provider's message about what it waits for.
	Pending    string     `json:"pending,omitempty"`
	BootReport BootReport `json:"bootReport,omitzero"`
	Addresses  []string   `json:"addresses,omitempty"`
	// JoinAddress is where others would reach this server under the spec's registration method.
	JoinAddress string `json:"joinAddress,omitempty"`

	// Ready and Available are Cluster API's conditions. They are counted in status, and no step depends on them.
	Ready     bool `json:"ready,omitempty"`
	Available bool `json:"available,omitempty"`

	// Unhealthy is true if a MachineHealthCheck asks for the Machine's remediation.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// RemediateFirst and DeleteFirst are set by the user's annotations that ask for this Machine to go first.
	RemediateFirst bool         `json:"remediateFirst,omitempty"`
	DeleteFirst    bool         `json:"deleteFirst,omitempty"`
	Replaces       *Remediation `json:"replaces,omitempty"`

	// Defragmenting is true while this process waits for the defragmentation of the Machine's member.
	Defragmenting bool `json:"defragmenting,omitempty"`

	Update   Update       `json:"update,omitzero"`
	Hooks    Hooks        `json:"hooks,omitzero"`
	Deletion Deletion     `json:"deletion,omitzero"`
	Node     Node         `json:"node,omitzero"`
	Etcd     MemberStatus `json:"etcd,omitzero"`
}

// Deleting reports whether the Machine has been deleted.
func (m *Machine) Deleting() bool {
	return m.Deletion.Phase != NotDeleting
}

// Updating reports whether a runtime extension may be stopping the server's processes.
func (m *Machine) Updating() bool {
	return m.Update.Stage == UpdateRunning
}

// HandedOver reports whether an update in place has begun, whether or not it may stop anything yet.
func (m *Machine) HandedOver() bool {
	return m.Updating() || m.Update.Stage == UpdatePreparing || m.Update.Stage == UpdatePrepared
}

// Update is the state of a Machine's in-place update.
type Update struct {
	Stage UpdateStage `json:"stage,omitempty"`
	// Detail says why the change was declined or has failed, or how the update is going.
	Detail string `json:"detail,omitempty"`
	// Last is when the latest update that succeeded began.
	Last time.Time `json:"last,omitzero"`
}

// UpdateStage is empty for a Machine that needs no change, or one that only its replacement can make.
type UpdateStage string

// The stages, in order. Only Drover's updater tells when it is preparing, is prepared and has failed.
const (
	UpdateUnasked   UpdateStage = "Unasked"
	UpdateApproved  UpdateStage = "Approved"
	UpdatePreparing UpdateStage = "Preparing"
	UpdatePrepared  UpdateStage = "Prepared"
	UpdateRunning   UpdateStage = "Running"
	UpdateFailed    UpdateStage = "Failed"
)

// Hooks are the deletion hooks on a Machine.
type Hooks struct {
	Member       bool `json:"member,omitempty"`
	LoadBalancer bool `json:"loadBalancer,omitempty"`
	// ForeignPreDrain and ForeignPreTerminate belong to other controllers.
	ForeignPreDrain     []string `json:"foreignPreDrain,omitempty"`
	ForeignPreTerminate []string `json:"foreignPreTerminate,omitempty"`
}

// Deletion is how far Cluster API has come with deleting a Machine.
type Deletion struct {
	Phase Phase     `json:"phase,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Detail is Cluster API's own message, which names the pods and budgets that hold a drain.
	Detail      string `json:"detail,omitempty"`
	DrainWaived bool   `json:"drainWaived,omitempty"`
	// HostGone is true once the infrastructure machine is gone. Its name and address may be another Machine's by now.
	HostGone bool `json:"hostGone,omitempty"`
	// Deadline is when Cluster API gives up the drain or the wait for volumes that is under way, or zero if never.
	Deadline time.Time `json:"deadline,omitzero"`
	// TimedOut names what it has given up, if anything: "drain" or "wait for volumes".
	TimedOut string `json:"timedOut,omitempty"`
}

// Phase is a stage of a Machine's deletion.
type Phase string

// The phases, in order.
const (
	NotDeleting  Phase = ""
	PreDrain     Phase = "PreDrain"
	Draining     Phase = "Draining"
	PreTerminate Phase = "PreTerminate"
	Terminating  Phase = "Terminating"
)

// Node is the Node to which a Machine refers.
type Node struct {
	// Name is empty until the Machine has a NodeRef.
	Name    string    `json:"name,omitempty"`
	Exists  Truth     `json:"exists,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// Ready is unknown if the kubelet has stopped reporting.
	Ready Truth `json:"ready,omitempty"`
	// Pods holds each static pod that the server should run.
	Pods []Pod `json:"pods,omitempty"`
	// Annotated is whether the Node carries the annotations of its Machine's configuration.
	Annotated Truth `json:"annotated,omitempty"`
	// RemovalRequested is true if the Node has the annotation that asks RKE2 to remove its member.
	RemovalRequested bool `json:"removalRequested,omitempty"`
}

// PodReady reports whether a component's static pod is known to be ready.
func (n *Node) PodReady(component Component) bool {
	return slices.Contains(n.Pods, Pod{Component: component, Ready: Yes})
}

// Component is a static pod of a server.
type Component string

// The components, in the order in which their failure matters.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
)

// Pod is one static pod.
type Pod struct {
	Component Component `json:"component"`
	Ready     Truth     `json:"ready,omitempty"`
	// Problem says why it is not known to be ready.
	Problem string `json:"problem,omitempty"`
}

// BootReport is the bootstrap provider's report on a host that has no Node. It is quoted, and no step depends on it.
type BootReport struct {
	Failed bool `json:"failed,omitempty"`
	// Message gives the cause of the failure, or says since when the host has been silent.
	Message string `json:"message,omitempty"`
}
