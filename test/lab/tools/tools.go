// Package tools gets the real programs that the lab runs, and keeps them in the user's cache folder.
package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drover-capi/drover/test/lab/process"
)

// The files of a Set.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Kubectl           = "kubectl"
	Clusterctl        = "clusterctl"
	CoreManager       = "cluster-api-manager"
	// CoreRelease is a clusterctl repository of Cluster API's core provider.
	CoreRelease = "cluster-api"
)

// Set is a folder that holds every tool.
type Set string

// Path returns the path of a tool.
func (s Set) Path(tool string) string { return filepath.Join(string(s), tool) }

type cache struct {
	dir      string
	module   string
	progress io.Writer
}

// Ensure gets what is missing. The versions are those that the Go module in the given folder requires.
func Ensure(ctx context.Context, module string, progress io.Writer) (Set, error) {
	return ensure(ctx, module, progress)
}

// source gets some tools, and returns their paths by name.
type source func(cache, context.Context) (map[string]string, error)

func ensure(ctx context.Context, module string, progress io.Writer, more ...source) (Set, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return "", errors.New("the lab builds its tools with Go, but there is no `go` on PATH")
	}
	home, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	c := cache{dir: filepath.Join(home, "drover-lab"), module: module, progress: progress}
	lock, err := c.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()

	paths := map[string]string{}
	for _, get := range append([]source{cache.kubernetes, cache.etcd, cache.clusterAPI}, more...) {
		found, err := get(c, ctx)
		if err != nil {
			return "", err
		}
		maps.Copy(paths, found)
	}
	return c.gather(paths)
}

func (c cache) lock() (*os.File, error) {
	if err := os.MkdirAll(c.dir, 0o750); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(c.dir, "lock"))
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return lock, nil
	}
	fmt.Fprintln(c.progress, "Waiting for another lab that is getting the tools")
	return lock, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
}

// gather links the tools into one folder, which is named for its content.
func (c cache) gather(paths map[string]string) (Set, error) {
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Values(paths)), "\n")))
	set := Set(filepath.Join(c.dir, fmt.Sprintf("bin-%x", digest[:4])))
	if err := os.MkdirAll(string(set), 0o750); err != nil {
		return "", err
	}
	for name, path := range paths {
		if err := os.Symlink(path, set.Path(name)); err != nil && !errors.Is(err, os.ErrExist) {
			return "", err
		}
	}
	return set, nil
}

// entry returns a folder of the cache, and fills it first unless that has once succeeded.
func (c cache) entry(name, doing string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(c.dir, name)
	if c.has(name) {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	fmt.Fprintln(c.progress, doing)
	ticker := process.Go(context.Background(), func(ctx context.Context) {
		for start := time.Now(); process.Sleep(ctx, 20*time.Second) == nil; {
			fmt.Fprintf(c.progress, "  still at it after %s\n", time.Since(start).Round(time.Second))
		}
	})
	defer ticker.Stop()
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("getting %s: %w", name, err)
	}
	return dir, os.WriteFile(filepath.Join(dir, "complete"), nil, 0o600)
}

func (c cache) has(name string) bool {
	_, err := os.Stat(filepath.Join(c.dir, name, "complete"))
	return err == nil
}

func goCommand(ctx context.Context, module string, args ...string) (string, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stdout = module, &output
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	err := process.Run(cmd)
	return strings.TrimSpace(output.String()), err
}

func build(ctx context.Context, module, pkg, output string, linkerFlags ...string) error {
	_, err := goCommand(ctx, module, "build", "-ldflags", strings.Join(append(linkerFlags, "-s", "-w"), " "), "-o", output, pkg)
	return err
}

func versionOf(ctx context.Context, module, dependency string) (string, error) {
	return goCommand(ctx, module, "list", "-m", "-f", "{{.Version}}", dependency)
}

func within(dir string, names ...string) map[string]string {
	paths := map[string]string{}
	for _, name := range names {
		paths[name] = filepath.Join(dir, name)
	}
	return paths
}
