package plan

import (
	"fmt"
	"slices"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Decision is what to do about a control plane, and why no more can be done.
type Decision struct {
	Upkeep Upkeep `json:"upkeep,omitzero"`
	// Step is the one disruptive thing to do now, if any.
	Step Step `json:"step,omitzero"`
	// Blockers is everything that holds a change back, the most urgent first.
	Blockers []Blocker `json:"blockers,omitempty"`
	// RequeueAfter is when to observe again if no watch fires first; zero is never.
	RequeueAfter time.Duration `json:"lookAgain,omitempty"`
	// View is how the planner understood the observed state.
	View *View `json:"-"`
}

// Upkeep is work that cannot hurt the cluster, and so needs no live read and waits for no blocker.
type Upkeep struct {
	// SyncObjects brings finalizers, owners, hooks, metadata and timeouts in line with the spec.
	SyncObjects bool `json:"syncObjects,omitempty"`
	// IssueKubeconfig creates or renews the administrator's kubeconfig.
	IssueKubeconfig bool `json:"issueKubeconfig,omitempty"`
	// RecordInitialized records the cluster's start in an annotation, which survives `clusterctl move`.
	RecordInitialized bool `json:"recordInitialized,omitempty"`
	// ForgetRemediation drops a remediation record that has served its purpose.
	ForgetRemediation bool `json:"forgetRemediation,omitempty"`
	// ForgetNextMachine drops the record of a creation that has finished.
	ForgetNextMachine bool `json:"forgetNextMachine,omitempty"`
	// Unhook names the Machines whose hooks are removed with no check of etcd, because etcd is being destroyed.
	Unhook []string `json:"unhook,omitempty"`
	// WaiveDrain names the Machines whose kubelets can never confirm a drain.
	WaiveDrain []string `json:"waiveDrain,omitempty"`
	// Disarm lists the alarms to clear: those of members that are gone, and NOSPACE once there is room again.
	Disarm []state.Alarm `json:"disarm,omitempty"`
	// ReleaseSlot lets another control plane roll.
	ReleaseSlot bool `json:"releaseSlot,omitempty"`
}

// Action is a kind of step.
type Action string

// The actions.
const (
	GenerateCAs      Action = "MintAuthorities" // Events and metrics carry this value.
	AdoptMachine     Action = "AdoptMachine"
	CreateMachine    Action = "CreateMachine"
	SweepMachine     Action = "SweepMachine"
	MarkInitialized  Action = "MarkInitialized"
	MoveLeader       Action = "MoveLeader"
	DeleteMachine    Action = "DeleteMachine"
	ExcludeNode      Action = "ExcludeNode"
	RemoveMember     Action = "RemoveMember"
	ReleaseMachine   Action = "ReleaseMachine"
	DeleteMachines   Action = "DeleteMachines"
	RemoveFinalizers Action = "RemoveFinalizers"

	AddPlaceholder    Action = "AddPlaceholder"
	RemovePlaceholder Action = "RemovePlaceholder"

	TakeSlot      Action = "TakeSlot"
	SaveSnapshot  Action = "SaveSnapshot"
	AskExtension  Action = "AskExtension"
	UpdateMachine Action = "UpdateMachine"
	RestartServer Action = "RestartServer"
	Defragment    Action = "Defragment"

	RefuseRestore  Action = "RefuseRestore"
	BeginRestore   Action = "BeginRestore"
	CopySnapshot   Action = "CopySnapshot"
	AdvanceRestore Action = "AdvanceRestore"
	DeleteNodes    Action = "DeleteNodes"
)

// Step is a change that must be planned again from live reads before it is made. Its zero value is no step.
type Step struct {
	Action Action `json:"action"`
	// Why is the step's cause, in words.
	Why string `json:"why,omitempty"`
	// Machine is the Machine acted on. For CreateMachine it is empty unless an earlier attempt chose a name.
	Machine string   `json:"machine,omitempty"`
	Member  state.ID `json:"member,omitempty"`
	// Via names the Machines whose members may carry out a removal, take leadership or give a snapshot, the best first.
	Via           []string `json:"via,omitempty"`
	FailureDomain string   `json:"failureDomain,omitempty"`
	// Remediation is recorded before a Machine is deleted, or handed to the Machine that is created.
	Remediation *state.Remediation `json:"remediation,omitempty"`
	// StopServer asks RemoveMember to tell the host first, so that its API server stops listening.
	StopServer bool `json:"stopServer,omitempty"`
	// DeleteNode asks ReleaseMachine to delete the Node, which Cluster API will not when every server is deleting.
	DeleteNode bool `json:"deleteNode,omitempty"`
	// Compact asks Defragment to drop etcd's history first.
	Compact bool `json:"compact,omitempty"`
	// Snapshot is the one that is restored, and Phase the one that the restore enters.
	Snapshot string                      `json:"snapshot,omitempty"`
	Phase    controlplanev1.RestorePhase `json:"phase,omitempty"`
	Nodes    []string                    `json:"nodes,omitempty"`
	// Workers names the Machines that a restore completes without.
	Workers []string `json:"workers,omitempty"`
}

// Same reports whether two steps do the same to the same thing.
func (s Step) Same(other Step) bool {
	return s.Action == other.Action && s.Machine == other.Machine && s.Member == other.Member &&
		s.Snapshot == other.Snapshot && s.Phase == other.Phase
}

func (s Step) String() string {
	if s.Why == "" {
		return s.What()
	}
	return s.What() + ": " + s.Why
}

// What is the step without its cause.
//
//nolint:funlen // It has one case for each action.
func (s Step) What() string {
	//exhaustive:enforce
	switch s.Action {
	case GenerateCAs:
		return "create the CAs"
	case AdoptMachine:
		return "adopt Machine " + s.Machine
	case CreateMachine:
		return "create a Machine" + optional(" in ", s.FailureDomain)
	case SweepMachine:
		return "sweep the half-created Machine " + s.Machine
	case MarkInitialized:
		return "mark the cluster initialized"
	case MoveLeader:
		return "move etcd leadership away from " + s.Machine
	case DeleteMachine:
		return "delete Machine " + s.Machine
	case ExcludeNode:
		return "take " + s.Machine + " out of load balancers"
	case RemoveMember:
		return "remove etcd member " + s.Member.String() + optional(" of ", s.Machine)
	case ReleaseMachine:
		return "release Machine " + s.Machine
	case DeleteMachines:
		return "delete every Machine"
	case RemoveFinalizers:
		return "remove the finalizer"
	case AddPlaceholder:
		return "add a placeholder learner to etcd"
	case RemovePlaceholder:
		return "remove the placeholder learner from etcd"
	case TakeSlot:
		return "take a rollout slot"
	case SaveSnapshot:
		return "save a snapshot"
	case AskExtension:
		return "ask the runtime extension about Machine " + s.Machine
	case UpdateMachine:
		return "update Machine " + s.Machine + " in place"
	case RestartServer:
		return "restart RKE2 on " + s.Machine
	case Defragment:
		return "defragment the etcd member of " + s.Machine
	case RefuseRestore:
		return "refuse to restore " + s.Snapshot
	case BeginRestore:
		return "verify " + s.Snapshot + " and begin to restore it"
	case CopySnapshot:
		return "store a new copy of " + s.Snapshot
	case AdvanceRestore:
		return fmt.Sprintf("move the restore of %s on to %s", s.Snapshot, s.Phase)
	case DeleteNodes:
		return "delete the Nodes " + some(s.Nodes)
	}
	return "nothing"
}

func optional(preposition, name string) string {
	if name == "" {
		return ""
	}
	return preposition + name
}

// Blocker is one thing that holds a change back.
type Blocker struct {
	Reason controlplanev1.WaitReason `json:"reason"`
	// Action is the step that has failed, if one has.
	Action Action `json:"action,omitempty"`
	// Machine is the Machine that it concerns, if one does.
	Machine string `json:"machine,omitempty"`
	// What is wrong, and Until is what ends the wait. Neither holds a duration, so that status is written only on change.
	What  string `json:"what"`
	Until string `json:"until"`
	// Since is zero where no fact says when it began.
	Since time.Time `json:"since,omitzero"`

	// needs is the read that would end the wait.
	needs state.Reads
}

// Running is the blocker for a step that goes on in the background.
func Running(step Step) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitStepRunning,
		What:   "the controller has begun to " + step.What(),
		Until:  "that has ended",
	}
}

