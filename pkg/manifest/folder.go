package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// expand lists what a path stands for. A folder with a kustomization stands for what that builds, as it does to Flux.
func expand(path string) []source {
	if isKustomizationFile(path) {
		return []source{{path: filepath.Dir(path), kustomization: true}}
	}
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []source{{path: path}}
	}
	if sources := walk(path, ".", sets.New[string]()); len(sources) > 0 {
		return sources
	}
	return []source{{path: path, err: errors.New("the folder holds no .yaml, .yml or .json file")}}
}

// walk lists the sources in a folder below root. It follows links, and reads each folder once, so that it cannot loop.
func walk(root, inside string, seen sets.Set[string]) []source {
	folder := filepath.Join(root, inside)
	resolved := realPath(folder)
	if seen.Has(resolved) {
		return nil
	}
	seen.Insert(resolved)
	if hasKustomization(folder) {
		return []source{{path: folder, found: inside != ".", kustomization: true}}
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return []source{{path: folder, err: errors.Unwrap(err)}}
	}
	var sources []source
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(folder, name)
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(name, "."):
		case err != nil:
			// A broken link may have stood for a folder of manifests.
			sources = append(sources, source{path: path, err: errors.Unwrap(err)})
		case info.IsDir():
			sources = append(sources, walk(root, filepath.Join(inside, name), seen)...)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			sources = append(sources, source{path: path, found: true, inside: filepath.Join(inside, name)})
		}
	}
	return sources
}
