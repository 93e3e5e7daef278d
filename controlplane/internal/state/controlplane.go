// Package state holds the observed state of one control plane: plain values, free of secrets, from which every decision
// follows.
//
// A fact that could not be read is unknown, which differs from absent. The zero value of each such fact is unknown.
package state

import (
	"slices"
	"time"
)

// ControlPlane is everything that the planner may know at one instant.
type ControlPlane struct {
	Now       time.Time `json:"now"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`

	Paused   bool `json:"paused,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
	// Orphaning is true while the garbage collector removes the control plane's owner references from its Machines, so
	// that they stay.
	Orphaning bool `json:"orphaning,omitempty"`
	// Finalized is true of a deleted control plane that has no finalizer of ours.
	Finalized bool `json:"finalized,omitempty"`
	// Initialized is true if any record says that the cluster has started.
	Initialized bool `json:"initialized,omitempty"`

	Spec     Spec      `json:"spec"`
	Intent   Intent    `json:"intent,omitzero"`
	Cluster  Cluster   `json:"cluster"`
	Secrets  Secrets   `json:"secrets,omitzero"`
	Workload Workload  `json:"workload,omitzero"`
	Fleet    Fleet     `json:"fleet,omitzero"`
	Machines []Machine `json:"machines,omitempty"`

	// Skipped lists the reads that have not been made. The facts that they give are unknown.
	Skipped Reads `json:"skipped,omitempty"`
}

// Machine finds a Machine by name, or returns nil.
func (c *ControlPlane) Machine(name string) *Machine {
	if i := slices.IndexFunc(c.Machines, func(m Machine) bool { return m.Name == name }); i >= 0 {
		return &c.Machines[i]
	}
	return nil
}

// Reads is a set of the reads that are made only when the planner needs them.
type Reads uint8

const (
	// References gives Spec.Unrenderable, from Secrets and ConfigMaps that are in no cache.
	References Reads = 1 << iota
	// RolloutSlots gives Fleet.Taken, from every control plane of the manager.
	RolloutSlots
)

// Spec is what the user asks for, with defaults filled in.
type Spec struct {
	Replicas  int       `json:"replicas"`
	MaxSurge  int       `json:"maxSurge"`
	Version   string    `json:"version"`
	Datastore Datastore `json:"datastore,omitempty"`

	RolloutAfter time.Time `json:"rolloutAfter,omitzero"`
	// RolloutBeforeExpiry is how long before its certificates expire a server is replaced; zero is never.
	RolloutBeforeExpiry      time.Duration `json:"rolloutBeforeExpiry,omitempty"`
	Retries                  Retries       `json:"retries,omitzero"`
	ExcludeFromLoadBalancers bool          `json:"excludeFromLoadBalancers,omitempty"`

	Maintenance Maintenance    `json:"maintenance,omitzero"`
	Restore     RestoreRequest `json:"restore,omitzero"`

	// Template names the infrastructure template, as "Kind name".
	Template        string `json:"template,omitempty"`
	TemplateMissing bool   `json:"templateMissing,omitempty"`
	// Invalid says why no Machine can be built from the spec.
	Invalid string `json:"invalid,omitempty"`
	// Unrenderable says why a new server would get no bootstrap data.
	Unrenderable string `json:"unrenderable,omitempty"`
}

// Datastore is where the cluster keeps its data, and how we reach it.
type Datastore string

const (
	// ManagedEtcd runs on the servers, and we speak to its members.
	ManagedEtcd Datastore = ""
	// EtcdWithoutCredentials runs on the servers, but we cannot connect to it. We see it only through their Nodes, and
	// only RKE2 can remove a member.
	EtcdWithoutCredentials Datastore = "EtcdWithoutCredentials"
	// External has no members on the servers.
	External Datastore = "External"
)

// Retries limits how often a replacement that fails is replaced in turn.
type Retries struct {
	// Max is nil for no limit.
	Max    *int          `json:"max,omitempty"`
	Period time.Duration `json:"period,omitempty"`
	// MinHealthy is how long a replacement must last for its failure to count as a new problem.
	MinHealthy time.Duration `json:"minHealthy,omitempty"`
}

// Intent is what the controller wrote down before acting.
type Intent struct {
	// Initialized is true once the cluster's start is recorded in the annotation that survives `clusterctl move`.
	Initialized bool `json:"initialized,omitempty"`
	// NextMachine is the name of a Machine whose creation has begun.
	NextMachine string `json:"nextMachine,omitempty"`
	// NextMachineOutdated is true if the spec has changed since.
	NextMachineOutdated bool          `json:"nextMachineOutdated,omitempty"`
	Remediation         *Remediation  `json:"remediation,omitempty"`
	LastSnapshot        SavedSnapshot `json:"lastSnapshot,omitzero"`
	// Restore is the latest restore that began, and RestoreAnswered the time of the latest request that began one or
	// was refused.
	Restore         Restore   `json:"restore,omitzero"`
	RestoreAnswered time.Time `json:"restoreAnswered,omitzero"`
}

// Remediation records that a Machine was deleted for failing its health check. Its JSON is also the stored form.
type Remediation struct {
	Machine    string    `json:"machine"`
	Timestamp  time.Time `json:"timestamp"`
	RetryCount int       `json:"retryCount"`
}

// Cluster is the Cluster that owns the control plane.
type Cluster struct {
	// Name is empty while there is none.
	Name                string `json:"name,omitempty"`
	Deleting            bool   `json:"deleting,omitempty"`
	InfrastructureReady bool   `json:"infrastructureReady,omitempty"`
	HasEndpoint         bool   `json:"hasEndpoint,omitempty"`
	// FailureDomains are those that may hold servers.
	FailureDomains []string `json:"failureDomains,omitempty"`
	// PendingVersion is a version that the Cluster's topology is about to give the control plane.
	PendingVersion string `json:"pendingVersion,omitempty"`
	// Workers names the worker Machines and MachinePools. They are looked up only while the control plane is deleted.
	Workers []string `json:"workers,omitempty"`
}

// Secrets is the condition of the cluster's credentials.
type Secrets struct {
	// CAs lists the CAs that cannot be used.
	CAs []SecretFault `json:"authorities,omitempty"`
	// EtcdCAUnusable is true if one of them is the one that we need in order to ask etcd anything.
	EtcdCAUnusable bool `json:"etcdAuthorityUnusable,omitempty"`
	// Token is set if the join token cannot be used.
	Token      *SecretFault `json:"token,omitempty"`
	Kubeconfig Kubeconfig   `json:"kubeconfig,omitzero"`
}

// SecretFault is a Secret that is missing or, if Cause is set, malformed.
type SecretFault struct {
	Name  string `json:"name"`
	Cause string `json:"cause,omitempty"`
}

func (f SecretFault) String() string {
	if f.Cause != "" {
		return f.Cause
	}
	return "the Secret " + f.Name + " is missing"
}

// Kubeconfig is the administrator's kubeconfig Secret.
type Kubeconfig struct {
	Missing bool `json:"missing,omitempty"`
	// Ours is true if the control plane controls the Secret, and so must renew it.
	Ours bool `json:"ours,omitempty"`
	// Signable is true if the two CAs that it needs are at hand.
	Signable bool      `json:"signable,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
}

