package plan

import (
	"slices"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Liveness is what is known of a member's process.
type Liveness string

const (
	// Silent members gave no proof either way. They are never counted on, and never taken for dead.
	Silent Liveness = "Silent"
	// Live members answered for themselves, reach a quorum and have caught up.
	Live Liveness = "Live"
	// Down members are silent, and the leader does not hear from them either.
	Down Liveness = "Down"
)

// maxPeerIdle is twice RKE2's election timeout. A member that answers none of the twenty heartbeats in that time takes
// no part in the quorum, whether it is dead or stalled.
const maxPeerIdle = 10 * time.Second

// liveness classifies a member, given the peers that the leader does not hear from.
func liveness(member *Member, inactive []state.ID) Liveness {
	switch owner := member.Server; {
	case owner != nil && owner.Etcd.Member == member.ID && owner.Etcd.Quorate():
		return Live
	case slices.Contains(inactive, member.ID):
		return Down
	}
	return Silent
}

// inactivePeers lists the members that the leader has no connection to, or has heard nothing from for too long. It
// returns none if the leader's report contradicts the probes: if it names a member that has just proved a quorum, or
// leaves too few voters for the quorum that the leader has just shown.
func (v *View) inactivePeers(leader *state.MemberStatus) []state.ID {
	inactive := slices.Clip(leader.Disconnected)
	for _, peer := range leader.IdlePeers {
		if peer.For >= maxPeerIdle {
			inactive = append(inactive, peer.Member)
		}
	}
	if len(inactive) == 0 {
		return nil
	}
	// Without etcd credentials no leader is known. The list is then RKE2's own, and the kubelet must agree with it.
	if leader.Leader == 0 {
		return slices.DeleteFunc(slices.Clone(inactive), v.etcdPodReady)
	}
	provedItself := func(s *Server) bool { return s.Etcd.Quorate() && slices.Contains(inactive, s.Etcd.Member) }
	voters, heard := 0, 0
	for _, member := range leader.Members {
		if !member.Learner {
			voters++
			if !slices.Contains(inactive, member.ID) {
				heard++
			}
		}
	}
	if slices.ContainsFunc(v.Servers, provedItself) || heard < quorum(voters) {
		return nil
	}
	return inactive
}

func (v *View) etcdPodReady(member state.ID) bool {
	return slices.ContainsFunc(v.Servers, func(s *Server) bool {
		return s.Etcd.Member == member && s.Node.PodReady(state.Etcd)
	})
}
