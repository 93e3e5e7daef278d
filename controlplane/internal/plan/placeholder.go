package plan

import (
	"fmt"
	"slices"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// A host that holds the token can join until it is powered off, even after its Machine has been released. Beside a
// single voter, that would cost quorum: the host becomes the second voter, and is then powered off. etcd admits one
// learner at a time, so a learner without a process, the placeholder, keeps the host out until its Machine is gone.

// managePlaceholder adds the placeholder while it is needed, and removes it afterwards.
func (p planner) managePlaceholder() result {
	i := slices.IndexFunc(p.Servers, p.needsPlaceholder)
	switch {
	case i < 0 && p.Placeholder != 0:
		return take(Step{
			Action: RemovePlaceholder, Member: p.Placeholder, Via: p.survivors(nil),
			Why: "no deleted server can join any more",
		})
	case i >= 0 && p.Placeholder == 0 && p.learner() == nil:
		name := p.Servers[i].Name
		return take(Step{
			Action: AddPlaceholder, Via: p.survivors(nil),
			Why: "the host of Machine " + name + " must not join before it is off",
		})
	}
	return result{}
}

// needsPlaceholder reports whether a deleted server's host could join, and the hosts that could do so are as many as
// the voters that stay. Going off together, they would leave those without a majority.
func (v *View) needsPlaceholder(s *Server) bool {
	couldJoin := func(s *Server) bool {
		return s.Deleting() && s.Bootstrapped && (s.Member == nil || s.Member.Learner || !s.Hooks.Member)
	}
	if v.Spec.Datastore != state.ManagedEtcd || !v.Quorate() || s.Member != nil || !couldJoin(s) {
		return false
	}
	margin := len(v.servers(couldJoin))
	for _, m := range v.Members {
		if !m.Learner && (m.Server == nil || !couldJoin(m.Server)) {
			margin--
		}
	}
	return margin >= 0
}

func (v *View) learner() *Member {
	if i := slices.IndexFunc(v.Members, func(m *Member) bool { return m.Learner }); i >= 0 {
		return v.Members[i]
	}
	return nil
}

// cannotJoin holds a deleted server until the placeholder keeps it out of etcd.
func cannotJoin(v *View, s *Server) []Blocker {
	if !v.needsPlaceholder(s) || v.Placeholder != 0 {
		return nil
	}
	if learner := v.learner(); learner != nil && learner.Server != nil && active(learner.Server) {
		return []Blocker{v.notJoined(learner.Server)}
	}
	return []Blocker{{
		Reason: controlplanev1.WaitMachineDeletion, Machine: s.Name, Since: s.Deletion.Since,
		What:  fmt.Sprintf("the host of Machine %s could still join etcd, and take its quorum by going off", s.Name),
		Until: "a placeholder learner keeps it out",
	}}
}
