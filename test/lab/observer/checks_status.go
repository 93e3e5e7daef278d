package observer

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// The checks in this file compare what the provider says with what the timeline shows.

func (w *world) timeAllowed() time.Duration {
	return deadline * time.Duration(max(w.goal.Replicas, len(w.servers())))
}

func reachedOrExplained(w *world, _ moment) string {
	if w.goal.Template == "" || w.now.Sub(w.owedSince) <= w.timeAllowed() || w.recent(w.explained) {
		return ""
	}
	return silentWait
}

const silentWait = "the spec has not been reached in time, and no condition names a blocker"

// waitsForARealCause holds under faults too: a provider that a fault holds back must say so.
func waitsForARealCause(w *world, _ moment) string {
	switch {
	case w.goal.Template == "" || w.now.Sub(w.justified) <= w.timeAllowed():
		return ""
	case w.goal.Blocker == "":
		return silentWait
	}
	return "the spec has not been reached in time, and nothing bears out the blocker " + w.goal.Blocker
}

// blockerIsReal says whether the timeline shows a cause for the reason of the Waiting condition.
func (w *world) blockerIsReal() bool {
	servers := w.servers()
	some := func(matches func(*machine) bool) bool { return slices.ContainsFunc(servers, matches) }
	switch w.goal.Blocker {
	case "Paused", "MachinePaused":
		return w.goal.Paused || some(func(m *machine) bool { return m.Paused })
	case "Draining":
		return some(w.draining)
	case "ForeignHook":
		return some(heldByOthers)
	case "MachineDeleting":
		return some(func(m *machine) bool { return m.deleting() && !m.Held || w.draining(m) || heldByOthers(m) })
	case "FirstServerStarting", "MachineJoining", "ReplacementPending":
		// A Machine without a host may need that of the leaver, so it is no reason to hold one.
		return some(func(m *machine) bool { return w.joining(m) && (m.hasBooted() || !w.holdsSpareServer()) })
	case "MemberUnhealthy", "ServerUnhealthy", "QuorumAtRisk", "NoLeaderSuccessor", "StepFailed":
		return w.disrupted() || w.lacksQuorum() || some(func(m *machine) bool { return !m.deleting() && w.impaired(m) })
	case "NoQuorum":
		return w.lacksQuorum()
	case "ClusterUnreachable":
		return !w.takesWrites()
	case "PortForwardFailed":
		return some(w.outOfReach)
	case "ServersDisagree":
		return w.split()
	case "UnownedMember":
		return len(w.membersWhere(func(m *member) bool { return m.owner == nil || !m.owner.exists() || m.owner.Node == "" })) > 0
	case "OnlyServer":
		// Without etcd credentials, two servers are as few as one.
		return len(servers) <= 2
	case "NoServersLeft":
		return len(servers) == 0
	case "RemediationRetryPeriod", "RemediationRetriesExhausted":
		return some(func(m *machine) bool { return m.Unhealthy })
	case "Restoring":
		return w.restoring || w.restoreRequested()
	case "WaitingForWorkersDeletion":
		return !w.teardown.IsZero()
	}
	return slices.Contains(unseenCauses, w.goal.Blocker) && !w.holdsSpareServer()
}

// unseenCauses are the reasons whose causes lie in objects that the observer does not read. They can keep a change from
// beginning, but not a deleted server from leaving.
var unseenCauses = []string{
	"NoCluster", "InfrastructureNotReady", "NoEndpoint", "SecretUnusable", "TemplateMissing", "ForeignMachine",
	"TopologyUpgradePending", "StepRunning", "StepQueued", "OutsideMaintenanceWindow", "RolloutQueued", "InvalidSpec",
	"RolloutHeld", "NodeDeleting",
	"UnsupportedVersionChange", "CriticalSettingChanged", "ReferenceUnusable", "UpdatingInPlace",
	"EtcdCredentialsRejected", "JoinRefused", "EndpointInUse", "UpdateFailed", "ReplacementForbidden",
}

// draining is false of a dead server, whose drain cannot end and so must be cut short.
func (w *world) draining(m *machine) bool {
	return m.Stage == timeline.Draining && !w.severed(m) && (len(w.members) == 0 || w.voterOf(m) != nil)
}

func heldByOthers(m *machine) bool { return m.deleting() && len(m.ForeignHooks) > 0 }

func (w *world) joining(m *machine) bool {
	return m.Stage != timeline.Gone && (m.Node == "" || len(w.members) > 0 && !m.hasVoted) && (!m.deleting() || m.on)
}

func (w *world) impaired(m *machine) bool {
	voter := w.voterOf(m)
	return w.hasFault(m) || voter != nil && !w.live(voter)
}

// holdsSpareServer says whether the provider holds a deleted server though it is not the last.
func (w *world) holdsSpareServer() bool {
	joined := slices.DeleteFunc(w.servers(), w.joining)
	return len(joined) > 1 && slices.ContainsFunc(joined, func(m *machine) bool { return m.deleting() && m.Held })
}

// misreported says whether status calls a server's dead member healthy. A paused provider writes no status.
func (w *world) misreported(m *machine) bool {
	voter := w.voterOf(m)
	return voter != nil && m.exists() && w.dead(voter) && (m.MemberHealthy || w.goal.EtcdHealthy) &&
		!w.goal.Paused && !m.Paused && !w.split()
}

func deadMembersShow(w *world, _ moment) string {
	for _, server := range w.servers() {
		if w.now.Sub(server.reportedTruly) > noticeDeadline {
			return fmt.Sprintf("status called etcd healthy for over %s while the member of %s was dead", noticeDeadline, server.name)
		}
	}
	return ""
}
