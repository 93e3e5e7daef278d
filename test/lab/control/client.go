// Package control starts a lab and talks to it. Clusters and machines go by the names of their Cluster API objects.
package control

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// StopAfterAnnotation says how long a pod takes to end once deleted, such as "20s". A pod without it takes its
// whole grace period, and none takes longer.
const StopAfterAnnotation = "lab.cluster.x-k8s.io/stop-after"

// ErrNotRunning means that no lab answers in the folder.
var ErrNotRunning = errors.New("no lab is running")

// Client controls one lab. It is safe for concurrent use.
type Client struct {
	dir  string
	http *http.Client
}

// Socket returns the path on which the lab in dir listens.
func Socket(dir string) string { return filepath.Join(dir, "control.sock") }

// Connect returns a client of the lab in dir, without checking that it runs.
func Connect(dir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", Socket(dir))
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			return nil, ErrNotRunning
		}
		return conn, err
	}
	return &Client{dir: dir, http: &http.Client{Transport: &http.Transport{DialContext: dial}}}
}

// Dir returns the lab's folder.
func (c *Client) Dir() string { return c.dir }

// Info describes the lab.
func (c *Client) Info(ctx context.Context) (Info, error) { return InfoMethod.call(ctx, c, Nothing{}) }

// Upgrade runs `clusterctl upgrade apply` and returns once the new managers are ready.
func (c *Client) Upgrade(ctx context.Context, to Providers) error {
	return UpgradeMethod.do(ctx, c, to)
}

// Manager acts on a provider's process, and so on every cluster.
func (c *Client) Manager(ctx context.Context, provider string, action ManagerAction) error {
	return ManagerMethod.do(ctx, c, ManagerRequest{Provider: provider, Action: action})
}

// SetFlags restarts the bootstrap and control-plane managers with flags beyond their Deployments'.
func (c *Client) SetFlags(ctx context.Context, flags ...string) error {
	return FlagsMethod.do(ctx, c, flags)
}

// Interfere replaces the interference with a provider's traffic.
func (c *Client) Interfere(ctx context.Context, provider string, with Interference) error {
	return InterfereMethod.do(ctx, c, InterferenceRequest{Provider: provider, Interference: with})
}

// Cluster describes a cluster, also after its deletion.
func (c *Client) Cluster(ctx context.Context, cluster types.NamespacedName) (Cluster, error) {
	return ClusterMethod.call(ctx, c, cluster)
}

// Datastore starts an external etcd for a cluster, which need not exist yet. It ends with the cluster.
func (c *Client) Datastore(ctx context.Context, cluster types.NamespacedName) (Datastore, error) {
	return DatastoreMethod.call(ctx, c, cluster)
}

// Bucket starts an S3 store for a cluster, which need not exist yet. It ends with the cluster.
func (c *Client) Bucket(ctx context.Context, cluster types.NamespacedName) (Bucket, error) {
	return BucketMethod.call(ctx, c, cluster)
}

// Trap sets a trap for a future machine of a cluster, which need not exist yet.
func (c *Client) Trap(ctx context.Context, cluster types.NamespacedName, trap Trap) error {
	return TrapMethod.do(ctx, c, TrapRequest{Cluster: cluster, Trap: trap})
}

// Disarm drops the traps that have caught nothing yet.
func (c *Client) Disarm(ctx context.Context, cluster types.NamespacedName) error {
	return DisarmMethod.do(ctx, c, cluster)
}

// Machine describes a machine, also after its deletion.
func (c *Client) Machine(ctx context.Context, machine types.NamespacedName) (Machine, error) {
	return MachineMethod.call(ctx, c, machine)
}

// ReadFile reads a machine's file by its path on that machine.
func (c *Client) ReadFile(ctx context.Context, machine types.NamespacedName, path string) ([]byte, error) {
	m, err := c.Machine(ctx, machine)
	if err != nil {
		return nil, err
	}
	if m.Root == "" {
		return c.Run(ctx, machine, "cat", path)
	}
	return os.ReadFile(filepath.Join(m.Root, filepath.Clean("/"+path)))
}

// Fault injects a fault.
func (c *Client) Fault(ctx context.Context, machine types.NamespacedName, fault Fault) error {
	return FaultMethod.do(ctx, c, FaultRequest{Machine: machine, Fault: fault})
}

// Advance lets a paused machine go on to a later stage and pause there. It does not wait for that.
func (c *Client) Advance(ctx context.Context, machine types.NamespacedName, to Stage) error {
	return AdvanceMethod.do(ctx, c, AdvanceRequest{Machine: machine, Stage: to})
}

// Reinstall puts another RKE2 release on a machine and restarts the service, as an update in place would.
func (c *Client) Reinstall(ctx context.Context, machine types.NamespacedName, version string) error {
	return ReinstallMethod.do(ctx, c, ReinstallRequest{Machine: machine, Version: version})
}

// Heal ends a machine's faults and its pause. It does not wait for recovery.
func (c *Client) Heal(ctx context.Context, machine types.NamespacedName) error {
	return HealMethod.do(ctx, c, machine)
}

// Sever makes a simulated cluster's endpoint hang, or else refuse connections, for good.
func (c *Client) Sever(ctx context.Context, cluster types.NamespacedName, hang bool) error {
	return SeverMethod.do(ctx, c, SeverRequest{Cluster: cluster, Hang: hang})
}

// Report returns the observer's timeline and verdict, also after the cluster's deletion.
func (c *Client) Report(ctx context.Context, cluster types.NamespacedName) (timeline.Report, error) {
	return ReportMethod.call(ctx, c, cluster)
}

// Events returns all but the first since events of a cluster.
func (c *Client) Events(ctx context.Context, cluster types.NamespacedName, since int) ([]timeline.Event, error) {
	return EventsMethod.call(ctx, c, EventsRequest{Cluster: cluster, Since: since})
}

// Record adds an event to a cluster's timeline.
func (c *Client) Record(ctx context.Context, cluster types.NamespacedName, event timeline.Event) error {
	return RecordMethod.do(ctx, c, RecordRequest{Cluster: cluster, Event: event})
}
