package plan

// A guard gives every reason that it has against a step. The subject is the server that would leave, if one would.
type guard struct {
	name  string
	check func(v *View, subject *Server) []Blocker
}

// policy lists the guards that stand before each kind of step.
type policy struct {
	// beforeAnyStep stands before every step but the teardown.
	beforeAnyStep []guard
	// beforeFirstMachine stands before the first Machine.
	beforeFirstMachine []guard
	// beforeInitialized stands before counting the cluster as started by a server.
	beforeInitialized []guard
	// beforeAddMachine stands before each later Machine, with either toGrow or, while a repair is under way, toReplace.
	beforeAddMachine, beforeScaleUp, beforeReplacement []guard
	// beforeDeleteMachine stands before deleting a Machine for a rollout or a scale-down.
	beforeDeleteMachine []guard
	// beforeRemediate stands before deleting an unhealthy Machine, and toRepair too if the cluster may depend on it.
	beforeRemediate, beforeRemediateVoter []guard
	// beforeLoseVoter stands before giving up a server that the cluster may depend on: once before its Machine is deleted,
	// and again before its member is removed.
	beforeLoseVoter []guard
	// beforeRemoveMember stands, with toLeave, before removing such a server's member.
	beforeRemoveMember []guard
	// beforeRemoveDeadMember stands before removing, without any of those, a member that the leader does not hear from.
	beforeRemoveDeadMember []guard
	// beforeLoseLeader stands last before a deletion or a removal. Moving leadership answers it.
	beforeLoseLeader []guard
	// beforeRemoveStrayMember stands before removing a member that no Machine is known to own.
	beforeRemoveStrayMember []guard
	// beforeRemoveHook stands before letting a deleted Machine be powered off.
	beforeRemoveHook []guard
	// beforeRolloutStep stands before a rollout turns to its next server.
	beforeRolloutStep []guard
	// beforeStopMember stands before stopping a member that stays, for an update in place or a defragmentation.
	beforeStopMember []guard
	// beforeRestore stands before the first deletion of a restore, and toRefound before its first new Machine.
	beforeRestore, beforeRestoredMachine []guard
}

// shipped is the policy. Without any one guard the explorer finds a counterexample, but for those with a comment: they
// serve the end that it states, and not an invariant of the model.
var shipped = &policy{
	beforeAnyStep: []guard{
		{"cluster-ready", clusterReady},          // Cluster API's contract
		{"no-foreign-machine", noForeignMachine}, // parity with KCP
		{"servers-agree", serversAgree},
		{"most-servers-listed", mostServersListed},
	},
	beforeFirstMachine: []guard{
		{"sole-founder", soleFounder},
		{"buildable", buildable},
	},
	beforeInitialized: []guard{
		{"founder-stays", founderStays},
	},
	beforeAddMachine: []guard{
		{"buildable", buildable},
		{"joinable", joinable},
		{"topology-settled", topologySettled}, // parity with KCP
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"all-joined", allJoined},
	},
	beforeScaleUp: []guard{
		{"others-healthy", othersHealthy},
	},
	beforeReplacement: []guard{
		{"a-healthy-server-remains", aHealthyServerRemains}, // parity with KCP: the static pods
		{"quorum-with-newcomer", quorumWithNewcomer},        // parity with KCP
	},
	beforeDeleteMachine: []guard{
		{"joinable", joinable},
		{"replaceable", replaceable},
		{"topology-settled", topologySettled}, // parity with KCP
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"others-healthy", othersHealthy},
	},
	beforeRemediate: []guard{
		{"members-known", membersKnown},
	},
	beforeRemediateVoter: []guard{
		{"one-repair-at-a-time", oneRepairAtATime},
	},
	beforeLoseVoter: []guard{
		{"nobody-joining", nobodyJoining},
		{"not-the-last-voter", notTheLastVoter},
		{"quorum-remains", quorumRemains},
		{"peers-healthy", peersHealthy},                     // a margin beyond quorum
		{"a-healthy-server-remains", aHealthyServerRemains}, // parity with KCP: the static pods
	},
	beforeRemoveMember: []guard{
		{"drained", drained},
		{"no-foreign-hook", noForeignHook},
		{"previous-leaver-gone", previousLeaverGone},
	},
	beforeRemoveDeadMember: []guard{
		{"node-confirms-failure", nodeConfirmsFailure},
	},
	beforeLoseLeader: []guard{
		{"not-the-leader", notTheLeader},
	},
	beforeRemoveStrayMember: []guard{
		{"nobody-could-own-it", nobodyCouldOwnIt},
	},
	beforeRemoveHook: []guard{
		{"drained", drained},
		{"no-foreign-hook", noForeignHook},
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
	},
	beforeRolloutStep: []guard{
		{"inside-window", insideWindow},
		{"slot-free", slotFree},
	},
	beforeStopMember: []guard{
		{"quorum-while-paused", quorumWhilePaused},
	},
	beforeRestore: []guard{
		{"cluster-ready", clusterReady},          // Cluster API's contract
		{"no-foreign-machine", noForeignMachine}, // parity with KCP
		{"buildable", buildable},
		{"quorum-stays-lost", quorumStaysLost}, // a margin: an election looks like a loss
	},
	beforeRestoredMachine: []guard{
		{"old-servers-gone", oldServersGone},
	},
}

// check asks every guard, so that the operator learns of all blockers at once.
func (v *View) check(guards []guard, subject *Server) []Blocker {
	var blockers []Blocker
	for _, g := range guards {
		blockers = append(blockers, g.check(v, subject)...)
	}
	return blockers
}
