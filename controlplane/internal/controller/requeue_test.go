package controller

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestRequeueAfter(t *testing.T) {
	const poll, timeouts = 2 * time.Second, 8 * time.Second
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		action       plan.Action
		outcome      outcome
		failingSince time.Time
		want         time.Duration
	}{
		"a member answers, in a slow pass": {outcome: outcome{took: timeouts}, want: poll},
		"a member has begun to hang":       {outcome: outcome{took: timeouts}, failingSince: now, want: afterStep},
		"a member has begun to refuse":     {outcome: outcome{took: time.Millisecond}, failingSince: now, want: poll - time.Millisecond},
		"a member hung before":             {outcome: outcome{took: timeouts}, failingSince: now.Add(-timeouts), want: poll},

		"a member was removed":      {action: plan.RemoveMember, outcome: outcome{executed: true}, want: afterRemoval},
		"leadership was moved":      {action: plan.MoveLeader, outcome: outcome{executed: true}, want: afterStep},
		"a Machine was deleted":     {action: plan.DeleteMachine, outcome: outcome{executed: true, writes: act.Conflict}, want: afterStep},
		"the step met a conflict":   {outcome: outcome{executed: true, step: act.Conflict}, want: afterStep},
		"the step is running":       {outcome: outcome{executed: true, step: act.Running}, want: poll},
		"the step is queued":        {outcome: outcome{executed: true, step: act.Queued}, want: maxRetryDelay},
		"live reads disagreed":      {outcome: outcome{unconfirmed: true}, want: retryDelay},
		"the upkeep met a conflict": {outcome: outcome{writes: act.Conflict}, want: retryDelay},
		"status was put off":        {outcome: outcome{reportDueIn: time.Second}, want: time.Second},

		"a first failure":              {outcome: outcome{executed: true, step: act.Failed}, want: retryDelay},
		"a step beside a failed write": {outcome: outcome{executed: true, writes: act.Failed}, want: retryDelay},
		"failures for half a minute":   {outcome: outcome{writes: act.Failed, failingFor: 30 * time.Second}, want: 3 * time.Second},
		"failures for an hour":         {outcome: outcome{writes: act.Failed, failingFor: time.Hour}, want: maxRetryDelay},
	} {
		machines := []state.Machine{{Name: "a", Etcd: state.MemberStatus{FailingSince: c.failingSince}}}
		view := plan.Assess(&state.ControlPlane{Now: now, Machines: machines})
		decision := plan.Decision{View: view, Step: plan.Step{Action: c.action}, RequeueAfter: poll}
		NewWithT(t).Expect(requeueAfter(decision, c.outcome)).To(Equal(c.want), name)
	}
}

func TestABacklogSlowsStatusOnlySoFar(t *testing.T) {
	for backlog, want := range map[int]time.Duration{0: 2 * time.Second, 4: 10 * time.Second, 250: maxReportInterval} {
		NewWithT(t).Expect(reportInterval(2*time.Second, backlog)).To(Equal(want), "with a backlog of %d", backlog)
	}
}

func TestAStepThatIsNotDoneSaysWhy(t *testing.T) {
	for result, reason := range map[act.Result]controlplanev1.WaitReason{
		act.Running: controlplanev1.WaitStepRunning,
		act.Queued:  controlplanev1.WaitStepQueued,
		act.Failed:  controlplanev1.WaitStepFailed,
	} {
		p := pass{Decision: plan.Decision{Step: plan.Step{Action: plan.SaveSnapshot}}}
		p.blockIfUnfinished(t.Context(), act.Outcome{Result: result, Err: errors.New("no bucket")})
		NewWithT(t).Expect(p.Blockers).To(ConsistOf(HaveField("Reason", reason)))
	}
}
