package plan

import (
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

func (p planner) adopt() verdict {
	for _, s := range p.Servers {
		if s.Orphan && !s.Deleting() {
			return take(Step{Action: AdoptMachine, Machine: s.Name, Why: "nothing controls it"})
		}
	}
	return verdict{}
}

// mintAuthorities runs only while no server can have been given the old ones.
func (p planner) mintAuthorities() verdict {
	missing := slices.ContainsFunc(p.Secrets.Authorities, func(f state.SecretFault) bool { return f.Cause == "" })
	if !missing || len(p.Servers) > 0 {
		return verdict{}
	}
	return take(Step{Action: MintAuthorities})
}

func (p planner) markInitialized() verdict {
	counts := func(s *Server) bool { return s.Bootstrapped && len(p.check(p.toInitialize, s)) == 0 }
	if !p.Workload.Serving || !slices.ContainsFunc(p.Servers, counts) {
		return verdict{}
	}
	return take(Step{Action: MarkInitialized, Why: "the first server has started"})
}

func (p planner) found() verdict {
	if blockers := p.check(p.toFound, nil); len(blockers) > 0 {
		return wait(blockers...)
	}
	return p.create("it founds the cluster")
}
