package plan

import (
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

func (p planner) adopt() result {
	var blockers []Blocker
	for _, s := range p.servers(func(s *Server) bool { return s.Orphan && active(s) }) {
		held := p.check(s, beforeAdopt)
		if len(held) == 0 {
			return take(Step{Action: AdoptMachine, Machine: s.Name, Why: "nothing controls it"})
		}
		blockers = append(blockers, held...)
	}
	return wait(blockers...)
}

// generateCAs creates the missing CAs. It does so only while there is no server, which could hold the old ones.
func (p planner) generateCAs() result {
	missing := slices.ContainsFunc(p.Secrets.CAs, func(f state.SecretFault) bool { return f.Cause == "" })
	if !missing || len(p.Servers) > 0 {
		return result{}
	}
	if blockers := p.check(nil, beforeGenerateCAs); len(blockers) > 0 {
		return wait(blockers...)
	}
	return take(Step{Action: GenerateCAs})
}

func (p planner) markInitialized() result {
	counts := func(s *Server) bool { return s.Bootstrapped && len(p.check(s, beforeInitialized)) == 0 }
	if !p.Workload.Serving || !slices.ContainsFunc(p.Servers, counts) {
		return result{}
	}
	return take(Step{Action: MarkInitialized, Why: "the first server has started"})
}

func (p planner) found() result {
	if blockers := p.check(nil, beforeFirstMachine); len(blockers) > 0 {
		return wait(blockers...)
	}
	return p.create("it founds the cluster")
}
