// Package rke2 stands in for RKE2's supervisor. It runs a real etcd and kube-apiserver, and refuses what RKE2 refuses.
package rke2

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/kubelet"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
	"github.com/drover-capi/drover/test/lab/tools"
)

const (
	restartDelay = 5 * time.Second
	passwordFile = "/etc/rancher/node/password"
	kubeletLogin = agentDir + "/kubelet.kubeconfig"
)

// Role is what a machine runs RKE2 as.
type Role string

// The roles.
const (
	Server Role = "server"
	Agent  Role = "agent"
)

// Host is the machine under RKE2.
type Host struct {
	Disk       disk.Disk
	Address    string
	Hostname   string
	ProviderID string
	// Logs is the folder for its processes' output.
	Logs    string
	Log     *slog.Logger
	Tools   tools.Set
	Faults  *fault.State
	Record  func(timeline.Event)
	Cluster Cluster
	// Real is set on a host that has containerd, where a real kubelet runs the components.
	Real bool
	// RunProgram is the kubelet's field of that name.
	RunProgram func(context.Context, kubernetes.Interface, *corev1.Pod) corev1.ContainerStateTerminated
}

// Cluster is what a host has of its surroundings. Nothing that RKE2 would have to ask a server for comes this way.
type Cluster interface {
	Behaviour() v1alpha1.RKE2Behaviour
	// Network holds every address that the host can reach.
	Network() netip.Prefix
	// FaultsAt returns the faults of the machine at an address, or nil.
	FaultsAt(address string) *fault.State
	// Admit gives the lab an administrator's credentials for the API servers and for etcd.
	Admit(api, etcd control.Credentials)
	// Serving says that an API server is ready.
	Serving()
	// Restored says that the cluster's data has gone back to a snapshot.
	Restored()
	// Look brings the timeline up to date.
	Look(ctx context.Context)
}

// Status is what a Service has come to.
type Status struct {
	Node, Member string
	EtcdRunning  bool
	// Excluded is set once the server has seen that its Node is to be left out of load balancers.
	Excluded bool
	// Active is set while the service is up. Failures counts its failed runs, and Error is why the last one failed.
	Active   bool
	Failures int
	Error    string
}

// Service is RKE2 on one host, through all its restarts.
type Service struct {
	Host

	mu     sync.Mutex
	status Status
	// stopper is who is stopping the processes.
	stopper         timeline.Actor
	forceNewCluster bool
}

// Status returns the current status.
func (s *Service) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Blame names who is about to stop the service.
func (s *Service) Blame(actor timeline.Actor) { s.update(func(*Status) { s.stopper = actor }) }

// ForceNewCluster makes the next start drop every other member.
func (s *Service) ForceNewCluster() { s.update(func(*Status) { s.forceNewCluster = true }) }

