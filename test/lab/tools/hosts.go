package tools

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// The files that real hosts need besides.
const (
	Kubelet       = "kubelet"
	Scheduler     = "kube-scheduler"
	Proxy         = "kube-proxy"
	DockerManager = "docker-manager"
	// DockerRelease is a clusterctl repository of Cluster API's Docker provider.
	DockerRelease = "infrastructure-docker"
)

// KubeletOf names the kubelet that reports an RKE2 release as its version.
func KubeletOf(release string) string { return Kubelet + "-" + release }

// EnsureForHosts is Ensure with what real hosts need to run the releases.
func EnsureForHosts(ctx context.Context, module string, progress io.Writer, releases ...string) (Set, error) {
	return ensure(ctx, module, progress, cache.docker, func(c cache, ctx context.Context) (map[string]string, error) {
		return c.node(ctx, releases)
	})
}

func (c cache) node(ctx context.Context, releases []string) (map[string]string, error) {
	module := filepath.Join(c.module, "lab", "tools", "kubernetes")
	version, err := versionOf(ctx, module, "k8s.io/kubernetes")
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	get := func(program, file, reports string) error {
		dir, err := c.entry(file+"-"+version, "Building "+file+" (once; a minute or two)", func(dir string) error {
			return buildKubernetes(ctx, module, program, reports, filepath.Join(dir, file))
		})
		maps.Copy(paths, within(dir, file))
		return err
	}
	errs := []error{get(Scheduler, Scheduler, version), get(Proxy, Proxy, version)}
	for _, release := range releases {
		errs = append(errs, get(Kubelet, KubeletOf(release), release))
	}
	return paths, errors.Join(errs...)
}

func (c cache) docker(ctx context.Context) (map[string]string, error) {
	const module, provider = "sigs.k8s.io/cluster-api/test", "/infrastructure/docker"
	version, err := versionOf(ctx, c.module, module)
	if err != nil {
		return nil, err
	}
	dir, err := c.entry("capd-"+version, "Building CAPD "+version+" (once; a minute or two)", func(dir string) error {
		if err := build(ctx, c.module, module+provider, filepath.Join(dir, DockerManager)); err != nil {
			return err
		}
		sources, err := goCommand(ctx, c.module, "list", "-m", "-f", "{{.Dir}}", module, "sigs.k8s.io/cluster-api")
		if err != nil {
			return err
		}
		source, coreSource, _ := strings.Cut(sources, "\n")
		metadata, err := os.ReadFile(filepath.Join(coreSource, "metadata.yaml"))
		if err != nil {
			return err
		}
		components, err := goCommand(ctx, c.module, "tool", "kustomize", "build", source+provider+"/config/default")
		if err != nil {
			return err
		}
		// No privileged pod can start on the lab's hosts, and CAPD needs only Docker's socket.
		components = strings.ReplaceAll(components, "privileged: true", "privileged: false")
		release := filepath.Join(dir, DockerRelease, version)
		return errors.Join(os.MkdirAll(release, 0o750),
			os.WriteFile(filepath.Join(release, "metadata.yaml"), metadata, 0o600),
			os.WriteFile(filepath.Join(release, "infrastructure-components.yaml"), []byte(components+"\n"), 0o600))
	})
	return within(dir, DockerManager, DockerRelease), err
}

// Build builds a program of the lab's own module, and sets its variable main.version.
func Build(ctx context.Context, module, pkg, output, version string) error {
	return build(ctx, module, pkg, output, "-X main.version="+version)
}
