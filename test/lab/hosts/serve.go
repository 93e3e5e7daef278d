package hosts

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// Serve adds the control API's methods for hosts, clusters and machines. management is asked once there are clusters.
func (s *Site) Serve(mux *http.ServeMux, management func() *rest.Config) {
	s.serveGuests(mux)
	s.serveGround(mux, management)
	s.serveClusters(mux)
	s.serveMachines(mux)
}

func hear[T any](s *Site, mux *http.ServeMux, method control.Method[control.News[T], control.Nothing], take func(*host, T)) {
	method.Do(mux, func(_ context.Context, news control.News[T]) error {
		return control.Act(s.container, news.Container, func(h *host) error { take(h, news.Item); return nil })
	})
}

func (s *Site) serveGuests(mux *http.ServeMux) {
	hear(s, mux, control.SightingMethod, (*host).see)
	hear(s, mux, control.HappenedMethod, (*host).record)
	hear(s, mux, control.LookMethod, func(h *host, _ control.Nothing) { h.cluster.look(s.life) })
	hear(s, mux, control.AdmitMethod, func(h *host, admin control.Admin) { h.cluster.admin.CompareAndSwap(nil, &admin) })
	hear(s, mux, control.ServiceMethod, func(h *host, service control.Service) {
		h.update(func(m *control.Machine) {
			m.Version, m.Node, m.Member, m.ServiceError = service.Version, service.Node, service.Member, service.Error
		})
	})
}

func (s *Site) serveGround(mux *http.ServeMux, management func() *rest.Config) {
	control.ProvisionMethod.Handle(mux, func(_ context.Context, r control.ProvisionRequest) (string, error) {
		c, err := s.claim(r.Cluster.Name, "a LabCluster in the namespace "+r.Cluster.Namespace)
		if err != nil {
			return "", err
		}
		c.observe(r.Cluster, management())
		return c.provision(s.life, r.Spec)
	})
	control.PowerOnMethod.Handle(mux, func(_ context.Context, r control.HostRequest) (*control.Machine, error) {
		return control.With(s.Cluster, r.Cluster, func(c *Cluster) (*control.Machine, error) { return c.PowerOn(r) })
	})
	control.ReleaseMethod.Handle(mux, func(ctx context.Context, r control.HostRequest) (time.Duration, error) {
		return control.With(s.Cluster, r.Cluster, func(c *Cluster) (time.Duration, error) { return c.Release(ctx, r.Name) })
	})
	control.EndMethod.Do(mux, func(ctx context.Context, name types.NamespacedName) error {
		return control.Act(s.Cluster, name, func(c *Cluster) error { return c.End(ctx) })
	})
}

func (s *Site) serveClusters(mux *http.ServeMux) {
	control.ClusterMethod.Handle(mux, func(ctx context.Context, name types.NamespacedName) (control.Cluster, error) {
		return control.With(s.Cluster, name, func(c *Cluster) (control.Cluster, error) { return c.State(ctx), nil })
	})
	control.ObserveMethod.Do(mux, func(_ context.Context, r control.ObserveRequest) error {
		management, err := clientcmd.BuildConfigFromFlags("", r.Kubeconfig)
		if err != nil {
			return err
		}
		// With HTTP/2, every request would stay on a server that has left and answers nothing.
		management.NextProtos = []string{"http/1.1"}
		return control.Act(s.ensure, r.Cluster.Name, func(c *Cluster) error { c.observe(r.Cluster, management); return nil })
	})
	control.TrapMethod.Do(mux, func(_ context.Context, r control.TrapRequest) error {
		return control.Act(s.ensure, r.Cluster.Name, func(c *Cluster) error { return c.trap(r.Trap) })
	})
	control.ReportMethod.Handle(mux, func(ctx context.Context, name types.NamespacedName) (timeline.Report, error) {
		return control.With(s.Cluster, name, func(c *Cluster) (timeline.Report, error) { return c.report(ctx) })
	})
	control.EventsMethod.Handle(mux, func(_ context.Context, r control.EventsRequest) ([]timeline.Event, error) {
		return control.With(s.Cluster, r.Cluster, func(c *Cluster) ([]timeline.Event, error) { return c.recorder.Since(r.Since), nil })
	})
	control.RecordMethod.Do(mux, func(_ context.Context, r control.RecordRequest) error {
		return control.Act(s.Cluster, r.Cluster, func(c *Cluster) error { c.recorder.Record(r.Event); return nil })
	})
}

func (s *Site) serveMachines(mux *http.ServeMux) {
	control.MachineMethod.Handle(mux, func(_ context.Context, name types.NamespacedName) (control.Machine, error) {
		return control.With(s.machine, name, func(h *host) (control.Machine, error) { return h.State(), nil })
	})
	control.FaultMethod.Do(mux, func(ctx context.Context, r control.FaultRequest) error {
		return control.Act(s.machine, r.Machine, func(h *host) error { return h.inject(ctx, r.Fault) })
	})
	control.HealMethod.Do(mux, func(ctx context.Context, name types.NamespacedName) error {
		return control.Act(s.machine, name, func(h *host) error { return h.heal(ctx) })
	})
	control.RunMethod.Handle(mux, func(ctx context.Context, r control.RunRequest) ([]byte, error) {
		return control.With(s.machine, r.Machine, func(h *host) ([]byte, error) {
			output, err := h.exec(ctx, r.Command...)
			return []byte(output), err
		})
	})
}
