package daemon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/infra"
	"github.com/drover-capi/drover/test/lab/management"
)

// resolve finds the providers' releases, and the binary that stands for each one's image.
func (d *daemon) resolve(providers control.Providers) ([]management.Release, map[string]string, error) {
	releases, err := management.Providers(cmp.Or(providers.Repository, d.Providers.Repository))
	if err != nil {
		return nil, nil, err
	}
	binaries := map[string]string{}
	for _, release := range releases {
		binary := cmp.Or(providers.Managers[release.Provider()], d.DefaultManager)
		if _, err := exec.LookPath(binary); err != nil {
			return nil, nil, fmt.Errorf("cannot run %s: run `make build`, or name another with --manager %s=BINARY", binary, release.Provider())
		}
		binaries[release.Provider()] = binary
	}
	for provider := range providers.Managers {
		if binaries[provider] == "" {
			return nil, nil, fmt.Errorf("--manager names %q, but the repository has %v", provider, slices.Sorted(maps.Keys(binaries)))
		}
	}
	return releases, binaries, nil
}

// findBase finds the releases of Cluster API and of the lab's own provider.
func (d *daemon) findBase() error {
	core, err := management.Core(d.tools)
	if err != nil {
		return err
	}
	repository := filepath.Join(d.Dir, "repository")
	if err := infra.WriteRelease(repository); err != nil {
		return err
	}
	lab, err := management.Infrastructure(repository)
	if err != nil {
		return err
	}
	if err := lab.AddTemplates(filepath.Join(d.Providers.Repository, "templates")); err != nil {
		return err
	}
	d.base = []management.Release{core, lab}
	return nil
}

func (d *daemon) use(binaries map[string]string) error {
	for provider, binary := range binaries {
		if err := d.managers.Use(d.life, provider, binary); err != nil {
			return err
		}
	}
	return nil
}

func (d *daemon) upgrade(ctx context.Context, to control.Providers) error {
	d.upgrading.Lock()
	defer d.upgrading.Unlock()
	releases, binaries, err := d.resolve(to)
	if err != nil {
		return err
	}
	for provider := range binaries {
		if !slices.ContainsFunc(d.managers.States(), func(m control.Manager) bool { return m.Provider == provider }) {
			return fmt.Errorf("the repository's provider %s is not installed, so it cannot be upgraded", provider)
		}
	}
	if err := d.use(binaries); err != nil {
		return err
	}
	change := d.management.Upgrade
	if to.Reinstall {
		change = d.management.Reinstall
	}
	if err := change(ctx, slices.Concat(d.base, releases)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return d.managers.Await(ctx)
}
