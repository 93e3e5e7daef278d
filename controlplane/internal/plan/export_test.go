package plan

import (
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

func (pol *policy) lists() []*[]guard {
	return []*[]guard{
		&pol.toChange, &pol.toFound, &pol.toInitialize, &pol.toAdd, &pol.toGrow, &pol.toReplace, &pol.toRetire,
		&pol.toDiagnose, &pol.toRepair, &pol.toLeave, &pol.toRemove, &pol.toBury, &pol.toStepDown, &pol.toPrune,
		&pol.toRelease, &pol.toBegin, &pol.toPause, &pol.toRestore, &pol.toRefound,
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
func Without(names ...string) func(*state.Snapshot) Decision {
	weakened := *shipped
	for _, list := range weakened.lists() {
		*list = slices.DeleteFunc(slices.Clone(*list), func(g guard) bool { return slices.Contains(names, g.name) })
	}
	return weakened.decide
}
