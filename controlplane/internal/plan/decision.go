package plan

import (
	"fmt"
	"slices"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Decision is what to do about a snapshot, and why no more can be done.
type Decision struct {
	Upkeep Upkeep `json:"upkeep,omitzero"`
	// Step is the one disruptive thing to do now, if any.
	Step Step `json:"step,omitzero"`
	// Blockers is everything that holds a change back, the most urgent first.
	Blockers []Blocker `json:"blockers,omitempty"`
	// LookAgain is when to observe again if no watch fires first; zero is never.
	LookAgain time.Duration `json:"lookAgain,omitempty"`
	// View is how the planner understood the snapshot.
	View *View `json:"-"`
}

// Upkeep is work that cannot hurt the cluster, and so needs no second look and waits for no blocker.
type Upkeep struct {
	// SyncObjects brings finalizers, owners, hooks, metadata and timeouts in line with the spec.
	SyncObjects bool `json:"syncObjects,omitempty"`
	// IssueKubeconfig creates or renews the administrator's kubeconfig.
	IssueKubeconfig bool `json:"issueKubeconfig,omitempty"`
	// RecordInitialized copies an existing record of the cluster's start to where a move keeps it.
	RecordInitialized bool `json:"recordInitialized,omitempty"`
	// ForgetRemediation drops a remediation record that has served its purpose.
	ForgetRemediation bool `json:"forgetRemediation,omitempty"`
	// ForgetNextMachine drops the record of a creation that has finished.
	ForgetNextMachine bool `json:"forgetNextMachine,omitempty"`
	// Unhook names the Machines from which our hooks come off without regard for etcd, because it is being destroyed.
	Unhook []string `json:"unhook,omitempty"`
	// WaiveDrain names the Machines whose kubelets can never confirm a drain.
	WaiveDrain []string `json:"waiveDrain,omitempty"`
	// Disarm lists the alarms of members that are gone.
	Disarm []state.Alarm `json:"disarm,omitempty"`
}

// Action is a kind of step.
type Action string

// The actions.
const (
	MintAuthorities  Action = "MintAuthorities"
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
)

// Step is a change that must be planned again from live reads before it is made. Its zero value is no step.
type Step struct {
	Action Action `json:"action"`
	// Why is the step's cause, in words.
	Why string `json:"why,omitempty"`
	// Machine is the Machine acted on. For CreateMachine it is empty unless an earlier attempt chose a name.
	Machine string   `json:"machine,omitempty"`
	Member  state.ID `json:"member,omitempty"`
	// Via names the Machines whose members may carry out a removal or take leadership, the best first.
	Via           []string `json:"via,omitempty"`
	FailureDomain string   `json:"failureDomain,omitempty"`
	// Remediation is recorded before a Machine is deleted, or handed to the Machine that is created.
	Remediation *state.Remediation `json:"remediation,omitempty"`
	// DeleteNode asks ReleaseMachine to delete the Node, which Cluster API will not when every server is deleting.
	DeleteNode bool `json:"deleteNode,omitempty"`
}

// Same reports whether two steps do the same to the same thing.
func (s Step) Same(other Step) bool {
	return s.Action == other.Action && s.Machine == other.Machine && s.Member == other.Member
}

func (s Step) String() string {
	var what string
	switch s.Action {
	case MintAuthorities:
		what = "create the certificate authorities"
	case AdoptMachine:
		what = "adopt Machine " + s.Machine
	case CreateMachine:
		what = "create a Machine"
		if s.FailureDomain != "" {
			what += " in " + s.FailureDomain
		}
	case SweepMachine:
		what = "sweep the half-created Machine " + s.Machine
	case MarkInitialized:
		what = "mark the cluster initialized"
	case MoveLeader:
		what = "move etcd leadership away from " + s.Machine
	case DeleteMachine:
		what = "delete Machine " + s.Machine
	case ExcludeNode:
		what = "take " + s.Machine + " out of load balancers"
	case RemoveMember:
		what = "remove etcd member " + s.Member.String()
		if s.Machine != "" {
			what += " of " + s.Machine
		}
	case ReleaseMachine:
		what = "release Machine " + s.Machine
	case DeleteMachines:
		what = "delete every Machine"
	case RemoveFinalizers:
		what = "remove the finalizer"
	default:
		return "nothing"
	}
	if s.Why == "" {
		return what
	}
	return what + ": " + s.Why
}

// Blocker is one thing that holds a change back.
type Blocker struct {
	Reason controlplanev1.WaitReason `json:"reason"`
	// Machine is the Machine that it concerns, if one does.
	Machine string `json:"machine,omitempty"`
	// What is wrong, and Until is what ends the wait. Neither holds a duration, so that status is written only on change.
	What  string `json:"what"`
	Until string `json:"until"`
	// Since is zero where no fact says when it began.
	Since time.Time `json:"since,omitzero"`
}

func (b Blocker) String() string {
	return fmt.Sprintf("%s; waiting until %s", b.What, b.Until)
}

// verdict is a rule's outcome: a step, the reasons why there is none, or neither if the rule has nothing to do.
type verdict struct {
	step     Step
	blockers []Blocker
}

func take(step Step) verdict {
	return verdict{step: step}
}

func wait(blockers ...Blocker) verdict {
	return verdict{blockers: blockers}
}

func (v verdict) acts() bool {
	return v.step.Action != ""
}

// add keeps the first step and every distinct blocker.
func (d *Decision) add(v verdict) {
	if d.Step.Action == "" {
		d.Step = v.step
	}
	for _, blocker := range v.blockers {
		if !slices.Contains(d.Blockers, blocker) {
			d.Blockers = append(d.Blockers, blocker)
		}
	}
}
