package management

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

//go:embed cert-manager.yaml
var certManagerCRDs string

// ClusterctlConfig returns the path of the configuration that names the installed releases.
func (c *Cluster) ClusterctlConfig() string { return filepath.Join(c.dir, "clusterctl.yaml") }

// Init runs `clusterctl init` for the releases. It does not wait for their managers.
func (c *Cluster) Init(ctx context.Context, releases []Release) error {
	if err := c.standInForCertManager(ctx); err != nil {
		return fmt.Errorf("creating cert-manager's kinds: %w", err)
	}
	args := []string{"init"}
	for _, r := range releases {
		args = append(args, r.flag())
	}
	return c.clusterctl(ctx, releases, args)
}

// Upgrade runs `clusterctl upgrade apply` for the bootstrap and control-plane providers among the releases.
func (c *Cluster) Upgrade(ctx context.Context, releases []Release) error {
	args := []string{"upgrade", "apply"}
	for _, r := range releases {
		if r.role == bootstrapRole || r.role == controlPlaneRole {
			args = append(args, r.flag())
		}
	}
	return c.clusterctl(ctx, releases, args)
}

// Reinstall runs `clusterctl delete` and `clusterctl init` for the same providers.
func (c *Cluster) Reinstall(ctx context.Context, releases []Release) error {
	remove, install := []string{"delete"}, []string{"init"}
	for _, r := range releases {
		if r.role == bootstrapRole || r.role == controlPlaneRole {
			remove, install = append(remove, "--"+r.role.word+"="+r.name), append(install, r.flag())
		}
	}
	if err := c.clusterctl(ctx, releases, remove); err != nil {
		return err
	}
	return c.clusterctl(ctx, releases, install)
}

func (c *Cluster) clusterctl(ctx context.Context, releases []Release, args []string) error {
	type provider struct {
		Name string `json:"name"`
		URL  string `json:"url"`
		Type string `json:"type"`
	}
	config := struct {
		Providers        []provider `json:"providers"`
		Topology         string     `json:"CLUSTER_TOPOLOGY"`
		TaintPropagation string     `json:"EXP_MACHINE_TAINT_PROPAGATION"`
		NoVersionCheck   string     `json:"CLUSTERCTL_DISABLE_VERSIONCHECK"`
	}{Topology: "true", TaintPropagation: "true", NoVersionCheck: "true"}
	for _, r := range releases {
		config.Providers = append(config.Providers, provider{Name: r.name, URL: r.components(), Type: r.role.providerType})
	}
	text, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.ClusterctlConfig(), text, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, c.tools.Path(tools.Clusterctl), append(args, "--config", c.ClusterctlConfig(), "--kubeconfig", c.Kubeconfig)...)
	// The environment may set the providers' variables, but the user's overrides and state stay out of it.
	cmd.Env = append(os.Environ(), "HOME="+c.dir, "XDG_CONFIG_HOME="+c.dir, "GOPROXY=off", "NO_PROXY=*", "no_proxy=*")
	return process.Run(cmd)
}

func (c *Cluster) standInForCertManager(ctx context.Context) error {
	client, err := apiextensions.NewForConfig(c.Admin)
	if err != nil {
		return err
	}
	crds := client.CustomResourceDefinitions()
	for document := range strings.SplitSeq(certManagerCRDs, "\n---\n") {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal([]byte(document), crd); err != nil {
			return err
		}
		if _, err := crds.Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
		if err := process.Retry(ctx, 50*time.Millisecond, func(ctx context.Context) error {
			stored, err := crds.Get(ctx, crd.Name, metav1.GetOptions{})
			if err == nil && !apihelpers.IsCRDConditionTrue(stored, apiextensionsv1.Established) {
				return fmt.Errorf("%s is not established", crd.Name)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
