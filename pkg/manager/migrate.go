package manager

import (
	"context"
	"fmt"

	"sigs.k8s.io/cluster-api/controllers/crdmigrator"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch

// MigrateCRDs adds the controller that rewrites the objects of the given kinds in their CRD's storage version, so that
// a later release can stop serving an older one. The caller needs get, list and patch on those kinds, and patch on their
// CRDs and on the status of both.
func MigrateCRDs(ctx context.Context, mgr ctrl.Manager, opts Options, kinds ...client.Object) error {
	migrator := &crdmigrator.CRDMigrator{
		Client:    mgr.GetClient(),
		APIReader: mgr.GetAPIReader(),
		Config:    map[client.Object]crdmigrator.ByObjectConfig{},
	}
	for _, phase := range opts.SkipCRDMigrationPhases {
		migrator.SkipCRDMigrationPhases = append(migrator.SkipCRDMigrationPhases, crdmigrator.Phase(phase))
	}
	for _, kind := range kinds {
		// A write to the status passes no admission webhook, so it can neither be refused nor pick up a default.
		// The cache stays unused: it lacks the managed fields, and perhaps other namespaces.
		_, hasStatus := kind.(conditions.Getter)
		migrator.Config[kind] = crdmigrator.ByObjectConfig{UseStatusForStorageVersionMigration: hasStatus}
	}
	if err := migrator.SetupWithManager(ctx, mgr, controller.Options{MaxConcurrentReconciles: 1}); err != nil {
		return fmt.Errorf("setting up CRD migration: %w", err)
	}
	return nil
}
