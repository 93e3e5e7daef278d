package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/drover-capi/drover/test/lab/process"
)

// packagedKubernetes is the release taken from conda-forge.
const packagedKubernetes = "1.34.3"

func (c cache) etcd(ctx context.Context) (map[string]string, error) {
	const module = "go.etcd.io/etcd/server/v3"
	version, err := versionOf(ctx, c.module, module)
	if err != nil {
		return nil, err
	}
	dir, err := c.entry("etcd-"+version, "Building etcd "+version+" (once; a minute or two)", func(dir string) error {
		return build(ctx, c.module, module, filepath.Join(dir, Etcd))
	})
	return within(dir, Etcd), err
}

func (c cache) clusterAPI(ctx context.Context) (map[string]string, error) {
	const module = "sigs.k8s.io/cluster-api"
	// core is the folder of the core manager and its manifests within the module.
	pins, core := c.module, "core"
	switch series := os.Getenv("CLUSTER_API"); series {
	case "":
	case "v1.13":
		pins, core = filepath.Join(c.module, "lab", "tools", "cluster-api-"+series), ""
	default:
		return nil, fmt.Errorf("CLUSTER_API is %q: it must be v1.13, or unset for the release in test/go.mod", series)
	}
	version, err := versionOf(ctx, pins, module)
	if err != nil {
		return nil, err
	}
	dir, err := c.entry("cluster-api-"+version, "Building Cluster API "+version+" and clusterctl (once; some minutes)", func(dir string) error {
		if err := build(ctx, pins, path.Join(module, core), filepath.Join(dir, CoreManager)); err != nil {
			return err
		}
		if err := build(ctx, pins, module+"/cmd/clusterctl", filepath.Join(dir, Clusterctl)); err != nil {
			return err
		}
		source, err := goCommand(ctx, pins, "list", "-m", "-f", "{{.Dir}}", module)
		if err != nil {
			return err
		}
		return c.releaseCore(ctx, source, core, filepath.Join(dir, CoreRelease, version))
	})
	return within(dir, CoreManager, Clusterctl, CoreRelease), err
}

// releaseCore makes the files of a Cluster API release from its source.
func (c cache) releaseCore(ctx context.Context, source, core, release string) error {
	metadata, err := os.ReadFile(filepath.Join(source, "metadata.yaml"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(release, 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(release, "metadata.yaml"), metadata, 0o600); err != nil {
		return err
	}
	_, err = goCommand(ctx, c.module, "tool", "kustomize", "build", filepath.Join(source, core, "config", "default"),
		"--output", filepath.Join(release, "core-components.yaml"))
	return err
}

func (c cache) kubernetes(ctx context.Context) (map[string]string, error) {
	if dir := os.Getenv("KUBE_BIN"); dir != "" {
		return givenKubernetes(dir)
	}
	module := filepath.Join(c.module, "lab", "tools", "kubernetes")
	version, err := versionOf(ctx, module, "k8s.io/kubernetes")
	if err != nil {
		return nil, err
	}
	built, packaged := "kubernetes-"+version, "kubernetes-conda-"+packagedKubernetes
	if _, err := exec.LookPath("micromamba"); c.has(packaged) || err == nil && !c.has(built) {
		dir, err := c.entry(packaged, "Fetching Kubernetes "+packagedKubernetes+" from conda-forge (once)", func(dir string) error {
			return process.Run(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--prefix", dir, "--override-channels",
				"--channel", "conda-forge", "kubernetes-server="+packagedKubernetes, "kubernetes-client="+packagedKubernetes))
		})
		if err == nil || ctx.Err() != nil {
			return within(filepath.Join(dir, "bin"), APIServer, ControllerManager, Kubectl), err
		}
		fmt.Fprintln(c.progress, err)
	}
	dir, err := c.entry(built, "Building Kubernetes "+version+" (once; some minutes)", func(dir string) error {
		for _, name := range []string{APIServer, ControllerManager, Kubectl} {
			if err := buildKubernetes(ctx, module, name, version, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
	return within(dir, APIServer, ControllerManager, Kubectl), err
}

func givenKubernetes(dir string) (map[string]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	paths := within(dir, APIServer, ControllerManager, Kubectl)
	for _, name := range []string{APIServer, ControllerManager} {
		if _, err := exec.LookPath(paths[name]); err != nil {
			return nil, fmt.Errorf("KUBE_BIN is %s, which has no %s: add it, or unset KUBE_BIN", dir, name)
		}
	}
	if _, err := os.Stat(paths[Kubectl]); errors.Is(err, os.ErrNotExist) {
		delete(paths, Kubectl)
	}
	return paths, nil
}

func buildKubernetes(ctx context.Context, module, program, version, output string) error {
	// Without these, the programs call themselves v0.0.0.
	const variables = "-X k8s.io/component-base/version."
	major, rest, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	return build(ctx, module, "k8s.io/kubernetes/cmd/"+program, output,
		variables+"gitVersion="+version, variables+"gitMajor="+major, variables+"gitMinor="+minor)
}
