package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// session is all that the controller remembers of one control plane between passes. Losing it costs only time.
//
// It needs no lock, because passes over one control plane never overlap.
type session struct {
	key    types.NamespacedName
	memory observe.Memory
	jobs   act.Jobs
	// references serves only the metric of outdated Secrets.
	references observe.References
	// unconfirmed is the step that the last live reads gave, if it was not taken.
	unconfirmed plan.Step
	// failingSince is when the present run of failed writes began, or zero.
	failingSince time.Time
	// reported is when status was last written during a wait, and reportInterval how long the next write waits.
	reported       time.Time
	reportInterval time.Duration
}

// session returns the session of a control plane, and opens one if need be.
func (r *Reconciler) session(key types.NamespacedName) *session {
	stored, _ := r.sessions.LoadOrStore(key, &session{key: key})
	return stored.(*session)
}

// confirms reports whether the step that live reads gave may be taken: the cache or the last live reads must agree.
// Without the latter, a cache that stays wrong would hold the control plane for ever, and with no blocker.
func (s *session) confirms(cached, live plan.Step) bool {
	if live.Action != "" && (live.Same(cached) || live.Same(s.unconfirmed)) {
		s.unconfirmed = plan.Step{}
		return true
	}
	s.unconfirmed = live
	return false
}

// closeSession forgets a control plane that is gone, or that has left this manager's shard.
func (r *Reconciler) closeSession(key types.NamespacedName) {
	if stored, ok := r.sessions.LoadAndDelete(key); ok {
		stored.(*session).disconnect()
		r.Metrics.Forget(key)
	}
}

// disconnect ends the jobs and closes the connections to the workload cluster.
func (s *session) disconnect() {
	s.jobs.Close()
	s.memory.Close()
}

// failingFor records whether this pass has failed, and returns how long passes have been failing.
func (s *session) failingFor(failed bool) time.Duration {
	switch {
	case !failed:
		s.failingSince = time.Time{}
	case s.failingSince.IsZero():
		s.failingSince = time.Now()
	default:
		return time.Since(s.failingSince)
	}
	return 0
}
