package plan

// A guard returns every reason why a step may not be taken yet. The subject is the server that the step is about, if
// any.
type guard struct {
	name  string
	check func(v *View, subject *Server) []Blocker
}

// A gate is a point at which a rule asks its guards.
type gate int

const (
	// beforeAnyStep is skipped only by a teardown and a restore.
	beforeAnyStep gate = iota
	// beforeAdopt applies to a Machine that nothing controls.
	beforeAdopt
	// beforeGenerateCAs applies to a cluster that has neither its CAs nor a Machine.
	beforeGenerateCAs
	// beforeFirstMachine applies to the Machine that starts the cluster.
	beforeFirstMachine
	// beforeInitialized applies to the server that would make the cluster count as started.
	beforeInitialized
	// beforeConverge applies to all scaling and rolling.
	beforeConverge
	// beforeRest lists what is still wrong once there is nothing left to scale or roll.
	beforeRest
	// beforeAddMachine applies to every later Machine, with beforeScaleUp or, during a repair, beforeReplacement.
	beforeAddMachine
	beforeScaleUp
	beforeReplacement
	// duringRollout applies to replacing or updating an outdated server, once the number of servers is right.
	duringRollout
	// beforeRolloutStep applies when a rollout turns to its next server.
	beforeRolloutStep
	// beforeDeleteMachine applies to a deletion for a rollout or a scale-down.
	beforeDeleteMachine
	// beforeDeleteUnjoined applies to the deletion of a Machine that became outdated before it had joined.
	beforeDeleteUnjoined
	// beforeRemediate applies to the deletion of an unhealthy Machine, and beforeRemediateVoter as well if the cluster
	// may depend on it.
	beforeRemediate
	beforeRemediateVoter
	// beforeLoseVoter applies twice to a server that the cluster may depend on: before its Machine is deleted, and
	// before its member is removed.
	beforeLoseVoter
	// beforeLoseLeader comes last before a deletion, a removal or a stop. Moving leadership satisfies it.
	beforeLoseLeader
	// duringDeletion applies to every step of a deleted Machine.
	duringDeletion
	// beforeExcludeNode applies to taking a deleted server out of load balancers.
	beforeExcludeNode
	// beforeRemoveMember applies, with beforeLoseVoter, to the member of a deleted Machine.
	beforeRemoveMember
	// beforeRemoveDeadMember applies instead of those two if the member is Down.
	beforeRemoveDeadMember
	// beforeRemoveStrayMember applies to a member that no Machine is known to own.
	beforeRemoveStrayMember
	// beforeRemoveHook applies to letting Cluster API power a deleted Machine off.
	beforeRemoveHook
	// beforeStopMember applies to an update in place, which stops a member that stays.
	beforeStopMember
	// beforeDefragment applies to the member that would be defragmented.
	beforeDefragment
	// beforeHandOver applies to giving a server to Drover's updater, and beforeRestart both then and before it stops.
	beforeHandOver
	beforeRestart
	// beforeRestore applies to the start of a restore, duringRestore to each of its steps, beforeRestoredMachine to its
	// first new Machine, and beforeDeleteOldNodes to that server once it runs.
	beforeRestore
	duringRestore
	beforeRestoredMachine
	beforeDeleteOldNodes
	// duringTeardown applies to every step of a deleted control plane, and beforeDeleteAllMachines to its servers.
	duringTeardown
	beforeDeleteAllMachines

	gateCount
)

// policy lists the guards at each gate.
type policy [gateCount][]guard

