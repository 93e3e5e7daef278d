package act

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// syncObjects brings owners, hooks, metadata and timeouts in line with the spec. It passes each task's result to do.
func (a *Actor) syncObjects(ctx context.Context, do func(task string, err error)) {
	do("adopt the cluster's Secrets", a.adoptSecrets(ctx))
	do("give the infrastructure template its owner", a.ownTemplate(ctx))
	for _, server := range a.Servers {
		if a.ControlPlane.Controls(server.Machine) && !annotations.HasPaused(server.Machine) {
			do("update Machine "+server.Machine.Name, a.syncServer(ctx, server))
		}
	}
}

// ownTemplate makes the Cluster an owner of the template, so that `clusterctl move` takes it along.
func (a *Actor) ownTemplate(ctx context.Context) error {
	if a.Template == nil {
		return nil
	}
	return a.edit(ctx, a.Template, func() {
		a.Template.OwnerReferences = util.EnsureOwnerRef(a.Template.OwnerReferences, metav1.OwnerReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind,
			Name: a.Cluster.Name, UID: a.Cluster.UID,
		})
	})
}

func (a *Actor) syncServer(ctx context.Context, server *objects.Server) error {
	machine := server.Machine
	if err := a.claim(ctx, machine); err != nil {
		return err
	}
	err := a.edit(ctx, machine, func() { objects.SyncMachine(a.Inventory, machine) })
	if err != nil || !machine.DeletionTimestamp.IsZero() {
		return err
	}

	var errs []error
	if infrastructure := server.Infrastructure; infrastructure != nil {
		errs = append(errs, a.edit(ctx, infrastructure, func() { objects.SyncMetadata(a.Inventory, infrastructure) }))
	}
	if config := server.Config; config != nil {
		errs = append(errs, a.edit(ctx, config, func() {
			objects.SyncMetadata(a.Inventory, config)
			if expiry := server.CertificatesExpire; !expiry.IsZero() {
				// Cluster API copies it to the Machine's status.
				objects.Annotate(config, clusterv1.MachineCertificatesExpiryDateAnnotation,
					expiry.UTC().Format(time.RFC3339))
			}
		}))
	}
	if missing := objects.MissingNodeAnnotations(server); len(missing) > 0 {
		errs = append(errs, a.patchNode(ctx, server.Node.Name, nodeMetadata{Annotations: missing}))
	}
	return errors.Join(errs...)
}
