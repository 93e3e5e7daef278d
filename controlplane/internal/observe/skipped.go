package observe

import (
	"context"
	"errors"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/render"
)

// ReadSkipped makes some of the reads that Observe leaves out because they are costly and seldom needed.
func (o *Observer) ReadSkipped(ctx context.Context, seen *Observation, reads state.Reads) error {
	observed := seen.State
	if reads&state.References != 0 {
		// Rendering a server from the spec is the only sure way to learn whether that can be done.
		err := render.CheckJoiner(ctx, seen.Inventory.ControlPlane, o.AnyNamespace, render.FromAPI(o.Live))
		if faults := (render.Faults{}); errors.As(err, &faults) {
			observed.Spec.Unrenderable = faults.Error()
		} else if err != nil {
			return err
		}
	}
	// Only a manager knows which control planes share the slots.
	if reads&state.RolloutSlots != 0 && o.Manager != nil {
		var err error
		if observed.Fleet.Taken, err = o.Manager.SlotsTaken(ctx, o.Cached); err != nil {
			return err
		}
	}
	observed.Skipped &^= reads
	return nil
}
