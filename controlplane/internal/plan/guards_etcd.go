package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// The guards in this file check that etcd can tolerate a change.

func serversAgree(v *View, _ *Server) []Blocker {
	if v.Split == nil {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitServersDisagree,
		What: fmt.Sprintf("the servers disagree about etcd: %s, but %s",
			describeStatus(v.Split[0]), describeStatus(v.Split[1])),
		Until: "you stop RKE2 on the servers whose view is wrong, and delete their Machines",
	}}
}

func describeStatus(s *Server) string {
	text := fmt.Sprintf("%s is in cluster %s", s.Name, s.Etcd.Cluster)
	if !s.Etcd.Quorate() {
		return text
	}
	members := make([]string, len(s.Etcd.Members))
	for i, member := range s.Etcd.Members {
		members[i] = member.String()
	}
	return text + " with members " + strings.Join(members, ", ")
}

// membersKnown requires a linearizable member list, which only a quorum can give. A cluster that has not started is
// exempt.
func membersKnown(v *View, _ *Server) []Blocker {
	if !v.Initialized || v.Workload.Connected && (v.Quorate() || !v.HasMembers() && len(v.Servers) > 0) {
		return nil
	}
	return v.NoQuorum()
}

// NoQuorum says why no server proved a quorum.
func (v *View) NoQuorum() []Blocker {
	switch {
	case len(v.Servers) == 0 && v.Initialized:
		return []Blocker{{
			Reason: controlplanev1.WaitNoServers,
			What:   "the cluster was initialized and has no server left, so a new one would start a second cluster",
			Until:  "you restore its Machines or a snapshot, or delete the Cluster and create it anew",
		}}
	case !v.Workload.Connected:
		return []Blocker{unreachable(v)}
	case v.Secrets.EtcdCAUnusable:
		return secretsUsable(v, nil)
	case len(v.Servers) == 1 && v.Servers[0].Node.Name == "" && active(v.Servers[0]) && !v.Servers[0].Unhealthy:
		// Its etcd is reached only through its Node.
		return []Blocker{v.notJoined(v.Servers[0])}
	case slices.ContainsFunc(v.Servers, func(s *Server) bool { return s.Etcd.Untrusted }):
		return []Blocker{{
			Reason: controlplanev1.WaitEtcdCredentials,
			What: fmt.Sprintf("the CA in Secret %s-etcd did not sign the certificates of the running etcd",
				v.Cluster.Name),
			Until: "you put RKE2's etcd server CA in that Secret, or annotate the control plane " +
				controlplanev1.LegacyAnnotation,
		}}
	}
	return []Blocker{noMemberConfirms(v)}
}

// noMemberConfirms says what each member answered. A member that could not be asked is no evidence of a lost quorum.
func noMemberConfirms(v *View) Blocker {
	blocker := Blocker{
		Reason: controlplanev1.WaitNoQuorum,
		What:   "no etcd member can confirm a quorum",
		Until:  "a majority of the members runs and can be reached again",
	}
	unasked := v.servers(func(s *Server) bool { return s.Etcd.PortForwardFailed })
	switch {
	case len(unasked) == 0:
	case v.Workload.ReadsEtcd:
		blocker = Blocker{
			Reason: controlplanev1.WaitPortForward,
			What:   "etcd has a quorum, as the cluster's API shows, but no member can list the others",
			Until:  "the API server forwards a port to the etcd pod of a healthy member",
		}
	case len(unasked) == len(v.servers(func(s *Server) bool { return s.Node.Name != "" })):
		blocker = unreachable(v)
		blocker.Since = time.Time{}
	}
	var problems []string
	for _, s := range v.Servers {
		if s.Node.Name == "" {
			problems = append(problems, s.Name+" has no Node through which to ask")
			continue
		}
		problems = append(problems, s.Name+" "+s.Etcd.Problem)
		if s.Etcd.FailingSince.After(blocker.Since) {
			blocker.Since = s.Etcd.FailingSince
		}
	}
	blocker.What = withDetail(blocker.What, strings.Join(problems, ", "))
	return blocker
}

func unreachable(v *View) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitUnreachable, Since: v.Workload.LastContact,
		What:  "the cluster's API does not answer at its endpoint, as happens also when etcd has lost quorum",
		Until: "a majority of the servers runs and the endpoint reaches one of them",
	}
}

// mostServersListed blocks while the member list leaves out most servers. Such a list may come from a server that was
// reset to a cluster of its own while the others are unreachable, and remediating those would destroy the real cluster.
func mostServersListed(v *View, _ *Server) []Blocker {
	isUnlisted := func(s *Server) bool { return s.Member == nil }
	registered := v.servers(func(s *Server) bool {
		return (active(s) || s.Hooks.Member) && s.Node.Name != "" && s.Node.Exists != state.No
	})
	// An operator chooses the listed servers by stopping the others and deleting their Machines. Once no unlisted
	// server answers, deleted ones therefore no longer count.
	if !slices.ContainsFunc(registered, func(s *Server) bool { return isUnlisted(s) && s.Etcd.Member != 0 }) {
		registered = filter(registered, active)
	}
	unlisted := filter(registered, isUnlisted)
	if !v.Quorate() || v.Split != nil || 2*len(unlisted) <= len(registered) {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitServersDisagree,
		What:   "etcd's member list leaves out most servers: " + some(names(unlisted)),
		Until:  "they have quorum again, or you stop RKE2 on them and delete their Machines",
	}}
}