// shipped is Drover's policy. The tests show that each guard is needed: without it, the explorer finds a counterexample
// or, if the model does not cover the guard's purpose, a scenario changes.
var shipped = &policy{
	beforeAnyStep: {
		{"cluster-ready", clusterReady},
		{"no-foreign-machine", noForeignMachine},
		{"servers-agree", serversAgree},
		{"most-servers-listed", mostServersListed},
		{"not-defragmenting", notDefragmenting},
	},
	beforeAdopt: {
		{"not-paused", notPaused},
	},
	beforeGenerateCAs: {
		{"endpoint-unused", endpointUnused},
	},
	beforeFirstMachine: {
		{"endpoint-unused", endpointUnused},
		{"sole-founder", soleFounder},
		{"buildable", buildable},
	},
	beforeInitialized: {
		{"founder-stays", founderStays},
	},
	beforeConverge: {
		{"valid-spec", validSpec},
	},
	beforeRest: {
		{"members-known", membersKnown},
		{"others-healthy", othersHealthy},
		{"secrets-usable", secretsUsable},
		{"join-accepted", joinAccepted},
	},
	beforeAddMachine: {
		{"buildable", buildable},
		{"joinable", joinable},
		{"join-accepted", joinAccepted},
		{"topology-settled", topologySettled},
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"all-joined", allJoined},
	},
	beforeScaleUp: {
		{"old-nodes-gone", oldNodesGone},
		{"others-healthy", othersHealthy},
	},
	beforeReplacement: {
		{"a-healthy-server-remains", aHealthyServerRemains},
		{"quorum-with-newcomer", quorumWithNewcomer},
	},
	duringRollout: {
		{"no-failed-update", noFailedUpdate},
	},
	beforeRolloutStep: {
		{"not-paused", notPaused},
		{"not-held", notHeld},
		{"inside-window", insideWindow},
		{"slot-free", slotFree},
	},
	beforeDeleteMachine: {
		{"not-paused", notPaused},
		{"slot-free", slotFreeToFinish},
		{"joinable", joinable},
		{"join-accepted", joinAccepted},
		{"replaceable", replaceable},
		{"topology-settled", topologySettled},
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"others-healthy", othersHealthy},
	},
	beforeDeleteUnjoined: {
		{"not-paused", notPaused},
		{"buildable", buildable},
		{"joinable", joinable},
		{"join-accepted", joinAccepted},
		{"members-known", membersKnown},
	},
	beforeRemediate: {
		{"not-paused", notPaused},
		{"retries-left", retriesLeft},
		{"topology-settled", topologySettled},
		{"members-known", membersKnown},
	},
	beforeRemediateVoter: {
		{"one-repair-at-a-time", oneRepairAtATime},
		{"replacements-joined", replacementsJoined},
		{"join-accepted", joinAccepted},
	},
	beforeLoseVoter: {
		{"nobody-joining", nobodyJoining},
		{"not-the-last-voter", notTheLastVoter},
		{"quorum-remains", quorumRemains},
		{"peers-healthy", peersHealthy},
		{"a-healthy-server-remains", aHealthyServerRemains},
	},
	beforeLoseLeader: {
		{"not-the-leader", notTheLeader},
	},
	duringDeletion: {
		{"not-paused", notPaused},
	},
	beforeExcludeNode: {
		{"another-server-balanced", anotherServerBalanced},
	},
	beforeRemoveMember: {
		{"drained", drained},
		{"no-foreign-hook", noForeignHook},
		{"previous-leaver-gone", previousLeaverGone},
	},
	beforeRemoveDeadMember: {
		{"node-confirms-failure", nodeConfirmsFailure},
	},
	beforeRemoveStrayMember: {
		{"nobody-could-own-it", nobodyCouldOwnIt},
		{"quorum-remains", quorumRemains},
	},
	beforeRemoveHook: {
		{"drained", drained},
		{"no-foreign-hook", noForeignHook},
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"cannot-join", cannotJoin},
	},
	beforeStopMember: {
		{"not-paused", notPaused},
		{"quorum-while-paused", quorumWhilePaused},
	},
	beforeDefragment: {
		{"not-paused", notPaused},
		{"inside-window", unlessOutOfSpace(insideWindow)},
		{"others-healthy", unlessOutOfSpace(allHealthy)},
		{"quorum-while-paused", quorumUnlessLastResort},
	},
	beforeHandOver: {
		{"buildable", buildable},
		{"joinable", joinable},
		{"topology-settled", topologySettled},
	},
	beforeRestart: {
		{"not-paused", notPaused},
		{"members-known", membersKnown},
		{"no-unowned-member", noUnownedMember},
		{"deletions-finished", deletionsFinished},
		{"others-healthy", othersHealthy},
		{"quorum-while-paused", quorumUnlessPauseAllowed},
	},
	beforeRestore: {
		{"cluster-ready", clusterReady},
		{"no-foreign-machine", noForeignMachine},
		{"not-defragmenting", notDefragmenting},
		{"buildable", buildable},
		{"quorum-stays-lost", quorumStaysLost},
	},
	duringRestore: {
		{"cluster-ready", clusterReady},
		{"no-foreign-machine", noForeignMachine},
	},
	beforeRestoredMachine: {
		{"old-servers-gone", oldServersGone},
	},
	beforeDeleteOldNodes: {
		{"node-known", nodeKnown},
	},
	duringTeardown: {
		{"no-voter-orphaned", noVoterOrphaned},
	},
	beforeDeleteAllMachines: {
		{"workers-gone", workersGone},
	},
}

// check asks every guard at the given gates. It does not stop at the first blocker, so the operator learns of all.
func (p planner) check(subject *Server, gates ...gate) []Blocker {
	var blockers []Blocker
	for _, at := range gates {
		for _, g := range p.policy[at] {
			blockers = append(blockers, g.check(p.View, subject)...)
		}
	}
	return blockers
}
