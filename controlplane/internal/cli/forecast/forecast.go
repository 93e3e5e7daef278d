package forecast

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/render"
)

// Side is a control plane and what it depends on, before or after an edit.
type Side struct {
	// ControlPlane has its defaults. Before its creation it is nil.
	ControlPlane *controlplanev1.RKE2ControlPlane
	Cluster      *clusterv1.Cluster
	Lookup       render.Lookup
}

// Edit is a change to judge.
type Edit struct {
	Before, After Side
	// Snapshot is the state that the controller would first observe after the edit.
	Snapshot *state.ControlPlane
	// Others are the changes, already judged, to the cluster's other objects.
	Others []Change
	// TemplateChanges are the differences for which Cluster API gives the servers a machine template of a new name.
	TemplateChanges []Change
	// Refusals and Warnings are admission's answer.
	Refusals     []metav1.StatusCause
	Warnings     []string
	AnyNamespace bool
}

// Only returns the forecast for changes that ask nothing of the control plane.
func Only(changes ...Change) ControlPlane {
	return ControlPlane{Changes: append([]Change{}, changes...), Effect: mostSerious(changes)}
}

func mostSerious(changes []Change) Effect {
	effect := Nothing
	for _, change := range changes {
		if change.Effect.severity() > effect.severity() {
			effect = change.Effect
		}
	}
	return effect
}

// Predict judges an edit.
func Predict(ctx context.Context, edit Edit) (ControlPlane, error) {
	forecast := ControlPlane{Warnings: edit.Warnings}
	observed := *edit.Snapshot
	if edit.postponesRollout() {
		observed.Now = observed.Spec.RolloutAfter
		forecast.Assumptions = append(forecast.Assumptions, "the time of spec.rollout.after has come")
	}
	forecast.Changes = edit.changes(&observed)
	forecast.assumeItsTurn(&observed)

	if mostSerious(forecast.Changes) != Refused {
		if err := forecast.compareNodes(ctx, edit, &observed); err != nil {
			return forecast, err
		}
	}
	forecast.Effect = mostSerious(forecast.Changes)
	if len(forecast.Changes) == 0 {
		forecast.Assumptions = nil
	}
	if len(forecast.Changes) == 0 || forecast.Effect == Refused {
		return forecast, nil
	}
	return forecast, forecast.simulate(&observed)
}

// assumeItsTurn skips a rollout's waits for a window or a slot, and lists what it has assumed.
func (f *ControlPlane) assumeItsTurn(observed *state.ControlPlane) {
	servers := plan.Assess(observed).Servers
	if !slices.ContainsFunc(servers, func(s *plan.Server) bool { return len(s.Outdated) > 0 }) {
		return
	}
	if windows := &observed.Spec.Maintenance; windows.Closed && !windows.Opens.IsZero() {
		windows.Closed = false
		f.Assumptions = append(f.Assumptions,
			"the maintenance window of "+windows.Opens.Format(time.RFC3339)+" has opened, and lasts long enough")
	}
	if observed.Fleet.Slots > 0 && !observed.Fleet.Holding {
		f.Assumptions = append(f.Assumptions, "a rollout slot is free")
	}
	switch {
	case !slices.ContainsFunc(servers, func(s *plan.Server) bool { return s.Update.Stage == state.UpdateUnasked }):
	case observed.Spec.Maintenance.InPlace != "":
		f.Assumptions = append(f.Assumptions, "the updater finds that each host can take the change")
	default:
		f.Assumptions = append(f.Assumptions,
			"the runtime extension declines; each server whose change it covers is updated in place instead")
	}
}

// postponesRollout reports whether the edit orders a rollout for later.
func (e Edit) postponesRollout() bool {
	after := e.After.ControlPlane.Spec.Rollout.After
	return e.Before.ControlPlane != nil && !e.Before.ControlPlane.Spec.Rollout.After.Equal(&after) &&
		after.After(e.Snapshot.Now)
}
