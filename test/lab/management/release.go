package management

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/drover-capi/drover/test/lab/tools"
)

// role is a type of provider.
type role struct {
	// word names the role in flags and file names.
	word         string
	providerType string
}

var (
	coreRole           = role{"core", "CoreProvider"}
	bootstrapRole      = role{"bootstrap", "BootstrapProvider"}
	controlPlaneRole   = role{"control-plane", "ControlPlaneProvider"}
	infrastructureRole = role{"infrastructure", "InfrastructureProvider"}
)

// Release is one version of a provider in a local clusterctl repository.
type Release struct {
	role role
	name string
	// dir is named for the version, and its parent for the provider's label.
	dir string
}

// Provider returns the value of the label cluster.x-k8s.io/provider on its components.
func (r Release) Provider() string { return filepath.Base(filepath.Dir(r.dir)) }

func (r Release) String() string { return r.Provider() + " " + filepath.Base(r.dir) }

func (r Release) components() string { return filepath.Join(r.dir, r.role.word+"-components.yaml") }

func (r Release) flag() string {
	return fmt.Sprintf("--%s=%s:%s", r.role.word, r.name, filepath.Base(r.dir))
}

// AddTemplates copies those of a folder's templates that are for this provider to where `clusterctl generate cluster`
// looks for them. The folder need not exist.
func (r Release) AddTemplates(folder string) error {
	paths, err := fs.Glob(os.DirFS(folder), "cluster*-"+r.name+"*.yaml")
	if err != nil {
		return err
	}
	for _, path := range paths {
		text, err := os.ReadFile(filepath.Join(folder, path))
		if err != nil {
			return err
		}
		name := strings.Replace(path, "cluster-template-"+r.name, "cluster-template", 1)
		if err := os.WriteFile(filepath.Join(r.dir, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Core returns Cluster API's own release.
func Core(set tools.Set) (Release, error) { return newest(coreRole, set.Path(tools.CoreRelease)) }

// Docker returns the release of Cluster API's Docker provider.
func Docker(set tools.Set) (Release, error) {
	return newest(infrastructureRole, set.Path(tools.DockerRelease))
}

// Infrastructure returns the newest release of the repository's infrastructure provider.
func Infrastructure(repository string) (Release, error) { return find(infrastructureRole, repository) }

// Providers returns the newest releases of the repository's bootstrap and control-plane providers.
func Providers(repository string) ([]Release, error) {
	var releases []Release
	for _, r := range []role{bootstrapRole, controlPlaneRole} {
		release, err := find(r, repository)
		if err != nil {
			return nil, fmt.Errorf("%w: run `make release`, or name another --repository", err)
		}
		releases = append(releases, release)
	}
	return releases, nil
}

func find(r role, repository string) (Release, error) {
	entries, _ := os.ReadDir(repository) // An unreadable folder has no providers.
	var found []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), r.word+"-") && !entry.Type().IsRegular() {
			found = append(found, entry.Name())
		}
	}
	if len(found) != 1 {
		return Release{}, fmt.Errorf("%s must hold one %s provider, but has %d", repository, r.word, len(found))
	}
	return newest(r, filepath.Join(repository, found[0]))
}

func newest(r role, dir string) (Release, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Release{}, err
	}
	release := Release{role: r, name: strings.TrimPrefix(filepath.Base(dir), r.word+"-")}
	var best *version.Version
	for _, entry := range entries {
		if v, err := version.ParseSemantic(entry.Name()); err == nil && (best == nil || v.GreaterThan(best)) {
			best, release.dir = v, filepath.Join(dir, entry.Name())
		}
	}
	if best == nil {
		return Release{}, fmt.Errorf("%s has no folder named for a version", dir)
	}
	return release, nil
}
