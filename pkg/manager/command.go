// Package manager runs one half of Drover as a controller manager, with the flags, leader election, probes and
// diagnostics that every Cluster API provider has.
package manager

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/discovery"
	"k8s.io/component-base/featuregate"
	logsv1 "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // Offers --logging-format=json.
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/pkg/buildinfo"
)

// Role is one half of Drover: a set of controllers and webhooks that run in a Deployment of their own.
type Role struct {
	// Name is the word after `drover manager`.
	Name string
	// LeaseName is the Lease that the role's replicas compete for.
	LeaseName string
	// DefaultGates overrides Cluster API's defaults in its feature.Gates, before --feature-gates applies.
	DefaultGates map[featuregate.Feature]bool
	// Trim drops from each object, before it is cached, what only this role has no use for. It may be nil.
	Trim func(item any)
	// AddFlags adds the flags that only this role has. It may be nil.
	AddFlags func(*pflag.FlagSet)
	// Setup registers the role's controllers and webhooks.
	Setup func(ctx context.Context, mgr ctrl.Manager, opts Options) error
}

// Options are the standard flags that a role's controllers obey.
type Options struct {
	// Concurrency is how many objects each controller reconciles at once.
	Concurrency int
	// WatchFilter, if set, is the value that an object's cluster.x-k8s.io/watch-filter label must have.
	WatchFilter string
	// Namespace, if set, is the only namespace to serve.
	Namespace string
	// SkipCRDMigrationPhases is for MigrateCRDs.
	SkipCRDMigrationPhases []string
	// WebhookCertDir holds the webhook server's certificate.
	WebhookCertDir string
}

// The diagnostics server asks the API server who its callers are, and whether they may read metrics.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Command returns `drover manager`, with a subcommand for each role.
func Command(roles ...Role) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run a provider's controllers and webhooks",
		Args:  cobra.NoArgs,
		// Without this, a Deployment with a mistyped role would print the help and exit as if all were well.
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("name the provider to run: see %s --help", cmd.CommandPath())
		},
	}
	for _, role := range roles {
		cmd.AddCommand(role.command())
	}
	return cmd
}

func (r Role) command() *cobra.Command {
	var settings settings
	cmd := &cobra.Command{
		Use:   r.Name,
		Short: "Run the " + r.Name + " provider",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := logsv1.ValidateAndApply(settings.logging, nil); err != nil {
				return err
			}
			defer klog.Flush()
			ctrl.SetLogger(klog.Background())

			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return r.run(ctx, &settings)
		},
	}
	settings.addFlags(cmd.Flags(), r)
	if r.AddFlags != nil {
		r.AddFlags(cmd.Flags())
	}
	return cmd
}

func (r Role) run(ctx context.Context, s *settings) error {
	if err := s.applyGates(r); err != nil {
		return err
	}
	options, err := s.managerOptions(r)
	if err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the management cluster: %w", err)
	}
	build := buildinfo.Read()
	config.QPS, config.Burst = s.qps, s.burst
	config.UserAgent = "drover-" + r.Name + "/" + build.Version

	mgr, err := ctrl.NewManager(config, options)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	if err := addProbes(mgr); err != nil {
		return fmt.Errorf("adding the probes: %w", err)
	}
	if err := r.Setup(ctx, mgr, s.Options); err != nil {
		return fmt.Errorf("setting up the %s provider: %w", r.Name, err)
	}
	api, err := discovery.NewDiscoveryClientForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	// This is not a Runnable, because those start only once the caches have synced.
	go reconnector{api: api.RESTClient(), interval: probeInterval, timeout: probeTimeout}.run(ctx)
	ctrl.Log.Info("Starting", "provider", r.Name, "version", build.Version, "commit", build.Commit)
	return mgr.Start(ctx)
}

// addProbes ties health to the webhook server, which every replica runs whether or not it leads.
func addProbes(mgr ctrl.Manager) error {
	serving := mgr.GetWebhookServer().StartedChecker()
	if err := mgr.AddReadyzCheck("webhook", serving); err != nil {
		return err
	}
	return mgr.AddHealthzCheck("webhook", serving)
}
