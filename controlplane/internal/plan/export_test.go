package plan

import (
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

// GuardNames lists the guards of the shipped policy.
func GuardNames() []string {
	var names []string
	for _, g := range slices.Concat(shipped[:]...) {
		names = append(names, g.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Without is Decide with the named guards taken out wherever they stand.
func Without(names ...string) func(*state.ControlPlane) Decision {
	weakened := *shipped
	for at, guards := range weakened {
		weakened[at] = slices.DeleteFunc(slices.Clone(guards), func(g guard) bool { return slices.Contains(names, g.name) })
	}
	return weakened.decide
}

// Undone holds planners that lack a rule which is no guard of its own.
var Undone = map[string]func(*state.ControlPlane) Decision{
	"replace-unjoined": func(observed *state.ControlPlane) Decision {
		weakened := *shipped
		weakened[beforeDeleteUnjoined] = []guard{{"never", allJoined}}
		return weakened.decide(observed)
	},
	"only-joined-replacements-count": func(observed *state.ControlPlane) Decision {
		if len(Assess(observed).servers(active)) < observed.Spec.Replicas {
			return Decide(observed)
		}
		return Without("replacements-joined")(observed)
	},
	"hostless-holds-nothing": func(observed *state.ControlPlane) Decision {
		for i := range observed.Machines {
			observed.Machines[i].Provisioned = true
		}
		return Decide(observed)
	},
}
