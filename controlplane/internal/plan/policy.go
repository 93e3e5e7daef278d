package plan

// A guard gives every reason that it has against a step. The subject is the server that would leave, if one would.
type guard struct {
	name   string
	object func(v *View, subject *Server) []Blocker
}

// policy lists the guards that stand before each kind of step.
type policy struct {
	// toChange stands before every step but the teardown.
	toChange []guard
	// toFound stands before the first Machine.
	toFound []guard
	// toInitialize stands before counting the cluster as started by a server.
	toInitialize []guard
	// toAdd stands before each later Machine, with either toGrow or, while a repair is under way, toReplace.
	toAdd, toGrow, toReplace []guard
	// toRetire stands before deleting a Machine for a rollout or a scale-down.
	toRetire []guard
	// toDiagnose stands before deleting an unhealthy Machine, and toRepair too if the cluster may depend on it.
	toDiagnose, toRepair []guard
	// toLeave stands before giving up a server that the cluster may depend on: once before its Machine is deleted,
	// and again before its member is removed.
	toLeave []guard
	// toRemove stands, with toLeave, before removing such a server's member.
	toRemove []guard
	// toBury stands before removing, without any of those, a member that the leader does not hear from.
	toBury []guard
	// toStepDown stands last before a deletion or a removal. Moving leadership answers it.
	toStepDown []guard
	// toPrune stands before removing a member that no Machine is known to own.
	toPrune []guard
	// toRelease stands before letting a deleted Machine be powered off.
	toRelease []guard
	// toBegin stands before a rollout turns to its next server.
	toBegin []guard
	// toPause stands before stopping a member that stays, for an update in place or a defragmentation.
	toPause []guard
	// toRestore stands before the first deletion of a restore, and toRefound before its first new Machine.
	toRestore, toRefound []guard
}

// shipped is the policy. Without any one guard the explorer finds a counterexample, but for those with a comment: they
// serve the end that it states, and not an invariant of the model.
var shipped = &policy{
	toChange: []guard{
		{"cluster-ready", clusterReady},          // Cluster API's contract
		{"no-foreign-machine", noForeignMachine}, // parity with KCP
		{"servers-agree", serversAgree},
		{"most-servers-listed", mostServersListed},
	},
	toFound: []guard{
		{"sole-founder", soleFounder},
		{"buildable", buildable},
	},
	toInitialize: []guard{
		{"founder-stays", founderStays},
	},
	toAdd: []guard{
		{"buildable", buildable},
		{"joinable", joinable},
		{"topology-settled", topologySettled}, // parity with KCP
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"all-joined", allJoined},
	},
	toGrow: []guard{
		{"others-healthy", othersHealthy},
	},
	toReplace: []guard{
		{"a-healthy-server-remains", aHealthyServerRemains}, // parity with KCP: the static pods
		{"quorum-with-newcomer", quorumWithNewcomer},        // parity with KCP
	},
	toRetire: []guard{
		{"joinable", joinable},
		{"replaceable", replaceable},
		{"topology-settled", topologySettled}, // parity with KCP
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"others-healthy", othersHealthy},
	},
	toDiagnose: []guard{
		{"members-known", membersKnown},
	},
	toRepair: []guard{
		{"one-repair-at-a-time", oneRepairAtATime},
	},
	toLeave: []guard{
		{"nobody-joining", nobodyJoining},
		{"not-the-last-voter", notTheLastVoter},
		{"quorum-remains", quorumRemains},
		{"peers-fit", peersFit},                             // a margin beyond quorum
		{"a-healthy-server-remains", aHealthyServerRemains}, // parity with KCP: the static pods
	},
	toRemove: []guard{
		{"drained", drained},
		{"no-foreign-hook", noForeignHook},
		{"previous-leaver-gone", previousLeaverGone},
	},
	toBury: []guard{
		{"second-witness", secondWitness},
	},
	toStepDown: []guard{
		{"not-the-leader", notTheLeader},
	},
	toPrune: []guard{
		{"nobody-could-own-it", nobodyCouldOwnIt},
	},
	toRelease: []guard{
		{"drained", drained},
		{"no-foreign-hook", noForeignHook},
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
	},
	toBegin: []guard{
		{"inside-window", insideWindow},
		{"slot-free", slotFree},
	},
	toPause: []guard{
		{"quorum-while-paused", quorumWhilePaused},
	},
	toRestore: []guard{
		{"cluster-ready", clusterReady},          // Cluster API's contract
		{"no-foreign-machine", noForeignMachine}, // parity with KCP
		{"buildable", buildable},
		{"quorum-stays-lost", quorumStaysLost}, // a margin: an election looks like a loss
	},
	toRefound: []guard{
		{"old-servers-gone", oldServersGone},
	},
}

// check asks every guard, so that the operator learns of all blockers at once.
func (v *View) check(guards []guard, subject *Server) []Blocker {
	var blockers []Blocker
	for _, g := range guards {
		blockers = append(blockers, g.object(v, subject)...)
	}
	return blockers
}
