package plan

import (
	"fmt"
	"slices"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// tearDown deletes the servers of a deleted control plane. It leaves etcd alone: no member needs to outlive the others,
// and no hook may wait for a cluster that is being deleted.
func (p planner) tearDown() Decision {
	d := Decision{View: p.View, RequeueAfter: PollDuringChange}
	ours := p.servers(func(s *Server) bool { return s.Foreign == "" && !s.Orphan })
	d.Upkeep.Unhook = names(p.servers(func(s *Server) bool {
		// Orphans are unhooked too: once the control plane is gone, nobody would release them.
		return (s.Orphan || s.Foreign == "") && (s.Hooks.Member || s.Hooks.LoadBalancer) && !p.leavesOrphans(s)
	}))

	switch held, workers := p.check(nil, duringTeardown), p.check(nil, beforeDeleteAllMachines); {
	case !p.Deleting:
		d.add(wait(Blocker{
			Reason: controlplanev1.WaitWorkersDeletion,
			What:   fmt.Sprintf("Cluster %s is being deleted", p.Cluster.Name),
			Until:  "Cluster API has deleted its workers and deletes the control plane",
		}))
	case len(held) > 0:
		d.add(wait(held...))
	case p.Orphaning:
		d.add(wait(Blocker{
			Reason: controlplanev1.WaitMachineDeletion,
			What:   "the control plane is deleted without its Machines",
			Until:  "the garbage collector has orphaned them",
		}))
	case len(ours) == 0 && p.Finalized:
		d.RequeueAfter = 0
	case len(ours) == 0:
		d.add(take(Step{Action: RemoveFinalizers, Why: "no Machine is left"}))
	case len(workers) > 0:
		d.add(wait(workers...))
	case slices.ContainsFunc(ours, active):
		d.add(take(Step{Action: DeleteMachines, Why: "the control plane is deleted"}))
	default:
		for _, s := range ours {
			d.add(wait(stillDeleting(s)))
		}
	}
	return d
}

// workersGone keeps the servers until the last worker has gone, because a worker's deletion may need the API.
func workersGone(v *View, _ *Server) []Blocker {
	if len(v.Cluster.Workers) == 0 {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitWorkersDeletion,
		What:   "the servers must outlive " + some(v.Cluster.Workers),
		Until:  "every worker is deleted",
	}}
}

// noVoterOrphaned keeps the control plane while one of its servers is leaving a cluster that stays.
func noVoterOrphaned(v *View, _ *Server) []Blocker {
	return each(v.Servers, v.leavesOrphans, heldForOrphans)
}

// leavesOrphans reports whether a deleted server may still vote in a cluster that outlives its control plane. Admission
// refuses such a deletion, but only while the manager runs.
func (v *View) leavesOrphans(s *Server) bool {
	clusterStays := v.Initialized && v.Cluster.Name != "" && !v.Cluster.Deleting
	return clusterStays && (v.Orphaning || s.Orphan) && s.Deleting() && s.Hooks.Member
}

func heldForOrphans(s *Server) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitMachineDeletion, Machine: s.Name, Since: s.Deletion.Since,
		What: fmt.Sprintf("the control plane is deleted without its Machines, "+
			"but Machine %s is being deleted and may still vote in etcd", s.Name),
		Until: "you remove its member and then Drover's hook annotations, or delete the Cluster",
	}
}
