package observe

import (
	"cmp"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// harmless holds the updater's phases in which it stops nothing. In any other, as with another extension, it may.
var harmless = map[objects.UpdatePhase]state.UpdateStage{
	objects.Preparing: state.UpdatePreparing, objects.Draining: state.UpdatePreparing, objects.Drained: state.UpdatePrepared,
}

func describeUpdate(inv *objects.Inventory, server *objects.Server, differences []string) state.Update {
	machine, cp := server.Machine, inv.ControlPlane
	var progress objects.Progress
	var verdict objects.Verdict
	if server.Config != nil {
		progress = ptr.Deref(objects.UpdateProgress.Lookup(server.Config), progress)
		verdict = ptr.Deref(objects.InPlaceUpdate.Lookup(server.Config), verdict)
	}
	if objects.UpdateRunning(machine) {
		return state.Update{
			Stage: cmp.Or(harmless[progress.Phase], state.UpdateRunning),
			Detail: cmp.Or(oneLine(conditions.GetMessage(machine, clusterv1.MachineUpdatingCondition)),
				"Cluster API has not begun, and will not unless its gate InPlaceUpdates is on"),
		}
	}
	current := verdict != objects.Verdict{} && verdict.ControlPlane == cp.UID && verdict.Generation == cp.Generation
	switch after := cp.Spec.Rollout.After.Time; {
	case server.Config == nil || server.Infrastructure == nil || inv.Cluster == nil:
		return state.Update{}
	case cp.Spec.Maintenance.InPlace.Policy == "":
		return describeOffer(inv, server, differences, verdict, current)
	case progress.Phase == objects.Failed && progress.Goal == objects.Goal(cp):
		return state.Update{Stage: state.UpdateFailed, Detail: progress.Why}
	case len(differences) == 0 && (machine.CreationTimestamp.After(after) || !objects.LastUpdated(machine).Before(after)):
		return state.Update{}
	case !inv.Flags().Updater:
		return state.Update{Detail: "the manager runs no updater, as DROVER_UPDATER_IMAGE is not set"}
	case current && verdict.Target != nil:
		return state.Update{Stage: state.UpdateApproved}
	case current:
		return state.Update{Detail: verdict.Declined}
	}
	if why := objects.NeedsNewHost(inv, server, differences); why != "" {
		return state.Update{Detail: why}
	}
	return state.Update{Stage: state.UpdateUnasked}
}

// describeOffer says how far the offer of a change to another runtime extension has come.
func describeOffer(
	inv *objects.Inventory, server *objects.Server, differences []string, verdict objects.Verdict, current bool,
) state.Update {
	switch begun := objects.UpdateBegun(server.Machine); {
	case !inv.Flags().InPlaceUpdates || inv.Flags().Updater || len(differences) == 0:
		// Cluster API allows one extension, so there is no other beside Drover's updater.
		return state.Update{}
	case verdict.Target != nil && (current || begun):
		return state.Update{Stage: state.UpdateApproved}
	case begun:
		return state.Update{Detail: "its target is lost"}
	case current:
		return state.Update{Detail: verdict.Declined}
	case !objects.Coverable(differences):
		return state.Update{Detail: "a runtime extension is not shown such a change"}
	}
	return state.Update{Stage: state.UpdateUnasked}
}
