package controller

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/act"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

func TestAStepThatIsNotDoneSaysWhy(t *testing.T) {
	for failure, reason := range map[error]controlplanev1.WaitReason{
		act.ErrRunning:          controlplanev1.WaitStepRunning,
		act.ErrTooManySaves:     controlplanev1.WaitStepQueued,
		observe.ErrThrottled:    controlplanev1.WaitStepQueued,
		errors.New("no bucket"): controlplanev1.WaitStepFailed,
	} {
		p := pass{Decision: plan.Decision{Step: plan.Step{Action: plan.SaveSnapshot}}}
		p.explain(t.Context(), failure)
		NewWithT(t).Expect(p.Blockers).To(ConsistOf(HaveField("Reason", reason)), "after %q", failure)
	}
}