// awaitRead blocks a step that depends on a read which was skipped.
func (v *View) awaitRead(read state.Reads) []Blocker {
	if v.Skipped&read == 0 {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitStepQueued,
		What:   "a fact that the step needs is unknown",
		Until:  "it has been read",
		needs:  read,
	}}
}

// Needs returns the skipped reads that the decision waits for. The caller makes them, and decides again.
func (d *Decision) Needs() state.Reads {
	var needs state.Reads
	for _, blocker := range d.Blockers {
		needs |= blocker.needs
	}
	return needs
}

func (b Blocker) String() string {
	return fmt.Sprintf("%s; waiting until %s", b.What, b.Until)
}

// result is what a rule returns: a step, the reasons why there is none, or neither if the rule has nothing to do.
type result struct {
	step     Step
	blockers []Blocker
}

func take(step Step) result {
	return result{step: step}
}

func wait(blockers ...Blocker) result {
	return result{blockers: blockers}
}

func (v result) acts() bool {
	return v.step.Action != ""
}

// idle is true of a rule that has nothing to do, and nothing to wait for.
func (v result) idle() bool {
	return !v.acts() && len(v.blockers) == 0
}

// add merges a rule's result into the decision. It keeps the first step and every distinct blocker.
func (d *Decision) add(v result) {
	if d.Step.Action == "" {
		d.Step = v.step
	}
	for _, blocker := range v.blockers {
		if !slices.Contains(d.Blockers, blocker) {
			d.Blockers = append(d.Blockers, blocker)
		}
	}
}
