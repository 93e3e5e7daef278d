package plan

import (
	"cmp"
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

// emptiestDomain chooses the failure domain for a new Machine: the one with the fewest Machines that will outlast the
// rollout.
func (v *View) emptiestDomain() string {
	if len(v.Cluster.FailureDomains) == 0 {
		return ""
	}
	lasting := v.servers(func(s *Server) bool { return active(s) && !isOutdated(s) })
	return slices.MinFunc(v.Cluster.FailureDomains, func(a, b string) int {
		return cmp.Or(
			cmp.Compare(inDomain(lasting, a), inDomain(lasting, b)),
			cmp.Compare(inDomain(v.Servers, a), inDomain(v.Servers, b)),
			cmp.Compare(a, b),
		)
	})
}

func inDomain(servers []*Server, domain string) int {
	return len(filter(servers, func(s *Server) bool { return s.FailureDomain == domain }))
}

// nextToDelete chooses the Machine that a rollout or a scale-down retires next.
func (v *View) nextToDelete() *Server {
	staying := v.servers(active)
	surplus := len(staying) > v.Spec.Replicas
	// Only a server that is replaced has a use for the surge.
	if slices.ContainsFunc(staying, func(s *Server) bool { return isOutdated(s) && !v.staysOnItsHost(s) }) {
		surplus = len(staying) > v.Spec.Replicas+v.Spec.MaxSurge
	}
	pools := []func(*Server) bool{
		func(s *Server) bool { return s.DeleteFirst && isOutdated(s) },
		func(s *Server) bool { return s.DeleteFirst },
		// A surplus Machine without a host costs nothing to delete, and may be waiting for a host that will never be
		// free.
		func(s *Server) bool { return surplus && !s.Provisioned },
		// One that has not begun to join may never do so, and the deletion of any other would wait for it.
		func(s *Server) bool { return surplus && neverJoined(s) && s.Member == nil },
		func(s *Server) bool { return isOutdated(s) && v.knownUnhealthy(s) },
		isOutdated,
		// The deletion of any other Machine would have to wait for this one.
		v.knownUnhealthy,
	}
	pool := staying
	for _, member := range pools {
		if matching := filter(staying, member); len(matching) > 0 {
			pool = matching
			break
		}
	}
	return slices.MinFunc(pool, func(a, b *Server) int {
		return cmp.Or(
			preferring(!a.Paused, !b.Paused),
			preferring(v.misplaced(a), v.misplaced(b)),
			cmp.Compare(inDomain(staying, b.FailureDomain), inDomain(staying, a.FailureDomain)),
			oldestFirst(a, b),
		)
	})
}

func (v *View) misplaced(s *Server) bool {
	return !slices.Contains(v.Cluster.FailureDomains, s.FailureDomain)
}

// knownUnhealthy reports whether something is known to be wrong with a server that once joined. Silence is not enough.
func (v *View) knownUnhealthy(s *Server) bool {
	switch {
	case neverJoined(s):
		return false
	case v.Quorate() && (s.Member == nil || s.Member.Liveness == Down || s.Member.Alarm != ""):
		return true
	}
	return slices.ContainsFunc(s.Node.Pods, func(p state.Pod) bool { return p.Ready == state.No })
}
