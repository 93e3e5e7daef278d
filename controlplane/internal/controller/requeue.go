package controller

import (
	"slices"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

const (
	// afterStep leaves the cache a moment to see a write.
	afterStep = 50 * time.Millisecond
	// afterRemoval is almost no pause. None is needed, because members are never read from a cache.
	afterRemoval = time.Millisecond
	// retryDelay is the first pause after a failure. It is short, because etcd refuses membership changes for only five
	// seconds after a peer connects.
	retryDelay = 500 * time.Millisecond
	// maxRetryDelay is the longest pause after a failure. It does not exceed the poll at rest, because a pass also
	// reports health.
	maxRetryDelay = 10 * time.Second
	// maxReportInterval bounds how far a backlog of steps slows status down.
	maxReportInterval = 30 * time.Second
)

// etcdOnly are the steps that write nothing to the management cluster.
var etcdOnly = []plan.Action{plan.RemoveMember, plan.AddPlaceholder, plan.RemovePlaceholder}

// outcome is what became of a pass.
type outcome struct {
	// executed is true if the step was attempted, and step is then how that ended.
	executed bool
	step     act.Result
	// writes is the most serious result of the upkeep and the status.
	writes act.Result
	// unconfirmed is true if there is a step that the next live reads may confirm.
	unconfirmed bool
	// took is the length of the pass, and failingFor how long passes have been failing.
	took, failingFor time.Duration
	// reportDueIn is positive if writing status was put off.
	reportDueIn time.Duration
}

func (o outcome) failed() bool {
	return o.step == act.Failed || o.writes == act.Failed
}

// progressed reports whether the pass took its step and nothing failed.
func (o outcome) progressed() bool {
	return o.executed && o.step == act.Done && !o.failed()
}

// requeueAfter is when the next pass is due, unless a watch fires first. Zero is never.
func requeueAfter(d plan.Decision, o outcome) time.Duration {
	delay := d.RequeueAfter
	switch {
	case o.failed():
		delay = min(max(o.failingFor/10, retryDelay), maxRetryDelay)
	case o.progressed() && slices.Contains(etcdOnly, d.Step.Action):
		return afterRemoval
	case o.progressed(), o.step == act.Conflict:
		// The conflicting write may have been to status, for which no watch wakes us at once.
		return afterStep
	case o.step == act.Queued:
		// Each attempt costs a live read, and hundreds of control planes may be waiting.
		delay = maxRetryDelay
	case o.unconfirmed, o.writes == act.Conflict:
		delay = retryDelay
	}
	if o.reportDueIn > 0 {
		delay = min(delay, o.reportDueIn)
	}
	// A member is reported as failed only by a second pass. One that hangs has already made this pass long, so that
	// time is taken off the delay.
	justFailed := func(s *plan.Server) bool { return !s.Etcd.FailingSince.Before(d.View.Now) }
	if slices.ContainsFunc(d.View.Servers, justFailed) {
		return max(delay-o.took, afterStep)
	}
	return delay
}

// reportInterval is the least time between two writes of status during a wait. It grows with the backlog of steps,
// because while the API server is the bottleneck, steps matter more than reports of short waits.
func reportInterval(base time.Duration, backlog int) time.Duration {
	return min(base*time.Duration(1+backlog), max(base, maxReportInterval))
}
