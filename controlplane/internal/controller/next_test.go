package controller

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestAMemberThatHangsIsAskedAgainAtOnce(t *testing.T) {
	const poll, timeouts = 2 * time.Second, 8 * time.Second
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		failingSince time.Time
		lasted, want time.Duration
	}{
		"it answers, in a slow pass": {time.Time{}, timeouts, poll},
		"it has begun to hang":       {now, timeouts, afterStep},
		"it has begun to refuse":     {now, time.Millisecond, poll - time.Millisecond},
		"it hung before":             {now.Add(-timeouts), timeouts, poll},
	} {
		view := plan.Assess(&state.ControlPlane{Now: now, Machines: []state.Machine{{Name: "a", Etcd: state.MemberStatus{FailingSince: c.failingSince}}}})
		NewWithT(t).Expect(untilNext(plan.Decision{View: view, RequeueAfter: poll}, c.lasted)).To(Equal(c.want), name)
	}
}

func TestPauseAfterAStep(t *testing.T) {
	for action, want := range map[plan.Action]time.Duration{plan.RemoveMember: afterRemoval, plan.MoveLeader: afterStep, plan.DeleteMachine: afterStep} {
		if got := pauseAfter(plan.Step{Action: action}); got != want {
			t.Errorf("after %s the pause is %s, want %s", action, got, want)
		}
	}
}
