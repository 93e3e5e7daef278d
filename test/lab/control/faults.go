package control

import "k8s.io/apimachinery/pkg/types"

// Fault is something that goes wrong with a machine. Unless its comment says otherwise, it lasts until it is healed.
type Fault string

// The faults.
const (
	// PowerOff kills everything on the machine. Healing boots it from its disk.
	PowerOff Fault = "power-off"
	// KillEtcd kills etcd and keeps it from starting.
	KillEtcd Fault = "kill-etcd"
	// FreezeEtcd suspends etcd, so that its connections stay open and silent.
	FreezeEtcd Fault = "freeze-etcd"
	// StopKubelet stops heartbeats, pods' progress and port-forward.
	StopKubelet Fault = "stop-kubelet"
	// CutPeers breaks etcd's links to its peers, both ways. Clients still reach it.
	CutPeers Fault = "cut-peers"
	// MiscountPeers has etcd's metrics count each peer once too often, as they may after a join.
	MiscountPeers Fault = "miscount-peers"
	// RestartService restarts RKE2 and its control-plane pods on their old data, once.
	RestartService Fault = "restart-service"
	// Reboot powers the machine off and on, once. /run is emptied, and bootstrap data does not run again.
	Reboot Fault = "reboot"
	// ForceNewCluster restarts a server as the only member of its own etcd cluster, cut off from its old peers.
	// Healing restores only the links, over which those peers learn that they were removed.
	ForceNewCluster Fault = "force-new-cluster"
	// Freeze suspends everything on a real host.
	Freeze Fault = "freeze"
	// CutOff drops every packet to and from a real host.
	CutOff Fault = "cut-off"
)

// HostFaults lists the faults that a real host takes.
func HostFaults() []Fault { return []Fault{PowerOff, Reboot, Freeze, CutOff} }

// Faults lists those that a machine of the quick lab takes.
func Faults() []Fault {
	return []Fault{PowerOff, KillEtcd, FreezeEtcd, StopKubelet, CutPeers, MiscountPeers, RestartService, Reboot, ForceNewCluster}
}

// Stage is a point in a machine's first start at which it can be paused.
type Stage string

// The stages, in order. Workers pass only BeforeBoot; founders skip those from NamelessMember to LaggingLearner.
const (
	// BeforeBoot: powered on, with an address and a provider ID. The bootstrap data has not run.
	BeforeBoot Stage = "before-boot"
	// BeforeEtcd: RKE2 has its configuration and certificates, and has not touched etcd.
	BeforeEtcd Stage = "before-etcd"
	// NamelessMember: added as a learner; etcd has not started.
	NamelessMember Stage = "nameless-member"
	// NodeBeforeEtcd: like NamelessMember, with a Ready Node registered through the server that it joins.
	// Only a machine that is to pause here passes this stage.
	NodeBeforeEtcd Stage = "node-before-etcd"
	// Learner: etcd runs, has its name, and is not promoted.
	Learner Stage = "learner"
	// LaggingLearner: like Learner, cut off from its peers, with a Ready Node registered through the server that it
	// joins. Only a machine that is to pause here passes this stage.
	LaggingLearner Stage = "lagging-learner"
	// VoterWithoutNode: etcd votes; there is no API server and no Node.
	VoterWithoutNode Stage = "voter-without-node"
	// NodeWithoutRole: the Node is Ready, without RKE2's role labels and etcd annotations.
	NodeWithoutRole Stage = "node-without-role"
)

// Stages lists every Stage, in order.
func Stages() []Stage {
	return []Stage{BeforeBoot, BeforeEtcd, NamelessMember, NodeBeforeEtcd, Learner, LaggingLearner, VoterWithoutNode, NodeWithoutRole}
}

// Trap catches a machine that has not been powered on yet. Each trap catches one machine, and traps are used in the
// order in which they were set, so the zero Trap lets one machine pass unharmed.
type Trap struct {
	// Worker makes the trap wait for a worker rather than for a control-plane Machine.
	Worker bool `json:"worker,omitempty"`
	// PauseAt holds the machine at a stage until it is healed or advanced.
	PauseAt Stage `json:"pauseAt,omitempty"`
	// FailInstaller makes RKE2's installer exit with an error.
	FailInstaller bool `json:"failInstaller,omitempty"`
	// FailReset makes `rke2 server --cluster-reset` restore nothing, and still exit with 0.
	FailReset bool `json:"failReset,omitempty"`
	// SlowDownload makes its download count as taking 20 minutes, without waiting for them.
	SlowDownload bool `json:"slowDownload,omitempty"`
}

// TrapRequest sets a trap in a cluster, which need not exist yet.
type TrapRequest struct {
	Cluster types.NamespacedName `json:"cluster"`
	Trap    Trap                 `json:"trap"`
}

// FaultRequest names a fault of a Machine.
type FaultRequest struct {
	Machine types.NamespacedName `json:"machine"`
	Fault   Fault                `json:"fault"`
}

// AdvanceRequest moves a Machine's pause to a later stage.
type AdvanceRequest struct {
	Machine types.NamespacedName `json:"machine"`
	Stage   Stage                `json:"stage"`
}
