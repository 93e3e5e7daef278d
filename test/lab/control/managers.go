package control

import "time"

// The providers that a lab runs by default, as named by the label cluster.x-k8s.io/provider.
const (
	CoreProvider         = "cluster-api"
	BootstrapProvider    = "bootstrap-rke2"
	ControlPlaneProvider = "control-plane-rke2"
)

// ManagerAction is something done to a provider's process.
type ManagerAction string

// The actions. Each returns once it has taken effect; those that start a manager return once it is ready.
const (
	// KillManager sends SIGKILL and starts the manager again.
	KillManager ManagerAction = "kill"
	// RestartManager sends SIGTERM and starts the manager again.
	RestartManager ManagerAction = "restart"
	// StopManager sends SIGTERM and leaves the manager stopped, its webhooks too.
	StopManager ManagerAction = "stop"
	// StartManager starts a stopped manager.
	StartManager ManagerAction = "start"
)

// ManagerRequest asks for an action on a provider's process.
type ManagerRequest struct {
	Provider string        `json:"provider"`
	Action   ManagerAction `json:"action"`
}

// Interference disturbs a manager's traffic to the management cluster. The zero value disturbs nothing.
type Interference struct {
	// KillAfterWritesIn names a namespace. Each write there that changes an object is committed, and then kills the
	// manager before it sees the reply. The manager starts again at once. Events and a repeated status are spared.
	KillAfterWritesIn string `json:"killAfterWritesIn,omitempty"`
	// LoseRepliesIn names a namespace. Each such write there is committed, and answered with status 500.
	LoseRepliesIn string `json:"loseRepliesIn,omitempty"`
	// RefuseWritesIn names a namespace. The first attempt at each write there, Events aside, is answered
	// with status 500 and not committed.
	RefuseWritesIn string `json:"refuseWritesIn,omitempty"`
	// DelayWatchOf names a resource, such as "machines", whose watch events arrive WatchDelay late. It affects every
	// namespace, because a watch is ordered.
	DelayWatchOf string        `json:"delayWatchOf,omitempty"`
	WatchDelay   time.Duration `json:"watchDelay,omitempty"`
}

// InterferenceRequest replaces a provider's Interference.
type InterferenceRequest struct {
	Provider     string       `json:"provider"`
	Interference Interference `json:"interference"`
}

// Manager is the state of a provider's process.
type Manager struct {
	Provider string `json:"provider"`
	// PID is 0 while it is not running.
	PID   int  `json:"pid"`
	Ready bool `json:"ready"`
	// Starts counts how often it has been started, and Crashes how often it has ended by itself.
	Starts  int `json:"starts"`
	Crashes int `json:"crashes"`
	// Disturbed counts the writes that an Interference has hit.
	Disturbed int    `json:"disturbed"`
	Log       string `json:"log"`
	// Diagnostics is the address of its metrics endpoint.
	Diagnostics string `json:"diagnostics"`
}

// Providers says where the bootstrap and control-plane providers come from.
type Providers struct {
	// Repository is a clusterctl repository with folders such as bootstrap-rke2/v1.0.0. The newest version is used.
	Repository string `json:"repository"`
	// Managers maps a provider to the binary that stands for its image. The default is the drover next to the lab's binary.
	Managers map[string]string `json:"managers,omitempty"`
	// Reinstall has an upgrade delete the two providers and install them anew, which keeps their CRDs and objects.
	Reinstall bool `json:"reinstall,omitempty"`
}