func (s *Service) update(change func(*Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
}

// Run runs RKE2 and restarts it after each failure, as its systemd unit does. Once it returns, all its processes have ended.
func (s *Service) Run(ctx context.Context, role Role) {
	for {
		s.Blame("")
		if err := unpack(s.Disk); err != nil {
			s.fail(err)
		}
		err := s.RunOnce(ctx, role)
		s.update(func(status *Status) { status.Active = false })
		if ctx.Err() != nil {
			return
		}
		s.fail(err)
		s.update(func(status *Status) { status.Failures++ })
		if process.Sleep(ctx, restartDelay) != nil {
			return
		}
	}
}

// fail notes why RKE2 does not come up. The timeline gets each reason once.
func (s *Service) fail(err error) {
	if s.Status().Error != err.Error() {
		s.Log.Error("RKE2 cannot start", "error", err)
		s.Record(timeline.Event{Kind: timeline.Noted, Actor: timeline.RKE2, Detail: "RKE2 cannot start: " + err.Error()})
	}
	s.update(func(status *Status) { status.Error = err.Error() })
}

// run is one run of the service, from reading its configuration on.
type run struct {
	*Service

	runner   runner
	config   config
	node     string
	password string
	// workers are the goroutines that end with the run.
	workers sync.WaitGroup
	abort   context.CancelCauseFunc
}

// RunOnce runs RKE2 until it fails or ctx ends.
func (s *Service) RunOnce(ctx context.Context, role Role) error {
	c, err := readConfig(s.Disk)
	if err != nil {
		return err
	}
	if err := c.check(s.Disk, role); err != nil {
		return err
	}
	c.imply(InstalledVersion(s.Disk))
	r := &run{Service: s, runner: processes{}, config: c, node: nodeName(c, s.Hostname)}
	if s.Real {
		r.runner = staticPods{}
	}
	r.password = cmp.Or(s.Disk.Text(passwordFile), rand.Text())
	if err := s.Disk.Write(passwordFile, []byte(r.password), 0o600); err != nil {
		return err
	}
	r.announce(role)

	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.workers.Wait()
	start := r.startAgent
	if role == Server {
		start = (&server{run: r}).start
	}
	if err := start(ctx); err != nil {
		r.abort(err)
	} else {
		s.update(func(status *Status) { status.Active, status.Error = true, "" })
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func nodeName(c config, hostname string) string {
	return strings.ToLower(cmp.Or(c.text("node-name"), hostname))
}

func (r *run) announce(role Role) {
	if r.Status().Node == r.node {
		return
	}
	r.update(func(status *Status) { status.Node = r.node })
	host := &timeline.Host{Address: r.Address, Node: r.node}
	if role == Server {
		host.Server, host.Founder, host.AuditLog = true, r.config.text("server") == "", r.auditLog()
	}
	r.Record(timeline.Event{Kind: timeline.Configured, Host: host})
}

// onEnd runs release when the run ends, and makes the run wait for it.
func (r *run) onEnd(ctx context.Context, release func()) {
	r.workers.Go(func() {
		<-ctx.Done()
		release()
	})
}

func (r *run) started(p timeline.Process) {
	r.Record(timeline.Event{Kind: timeline.ProcessStarted, Process: p})
}

// stopped records a process's end, and charges it to a fault if that is in effect.
func (r *run) stopped(p timeline.Process, cause control.Fault) {
	actor := timeline.RKE2
	r.update(func(*Status) { actor = cmp.Or(r.stopper, actor) })
	if r.Faults.Has(cause) {
		actor = timeline.User
	}
	r.Record(timeline.Event{Kind: timeline.ProcessStopped, Process: p, Actor: actor})
}

// startKubelet completes a kubelet's settings and starts it. It returns once the Node exists.
func (r *run) startKubelet(ctx context.Context, k kubelet.Kubelet) (*process.Task, error) {
	registered := process.NewTrigger()
	k.Node, k.Address, k.Version = r.node, r.Address, InstalledVersion(r.Disk)
	k.ProviderID = cmp.Or(r.config.argument("kubelet-arg", "provider-id"), r.ProviderID)
	k.Labels, k.Taints = r.config.labels(), r.config.taints()
	k.Heartbeat = NodeMonitorGracePeriod(r.Cluster.Behaviour()) / 5
	k.Forward, k.Registered, k.Log = r.forward, registered.Pull, r.Log
	k.RunProgram, k.Connected = r.RunProgram, func(address string) {
		if err := kube.WriteKubeconfig(r.Disk.Path(kubeletLogin), kube.RESTConfig(kube.APIAddress(address), k.Client)); err != nil {
			r.abort(err)
		}
	}
	task := process.Go(ctx, func(ctx context.Context) {
		r.Faults.Unless(ctx, control.StopKubelet, func(ctx context.Context) {
			r.started(timeline.Kubelet)
			defer r.stopped(timeline.Kubelet, control.StopKubelet)
			fresh := k
			if err := fresh.Run(ctx); err != nil && ctx.Err() == nil {
				r.abort(err)
			}
		})
	})
	r.onEnd(ctx, task.Stop)
	select {
	case <-registered:
		return task, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// NodeMonitorGracePeriod returns how long a silent Node stays Ready.
func NodeMonitorGracePeriod(behaviour v1alpha1.RKE2Behaviour) time.Duration {
	return max(v1alpha1.DurationOr(behaviour.NodeMonitorGracePeriod, 50*time.Second), 5*time.Second)
}
