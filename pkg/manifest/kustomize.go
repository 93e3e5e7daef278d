package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func isKustomizationFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func hasKustomization(folder string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	})
}

// buildKustomizations builds each kustomization as `kubectl kustomize` would. Of those that were found in a folder,
// it drops the ones that another includes: a base is applied only through its overlays.
func buildKustomizations(sources []source) []source {
	included := sets.New[string]()
	for i := range sources {
		s := &sources[i]
		if !s.kustomization {
			continue
		}
		disk := &recordingDisk{FileSystem: filesys.MakeFsOnDisk(), folders: sets.New[string]()}
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, s.path)
		if err == nil {
			s.text, err = built.AsYaml()
		}
		if err != nil {
			s.err = fmt.Errorf("kustomize cannot build it: %w", err)
		}
		included.Insert(disk.folders.Delete(realPath(s.path)).UnsortedList()...)
	}
	return slices.DeleteFunc(sources, func(s source) bool {
		return s.kustomization && s.found && included.Has(realPath(s.path))
	})
}

// realPath resolves a folder as kustomize does. One that cannot be resolved has failed to build, and matches nothing.
func realPath(folder string) string {
	resolved, _, _ := filesys.MakeFsOnDisk().CleanedAbs(folder)
	return resolved.String()
}

// recordingDisk notes the kustomizations that a build reads, and holds its files to our limits.
type recordingDisk struct {
	filesys.FileSystem

	folders sets.Set[string]
	size    int64
}

func (d *recordingDisk) ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil {
		if d.size += info.Size(); d.size > MaxSize {
			return nil, errTooLarge
		}
	}
	text, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if isKustomizationFile(path) {
		d.folders.Insert(filepath.Dir(path))
	}
	return text, checkDensity(text)
}
