package plan

import (
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

func (pol *policy) lists() []*[]guard {
	return []*[]guard{
		&pol.beforeAnyStep, &pol.beforeFirstMachine, &pol.beforeInitialized, &pol.beforeAddMachine, &pol.beforeScaleUp, &pol.beforeReplacement, &pol.beforeDeleteMachine,
		&pol.beforeRemediate, &pol.beforeRemediateVoter, &pol.beforeLoseVoter, &pol.beforeRemoveMember, &pol.beforeRemoveDeadMember, &pol.beforeLoseLeader, &pol.beforeRemoveStrayMember,
		&pol.beforeRemoveHook, &pol.beforeRolloutStep, &pol.beforeStopMember, &pol.beforeRestore, &pol.beforeRestoredMachine,
	}
}

// GuardNames lists the guards of the shipped policy.
func GuardNames() []string {
	var names []string
	for _, list := range shipped.lists() {
		for _, g := range *list {
			names = append(names, g.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Without is Decide with the named guards taken out wherever they stand.
func Without(names ...string) func(*state.ControlPlane) Decision {
	weakened := *shipped
	for _, list := range weakened.lists() {
		*list = slices.DeleteFunc(slices.Clone(*list), func(g guard) bool { return slices.Contains(names, g.name) })
	}
	return weakened.decide
}
