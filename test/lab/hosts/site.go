// Package hosts is the ground under a lab of real hosts: unprivileged containers with systemd, containerd, a kubelet
// and cloud-init, on an internal network of their own. The lab's provider and CAPD both get their machines here.
package hosts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/cluster"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/tools"
)

const (
	mirrorByte = 2
	// Each cluster has a /24 below podsByte.
	podsByte = 128
)

// Config says where a site keeps and finds things. All paths are absolute.
type Config struct {
	// Dir is the lab's folder, and Module that of the Go module which holds the lab.
	Dir, Module string
	// Image is the providers' image, which Docker must have.
	Image    string
	Progress io.Writer
}

// Site is a network with its containers.
type Site struct {
	Config

	Tools tools.Set

	life context.Context // Containers outlive the requests that make them.
	id   string
	// engine is the path of Docker's socket.
	engine    string
	image     string
	network   netip.Prefix
	networkID string
	mirrorTLS certs.Files
	// toolMounts are the options that give a host its programs.
	toolMounts []string
	// creating is held for reading while a container is created.
	creating sync.RWMutex

	mu       sync.Mutex
	clusters []*Cluster
}

// New returns a site that has yet to Start. It must be closed once ctx has ended.
func New(ctx context.Context, config Config) *Site {
	return &Site{Config: config, life: ctx, id: "drover-" + strings.ToLower(rand.Text()[:6])}
}

func (s *Site) say(line string) { fmt.Fprintln(s.Progress, line) }

func (s *Site) built(name string) string { return filepath.Join(s.Module, "..", "bin", "hosts", name) }

// Start builds what is missing, and starts the network, the mirror and CAPD's way to Docker.
func (s *Site) Start(ctx context.Context) (err error) {
	if s.engine, err = dockerSocket(ctx); err != nil {
		return err
	}
	if !hasImage(ctx, s.Image) {
		return fmt.Errorf("there is no image %s in Docker: run `make image`", s.Image)
	}
	if s.Tools, err = tools.EnsureForHosts(ctx, s.Module, s.Progress, releases...); err != nil {
		return err
	}
	if err := s.ensureImage(ctx); err != nil {
		return fmt.Errorf("building the hosts' image: %w", err)
	}
	s.say("Packing the stand-in for RKE2, and the images")
	for _, step := range []func(context.Context) error{s.gatherTools, s.createNetwork, s.startMirror, s.startProxy} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// gatherTools has the large programs mounted, because a copy in each host would take its time and memory.
func (s *Site) gatherTools(ctx context.Context) error {
	errs := []error{tools.Build(ctx, s.Module, "./lab/hosts/guest", s.built("guest"), "")}
	s.toolMounts = []string{mount(s.built("guest"), control.GuestTools+"/guest")}
	names := []string{tools.Etcd, tools.APIServer, tools.ControllerManager, tools.Scheduler, tools.Proxy, tools.Kubectl}
	for _, release := range releases {
		names = append(names, tools.KubeletOf(release))
	}
	for _, name := range names {
		file, err := filepath.EvalSymlinks(s.Tools.Path(name))
		s.toolMounts, errs = append(s.toolMounts, mount(file, control.GuestTools+"/"+name)), append(errs, err)
	}
	return errors.Join(errs...)
}

// Describe returns what manifests must know of the site.
func (s *Site) Describe() *control.Hosts {
	return &control.Hosts{PodCIDR: s.address(podsByte, 0) + "/17", Artifacts: s.artifacts(control.Release)}
}

func (s *Site) allClusters() []*Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.clusters)
}

func (s *Site) allHosts() (all []*host) {
	for _, c := range s.allClusters() {
		all = append(all, c.allHosts()...)
	}
	return all
}

// ensure returns a cluster, and makes it if need be. Clusters go by their names alone, as they do for CAPD.
func (s *Site) ensure(name string) (*Cluster, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.clusters, func(c *Cluster) bool { return c.name == name }); i >= 0 {
		return s.clusters[i], nil
	}
	if len(s.clusters)+1 == podsByte {
		return nil, fmt.Errorf("a lab of real hosts holds at most %d clusters", len(s.clusters))
	}
	c := &Cluster{site: s, name: name, block: len(s.clusters) + 1, dir: filepath.Join(s.Dir, "clusters", filepath.Base(name))}
	s.clusters = append(s.clusters, c)
	return c, os.MkdirAll(c.dir, 0o750)
}

// claim returns a cluster to the first who asks for its name, and to nobody else. Two who shared it would end each
// other's hosts.
func (s *Site) claim(name, owner string) (*Cluster, error) {
	c, err := s.ensure(name)
	if err != nil {
		return nil, err
	}
	c.owner.CompareAndSwap(nil, &owner)
	if first := *c.owner.Load(); first != owner {
		return nil, fmt.Errorf("on real hosts a cluster needs a name of its own, and %s belongs to %s", name, first)
	}
	return c, nil
}

// Observed returns the names of the clusters that have an observer.
func (s *Site) Observed() (names []types.NamespacedName) {
	for _, c := range s.allClusters() {
		if key := c.key.Load(); key != nil {
			names = append(names, *key)
		}
	}
	return names
}

// find returns the latest that matches.
func find[T any](all []T, what string, matches func(T) bool) (none T, err error) {
	for _, one := range slices.Backward(all) {
		if matches(one) {
			return one, nil
		}
	}
	return none, fmt.Errorf("%w %s", cluster.ErrUnknown, what)
}

// Cluster returns a cluster, even one that has ended.
func (s *Site) Cluster(name types.NamespacedName) (*Cluster, error) {
	return find(s.allClusters(), "cluster "+name.Name, func(c *Cluster) bool { return c.name == name.Name })
}

func (s *Site) machine(name types.NamespacedName) (*host, error) {
	return find(s.allHosts(), "machine "+name.Name, func(h *host) bool { return h.machine == name.Name })
}

func (s *Site) container(name string) (*host, error) {
	return find(s.allHosts(), "container "+name, func(h *host) bool { return h.guest.Container == name })
}
