package act

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// createMachine records a name, then creates the infrastructure object, the RKE2Config and last the Machine. Nothing
// boots before that last write.
func (a *Actor) createMachine(ctx context.Context, step plan.Step) error {
	cp := a.ControlPlane
	ref := cp.Spec.MachineTemplate.Spec.InfrastructureRef
	template, err := external.GetObjectFromContractVersionedRef(ctx, a.Client, ref, cp.Namespace)
	if err != nil {
		return fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	}
	creation := &objects.Creation{
		Name:           step.Machine,
		Generation:     cp.Generation,
		Infrastructure: metav1.GroupKind{Group: ref.APIGroup, Kind: strings.TrimSuffix(ref.Kind, clusterv1.TemplateSuffix)},
	}
	if creation.Name == "" {
		if creation.Name, err = objects.MachineName(cp.Spec.MachineNaming.Template, a.Cluster.Name, cp.Name); err != nil {
			return err
		}
	}
	infrastructure, err := objects.NewInfrastructure(a.Inventory, template, creation.Name)
	if err != nil {
		return err
	}
	machine, err := objects.NewMachine(a.Inventory, creation, step.FailureDomain, step.Remediation)
	if err != nil {
		return err
	}

	if err := record(ctx, a, objects.NextMachine, creation); err != nil {
		return err
	}
	if err := a.spendCopy(ctx, creation.Name); err != nil {
		return err
	}
	for _, object := range []client.Object{infrastructure, objects.NewConfig(a.Inventory, creation.Name), machine} {
		err := a.Client.Create(ctx, object)
		if step.Machine != "" {
			// Only an earlier attempt of ours may have taken the name.
			err = client.IgnoreAlreadyExists(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep deletes the infrastructure object and RKE2Config of a Machine that was never created, and then the record that
// names them.
func (a *Actor) sweep(ctx context.Context) error {
	creation := objects.NextMachine.Lookup(a.ControlPlane)
	kinds := []schema.GroupKind{
		schema.GroupKind(creation.Infrastructure),
		{Group: bootstrapv1.GroupVersion.Group, Kind: objects.ConfigKind},
	}
	for _, kind := range kinds {
		if err := a.deletePart(ctx, kind, creation.Name); err != nil {
			return fmt.Errorf("deleting %s %s: %w", kind.Kind, creation.Name, err)
		}
	}
	return a.edit(ctx, a.ControlPlane, func() { delete(a.ControlPlane.Annotations, controlplanev1.NextMachineAnnotation) })
}

func (a *Actor) deletePart(ctx context.Context, kind schema.GroupKind, name string) error {
	mapping, err := a.Client.RESTMapper().RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	part := &metav1.PartialObjectMetadata{}
	part.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := a.Live.Get(ctx, client.ObjectKey{Namespace: a.ControlPlane.Namespace, Name: name}, part); err != nil {
		return client.IgnoreNotFound(err)
	}
	// The name alone is no proof: anyone who may annotate the control plane can write the record.
	if metav1.GetControllerOfNoCopy(part) != nil || !util.HasOwnerRef(part.OwnerReferences, a.ControllerReference()) {
		return nil
	}
	return client.IgnoreNotFound(a.Client.Delete(ctx, part, client.Preconditions{UID: &part.UID}))
}

func (a *Actor) deleteMachine(ctx context.Context, step plan.Step) error {
	machine := a.Server(step.Machine).Machine
	// The Machine is synced first, so that it has the hook that keeps its host running until its member is gone. If the
	// API refuses the spec's settings here, it would refuse them on the replacement too, so the deletion stops. A
	// remediation must go ahead all the same, so it only claims the Machine.
	prepare := objects.SyncMachine
	if step.Remediation != nil {
		prepare = objects.Claim
		if err := record(ctx, a, objects.RemediationInProgress, step.Remediation); err != nil {
			return err
		}
	}
	if err := a.edit(ctx, machine, func() { prepare(a.Inventory, machine) }); err != nil {
		return err
	}
	return markConflict(a.Client.Delete(ctx, machine,
		client.Preconditions{UID: &machine.UID, ResourceVersion: &machine.ResourceVersion}))
}

func (a *Actor) claim(ctx context.Context, machine *clusterv1.Machine) error {
	return a.edit(ctx, machine, func() { objects.Claim(a.Inventory, machine) })
}

func (a *Actor) markInitialized(ctx context.Context) error {
	return a.edit(ctx, a.ControlPlane, func() {
		objects.Annotate(a.ControlPlane, controlplanev1.InitializedAnnotation, "true")
	})
}

func (a *Actor) deleteMachines(ctx context.Context) error {
	var errs []error
	for _, server := range a.Servers {
		if machine := server.Machine; a.ControlPlane.Controls(machine) && machine.DeletionTimestamp.IsZero() {
			errs = append(errs, client.IgnoreNotFound(a.Client.Delete(ctx, machine,
				client.Preconditions{UID: &machine.UID})))
		}
	}
	return errors.Join(errs...)
}

func (a *Actor) removeFinalizers(ctx context.Context) error {
	return a.edit(ctx, a.ControlPlane, func() {
		controllerutil.RemoveFinalizer(a.ControlPlane, controlplanev1.Finalizer)
		controllerutil.RemoveFinalizer(a.ControlPlane, controlplanev1.LegacyFinalizer)
	})
}
