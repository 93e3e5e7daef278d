package controller

import (
	"testing"

	"github.com/drover-capi/drover/controlplane/internal/plan"
)

func TestAStepNeedsTwoLooksThatAgree(t *testing.T) {
	create, remove := plan.Step{Action: plan.CreateMachine}, plan.Step{Action: plan.DeleteMachine, Machine: "a"}
	var none plan.Step
	type pass struct {
		cached, live plan.Step
		taken        bool
	}
	for name, passes := range map[string][]pass{
		"a cache that is right":         {{create, create, true}},
		"a cache that stays wrong":      {{remove, create, false}, {remove, create, true}, {remove, create, false}},
		"live reads that differ":        {{remove, create, false}, {create, remove, false}},
		"live reads that give no step":  {{remove, none, false}, {remove, none, false}},
		"a wait between two live steps": {{remove, create, false}, {remove, none, false}, {remove, create, false}},
	} {
		t.Run(name, func(t *testing.T) {
			var s session
			for i, p := range passes {
				if got := s.confirms(p.cached, p.live); got != p.taken {
					t.Errorf("pass %d: taken is %t, want %t", i, got, p.taken)
				}
			}
		})
	}
}