func (v *View) unowned() []*Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m *Member) bool { return m.Server != nil })
}

// provenWithoutMember reports whether every member of etcd is known to be another server's.
func (v *View) provenWithoutMember(s *Server) bool {
	return v.Quorate() && s.Member == nil && len(v.unowned()) == 0
}

// noUnownedMember blocks while an etcd member matches no Machine. Until it is matched or removed, it may belong to any
// of them.
func noUnownedMember(v *View, _ *Server) []Blocker {
	var blockers []Blocker
	for _, m := range v.unowned() {
		blockers = append(blockers, Blocker{
			Reason: controlplanev1.WaitUnownedMember,
			What:   fmt.Sprintf("etcd member %s at %s matches no Machine", m, strings.Join(m.PeerHosts, ", ")),
			Until:  "a Machine turns out to own it, or it is removed",
		})
	}
	return blockers
}

// nobodyCouldOwnIt keeps an unmatched member while some Machine whose host may be running has no member. A deleted
// Machine stops counting once its own member could be removed.
func nobodyCouldOwnIt(v *View, _ *Server) []Blocker {
	claimant := func(s *Server) bool {
		mayGo := s.Deleting() && len(drained(v, s)) == 0 && len(s.Hooks.ForeignPreTerminate) == 0
		return s.Member == nil && s.Bootstrapped && !mayGo
	}
	blockers := each(v.Servers, claimant, func(s *Server) Blocker {
		if s.Deleting() {
			return stillDeleting(s)
		}
		return v.notJoined(s)
	})
	if len(blockers) == 0 {
		return nil
	}
	return append(blockers, noUnownedMember(v, nil)...)
}

// votersNeededToLeave is the size of the smallest cluster that a server can leave. Where RKE2 must do the removal, the
// leaving host may stop its etcd first, and one of two voters alone cannot commit the removal.
func (v *View) votersNeededToLeave() int {
	if v.Spec.Datastore == state.EtcdWithoutCredentials {
		return 3
	}
	return 2
}

func notTheLastVoter(v *View, leaver *Server) []Blocker {
	remaining := len(v.servers(func(s *Server) bool {
		return s != leaver && v.mayBeServing(s) && (active(s) || s.Hooks.Member)
	}))
	if v.HasMembers() {
		remaining, _ = v.votersWithout(leaver.Member)
	}
	// A scale-down that could not finish must not begin.
	if active(leaver) && !leaver.Unhealthy {
		remaining = min(remaining, v.Spec.Replicas)
	}
	if !v.mayBeServing(leaver) || remaining+1 >= v.votersNeededToLeave() {
		return nil
	}
	// A successor that is on its way ends the wait, and the user has nothing to do.
	successor := func(s *Server) bool { return s != leaver && v.joining(s) && !v.mayBeServing(s) }
	joiners := each(v.Servers, successor, v.notJoined)
	if len(joiners) > 0 && active(leaver) && v.Spec.Replicas+1 >= v.votersNeededToLeave() {
		return joiners
	}
	blocker := Blocker{
		Reason: controlplanev1.WaitOnlyServer, Machine: leaver.Name,
		What: "Machine " + leaver.Name + " is the only server",
	}
	switch {
	case v.Spec.Datastore == state.EtcdWithoutCredentials:
		blocker.What = "without etcd credentials, RKE2 could stop " + leaver.Name + " before its removal commits, " +
			"and two voters need both votes"
		blocker.Until = "three servers are wanted and have joined, " +
			"or you supply etcd's CA and remove the annotation " + controlplanev1.LegacyAnnotation
	case leaver.Deleting():
		blocker.Until, blocker.Since = "its successor has joined", leaver.Deletion.Since
	case leaver.Unhealthy:
		blocker.Until = "it recovers, or you raise spec.replicas or delete the Machine, " +
			"which then stays until a successor has joined"
	default:
		blocker.Until = "you set spec.rolloutStrategy.rollingUpdate.maxSurge to 1, or raise spec.replicas"
	}
	return append([]Blocker{blocker}, joiners...)
}

func quorumRemains(v *View, leaver *Server) []Blocker {
	if !leaver.Member.mayVote() {
		return nil
	}
	return v.quorumWithout(leaver.Member)
}

