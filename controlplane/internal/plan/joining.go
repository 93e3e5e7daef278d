package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// This file is about Machines that have not joined yet.

// startupTime is how long after its Node has registered a server's static pods count as starting, not as failing.
const startupTime = 5 * time.Minute

// replaceUnjoined deletes a Machine that became obsolete before it joined. It may never join, and every other change
// would wait for it.
func (p planner) replaceUnjoined() result {
	var all Decision
	for _, s := range p.servers(neverJoined) {
		why := p.whyObsolete(s)
		if why == "" {
			continue
		}
		blockers := p.check(s, beforeDeleteUnjoined)
		if p.Initialized && p.mayBeServing(s) {
			blockers = append(blockers, p.check(s, beforeLoseVoter)...)
		}
		if len(blockers) > 0 {
			all.add(wait(blockers...))
		} else {
			all.add(p.delete(s, Step{Why: why}))
		}
	}
	return result{all.Step, all.Blockers}
}

func (v *View) whyObsolete(s *Server) string {
	// A move drops every NodeRef for a moment. Until they are back, a running server looks as if it had never joined,
	// unless etcd shows that it has no member.
	mayHaveJoined := s.Node.Name == "" && !v.provenWithoutMember(s) && len(v.Workload.UnclaimedNodes) > 0 &&
		len(v.servers(active)) <= v.Spec.Replicas
	joinTargetLeaves := func(other *Server) bool { return other.Deleting() && v.holdsForJoiner(other, s) }
	switch {
	case mayHaveJoined || !v.Initialized && v.Workload.Serving:
		return ""
	case isOutdated(s):
		return "it has not joined, and " + outdatedBy(s)
	case v.hostless(s) && len(v.servers(v.mayBeServing)) >= v.votersNeededToLeave() &&
		slices.ContainsFunc(v.Servers, joinTargetLeaves):
		return "it has no host yet, and the server that it would join may be one that is deleted"
	}
	return ""
}

// neverJoined reports whether a Machine that stays has yet to get its Node or its vote.
func neverJoined(s *Server) bool {
	return active(s) && (s.Node.Name == "" || s.Member != nil && s.Member.Learner)
}

// joining reports whether a Machine is on its way in. While the members are unknown, it is false of one with a Node.
func (v *View) joining(s *Server) bool {
	return active(s) && !v.joined(s) && (s.Node.Name == "" || v.Quorate())
}

// hostless reports whether there is no sign that a host runs for the Machine.
func (v *View) hostless(s *Server) bool {
	return !s.Provisioned && s.Member == nil && s.Node.Name == ""
}

// starting reports whether a server is joining, or has only just joined, with nothing known to be wrong. Such a server
// is not reported as unhealthy.
func (v *View) starting(s *Server) bool {
	switch {
	case s == nil || !active(s) || s.Unhealthy || s.Member != nil && (s.Member.Liveness == Down || s.Member.Alarm != ""):
		return false
	case neverJoined(s):
		return true
	}
	newest, podsStarting := s == v.Servers[len(v.Servers)-1], s.Node.Ready != state.Unknown && !s.PodsReady()
	return newest && podsStarting && (s.Member != nil || !v.HasMembers()) && v.Now.Sub(s.Node.Created) < startupTime
}

// allJoined lets servers join one at a time, as etcd has room for one learner.
func allJoined(v *View, _ *Server) []Blocker {
	return each(v.Servers, v.joining, v.notJoined)
}

// nobodyJoining keeps a voter in place while another server joins.
func nobodyJoining(v *View, leaver *Server) []Blocker {
	return each(v.Servers, func(s *Server) bool { return s != leaver && v.holdsForJoiner(leaver, s) }, v.notJoined)
}

// holdsForJoiner reports whether a leaving server must wait for a joining Machine. A Machine without a host may need
// the leaver's host, so it is waited for only if its bootstrap data may name the leaver as the server to join.
func (v *View) holdsForJoiner(leaver, joiner *Server) bool {
	mayBeItsTarget := joiner.Bootstrapped && leaver.JoinAddress != "" && v.mayBeServing(leaver)
	return v.joining(joiner) && !joiner.Unhealthy && (!v.hostless(joiner) || mayBeItsTarget && leaver.Deleting())
}

func (v *View) notJoined(s *Server) Blocker {
	stage, until := beforeBoot(s), orGivenUp(s, "it has joined")
	switch {
	case s.BootReport.Failed && s.Node.Name == "":
		stage = "reports BootstrapFailed: " + s.BootReport.Message
	case stage != "" && s.Bootstrapped && len(v.servers(active)) > v.Spec.Replicas && v.Spec.Replicas > 1:
		until += "; with no spare host, set spec.rolloutStrategy.rollingUpdate.maxSurge to 0"
	case stage != "" && s.Bootstrapped && len(v.servers(active)) > v.Spec.Replicas:
		until += "; the only server is replaced only on a second host, so add one or undo the change"
	case stage != "":
	case v.Quorate() && s.Member == nil:
		stage = withDetail("has no etcd member", s.BootReport.Message)
	case s.Member != nil && s.Member.Learner:
		stage = "is an etcd learner that does not vote yet"
	case s.Node.Name == "":
		stage = withDetail("has no Node yet", s.BootReport.Message)
	default:
		stage, until = withDetail("is starting", s.PodProblem()), orGivenUp(s, "it is ready")
	}
	return Blocker{
		Reason: controlplanev1.WaitJoining, Machine: s.Name, Since: s.Created,
		What: fmt.Sprintf("Machine %s %s", s.Name, stage), Until: until,
	}
}

// beforeBoot says what a Machine lacks in order to run, if anything.
func beforeBoot(s *Server) string {
	switch {
	case !s.Bootstrapped:
		return withDetail("has no bootstrap data yet", s.Pending)
	case !s.Provisioned:
		return withDetail("has no running host yet", s.Pending)
	}
	return ""
}

// soleFounder allows only one first server. It also waits for a deleted one, because until that is powered off another
// would start a second cluster.
func soleFounder(v *View, _ *Server) []Blocker {
	return each(v.Servers, everyone, func(s *Server) Blocker {
		if s.Deleting() {
			return stillDeleting(s)
		}
		stage := cmp.Or(beforeBoot(s), withDetail("does not answer at the Cluster's endpoint yet", s.BootReport.Message))
		return Blocker{
			Reason: controlplanev1.WaitFirstServer, Machine: s.Name, Since: s.Created,
			What: fmt.Sprintf("the first server, Machine %s, %s", s.Name, stage), Until: "it has started, or is deleted",
		}
	})
}
