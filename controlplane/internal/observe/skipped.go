package observe

import (
	"context"
	"errors"
	"slices"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/render"
)

// ReadSkipped makes some of the reads that Observe leaves out because they are costly and seldom needed.
func (o *Observer) ReadSkipped(ctx context.Context, seen *Observation, reads state.Reads) error {
	observed := seen.State
	if reads&state.References != 0 {
		// Rendering a server from the spec is the only sure way to learn whether that can be done.
		lookup := render.Once(render.FromAPI(o.Live))
		err := render.CheckJoiner(ctx, seen.Inventory.ControlPlane, o.AnyNamespace, lookup)
		if err == nil {
			err = o.compareDropIns(ctx, seen, lookup)
		}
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

// compareDropIns finds the conflicts anew if the spec takes RKE2's options from a Secret or a ConfigMap. A server is
// taken to run with what its own references hold now, and is passed over if they are gone.
func (o *Observer) compareDropIns(ctx context.Context, seen *Observation, lookup render.Lookup) error {
	inv := *seen.Inventory
	if inv.Cluster == nil || !slices.ContainsFunc(inv.ControlPlane.Spec.Files, render.IsReferencedDropIn) {
		return nil
	}
	inline := func(spec *bootstrapv1.RKE2ConfigSpec) (err error) {
		in := render.Input{Namespace: inv.ControlPlane.Namespace, AnyNamespace: o.AnyNamespace, Spec: *spec}
		spec.Files, err = render.InlineDropIns(ctx, in, lookup)
		return err
	}
	inv.ControlPlane = inv.ControlPlane.DeepCopy()
	if err := inline(&inv.ControlPlane.Spec.RKE2ConfigSpec); err != nil {
		return err
	}
	for i, server := range inv.Servers {
		if server.Config == nil {
			continue
		}
		config := server.Config.DeepCopy()
		if err := inline(&config.Spec); err == nil {
			seen.State.Machines[i].Conflicts = objects.Conflicts(&inv, &objects.Server{Machine: server.Machine, Config: config})
		} else if !errors.As(err, &render.Faults{}) {
			return err
		}
	}
	return nil
}
