// Package daemon is the lab's one long-running process. Every other process of the lab is its child, and ends with it.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/cluster"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/hosts"
	"github.com/drover-capi/drover/test/lab/infra"
	"github.com/drover-capi/drover/test/lab/management"
	"github.com/drover-capi/drover/test/lab/managers"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/simulated"
	"github.com/drover-capi/drover/test/lab/tools"
)

// startTimeout is generous, because the lab may share its cores with a build.
const startTimeout = 5 * time.Minute

// Options say how to run a lab. All paths are absolute.
type Options struct {
	Dir string
	// Module is the folder of the Go module that pins the tools.
	Module    string
	Providers control.Providers
	// DefaultManager is the binary of each provider that Providers names none for.
	DefaultManager string
	// Image asks for real hosts, and is the providers' image.
	Image    string
	Progress io.Writer
	// Ready is called once the lab is up, with the file that is to take all further output.
	Ready func(log *os.File) error
}

type daemon struct {
	Options

	life context.Context // Requests start things that last as long as the lab.
	stop context.CancelCauseFunc

	tools      tools.Set
	management *management.Cluster
	managers   *managers.Runner
	clusters   *cluster.Registry
	fleet      *simulated.Fleet
	// base holds the releases that an upgrade leaves alone.
	base      []management.Release
	upgrading sync.Mutex
}

// Serve runs a lab until ctx ends or it is told to stop. When it returns, all the lab's processes have ended.
func Serve(ctx context.Context, o Options) (err error) {
	d := &daemon{Options: o}
	releases, binaries, err := d.resolve(o.Providers)
	if err != nil {
		return err
	}
	lock, err := claimFolder(o.Dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, control.Unlock(lock, err)) }()
	log, err := d.openLog()
	if err != nil {
		return err
	}

	d.life, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	var ground io.Closer
	if o.Image != "" {
		site := hosts.New(d.life, hosts.Config{Dir: o.Dir, Module: o.Module, Image: o.Image, Progress: o.Progress})
		ground, err = site, (&onHosts{daemon: d, site: site, releases: releases, kills: map[string]int{}}).start()
	} else {
		var network netip.Prefix
		if network, ground, err = claimNetwork(ctx); err != nil {
			return err
		}
		err = d.start(network, releases, binaries)
	}
	defer func() {
		d.stop(nil)
		process.Wait()
		err = errors.Join(err, ground.Close())
	}()
	if err != nil {
		return err
	}
	if err := o.Ready(log); err != nil {
		return err
	}
	<-d.life.Done()
	if cause := context.Cause(d.life); ctx.Err() == nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (d *daemon) openLog() (*os.File, error) {
	log, err := os.OpenFile(filepath.Join(d.Dir, "lab.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	handler := slog.NewTextHandler(log, nil)
	slog.SetDefault(slog.New(handler))
	ctrl.SetLogger(logr.FromSlogHandler(handler))
	klog.SetLogger(logr.FromSlogHandler(handler))
	return log, nil
}

func (d *daemon) start(network netip.Prefix, releases []management.Release, binaries map[string]string) (err error) {
	if d.tools, err = tools.Ensure(d.life, d.Module, d.Progress); err != nil {
		return err
	}
	slow := time.AfterFunc(startTimeout, func() { d.stop(fmt.Errorf("the lab did not start within %s; its logs are in %s", startTimeout, d.Dir)) })
	defer slow.Stop()

	address := managementAddress(network)
	fmt.Fprintln(d.Progress, "Starting the management cluster on", address)
	if d.management, err = management.Start(d.life, d.tools, address, d.Dir); err != nil {
		return err
	}
	for _, p := range d.management.Processes {
		go func() { d.stop(p.Failure()) }()
	}
	fmt.Fprintln(d.Progress, "Running clusterctl init for", releases[0], "and", releases[1])
	if err := d.findBase(); err != nil {
		return err
	}
	if err := d.management.Init(d.life, slices.Concat(d.base, releases)); err != nil {
		return err
	}
	fmt.Fprintln(d.Progress, "Starting the managers")
	binaries[control.CoreProvider] = d.tools.Path(tools.CoreManager)
	if err := d.startControllers(network, binaries); err != nil {
		return err
	}
	if err := d.managers.Await(d.life); err != nil {
		return err
	}
	return d.serveControl()
}

func newManager(admin *rest.Config) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, clusterv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return ctrl.NewManager(admin, ctrl.Options{Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}})
}

func (d *daemon) startControllers(network netip.Prefix, binaries map[string]string) error {
	admin := d.management.Admin
	mgr, err := newManager(admin)
	if err != nil {
		return err
	}
	if d.managers, err = managers.Setup(mgr, managers.Config{
		Admin: admin, Address: managementAddress(network), CA: d.management.CA,
		Dir: filepath.Join(d.Dir, "managers"), Logs: filepath.Join(d.Dir, "logs"),
	}); err != nil {
		return err
	}
	if err := d.use(binaries); err != nil {
		return err
	}
	d.clusters = cluster.NewRegistry(d.life, cluster.Config{
		Network: network, Dir: filepath.Join(d.Dir, "clusters"), Tools: d.tools, Management: admin, AuditLog: d.management.AuditLog,
	})
	d.fleet = simulated.NewFleet(d.life, network)
	if err := infra.Setup(mgr, d.Dir); err != nil {
		return err
	}
	go func() { d.stop(mgr.Start(d.life)) }()
	return nil
}
