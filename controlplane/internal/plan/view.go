package plan

import (
	"cmp"
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

// View is the observed state, with its etcd members matched to its Machines and classified.
type View struct {
	*state.ControlPlane
	// Servers has an entry for each Machine, the oldest first.
	Servers []*Server
	// Members is empty unless some server proved a quorum.
	Members []*Member
	Alarms  []state.Alarm
	// Placeholder is the learner that keeps deleted servers out of etcd, or zero. It is not among the Members.
	Placeholder state.ID
	// Split is a pair of servers whose statuses contradict each other, if there is one.
	Split []*Server
}

// Server is a Machine and its member.
type Server struct {
	*state.Machine
	// Member is nil if it has none, or if the members are unknown.
	Member *Member
	// Outdated lists why the Machine must be replaced or updated.
	Outdated []string
}

// Member is an etcd member and its Machine.
type Member struct {
	state.Member
	// Server is nil if no Machine is known to own it.
	Server   *Server
	Liveness Liveness
	Leader   bool
	// Alarm is the kind of alarm that it has raised, if any.
	Alarm string
}

// Assess matches members to Machines and classifies them.
func Assess(observed *state.ControlPlane) *View {
	v := &View{ControlPlane: observed, Servers: make([]*Server, len(observed.Machines))}
	for i := range observed.Machines {
		machine := &observed.Machines[i]
		v.Servers[i] = &Server{Machine: machine, Outdated: outdated(observed, machine)}
	}
	slices.SortFunc(v.Servers, oldestFirst)

	v.Split = v.contradiction()
	if best := v.bestStatus(); best != nil {
		v.Alarms = best.Alarms
		inactive := v.inactivePeers(best)
		for _, member := range best.Members {
			if member.IsPlaceholder() {
				v.Placeholder = member.ID
			} else {
				v.Members = append(v.Members, v.describeMember(member, best, inactive))
			}
		}
	}
	return v
}

const expiryField = "spec.rollout.before.certificatesExpiryDays"

func outdated(observed *state.ControlPlane, machine *state.Machine) []string {
	reasons := slices.Clip(machine.Differences)
	spec, now := &observed.Spec, observed.Now
	if after := spec.RolloutAfter; machine.Created.Before(after) && machine.Update.Last.Before(after) && !now.Before(after) {
		reasons = append(reasons, "spec.rollout.after")
	}
	expires := machine.CertificatesExpire
	if spec.RolloutBeforeExpiry > 0 && !expires.IsZero() && expires.Sub(now) < spec.RolloutBeforeExpiry {
		reasons = append(reasons, expiryField)
	}
	return reasons
}

func (v *View) contradiction() []*Server {
	for i, a := range v.Servers {
		for _, b := range v.Servers[:i] {
			if !a.Etcd.AgreesWith(&b.Etcd) {
				return []*Server{b, a}
			}
		}
	}
	return nil
}

// bestStatus is the member status to go by: one from the latest term, and the leader's own if possible.
func (v *View) bestStatus() *state.MemberStatus {
	var best *state.MemberStatus
	for _, s := range v.Servers {
		status := &s.Etcd
		if !status.Quorate() {
			continue
		}
		if best == nil || status.Term > best.Term || status.Term == best.Term && status.Member == status.Leader {
			best = status
		}
	}
	return best
}

func (v *View) describeMember(listed state.Member, best *state.MemberStatus, inactive []state.ID) *Member {
	owner := v.owner(listed)
	member := &Member{Member: listed, Server: owner, Leader: listed.ID == best.Leader}
	member.Liveness = liveness(member, inactive)
	if owner != nil && (owner.Member == nil || owner.Etcd.Member == listed.ID) {
		owner.Member = member
	}
	for _, alarm := range best.Alarms {
		if alarm.Concerns(listed.ID) {
			member.Alarm = alarm.Kind
		}
	}
	return member
}

// owner finds a member's Machine by the best evidence there is. Node labels are not used, because they arrive late.
func (v *View) owner(member state.Member) *Server {
	evidence := [...]func(*Server) bool{
		func(s *Server) bool { return s.Etcd.Member == member.ID },
		func(s *Server) bool { return rke2.IsMemberOf(member.Name, s.Node.Name) },
		// An address is used only while the member or the Node has no name to compare.
		func(s *Server) bool {
			return (member.Name == "" || s.Node.Name == "") &&
				slices.ContainsFunc(member.PeerHosts, func(host string) bool { return slices.Contains(s.Addresses, host) })
		},
	}
	for _, owns := range evidence {
		if i := slices.IndexFunc(v.Servers, func(s *Server) bool { return !s.Deletion.HostGone && owns(s) }); i >= 0 {
			return v.Servers[i]
		}
	}
	return nil
}

// HasMembers reports whether etcd runs on the servers.
func (v *View) HasMembers() bool {
	return v.Spec.Datastore != state.External
}

// Quorate reports whether some server proved that etcd has a quorum.
func (v *View) Quorate() bool {
	return len(v.Members) > 0
}

// FaultTolerance is how many more servers can fail before quorum is lost. Silent members count as failed.
func (v *View) FaultTolerance() int {
	voters, healthy := v.votersWithout(nil)
	return max(0, healthy-quorum(voters))
}

func quorum(voters int) int {
	return voters/2 + 1
}

// votersWithout counts the voters that would remain without a member, and the healthy ones among them.
func (v *View) votersWithout(leaver *Member) (voters, healthy int) {
	for _, m := range v.Members {
		if m != leaver && !m.Learner {
			voters++
			if m.HealthyVoter() {
				healthy++
			}
		}
	}
	return voters, healthy
}

// HealthyVoter reports whether the member is a voter that can be counted on.
func (m *Member) HealthyVoter() bool {
	return m != nil && !m.Learner && m.Liveness == Live && m.Alarm == "" && !m.updating()
}

func (m *Member) updating() bool {
	return m.Server != nil && m.Server.Updating()
}

// mayVote reports whether the member might be part of the quorum right now.
func (m *Member) mayVote() bool {
	return m != nil && !m.Learner && m.Liveness != Down
}

// PodsReady reports whether every static pod of the server is known to be ready.
func (s *Server) PodsReady() bool {
	return s.Node.Exists == state.Yes &&
		!slices.ContainsFunc(s.Node.Pods, func(p state.Pod) bool { return p.Ready != state.Yes })
}

// Healthy reports whether the server could serve the cluster's API alone.
func (v *View) Healthy(s *Server) bool {
	return s.PodsReady() && !s.Updating() && (!v.HasMembers() || s.Member.HealthyVoter())
}

// joined reports whether the server has a Node and, where there are members, a vote.
func (v *View) joined(s *Server) bool {
	return s.Node.Name != "" && (!v.HasMembers() || s.Member != nil && !s.Member.Learner)
}

// mayBeServing reports whether the cluster may depend on the server, so that losing it costs something.
func (v *View) mayBeServing(s *Server) bool {
	if v.HasMembers() {
		return s.Member.mayVote()
	}
	return s.Node.Name != "" && s.Node.Exists != state.No
}

// live reports whether the server is known to be doing its part.
func (v *View) live(s *Server) bool {
	if v.HasMembers() {
		return s.Member.mayVote() && s.Member.Liveness == Live
	}
	return s.PodsReady()
}

func (v *View) servers(keep func(*Server) bool) []*Server {
	return filter(v.Servers, keep)
}

func filter(servers []*Server, keep func(*Server) bool) []*Server {
	var kept []*Server
	for _, s := range servers {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

func active(s *Server) bool     { return !s.Deleting() }
func deleting(s *Server) bool   { return s.Deleting() }
func isOutdated(s *Server) bool { return len(s.Outdated) > 0 }

func oldestFirst(a, b *Server) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
}

// preferring is a comparison that sorts true before false.
func preferring(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func names(servers []*Server) []string {
	list := make([]string, len(servers))
	for i, s := range servers {
		list[i] = s.Name
	}
	return list
}
