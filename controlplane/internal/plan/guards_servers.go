package plan

import (
	"fmt"
	"slices"
	"strings"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// The guards in this file check that the other servers are ready for a change.

// founderStays blocks if the first server is deleted or unhealthy. The cluster would count as started, with no server
// left to join.
func founderStays(_ *View, founder *Server) []Blocker {
	if founder.Deleting() || founder.Unhealthy {
		return []Blocker{stillDeleting(founder)}
	}
	return nil
}

// orGivenUp adds the other ways in which a wait for a server can still end.
func orGivenUp(s *Server, recovery string) string {
	switch {
	case s.Deleting():
		return recovery + " or is gone"
	case s.Unhealthy:
		return recovery + " or is deleted"
	}
	return recovery + ", fails its health check or is deleted"
}

// othersHealthy requires that every other server has joined and is healthy. It guards the changes that can wait.
func othersHealthy(v *View, leaver *Server) []Blocker {
	var blockers []Blocker
	for _, s := range v.Servers {
		switch {
		case s.Deleting():
		case s.Updating():
			// This includes the leaver: a second edit of the spec is no reason to delete a server halfway through an
			// update.
			blockers = append(blockers, updating(s))
		case s == leaver:
		case v.joining(s):
			blockers = append(blockers, v.notJoined(s))
		case s.Member != nil && !s.Member.HealthyVoter():
			blockers = append(blockers, v.memberUnhealthy(s.Member))
		case !s.PodsReady() && v.Workload.Connected:
			blockers = append(blockers, v.podsNotReady(s))
		}
	}
	return blockers
}

func updating(s *Server) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitUpdate, Machine: s.Name,
		What:  withDetail(fmt.Sprintf("Machine %s is being updated in place", s.Name), s.Update.Detail),
		Until: orGivenUp(s, "it has been updated"),
	}
}

func (v *View) podsNotReady(s *Server) Blocker {
	switch {
	case s.Updating():
		return updating(s)
	case v.starting(s):
		return v.notJoined(s)
	}
	return Blocker{
		Reason: controlplanev1.WaitServerUnhealthy, Machine: s.Name,
		What:  fmt.Sprintf("Machine %s: %s", s.Name, s.PodProblem()),
		Until: orGivenUp(s, "it recovers"),
	}
}

// PodProblem says why the server's static pods are not known to be ready.
func (s *Server) PodProblem() string {
	var problems []string
	for _, pod := range s.Node.Pods {
		if pod.Ready != state.Yes && !slices.Contains(problems, pod.Problem) {
			problems = append(problems, pod.Problem)
		}
	}
	return strings.Join(problems, ", ")
}

func aHealthyServerRemains(v *View, leaver *Server) []Blocker {
	others := v.servers(func(s *Server) bool { return s != leaver && v.mayBeServing(s) && (active(s) || s.Hooks.Member) })
	// If there is no other server, notTheLastVoter gives the better message.
	if len(others) == 0 || slices.ContainsFunc(others, v.Healthy) {
		return nil
	}
	return each(others, everyone, func(s *Server) Blocker {
		if s.Member != nil && !s.Member.HealthyVoter() {
			return v.memberUnhealthy(s.Member)
		}
		return v.podsNotReady(s)
	})
}

// deletionsFinished waits for deleted Machines to go, which bounds the number of hosts. It does not wait for the last
// voter, which is itself waiting for a successor.
func deletionsFinished(v *View, leaver *Server) []Blocker {
	serving := v.servers(v.mayBeServing)
	awaitsSuccessor := func(s *Server) bool {
		return leaver == nil && s.Hooks.Member && v.mayBeServing(s) && len(serving) < v.votersNeededToLeave()
	}
	return each(v.Servers, func(s *Server) bool { return s.Deleting() && !awaitsSuccessor(s) }, stillDeleting)
}

func stillDeleting(s *Server) Blocker {
	blocker := Blocker{
		Reason: controlplanev1.WaitMachineDeletion, Machine: s.Name, Since: s.Deletion.Since,
		What:  fmt.Sprintf("Machine %s is being deleted", s.Name),
		Until: "it is gone",
	}
	switch hooks := slices.Concat(s.Hooks.ForeignPreDrain, s.Hooks.ForeignPreTerminate); {
	case s.Paused:
		return machinePaused(s)
	case s.Deletion.Phase == state.Draining:
		blocker.Reason = controlplanev1.WaitDrain
		blocker.What = withDetail(fmt.Sprintf("Machine %s is being drained", s.Name), s.Deletion.Detail)
		blocker.Until = "its pods are evicted and its volumes detached"
		if !s.Deletion.Deadline.IsZero() {
			blocker.Until += ", or its timeout ends at " + stamp(s.Deletion.Deadline)
		}
	case s.Deletion.Phase == state.Terminating:
		blocker.What = withDetail(blocker.What, s.Deletion.Detail)
	case len(hooks) > 0:
		blocker.Reason = controlplanev1.WaitForeignHook
		blocker.What = fmt.Sprintf("Machine %s is held by %s", s.Name, some(hooks))
		blocker.Until = "each hook's owner removes its annotation"
	}
	return blocker
}

