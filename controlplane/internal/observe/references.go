package observe

import (
	"context"
	"errors"
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/render"
)

// readReferences renders a server from the spec, to learn whether that can be done. The Secrets and ConfigMaps that
// it takes are in no cache, so this is left out unless a new server may be next.
func (o *Observer) readReferences(ctx context.Context, inv *objects.Inventory, observed *state.ControlPlane) error {
	v := plan.Assess(observed)
	staying := slices.DeleteFunc(v.Servers, func(s *plan.Server) bool { return s.Deleting() })
	joining := slices.ContainsFunc(staying, func(s *plan.Server) bool { return s.Node.Name == "" && !s.Unhealthy })
	replacing := slices.ContainsFunc(staying, func(s *plan.Server) bool { return len(s.Outdated) > 0 || s.Unhealthy })
	if !v.RestoreRequested() && (joining || !replacing && len(staying) >= observed.Spec.Replicas) {
		return nil
	}
	err := render.CheckJoiner(ctx, inv.ControlPlane, o.AnyNamespace, render.FromAPI(o.Live))
	if faults := (render.Faults{}); errors.As(err, &faults) {
		observed.Spec.Unrenderable = faults.Error()
		return nil
	}
	return err
}
