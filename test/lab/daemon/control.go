package daemon

import (
	"context"
	"net"
	"net/http"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/cluster"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/machine"
	"github.com/drover-capi/drover/test/lab/timeline"
)

func (d *daemon) serveControl() error {
	mux := http.NewServeMux()
	control.InfoMethod.Handle(mux, d.info)
	control.DownMethod.Do(mux, func(request context.Context, _ control.Nothing) error {
		context.AfterFunc(request, func() { d.stop(nil) })
		return nil
	})
	control.UpgradeMethod.Do(mux, d.upgrade)
	control.ManagerMethod.Do(mux, d.managers.Act)
	control.FlagsMethod.Do(mux, d.managers.SetFlags)
	control.InterfereMethod.Do(mux, d.managers.Interfere)
	d.serveGround(mux)
	d.serveClusters(mux)
	d.serveMachines(mux)

	listener, err := new(net.ListenConfig).Listen(d.life, "unix", control.Socket(d.Dir))
	if err != nil {
		return err
	}
	context.AfterFunc(d.life, func() { _ = listener.Close() })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { d.stop(server.Serve(listener)) }()
	return nil
}

func (d *daemon) info(context.Context, control.Nothing) (control.Info, error) {
	return control.Info{
		PID: os.Getpid(), Kubeconfig: d.management.Kubeconfig, AuditLog: d.management.AuditLog,
		Tools: string(d.tools), ClusterctlConfig: d.management.ClusterctlConfig(),
		Managers: d.managers.States(), Clusters: d.clusters.Names(),
	}, nil
}

// with calls do on what find finds under the name.
func with[Found, Reply any](find func(types.NamespacedName) (Found, error), name types.NamespacedName, do func(Found) (Reply, error)) (reply Reply, err error) {
	found, err := find(name)
	if err != nil {
		return reply, err
	}
	return do(found)
}

func act[Found any](find func(types.NamespacedName) (Found, error), name types.NamespacedName, do func(Found) error) error {
	_, err := with(find, name, func(found Found) (control.Nothing, error) { return control.Nothing{}, do(found) })
	return err
}

func (d *daemon) serveClusters(mux *http.ServeMux) {
	get, ensure := d.clusters.Get, d.clusters.Ensure
	control.ClusterMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Cluster, error) {
		return with(get, name, func(c *cluster.Cluster) (control.Cluster, error) { return c.State(), nil })
	})
	control.DatastoreMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Datastore, error) {
		return with(ensure, name, (*cluster.Cluster).Datastore)
	})
	control.BucketMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Bucket, error) {
		return with(ensure, name, (*cluster.Cluster).Bucket)
	})
	control.TrapMethod.Do(mux, func(_ context.Context, r control.TrapRequest) error {
		return act(ensure, r.Cluster, func(c *cluster.Cluster) error { return c.Trap(r.Trap) })
	})
	control.DisarmMethod.Do(mux, func(_ context.Context, name types.NamespacedName) error {
		return act(get, name, func(c *cluster.Cluster) error { c.Disarm(); return nil })
	})
	control.ReportMethod.Handle(mux, func(ctx context.Context, name types.NamespacedName) (timeline.Report, error) {
		return with(get, name, func(c *cluster.Cluster) (timeline.Report, error) { return c.Observer.Report(ctx), nil })
	})
	control.EventsMethod.Handle(mux, func(_ context.Context, r control.EventsRequest) ([]timeline.Event, error) {
		return with(get, r.Cluster, func(c *cluster.Cluster) ([]timeline.Event, error) { return c.Recorder.Since(r.Since), nil })
	})
	control.RecordMethod.Do(mux, func(_ context.Context, r control.RecordRequest) error {
		return act(get, r.Cluster, func(c *cluster.Cluster) error { c.Recorder.Record(r.Event); return nil })
	})
}

func (d *daemon) serveMachines(mux *http.ServeMux) {
	get := d.clusters.Machine
	control.MachineMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Machine, error) {
		return with(get, name, func(m *machine.Machine) (control.Machine, error) { return m.State(), nil })
	})
	control.FaultMethod.Do(mux, func(_ context.Context, r control.FaultRequest) error {
		return act(get, r.Machine, func(m *machine.Machine) error { return m.Inject(r.Fault) })
	})
	control.AdvanceMethod.Do(mux, func(_ context.Context, r control.AdvanceRequest) error {
		return act(get, r.Machine, func(m *machine.Machine) error { return m.Advance(r.Stage) })
	})
	control.ReinstallMethod.Do(mux, func(_ context.Context, r control.ReinstallRequest) error {
		return act(get, r.Machine, func(m *machine.Machine) error { return m.Reinstall(r.Version) })
	})
	control.HealMethod.Do(mux, func(_ context.Context, name types.NamespacedName) error {
		return act(get, name, (*machine.Machine).Heal)
	})
}
