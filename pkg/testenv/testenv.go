// Package testenv gives a test suite a real API server and etcd, with the CRDs of Cluster API and Drover, and a
// manager that sees what a deployed one sees.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/drover-capi/drover/config"
	"github.com/drover-capi/drover/pkg/manager"
)

// startTimeout is generous, because suites start side by side on small machines.
const startTimeout = 3 * time.Minute

// Provider is a half of Drover, named as its folder under config/ is.
type Provider string

// The providers whose webhooks a suite can ask for.
const (
	Bootstrap    Provider = "bootstrap"
	ControlPlane Provider = "control-plane"
)

// Options says what a suite needs besides the API server.
type Options struct {
	// Webhooks lists the providers whose shipped webhook configurations to install. Setup must serve them.
	Webhooks []Provider
	// CRDs are installed besides those of Cluster API and Drover.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// Setup registers the controllers and webhooks under test. If it is nil, no manager runs.
	Setup func(ctx context.Context, mgr ctrl.Manager) error
}

// Environment is a running API server.
type Environment struct {
	// Config and Client act as an administrator. Client reads live.
	Config *rest.Config
	Client client.Client

	server      *envtest.Environment
	stopManager func() error
}

// Start returns once the API server, the manager's cache and its webhooks are ready.
func Start(opts Options) (*Environment, error) {
	server, err := newServer(opts)
	if err != nil {
		return nil, err
	}
	env := &Environment{server: server, stopManager: func() error { return nil }}
	if env.Config, err = server.Start(); err == nil {
		env.Client, err = client.New(env.Config, client.Options{Scheme: server.Scheme})
	}
	if err == nil && opts.Setup != nil {
		err = env.startManager(opts)
	}
	if err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	return env, nil
}

// Stop ends the manager and the servers.
func (e *Environment) Stop() error {
	return errors.Join(e.stopManager(), e.server.Stop())
}

// Namespace creates a namespace for one spec, and returns its name.
func (e *Environment) Namespace(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	err := e.Client.Create(ctx, namespace)
	return namespace.Name, err
}

func newServer(opts Options) (*envtest.Environment, error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set: " +
			"use `make test`, or set it to the folder that `make tools` prints")
	}
	crds, err := config.CRDs()
	if err != nil {
		return nil, err
	}
	clusterAPI, err := ModuleDir("sigs.k8s.io/cluster-api")
	if err != nil {
		return nil, err
	}
	drover, err := ModuleDir("github.com/drover-capi/drover")
	if err != nil {
		return nil, err
	}
	server := &envtest.Environment{
		Scheme:                   manager.Scheme(),
		CRDs:                     append(crds, opts.CRDs...),
		CRDDirectoryPaths:        []string{filepath.Join(clusterAPI, "core", "config", "crd", "bases")},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: startTimeout},
		ErrorIfCRDPathMissing:    true,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  startTimeout,
	}
	for _, provider := range opts.Webhooks {
		server.WebhookInstallOptions.Paths = append(server.WebhookInstallOptions.Paths,
			filepath.Join(drover, "config", string(provider), "webhook"))
	}
	return server, nil
}

// ModuleDir returns the folder that holds the source of a module that the test's own module requires.
func ModuleDir(module string) (string, error) {
	out, err := exec.CommandContext(context.Background(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("locating module %s: %w", module, err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (e *Environment) startManager(opts Options) error {
	serving := e.server.WebhookInstallOptions
	options := manager.ClientOptions("", nil)
	options.Metrics.BindAddress = "0"
	options.Controller.SkipNameValidation = new(true)
	options.WebhookServer = webhook.NewServer(webhook.Options{
		Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir,
	})
	mgr, err := ctrl.NewManager(e.Config, options)
	if err != nil {
		return err
	}
	webhooksServed := mgr.GetWebhookServer().StartedChecker()

	ctx, cancel := context.WithCancel(context.Background())
	if err := opts.Setup(ctx, mgr); err != nil {
		cancel()
		return err
	}
	stopped := make(chan error, 1)
	go func() {
		defer cancel()
		stopped <- mgr.Start(ctx)
	}()
	e.stopManager = func() error {
		cancel()
		return <-stopped
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true,
		func(ctx context.Context) (bool, error) {
			return webhooksServed(nil) == nil && mgr.GetCache().WaitForCacheSync(ctx), nil
		})
}
