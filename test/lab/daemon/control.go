package daemon

import (
	"context"
	"net/http"
	"os"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/cluster"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/machine"
	"github.com/drover-capi/drover/test/lab/timeline"
)

func (d *daemon) serveControl() error {
	mux := http.NewServeMux()
	control.InfoMethod.Handle(mux, d.info)
	control.UpgradeMethod.Do(mux, d.upgrade)
	control.ManagerMethod.Do(mux, d.managers.Act)
	control.FlagsMethod.Do(mux, d.managers.SetFlags)
	control.InterfereMethod.Do(mux, d.managers.Interfere)
	d.serveGround(mux)
	d.serveClusters(mux)
	d.serveMachines(mux)
	return d.listen(mux)
}

// listen serves the control API on the lab's socket.
func (d *daemon) listen(mux *http.ServeMux) error {
	control.DownMethod.Do(mux, func(request context.Context, _ control.Nothing) error {
		context.AfterFunc(request, func() { d.stop(nil) })
		return nil
	})
	return control.Listen(d.life, control.Socket(d.Dir), mux, d.stop)
}

func (d *daemon) info(context.Context, control.Nothing) (control.Info, error) {
	info := d.describe()
	info.Managers, info.Clusters = d.managers.States(), d.clusters.Names()
	return info, nil
}

func (d *daemon) describe() control.Info {
	return control.Info{
		PID: os.Getpid(), Kubeconfig: d.management.Kubeconfig, AuditLog: d.management.AuditLog,
		Tools: string(d.tools), ClusterctlConfig: d.management.ClusterctlConfig(),
	}
}

func (d *daemon) serveClusters(mux *http.ServeMux) {
	get, ensure := d.clusters.Get, d.clusters.Ensure
	control.ClusterMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Cluster, error) {
		return control.With(get, name, func(c *cluster.Cluster) (control.Cluster, error) { return c.State(), nil })
	})
	control.DatastoreMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Datastore, error) {
		return control.With(ensure, name, (*cluster.Cluster).Datastore)
	})
	control.BucketMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Bucket, error) {
		return control.With(ensure, name, (*cluster.Cluster).Bucket)
	})
	control.TrapMethod.Do(mux, func(_ context.Context, r control.TrapRequest) error {
		return control.Act(ensure, r.Cluster, func(c *cluster.Cluster) error { return c.Trap(r.Trap) })
	})
	control.DisarmMethod.Do(mux, func(_ context.Context, name types.NamespacedName) error {
		return control.Act(get, name, func(c *cluster.Cluster) error { c.Disarm(); return nil })
	})
	control.ReportMethod.Handle(mux, func(ctx context.Context, name types.NamespacedName) (timeline.Report, error) {
		return control.With(get, name, func(c *cluster.Cluster) (timeline.Report, error) { return c.Observer.Report(ctx), nil })
	})
	control.EventsMethod.Handle(mux, func(_ context.Context, r control.EventsRequest) ([]timeline.Event, error) {
		return control.With(get, r.Cluster, func(c *cluster.Cluster) ([]timeline.Event, error) { return c.Recorder.Since(r.Since), nil })
	})
	control.RecordMethod.Do(mux, func(_ context.Context, r control.RecordRequest) error {
		return control.Act(get, r.Cluster, func(c *cluster.Cluster) error { c.Recorder.Record(r.Event); return nil })
	})
}

func (d *daemon) serveMachines(mux *http.ServeMux) {
	get := d.clusters.Machine
	control.MachineMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Machine, error) {
		return control.With(get, name, func(m *machine.Machine) (control.Machine, error) { return m.State(), nil })
	})
	control.FaultMethod.Do(mux, func(_ context.Context, r control.FaultRequest) error {
		return control.Act(get, r.Machine, func(m *machine.Machine) error { return m.Inject(r.Fault) })
	})
	control.AdvanceMethod.Do(mux, func(_ context.Context, r control.AdvanceRequest) error {
		return control.Act(get, r.Machine, func(m *machine.Machine) error { return m.Advance(r.Stage) })
	})
	control.ReinstallMethod.Do(mux, func(_ context.Context, r control.ReinstallRequest) error {
		return control.Act(get, r.Machine, func(m *machine.Machine) error { return m.Reinstall(r.Version) })
	})
	control.HealMethod.Do(mux, func(_ context.Context, name types.NamespacedName) error {
		return control.Act(get, name, (*machine.Machine).Heal)
	})
}
