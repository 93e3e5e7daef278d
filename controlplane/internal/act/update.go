package act

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/inplace"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/updater"
	"github.com/drover-capi/drover/pkg/render"
)

// declinedError is a reason to replace a Machine after all.
type declinedError = render.NeedsNewHostError

// askExtension asks the runtime extension whether it can update a Machine in place, and records the verdict. The record
// includes the target, so that a later edit of the spec cannot slip into the update.
func (a *Actor) askExtension(ctx context.Context, server *objects.Server) Outcome {
	verdict := &objects.Verdict{ControlPlane: a.ControlPlane.UID, Generation: a.ControlPlane.Generation}
	target, err := a.offer(ctx, server)
	if declined, ok := errors.AsType[declinedError](err); ok {
		verdict.Declined = string(declined)
	} else if _, waiting := errors.AsType[updater.WaitError](err); waiting {
		return Outcome{Result: Running}
	} else if verdict.Target = target; err != nil {
		return outcomeOf(err)
	}
	return outcomeOf(a.edit(ctx, server.Config, func() {
		if objects.InPlaceUpdate.Write(server.Config, verdict) != nil {
			verdict.Target, verdict.Declined = nil, "the change is too large to record"
			// Without the target, the record cannot be too large.
			_ = objects.InPlaceUpdate.Write(server.Config, verdict)
		}
	}))
}

func (a *Actor) offer(ctx context.Context, server *objects.Server) (*objects.Target, error) {
	if a.State.Spec.Maintenance.InPlace != "" {
		target := objects.NewUpdaterTarget(a.Inventory, server)
		return target, a.Shared.Updater.AskAboutServer(ctx, a.Inventory, server, target)
	}
	infrastructure, err := a.readInfrastructure(ctx, server.Machine.Spec.InfrastructureRef)
	if err != nil {
		return nil, err
	}
	target := objects.NewTarget(a.ControlPlane, server)
	if !objects.SameTemplate(a.ControlPlane, server) {
		if err := a.targetTemplate(ctx, infrastructure, target); err != nil {
			return nil, err
		}
	}

	current := inplace.Objects{Machine: server.Machine, Infrastructure: infrastructure, Config: server.Config}
	wanted := inplace.Objects{
		Machine: server.Machine.DeepCopy(), Infrastructure: infrastructure.DeepCopy(), Config: server.Config.DeepCopy(),
	}
	wanted.Machine.Spec.Version = target.Version
	// A dry run fills in defaults, and shows what the owners of these kinds would refuse.
	dryRun := Actor{Client: client.NewDryRunClient(a.Client)}
	if err := dryRun.updateParts(ctx, wanted, target); apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return nil, declinedError(
			"the API refuses the change to its " + infrastructure.GetKind() + " or its " + objects.ConfigKind,
		)
	} else if err != nil {
		return nil, err
	}
	declined, err := inplace.Ask(ctx, a.Live, a.Shared.Identity, current, wanted)
	if err == nil && declined != "" {
		err = declinedError(declined)
	}
	return target, err
}

func (a *Actor) targetTemplate(
	ctx context.Context, infrastructure *unstructured.Unstructured, target *objects.Target,
) error {
	ref := a.ControlPlane.Spec.MachineTemplate.Spec.InfrastructureRef
	if infrastructure.GetAnnotations()[clusterv1.TemplateClonedFromGroupKindAnnotation] != ref.GroupKind().String() {
		return declinedError("its infrastructure is of another kind")
	}
	next, err := a.readInfrastructure(ctx, ref)
	if err != nil {
		return err
	}
	ref.Name = infrastructure.GetAnnotations()[clusterv1.TemplateClonedFromNameAnnotation]
	old, err := a.readInfrastructure(ctx, ref)
	if apierrors.IsNotFound(err) {
		return declinedError("the template that it was made from is gone, so what has changed is unknown")
	} else if err != nil {
		return err
	}
	target.Template = next.GetName()
	target.Infrastructure, err = objects.TemplateChange(old, next)
	return err
}

func (a *Actor) readInfrastructure(
	ctx context.Context, ref clusterv1.ContractVersionedObjectReference,
) (*unstructured.Unstructured, error) {
	object, err := external.GetObjectFromContractVersionedRef(ctx, a.Live, ref, a.ControlPlane.Namespace)
	if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	}
	return object, nil
}

// updateMachine starts an in-place update: it marks the Machine, updates its infrastructure object and RKE2Config, and
// last sets the hook that hands it to Cluster API. In between, the Machine counts as outdated.
func (a *Actor) updateMachine(ctx context.Context, server *objects.Server) error {
	machine, target := server.Machine, objects.InPlaceUpdate.Lookup(server.Config).Target
	infrastructure, err := a.readInfrastructure(ctx, machine.Spec.InfrastructureRef)
	if err != nil {
		return err
	}
	if target.Server != nil {
		return a.handToUpdater(ctx, server, infrastructure)
	}
	if err := a.edit(ctx, machine, func() { objects.MarkUpdating(machine) }); err != nil {
		return err
	}
	if err := a.updateParts(ctx, inplace.Objects{
		Infrastructure: infrastructure, Config: server.Config,
	}, target); err != nil {
		return err
	}
	// This patch has no optimistic lock, which would nearly always fail: Cluster API writes the Machine's status as
	// soon as it is marked. The hook does nothing to a Machine that has been deleted since.
	before := machine.DeepCopy()
	objects.UpdateMachine(machine, target)
	if err := a.Client.Patch(ctx, machine, client.MergeFrom(before)); err != nil {
		return markConflict(err)
	}
	// A failure is harmless: the verdict is for a generation that the Machine now matches.
	_ = a.edit(ctx, server.Config, func() { delete(server.Config.Annotations, controlplanev1.InPlaceUpdateAnnotation) })
	return nil
}

// handToUpdater begins an attempt by Drover's updater. Only its last write, to the Machine, has any effect.
func (a *Actor) handToUpdater(ctx context.Context, server *objects.Server, infrastructure client.Object) error {
	if err := a.edit(ctx, infrastructure, func() { objects.MarkUpdating(infrastructure) }); err != nil {
		return err
	}
	if err := a.setProgress(ctx, server, objects.NewProgress(objects.Goal(a.ControlPlane), a.State.Now)); err != nil {
		return err
	}
	return a.edit(ctx, server.Machine, func() { objects.HandOver(server.Machine) })
}

// clearRestart lets the updater restart a server that it has prepared.
func (a *Actor) clearRestart(ctx context.Context, server *objects.Server) error {
	progress := objects.UpdateProgress.Lookup(server.Config)
	progress.Phase, progress.Since = objects.Cleared, metav1.Now()
	return a.setProgress(ctx, server, progress)
}

func (a *Actor) setProgress(ctx context.Context, server *objects.Server, progress *objects.Progress) error {
	var encodeErr error
	err := a.edit(ctx, server.Config, func() {
		objects.MarkUpdating(server.Config)
		encodeErr = objects.UpdateProgress.Write(server.Config, progress)
	})
	return errors.Join(encodeErr, err)
}

func (a *Actor) updateParts(ctx context.Context, parts inplace.Objects, target *objects.Target) error {
	var patchErr error
	err := a.edit(ctx, parts.Infrastructure, func() {
		patchErr = objects.UpdateInfrastructure(parts.Infrastructure, target)
	})
	if err := errors.Join(patchErr, err); err != nil {
		return err
	}
	return a.edit(ctx, parts.Config, func() { objects.UpdateConfig(parts.Config, target) })
}