// notPaused leaves a Machine alone while someone has paused it. Cluster API would not finish its deletion either.
func notPaused(_ *View, s *Server) []Blocker {
	if s == nil || !s.Paused {
		return nil
	}
	return []Blocker{machinePaused(s)}
}

func machinePaused(s *Server) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitMachinePaused, Machine: s.Name,
		What:  fmt.Sprintf("Machine %s is paused", s.Name),
		Until: "you remove its annotation cluster.x-k8s.io/paused",
	}
}

// anotherServerBalanced keeps a working server in the load balancers until they have another.
func anotherServerBalanced(v *View, s *Server) []Blocker {
	balanced := func(other *Server) bool {
		return other != s && v.Healthy(other) && (active(other) || other.Hooks.LoadBalancer)
	}
	switch {
	case !v.Initialized || s.Node.Name == "" || !v.Spec.ExcludeFromLoadBalancers:
		return nil
	case !v.Workload.Connected || v.HasMembers() && !v.Quorate():
		return v.NoQuorum()
	case !v.mayBeServing(s) || slices.ContainsFunc(v.Servers, balanced):
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitOnlyServer, Machine: s.Name, Since: s.Deletion.Since,
		What: fmt.Sprintf("Machine %s is deleted, but load balancers have no other healthy server", s.Name),
		Until: "another server is healthy, " +
			"or you put one back in the load balancers and take this Machine's pre-drain hook off",
	}}
}

// drained keeps the member until the drain has ended, because the kubelet reports only through its own server.
func drained(_ *View, s *Server) []Blocker {
	if s.Deletion.Phase == state.PreDrain || s.Deletion.Phase == state.Draining {
		return []Blocker{stillDeleting(s)}
	}
	return nil
}

// noForeignHook waits for other controllers' deletion hooks, because they may need the server.
func noForeignHook(v *View, s *Server) []Blocker {
	if len(s.Hooks.ForeignPreTerminate) > 0 || len(s.Hooks.ForeignPreDrain) > 0 && v.mayBeServing(s) {
		return []Blocker{stillDeleting(s)}
	}
	return nil
}

// previousLeaverGone waits until the servers that were released earlier are gone. That includes one that has joined
// etcd since its release, because its vote can vanish at any moment.
func previousLeaverGone(v *View, leaver *Server) []Blocker {
	released := func(s *Server) bool {
		return s != leaver && s.Deleting() && !s.Hooks.Member && (s.Member == nil || leaver.Hooks.Member)
	}
	return each(v.Servers, released, stillDeleting)
}

// oneRepairAtATime holds the remediation of a working server until other deleted Machines are gone and a replacement
// can be made. A server that does not work waits only for others that do not, because the working ones may need it gone
// before they can leave.
func oneRepairAtATime(v *View, unhealthy *Server) []Blocker {
	working := v.live(unhealthy)
	blockers := each(v.Servers, func(s *Server) bool { return s.Deleting() && (working || !v.live(s)) }, stillDeleting)
	if !working {
		return blockers
	}
	return slices.Concat(blockers, joinable(v, nil), buildable(v, nil))
}

// replacementsJoined keeps an unhealthy server that still works until all replicas have joined. A Machine that has not
// joined does not count, so a remediation that fails does not go on to the next server. A member that cannot be asked
// may have to go before another can join, but is kept while a failed Machine stands in that one's way.
func replacementsJoined(v *View, s *Server) []Blocker {
	joined := v.servers(func(other *Server) bool { return active(other) && v.joined(other) })
	failedToJoin := func(other *Server) bool {
		return other != s && other.Unhealthy && v.joining(other) && !v.hostless(other)
	}
	if len(joined) >= v.Spec.Replicas || !v.live(s) && !slices.ContainsFunc(v.Servers, failedToJoin) {
		return nil
	}
	// A server that is on its way is what the wait is really for, so it comes first.
	return append(nobodyJoining(v, s), Blocker{
		Reason: controlplanev1.WaitReplacement, Machine: s.Name,
		What: fmt.Sprintf("Machine %s failed its health check, "+
			"but still serves a control plane that is short of servers", s.Name),
		Until: "the missing servers have joined",
	})
}

func everyone(*Server) bool { return true }

// each gives one blocker for each server that matches.
func each(servers []*Server, matches func(*Server) bool, describe func(*Server) Blocker) []Blocker {
	var blockers []Blocker
	for _, s := range servers {
		if matches(s) {
			blockers = append(blockers, describe(s))
		}
	}
	return blockers
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + " (" + detail + ")"
}

// some lists the first few items, so that a message stays readable.
func some(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