// Workload is what the workload cluster's API tells beyond its servers' Nodes.
type Workload struct {
	Connected bool `json:"connected,omitempty"`
	// LastContact is zero if this process has never reached the cluster.
	LastContact time.Time `json:"lastContact,omitzero"`
	// Attempted is false until this process has tried to connect.
	Attempted bool `json:"attempted,omitempty"`
	// Serving is true if RKE2 has started. It is looked up only while a first server is awaited.
	Serving bool `json:"serving,omitempty"`
	// ReadsEtcd is true if the API has served a read that needs a quorum.
	ReadsEtcd bool `json:"readsEtcd,omitempty"`
	// Answers is true if the API has just told its version, which needs no quorum. It is tried only while a restore is
	// requested.
	Answers bool `json:"answers,omitempty"`
	// ServingEndpoint is the Cluster's endpoint if an API server answers there. It is tried only before a first server
	// is created.
	ServingEndpoint string `json:"servingEndpoint,omitempty"`
	// Mismatches is what the servers said when last asked whether a new one could join. It is empty if none has answered.
	Mismatches Mismatches `json:"mismatches,omitzero"`
	// UnclaimedNodes are server Nodes to which no Machine refers.
	UnclaimedNodes []string `json:"unclaimedNodes,omitempty"`
	// DeletedNodes are those of them that a finalizer holds.
	DeletedNodes []string `json:"deletedNodes,omitempty"`
	// RemovedNodes are those of the others that still ask RKE2 to remove their member.
	RemovedNodes []string `json:"removedNodes,omitempty"`
	// Leftovers is looked up only at the end of a restore, and is nil if that failed.
	Leftovers *Leftovers `json:"leftovers,omitempty"`
	// Workers is looked up with Leftovers.
	Workers []Worker `json:"workers,omitempty"`
	// NodeUIDs maps the names of RemovedNodes and Leftovers to their UIDs, which are the precondition of their deletion.
	NodeUIDs map[string]string `json:"-"`
}

// Mismatches lists the token, CAs and hosts that a new server would use and the running ones do not accept.
type Mismatches struct {
	Token bool `json:"token,omitempty"`
	// CAs holds the suffixes of their Secrets' names.
	CAs []string `json:"cas,omitempty"`
	// Hosts are names that the servers' certificates do not cover.
	Hosts []string `json:"hosts,omitempty"`
}

// None reports whether nothing is known to be wrong.
func (m Mismatches) None() bool {
	return !m.Token && len(m.CAs) == 0 && len(m.Hosts) == 0
}

// Truth is a fact that may be unknown.
type Truth string

// The values of a Truth.
const (
	Unknown Truth = ""
	Yes     Truth = "Yes"
	No      Truth = "No"
)

// Known turns a fact that was read into a Truth.
func Known(fact bool) Truth {
	if fact {
		return Yes
	}
	return No
}
