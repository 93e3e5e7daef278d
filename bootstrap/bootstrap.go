// Package bootstrap is the bootstrap provider: it turns RKE2Configs into the data that machines boot from.
package bootstrap

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/cluster-api/feature"
	ctrl "sigs.k8s.io/controller-runtime"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/bootstrap/internal/cli"
	"github.com/drover-capi/drover/bootstrap/internal/controller"
	"github.com/drover-capi/drover/bootstrap/internal/webhook"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/validate"
)

// CRD migration rewrites the objects, and then their CRDs.
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=rke2configs;rke2configtemplates,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions;customresourcedefinitions/status,verbs=patch,resourceNames=rke2configs.bootstrap.cluster.x-k8s.io;rke2configtemplates.bootstrap.cluster.x-k8s.io

// Manager returns the role of `drover manager bootstrap`.
func Manager() manager.Role {
	var anyNamespace bool
	return manager.Role{
		Name:         "bootstrap",
		LeaseName:    "rke2-bootstrap-manager-leader-election-capi",
		DefaultGates: map[featuregate.Feature]bool{feature.MachinePool: true, feature.ClusterTopology: true},
		Trim:         controller.Trim,
		AddFlags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&anyNamespace, "allow-cross-namespace-references", false,
				"Let a config name Secrets and ConfigMaps in other namespaces. "+
					"Whoever can write a config can then read any Secret.")
		},
		Setup: func(ctx context.Context, mgr ctrl.Manager, opts manager.Options) error {
			err := controller.Setup(ctx, mgr, controller.Options{
				Concurrency:  opts.Concurrency,
				WatchFilter:  opts.WatchFilter,
				MachinePools: feature.Gates.Enabled(feature.MachinePool),
				AnyNamespace: anyNamespace,
			})
			if err != nil {
				return fmt.Errorf("setting up the RKE2Config controller: %w", err)
			}
			if err := webhook.Setup(mgr); err != nil {
				return fmt.Errorf("setting up the webhooks: %w", err)
			}
			return manager.MigrateCRDs(ctx, mgr, opts, &bootstrapv1.RKE2Config{}, &bootstrapv1.RKE2ConfigTemplate{})
		},
	}
}

// Commands returns the provider's commands for operators, which know the defaults of the given kinds.
func Commands(kinds ...validate.Kind) []*cobra.Command {
	return []*cobra.Command{cli.Render(kinds...)}
}

// Kinds returns the provider's admission rules for `drover validate`.
func Kinds() []validate.Kind {
	return []validate.Kind{
		validate.NewKind(&bootstrapv1.RKE2Config{}, webhook.Config(), webhook.Config()),
		validate.NewKind(&bootstrapv1.RKE2ConfigTemplate{}, webhook.Template(), webhook.Template()),
	}
}
