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
		return (s.Orphan || s.Foreign == "") && (s.Hooks.Member || s.Hooks.LoadBalancer)
	}))

	switch {
	case !p.Deleting:
		d.add(wait(Blocker{
			Reason: controlplanev1.WaitWorkersDeletion,
			What:   fmt.Sprintf("Cluster %s is being deleted", p.Cluster.Name),
			Until:  "Cluster API has deleted its workers and deletes the control plane",
		}))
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
	case len(p.Cluster.Workers) > 0:
		d.add(wait(Blocker{
			Reason: controlplanev1.WaitWorkersDeletion,
			What:   "the servers must outlive " + some(p.Cluster.Workers),
			Until:  "every worker is deleted",
		}))
	case slices.ContainsFunc(ours, active):
		d.add(take(Step{Action: DeleteMachines, Why: "the control plane is deleted"}))
	default:
		for _, s := range ours {
			d.add(wait(stillDeleting(s)))
		}
	}
	return d
}
