package explore

import (
	"slices"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// impasse is a situation that only an operator can end.
type impasse struct {
	name  string
	holds func(*world) bool
	// namedBy lists the reasons that describe it. Some blocker must give one of them.
	namedBy []controlplanev1.WaitReason
}

var impasses = []impasse{
	{
		"two-clusters",
		func(w *world) bool { return w.has((*server).isReset) },
		[]controlplanev1.WaitReason{controlplanev1.WaitServersDisagree},
	},
	{
		"quorum-lost",
		func(w *world) bool { return w.initialized && !w.hasQuorum() },
		[]controlplanev1.WaitReason{controlplanev1.WaitNoQuorum, controlplanev1.WaitUnreachable},
	},
	{
		"quorum-unprovable",
		func(w *world) bool { return w.initialized && !w.majority((*server).answers) },
		[]controlplanev1.WaitReason{controlplanev1.WaitNoQuorum, controlplanev1.WaitQuorumAtRisk},
	},
	{
		"spec-cannot-work",
		func(w *world) bool { return w.edit != sound },
		[]controlplanev1.WaitReason{
			controlplanev1.WaitCriticalSettingChange, controlplanev1.WaitTemplateMissing, controlplanev1.WaitJoinRefused,
		},
	},
	{
		"spec-never-starts",
		func(w *world) bool {
			return w.has(func(s *server) bool { return s.doomed && s.staying() && (!s.outdated || w.edit != sound) })
		},
		[]controlplanev1.WaitReason{controlplanev1.WaitJoining, controlplanev1.WaitFirstServer},
	},
	{
		"no-free-host",
		func(w *world) bool {
			couldFreeOne := w.has((*server).deleted) && w.count((*server).votes) > 1
			return w.poolFull() && !couldFreeOne && w.has(func(s *server) bool { return s.staying() && !s.hasHost() })
		},
		[]controlplanev1.WaitReason{controlplanev1.WaitJoining},
	},
	{
		"retries-exhausted",
		func(w *world) bool { return w.has(func(s *server) bool { return s.replacement && s.unhealthy }) },
		[]controlplanev1.WaitReason{controlplanev1.WaitRemediationLimit},
	},
	{
		"only-server",
		func(w *world) bool {
			s := &w.servers[0]
			return w.size() == 1 && w.replicas == 1 && s.staying() && (s.unhealthy || s.outdated && w.surge == 0)
		},
		[]controlplanev1.WaitReason{controlplanev1.WaitOnlyServer},
	},
	{
		"update-failed",
		func(w *world) bool { return w.has(func(s *server) bool { return s.update == failed }) },
		[]controlplanev1.WaitReason{controlplanev1.WaitUpdateFailed},
	},
	{
		"replacement-forbidden",
		func(w *world) bool {
			return w.inPlaceOnly && w.has(func(s *server) bool { return s.outdated && (s.update == declined || w.replicas < 3) })
		},
		[]controlplanev1.WaitReason{controlplanev1.WaitNeedsNewHost},
	},
	{
		"shrunk-while-prepared",
		func(w *world) bool {
			return w.replicas < 3 && w.has(func(s *server) bool { return s.update == prepared })
		},
		[]controlplanev1.WaitReason{controlplanev1.WaitQuorumAtRisk},
	},
	{
		"only-balanced-server",
		func(w *world) bool {
			balanced := func(s *server) bool { return s.staying() || s.balancerHook }
			return w.has(balanced) &&
				!w.has(func(s *server) bool { return balanced(s) && (s.staying() || s.ailment != kubeletDead) })
		},
		[]controlplanev1.WaitReason{controlplanev1.WaitOnlyServer},
	},
}

// atSpec reports whether Machines, Nodes and voters pair off, as many as are wanted and all in good order.
func (w *world) atSpec() bool {
	good := func(s *server) bool {
		return s.staying() && !s.outdated && s.update == unasked && !s.unhealthy && s.reports() && s.node == ready
	}
	return w.initialized && w.size() == int(w.replicas) && w.count(good) == w.size()
}

// checkRest returns the end state that a world has come to rest in, or the invariant that it breaks.
func (m *model) checkRest(w *world) (end, breach string) {
	if w.gone {
		return "deleted", unless(w.size() == 0, "progress: Machines outlive their control plane")
	}
	blockers := m.planner(m.observe(w)).Blockers
	if w.atSpec() && (w.edit == sound || w.request == noRequest) {
		tidy := len(blockers) == 0 && w.creation == noCreation && !w.repairRecorded && !w.slot && !w.placeholder &&
			w.restore == notRestoring && w.request == noRequest
		if w.replicas >= 3 && w.has(func(s *server) bool { return s.bloated }) {
			return "", "progress: a member that could be spared is never defragmented"
		}
		return "at-spec", unless(tidy, "progress: the spec is met, but a blocker or a record remains")
	}
	breach = "progress: nothing more happens, short of the spec"
	for _, known := range impasses {
		if !known.holds(w) {
			continue
		}
		if slices.ContainsFunc(blockers, func(b plan.Blocker) bool { return slices.Contains(known.namedBy, b.Reason) }) {
			return known.name, ""
		}
		breach = "progress: it needs an operator (" + known.name + "), and no blocker says so"
	}
	return "", breach
}

// checkWait requires a blocker whenever the controller does nothing about Machines that differ from the spec.
func (m *model) checkWait(w *world) string {
	if w.gone || w.has(func(s *server) bool { return s.cacheLags || s.removalInFlight }) {
		return ""
	}
	if d := m.decide(w); d.action != "" || d.blocked {
		return ""
	}
	done := func(s *server) bool {
		return s.staying() && !s.outdated && !s.unhealthy && s.hasNodeRef() && s.liveVoter()
	}
	return unless(w.size() == int(w.replicas) && w.count(done) == w.size(),
		"progress: Drover waits and does not say for what")
}
