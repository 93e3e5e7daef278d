package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/balancer"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/observer"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/s3"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// The last byte of each address in a cluster's range.
const (
	balancerByte  = 1
	datastoreByte = 2
	bucketByte    = 3
	firstHostByte = 10
	lastHostByte  = 254
)

// Cluster is one workload cluster's surroundings.
type Cluster struct {
	Recorder timeline.Recorder
	Observer *observer.Observer

	config  Config
	name    types.NamespacedName
	network netip.Prefix
	dir     string
	life    context.Context // It ends with the LabCluster.
	end     context.CancelFunc

	spec      atomic.Pointer[v1alpha1.LabClusterSpec]
	admin     atomic.Pointer[admin]
	balancer  atomic.Pointer[balancer.Balancer]
	observing atomic.Bool
	datastore func() (*kube.Store, error)
	// startControllers does so on its first call.
	startControllers func()
	// restored ends the controllers' process, whose caches a restore outdates. Real ones would have ended with their servers.
	restored process.Trigger
	bucket   func() (control.Bucket, error)

	// placing makes machines come and go one at a time.
	placing sync.Mutex
	mu      sync.Mutex
	hosts   []*host
	traps   []control.Trap
}

// admin is the lab's way into the cluster.
type admin struct {
	api, etcd control.Credentials
	http      *http.Client
}

func newCluster(lab context.Context, config Config, name types.NamespacedName, network netip.Prefix, dir string) *Cluster {
	c := &Cluster{config: config, name: name, network: network, dir: dir, restored: process.NewTrigger()}
	c.life, c.end = context.WithCancel(lab)
	c.spec.Store(&v1alpha1.LabClusterSpec{})
	c.datastore = sync.OnceValues(func() (*kube.Store, error) {
		return kube.StartStore(c.life, config.Tools, c.address(datastoreByte), filepath.Join(dir, "datastore"), filepath.Join(dir, "datastore.log"))
	})
	c.bucket = sync.OnceValues(func() (control.Bucket, error) {
		return s3.Start(c.life, c.address(bucketByte), filepath.Join(dir, "s3"))
	})
	c.startControllers = sync.OnceFunc(func() { go c.runControllers() })
	c.Observer = observer.New(observer.Config{
		Management: config.Management, Cluster: name, Recorder: &c.Recorder, AuditLog: config.AuditLog, Access: c.access,
	})
	return c
}

func (c *Cluster) address(last int) string {
	address := c.network.Addr()
	for range last {
		address = address.Next()
	}
	return address.String()
}

func (c *Cluster) ended() bool { return c.life.Err() != nil }

// Provision applies a LabCluster's spec, and returns the load balancer's address.
func (c *Cluster) Provision(spec *v1alpha1.LabClusterSpec) (string, error) {
	c.spec.Store(spec.DeepCopy())
	if c.balancer.Load() == nil {
		b, err := balancer.Start(c.life, c.address(balancerByte),
			func() v1alpha1.BalancerBehaviour { return c.spec.Load().Balancer }, c.recordBackend)
		if err != nil {
			return "", fmt.Errorf("starting the load balancer: %w", err)
		}
		c.balancer.Store(b)
	}
	if c.observing.CompareAndSwap(false, true) {
		// The observer ends when the Cluster goes, which is after this cluster has ended, or at a `clusterctl move`.
		go func() {
			defer c.observing.Store(false)
			if err := c.Observer.Run(context.WithoutCancel(c.life)); err != nil {
				slog.Error("The observer failed", "cluster", c.name, "error", err)
			}
		}()
	}
	return c.address(balancerByte), nil
}

func (c *Cluster) recordBackend(address string, inService bool) {
	kind := timeline.BackendDropped
	if inService {
		kind = timeline.BackendAdded
	}
	c.Recorder.Record(timeline.Event{Kind: kind, Host: &timeline.Host{Address: address}})
}

// End stops everything of the cluster. Its timeline stays.
func (c *Cluster) End(ctx context.Context) error {
	var errs []error
	for _, h := range c.allHosts() {
		errs = append(errs, h.Delete(ctx))
	}
	c.end()
	return errors.Join(errs...)
}

// State describes the cluster.
func (c *Cluster) State() control.Cluster {
	state := control.Cluster{Endpoint: kube.APIAddress(c.address(balancerByte))}
	if b := c.balancer.Load(); b != nil {
		state.Backends = b.Backends()
	}
	if a := c.admin.Load(); a != nil {
		state.API, state.Etcd = a.api, a.etcd
	}
	for _, h := range c.allHosts() {
		state.Machines = append(state.Machines, h.State())
	}
	return state
}

// Datastore returns the cluster's external etcd, and starts it on the first call.
func (c *Cluster) Datastore() (control.Datastore, error) {
	store, err := c.datastore()
	if err != nil {
		return control.Datastore{}, err
	}
	return store.Datastore, nil
}

// Bucket returns the cluster's S3 bucket, and starts its store on the first call.
func (c *Cluster) Bucket() (control.Bucket, error) { return c.bucket() }

func (c *Cluster) access() (observer.Access, bool) {
	a := c.admin.Load()
	if a == nil {
		return observer.Access{}, false
	}
	api, apiErr := a.api.TLS()
	etcd, etcdErr := a.etcd.TLS()
	return observer.Access{Endpoint: kube.APIAddress(c.address(balancerByte)), API: api, Etcd: etcd}, apiErr == nil && etcdErr == nil
}

// Behaviour implements rke2.Cluster.
func (c *Cluster) Behaviour() v1alpha1.RKE2Behaviour { return c.spec.Load().RKE2 }

// Network implements rke2.Cluster.
func (c *Cluster) Network() netip.Prefix { return c.network }

// Look implements rke2.Cluster.
func (c *Cluster) Look(ctx context.Context) { c.Observer.Look(ctx) }

// Serving implements rke2.Cluster.
func (c *Cluster) Serving() { c.startControllers() }

// Restored implements rke2.Cluster.
func (c *Cluster) Restored() { c.restored.Pull() }

// Admit implements rke2.Cluster. The first server's credentials stay.
func (c *Cluster) Admit(api, etcd control.Credentials) {
	if client, err := kube.HTTPClient(api); err == nil {
		c.admin.CompareAndSwap(nil, &admin{api: api, etcd: etcd, http: client})
	}
}

// runControllers runs one kube-controller-manager for all servers.
func (c *Cluster) runControllers() {
	config := kube.RESTConfig(net.JoinHostPort(c.address(balancerByte), balancer.InternalPort), c.admin.Load().api)
	config.ServerName = "kubernetes"
	kubeconfig := filepath.Join(c.dir, "kube-controller-manager.kubeconfig")
	spec := kube.ControllerManager(c.config.Tools, kubeconfig, filepath.Join(c.dir, "kube-controller-manager.log"),
		[]string{"nodelifecycle", "taint-eviction-controller", "podgc", "serviceaccount", "disruption", "root-ca-cert-publisher"},
		"--node-monitor-grace-period="+rke2.NodeMonitorGracePeriod(c.Behaviour()).String())
	once := func() error {
		if err := kube.WriteKubeconfig(kubeconfig, config); err != nil {
			return err
		}
		p, err := process.Start(c.life, spec)
		if err != nil {
			return err
		}
		select {
		case <-c.restored:
			p.Kill()
		case <-p.Done():
		}
		return p.Failure()
	}
	for err := once(); process.Sleep(c.life, 5*time.Second) == nil; err = once() {
		slog.Warn("Restarting a cluster's controllers", "cluster", c.name, "error", err)
	}
}
