// Package cli holds the commands for control planes. They use the controller's own observer and planner. Only hand-back
// edits a cluster's objects itself; the others write at most a request for the controller.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/manager"
	"github.com/drover-capi/drover/pkg/terminal"
)

const (
	// defaultWorkloadTimeout is the default of --workload-timeout. Status answers within five seconds, which leaves one
	// for the management cluster.
	defaultWorkloadTimeout = 4 * time.Second
	defaultRequestTimeout  = "15s"
)

// scheme is costly to build, and a command may need it many times.
var scheme = sync.OnceValue(manager.Scheme)

// access is the flags that say how to reach the clusters and how to print.
type access struct {
	kubeconfig      string
	kubectl         clientcmd.ConfigOverrides
	workloadTimeout time.Duration
	anyNamespace    bool
	output          string
	formats         []string
}

func (a *access) addFlags(flags *pflag.FlagSet) {
	a.addKubectlFlags(flags)
	a.addWorkloadFlag(flags)
	a.addReferenceFlag(flags)
	a.addOutputFlag(flags)
}

func (a *access) addKubectlFlags(flags *pflag.FlagSet) {
	a.workloadTimeout, a.output, a.formats = defaultWorkloadTimeout, "text", []string{"text", "json"}
	kubectl := &pflag.FlagSet{}
	kubectl.StringVar(&a.kubeconfig, clientcmd.RecommendedConfigPathFlag, "",
		"Kubeconfig of the management cluster. The default is kubectl's.")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.Timeout.Default, names.ClusterOverrideFlags.APIServer.ShortName = defaultRequestTimeout, "s"
	// API servers no longer accept passwords.
	names.AuthOverrideFlags.Username, names.AuthOverrideFlags.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	clientcmd.BindOverrideFlags(&a.kubectl, kubectl, names)
	terminal.AddKubectlFlags(flags, kubectl)
}

func (a *access) addWorkloadFlag(flags *pflag.FlagSet) {
	flags.DurationVar(&a.workloadTimeout, "workload-timeout", defaultWorkloadTimeout,
		"Time allowed for all questions to a workload cluster. Raise it on a slow link.")
}

func (a *access) addReferenceFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.anyNamespace, "allow-cross-namespace-references", false,
		"Follow references to other namespaces. Set it if the managers have it.")
}

func (a *access) addOutputFlag(flags *pflag.FlagSet, more ...string) {
	a.formats = append(a.formats, more...)
	flags.StringVarP(&a.output, "output", "o", "text", "Output format: "+oneOf(a.formats)+".")
}

func oneOf(words []string) string {
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func (a *access) check() error {
	if !slices.Contains(a.formats, a.output) {
		return fmt.Errorf("--output is %q, not %s", a.output, oneOf(a.formats))
	}
	if a.workloadTimeout <= 0 {
		return fmt.Errorf("--workload-timeout is %s, but must be positive", a.workloadTimeout)
	}
	return nil
}

func (a *access) json() bool {
	return a.output == "json"
}

// management is a management cluster.
type management struct {
	client.Reader
	*access

	writer    client.Client
	mapper    meta.RESTMapper
	namespace string
}

func (a *access) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.kubeconfig
	return rules
}

func (a *access) connect() (*management, error) {
	// The libraries' logs are discarded, because the report says better that a cluster is down.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	rules := a.loadingRules()
	files, err := rules.Load()
	if err != nil {
		return nil, err
	}
	// In a pod, the usual loader would fall back on the ServiceAccount, and then ignore flags such as --as.
	loader := clientcmd.NewInteractiveClientConfig(*files, a.kubectl.CurrentContext, &a.kubectl, os.Stdin, rules)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a management cluster: set KUBECONFIG or --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: scheme()})
	if err != nil {
		return nil, err
	}
	return &management{Reader: c, writer: c, access: a, mapper: c.RESTMapper(), namespace: namespace}, nil
}

// controlPlanes lists those of a namespace or, given "", of all.
func (m *management) controlPlanes(ctx context.Context, namespace string) ([]controlplanev1.RKE2ControlPlane, error) {
	var list controlplanev1.RKE2ControlPlaneList
	switch err := m.List(ctx, &list, client.InNamespace(namespace)); {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("this is not a management cluster with Drover installed: %w", err)
	case err != nil:
		return nil, fmt.Errorf("listing RKE2ControlPlanes: %w", err)
	}
	return list.Items, nil
}

// asText escapes an error for the terminal, since it may quote a cluster or a file.
func asText(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(terminal.EscapeLines(err.Error()))
}
