package daemon

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/cluster"
	"github.com/drover-capi/drover/test/lab/control"
)

// ground is a real or a simulated cluster's hosts.
type ground interface {
	PowerOn(request control.HostRequest) (*control.Machine, error)
	Release(ctx context.Context, labMachine string) (time.Duration, error)
	End(ctx context.Context) error
}

func (d *daemon) groundOf(name types.NamespacedName) (ground, error) {
	if simulated := d.fleet.Find(name); simulated != nil {
		return simulated, nil
	}
	return d.clusters.Get(name)
}

func (d *daemon) serveGround(mux *http.ServeMux) {
	control.ProvisionMethod.Handle(mux, func(_ context.Context, r control.ProvisionRequest) (string, error) {
		if known, _ := d.clusters.Get(r.Cluster); d.fleet.Find(r.Cluster) != nil || r.Spec.Simulated && known == nil {
			return d.fleet.Provision(r.Cluster)
		}
		return control.With(d.clusters.Ensure, r.Cluster, func(c *cluster.Cluster) (string, error) { return c.Provision(&r.Spec) })
	})
	control.PowerOnMethod.Handle(mux, func(_ context.Context, r control.HostRequest) (*control.Machine, error) {
		return control.With(d.groundOf, r.Cluster, func(g ground) (*control.Machine, error) { return g.PowerOn(r) })
	})
	control.ReleaseMethod.Handle(mux, func(ctx context.Context, r control.HostRequest) (time.Duration, error) {
		return control.With(d.groundOf, r.Cluster, func(g ground) (time.Duration, error) { return g.Release(ctx, r.Name) })
	})
	control.EndMethod.Do(mux, func(ctx context.Context, name types.NamespacedName) error {
		return control.Act(d.groundOf, name, func(g ground) error { return g.End(ctx) })
	})
	control.SeverMethod.Do(mux, func(_ context.Context, r control.SeverRequest) error {
		simulated := d.fleet.Find(r.Cluster)
		if simulated == nil {
			return fmt.Errorf("%w simulated cluster %s", cluster.ErrUnknown, r.Cluster)
		}
		simulated.Sever(r.Hang)
		return nil
	})
}
