package act

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// ApplyUpkeep does a decision's upkeep, and returns the outcome of each task that was not done. A task that fails does
// not stop the others.
func (a *Actor) ApplyUpkeep(ctx context.Context, upkeep plan.Upkeep) []Outcome {
	var outcomes []Outcome
	do := func(task string, err error) {
		if err != nil {
			outcomes = append(outcomes, outcomeOf(fmt.Errorf("could not %s: %w", task, err)))
		}
	}

	do("update the control plane", a.edit(ctx, a.ControlPlane, func() { keepRecords(a.ControlPlane, upkeep) }))
	if upkeep.IssueKubeconfig {
		do("issue the kubeconfig", a.issueKubeconfig(ctx))
	}
	for _, name := range upkeep.Unhook {
		machine := a.Server(name).Machine
		do("release Machine "+name, a.edit(ctx, machine, func() { unhook(machine) }))
	}
	for _, name := range upkeep.WaiveDrain {
		machine := a.Server(name).Machine
		do("waive the drain of Machine "+name, a.edit(ctx, machine, func() { waiveDrain(machine) }))
	}
	for _, alarm := range upkeep.Disarm {
		do(fmt.Sprintf("clear the %s alarm of member %s", alarm.Kind, alarm.Member), a.disarm(ctx, alarm))
	}
	if upkeep.SyncObjects {
		a.syncObjects(ctx, do)
	}
	return outcomes
}

func keepRecords(cp *controlplanev1.RKE2ControlPlane, upkeep plan.Upkeep) {
	if upkeep.SyncObjects {
		controllerutil.AddFinalizer(cp, controlplanev1.Finalizer)
		controllerutil.RemoveFinalizer(cp, controlplanev1.LegacyFinalizer)
	}
	if begun := cp.BegunRestore(); begun != nil && upkeep.SyncObjects {
		// It cannot be too large: it has been written before.
		_ = objects.Restore.Write(cp, begun)
	}
	if upkeep.RecordInitialized {
		objects.Annotate(cp, controlplanev1.InitializedAnnotation, "true")
	}
	if upkeep.ForgetNextMachine {
		delete(cp.Annotations, controlplanev1.NextMachineAnnotation)
	}
	if upkeep.ReleaseSlot {
		delete(cp.Labels, controlplanev1.RolloutSlotLabel)
	}
	if upkeep.ForgetRemediation {
		delete(cp.Annotations, controlplanev1.RemediationInProgressAnnotation)
	}
}
