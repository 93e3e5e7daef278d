package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// remediate deletes one Machine that failed its health check. converge creates the replacement.
func (p planner) remediate() result {
	unhealthy := p.servers(func(s *Server) bool { return s.Unhealthy && active(s) })
	slices.SortFunc(unhealthy, p.remediationOrder)
	var all Decision
	for _, s := range unhealthy {
		all.add(p.repair(s))
	}
	return result{all.Step, all.Blockers}
}

func (p planner) repair(s *Server) result {
	blockers := p.check(s, beforeRemediate)
	// Only what the cluster depends on is protected: a dead or absent member must not block its own replacement.
	if p.Initialized && p.mayBeServing(s) && (p.Quorate() || p.Workload.Connected) {
		blockers = append(blockers, p.check(s, beforeRemediateVoter, beforeLoseVoter)...)
	}
	if len(blockers) > 0 {
		return wait(blockers...)
	}
	return p.delete(s, Step{Why: "it failed its health check", Remediation: p.nextAttempt(s)})
}

func (v *View) remediationOrder(a, b *Server) int {
	resumed := func(s *Server) bool { return v.Intent.Remediation != nil && v.Intent.Remediation.Machine == s.Name }
	return cmp.Or(
		preferring(resumed(a), resumed(b)),
		preferring(a.RemediateFirst, b.RemediateFirst),
		preferring(a.Node.Name == "", b.Node.Name == ""),
		preferring(!a.Member.HealthyVoter(), !b.Member.HealthyVoter()),
		cmp.Compare(firstFailedPod(a), firstFailedPod(b)),
		oldestFirst(a, b),
	)
}

// firstFailedPod ranks a server by the most important of its pods that is not ready.
func firstFailedPod(s *Server) int {
	if i := slices.IndexFunc(s.Node.Pods, func(p state.Pod) bool { return p.Ready != state.Yes }); i >= 0 {
		return i
	}
	return len(s.Node.Pods)
}

// nextAttempt is the record of a remediation that would begin now.
func (v *View) nextAttempt(s *Server) *state.Remediation {
	record := &state.Remediation{Machine: s.Name, Timestamp: v.Now.UTC().Truncate(time.Second)}
	if pending := v.pendingRemediation(); pending != nil {
		record.RetryCount = pending.RetryCount
		if pending.Machine == s.Name {
			// A controller that died after each write would otherwise renew the record for ever, and never delete.
			record.Timestamp = pending.Timestamp
		}
	}
	if v.isRetry(s) {
		record.RetryCount = max(record.RetryCount, s.Replaces.RetryCount+1)
	}
	return record
}

// isRetry reports whether the server is a replacement that has failed soon after its predecessor.
func (v *View) isRetry(s *Server) bool {
	return s.Replaces != nil && v.Now.Sub(s.Replaces.Timestamp) < max(v.Spec.Retries.MinHealthy, v.Spec.Retries.Period)
}

// retriesLeft applies the limits of spec.remediationStrategy.
func retriesLeft(v *View, s *Server) []Blocker {
	if !v.isRetry(s) {
		return nil
	}
	last, limits := s.Replaces, v.Spec.Retries
	failedAgain := fmt.Sprintf("Machine %s replaced %s and has failed its health check too", s.Name, last.Machine)
	switch due := last.Timestamp.Add(limits.Period); {
	case limits.Max != nil && last.RetryCount >= *limits.Max:
		return []Blocker{{
			Reason: controlplanev1.WaitRemediationLimit, Machine: s.Name,
			What: fmt.Sprintf("%s, and spec.remediationStrategy.maxRetry is %d", failedAgain, *limits.Max),
			Until: "you fix the cause and delete the Machine, or spec.remediationStrategy.minHealthyPeriod ends at " +
				stamp(last.Timestamp.Add(max(limits.MinHealthy, limits.Period))),
		}}
	case v.Now.Before(due):
		return []Blocker{{
			Reason: controlplanev1.WaitRemediationRetry, Machine: s.Name,
			What:  failedAgain,
			Until: "spec.remediationStrategy.retryPeriod ends at " + stamp(due),
		}}
	}
	return nil
}

func stamp(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}

// pendingRemediation is the recorded remediation, if its replacement is still to be created.
func (v *View) pendingRemediation() *state.Remediation {
	record := v.Intent.Remediation
	if record == nil {
		return nil
	}
	for _, s := range v.Servers {
		replaced := s.Name != record.Machine && s.Created.After(record.Timestamp) ||
			s.Replaces != nil && s.Replaces.Machine == record.Machine
		recovered := s.Name == record.Machine && active(s) && !s.Unhealthy
		if replaced || recovered {
			return nil
		}
	}
	return record
}
