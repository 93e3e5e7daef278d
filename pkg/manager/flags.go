package manager

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"
	logsv1 "k8s.io/component-base/logs/api/v1"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/flags"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// settings holds the values of the flags that every role has.
type settings struct {
	Options

	leaderElect    bool
	leaseNamespace string
	leaseDuration  time.Duration
	renewDeadline  time.Duration
	retryPeriod    time.Duration

	syncPeriod time.Duration
	qps        float32
	burst      int
	gates      map[string]bool

	webhook         webhook.Options
	healthAddress   string
	profilerAddress string
	diagnostics     flags.ManagerOptions
	logging         *logsv1.LoggingConfiguration
}

func (s *settings) addFlags(fs *pflag.FlagSet, role Role) {
	fs.SetNormalizeFunc(cliflag.WordSepNormalizeFunc)

	fs.StringVar(&s.Namespace, "namespace", "", "Serve only this namespace.")
	fs.StringVar(&s.WatchFilter, "watch-filter", "",
		"Serve only objects whose cluster.x-k8s.io/watch-filter label has this value.")
	fs.IntVar(&s.Concurrency, "concurrency", 100, "How many objects to reconcile at once.")
	fs.DurationVar(&s.syncPeriod, "sync-period", 10*time.Minute, "How often to reconcile an object that has not changed.")
	fs.StringSliceVar(&s.SkipCRDMigrationPhases, "skip-crd-migration-phases", nil,
		"Phases of CRD migration to leave out: StorageVersionMigration, CleanupManagedFields.")
	fs.Var(cliflag.NewMapStringBool(&s.gates), "feature-gates", gatesUsage(role))

	fs.BoolVar(&s.leaderElect, "leader-elect", false, "Reconcile only while holding the provider's Lease.")
	fs.StringVar(&s.leaseNamespace, "leader-elect-namespace", "",
		"Namespace of the Lease. The default is $POD_NAMESPACE, or else the pod's own.")
	fs.DurationVar(&s.leaseDuration, "leader-elect-lease-duration", 60*time.Second,
		"How long a silent leader keeps the Lease.")
	fs.DurationVar(&s.renewDeadline, "leader-elect-renew-deadline", 40*time.Second,
		"How long the leader tries to renew the Lease before it exits.")
	fs.DurationVar(&s.retryPeriod, "leader-elect-retry-period", 5*time.Second,
		"Time between attempts to take or renew the Lease.")

	fs.Float32Var(&s.qps, "kube-api-qps", 100, "Sustained requests per second to the management cluster.")
	fs.IntVar(&s.burst, "kube-api-burst", 200, "Largest burst of requests to the management cluster.")
	kubeconfig := flag.NewFlagSet("kubeconfig", flag.ContinueOnError)
	config.RegisterFlags(kubeconfig)
	fs.AddGoFlagSet(kubeconfig)

	fs.StringVar(&s.webhook.Host, "webhook-host", "", "Address of the webhook server. The default is every interface.")
	fs.IntVar(&s.webhook.Port, "webhook-port", webhook.DefaultPort, "Port of the webhook server.")
	fs.StringVar(&s.WebhookCertDir, "webhook-cert-dir", "/tmp/k8s-webhook-server/serving-certs/",
		"Folder that holds the webhook server's tls.crt and tls.key.")
	fs.StringVar(&s.healthAddress, "health-addr", ":9440", "Address of /healthz and /readyz.")
	fs.StringVar(&s.profilerAddress, "profiler-address", "",
		"Address of an unauthenticated pprof server, such as localhost:6060.")
	flags.AddManagerOptions(fs, &s.diagnostics)

	s.logging = logsv1.NewLoggingConfiguration()
	logsv1.AddFlags(s.logging, fs)
}

func gatesUsage(role Role) string {
	usage := "Cluster API feature gates, as Name=true or Name=false, separated by commas."
	var defaults []string
	for _, gate := range slices.Sorted(maps.Keys(role.DefaultGates)) {
		defaults = append(defaults, fmt.Sprintf("%s=%t", gate, role.DefaultGates[gate]))
	}
	if len(defaults) > 0 {
		usage += " This provider starts from " + strings.Join(defaults, ",") + "."
	}
	return usage
}

// applyGates sets the feature gates. It is called only when a role runs, because the roles have different defaults for
// one global set of gates.
func (s *settings) applyGates(role Role) error {
	gates := map[string]bool{}
	for gate, enabled := range role.DefaultGates {
		gates[string(gate)] = enabled
	}
	maps.Copy(gates, s.gates)
	if err := feature.MutableGates.SetFromMap(gates); err != nil {
		return fmt.Errorf("--feature-gates: %w", err)
	}
	return nil
}

func (s *settings) managerOptions(role Role) (ctrl.Options, error) {
	if s.Concurrency < 1 {
		return ctrl.Options{}, fmt.Errorf("--concurrency is %d: it must be at least 1", s.Concurrency)
	}
	tlsOptions, metrics, err := flags.GetManagerOptions(s.diagnostics)
	if err != nil {
		return ctrl.Options{}, fmt.Errorf("reading the --tls flags: %w", err)
	}
	s.webhook.TLSOpts, s.webhook.CertDir = tlsOptions, s.WebhookCertDir

	options := ClientOptions(s.Namespace, role.Trim)
	options.Cache.SyncPeriod = &s.syncPeriod
	options.Controller.UsePriorityQueue = new(feature.Gates.Enabled(feature.PriorityQueue))
	options.WebhookServer = webhook.NewServer(s.webhook)
	options.Metrics = *metrics
	options.HealthProbeBindAddress = s.healthAddress
	options.PprofBindAddress = s.profilerAddress

	options.LeaderElection = s.leaderElect
	options.LeaderElectionID = role.LeaseName
	options.LeaderElectionNamespace = cmp.Or(s.leaseNamespace, os.Getenv("POD_NAMESPACE"))
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &s.leaseDuration, &s.renewDeadline, &s.retryPeriod
	// Safe because the process ends as soon as the manager has stopped.
	options.LeaderElectionReleaseOnCancel = true
	return options, nil
}