// quorumWithout requires that members proven healthy are a majority of the voters that would remain.
func (v *View) quorumWithout(leaver *Member) []Blocker {
	voters, healthy := v.votersWithout(leaver)
	needed := quorum(voters)
	if v.Spec.Datastore == state.EtcdWithoutCredentials {
		// The leaver may stop voting before its removal commits.
		needed = quorum(voters + 1)
	}
	if healthy >= needed || healthy == voters {
		return nil
	}
	causes := v.unhealthyVoters(leaver)
	if !slices.ContainsFunc(causes, func(b Blocker) bool { return b.Reason != controlplanev1.WaitJoining }) {
		// The only cause is a join that has not finished, which is not reported as a risk to quorum.
		return causes
	}
	blocker := Blocker{
		Reason: controlplanev1.WaitQuorumAtRisk,
		What:   fmt.Sprintf("without member %s, etcd would have %d healthy voters and need %d", leaver, healthy, needed),
		Until:  "the other members are healthy, or the dead ones' Machines are deleted",
	}
	if leaver.Server != nil {
		blocker.Machine = leaver.Server.Name
	}
	return append([]Blocker{blocker}, causes...)
}

// quorumWhilePaused requires that a majority of all voters still works while one server is stopped but stays a member.
// A member with an alarm counts, since it still votes.
func quorumWhilePaused(v *View, paused *Server) []Blocker {
	working, needed := len(v.servers(func(s *Server) bool { return s != paused && v.live(s) && !s.Updating() })), 1
	if v.HasMembers() {
		voters, _ := v.votersWithout(nil)
		needed = quorum(voters)
	}
	if working >= needed {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitQuorumAtRisk, Machine: paused.Name,
		What: fmt.Sprintf("while %s paused, the cluster would have %d working servers and need %d",
			paused.Name, working, needed),
		Until: "more servers are healthy",
	}}
}

// nodeConfirmsFailure requires that the Node or a health check agrees that the server is dead. If the leader's report
// were enough, a restart of etcd would cut a drain short.
func nodeConfirmsFailure(v *View, s *Server) []Blocker {
	nodeFailed := s.Node.Exists == state.No || s.Node.Exists == state.Yes && s.Node.Ready != state.Yes
	if s.Unhealthy || s.Node.Name == "" || nodeFailed {
		return nil
	}
	return []Blocker{v.memberUnhealthy(s.Member)}
}

// notTheLeader blocks while the server leads etcd, to avoid an election. An unreachable leader passes, because only the
// leader itself can transfer leadership.
func notTheLeader(v *View, s *Server) []Blocker {
	if !v.Initialized || s.Member == nil || !s.Member.Leader || s.Member.Liveness != Live {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitNoSuccessor, Machine: s.Name,
		What:  fmt.Sprintf("Machine %s leads etcd and no healthy voter can take over", s.Name),
		Until: "another voter is healthy",
	}}
}

// peersHealthy keeps a working server while any other voter is in doubt, even if quorum would just hold.
func peersHealthy(v *View, leaver *Server) []Blocker {
	if !leaver.Member.HealthyVoter() || leaver.Unhealthy {
		return nil
	}
	return v.unhealthyVoters(leaver.Member)
}

func (v *View) unhealthyVoters(except *Member) []Blocker {
	var blockers []Blocker
	for _, m := range v.Members {
		if m != except && !m.Learner && !m.HealthyVoter() {
			blockers = append(blockers, v.memberUnhealthy(m))
		}
	}
	return blockers
}

// quorumWithNewcomer requires that quorum would hold if the new server failed, since it gets its vote before anyone has
// seen it work. It passes if all voters are healthy, or a single voter could never grow.
func quorumWithNewcomer(v *View, _ *Server) []Blocker {
	voters, healthy := v.votersWithout(nil)
	if healthy == voters || healthy >= quorum(voters+1) {
		return nil
	}
	return v.unhealthyVoters(nil)
}

func (v *View) memberUnhealthy(m *Member) Blocker {
	switch {
	case m.updating():
		return updating(m.Server)
	case v.starting(m.Server):
		return v.notJoined(m.Server)
	}
	blocker := Blocker{
		Reason: controlplanev1.WaitMemberUnhealthy,
		What:   fmt.Sprintf("etcd member %s %s", m, m.Problem()),
		Until:  "it recovers or is removed",
	}
	if s := m.Server; s != nil {
		blocker.Machine, blocker.Since = s.Name, s.Etcd.FailingSince
		blocker.What = fmt.Sprintf("the etcd member of Machine %s %s", s.Name, m.Problem())
		blocker.Until = orGivenUp(s, "the server recovers")
	}
	switch unattributed := func(a state.Alarm) bool { return a.Member == 0 }; {
	case m.Liveness != Live:
	case m.Alarm == state.NoSpace:
		blocker.Until = v.untilSpaceIsBack()
	case slices.ContainsFunc(v.Alarms, unattributed):
		// Every member counts as failed then, so none can be replaced.
		blocker.Until = "you restore a snapshot with --force, as etcd cannot tell whose data is right"
	}
	return blocker
}

// Problem says why the member is not healthy, as a phrase that follows its name.
func (m *Member) Problem() string {
	switch {
	case m.updating():
		return "is being updated in place"
	case m.Liveness == Down:
		return "is down: the leader does not hear from it"
	case m.Learner:
		return "is a learner that does not vote yet"
	case m.Liveness == Live:
		return "has raised the alarm " + m.Alarm
	case m.Server != nil && m.Server.Etcd.Problem != "":
		return m.Server.Etcd.Problem
	}
	return "cannot be asked, as no Machine refers to its Node"
}
