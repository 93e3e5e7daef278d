package act

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/desired"
	"github.com/drover-capi/drover/controlplane/internal/inventory"
	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// Keep does a decision's upkeep, and returns an error for each chore that failed. None holds up another.
func (a *Actor) Keep(ctx context.Context, upkeep plan.Upkeep) []error {
	var errs []error
	do := func(chore string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("could not %s: %w", chore, err))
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
		do("adopt the cluster's Secrets", a.adoptSecrets(ctx))
		do("give the infrastructure template its owner", a.ownTemplate(ctx))
		for _, server := range a.Servers {
			if a.Ours(server.Machine) {
				do("update Machine "+server.Machine.Name, a.syncServer(ctx, server))
			}
		}
	}
	return errs
}

func keepRecords(cp *controlplanev1.RKE2ControlPlane, upkeep plan.Upkeep) {
	if upkeep.SyncObjects {
		controllerutil.AddFinalizer(cp, controlplanev1.Finalizer)
		controllerutil.RemoveFinalizer(cp, controlplanev1.LegacyFinalizer)
	}
	if begun := cp.BegunRestore(); begun != nil && upkeep.SyncObjects {
		// It cannot be too large: it has been written before.
		_ = inventory.Restore.Write(cp, begun)
	}
	if upkeep.RecordInitialized {
		inventory.Annotate(cp, controlplanev1.InitializedAnnotation, "true")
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

// ownTemplate makes the Cluster an owner of the template, so that `clusterctl move` takes it along.
func (a *Actor) ownTemplate(ctx context.Context) error {
	if a.Template == nil {
		return nil
	}
	return a.edit(ctx, a.Template, func() {
		a.Template.OwnerReferences = util.EnsureOwnerRef(a.Template.OwnerReferences, metav1.OwnerReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: a.Cluster.Name, UID: a.Cluster.UID,
		})
	})
}

func (a *Actor) syncServer(ctx context.Context, server *inventory.Server) error {
	machine := server.Machine
	if err := a.claim(ctx, machine); err != nil {
		return err
	}
	err := a.edit(ctx, machine, func() { desired.SyncMachine(a.Inventory, machine) })
	if err != nil || !machine.DeletionTimestamp.IsZero() {
		return err
	}

	var errs []error
	if infrastructure := server.Infrastructure; infrastructure != nil {
		errs = append(errs, a.edit(ctx, infrastructure, func() { desired.SyncMetadata(a.Inventory, infrastructure) }))
	}
	if config := server.Config; config != nil {
		errs = append(errs, a.edit(ctx, config, func() {
			desired.SyncMetadata(a.Inventory, config)
			if expiry := server.CertificatesExpire; !expiry.IsZero() {
				// Cluster API copies it to the Machine's status.
				inventory.Annotate(config, clusterv1.MachineCertificatesExpiryDateAnnotation, expiry.UTC().Format(time.RFC3339))
			}
		}))
	}
	if missing := desired.MissingNodeAnnotations(server); len(missing) > 0 {
		errs = append(errs, a.patchNode(ctx, server.Node.Name, nodeMetadata{Annotations: missing}))
	}
	return errors.Join(errs...)
}
