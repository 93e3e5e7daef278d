// Rke2 is the lab's stand-in for RKE2 as a program, for real hosts.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// version is set for each release when it is linked.
var version string

func main() {
	var err error
	switch command := strings.Join(os.Args[1:], " "); rke2.Role(command) {
	case "--version":
		fmt.Println("rke2 version", version, "(the lab's stand-in)")
	case rke2.Server, rke2.Agent:
		err = serve(rke2.Role(command))
	default:
		err = errors.New("on a real host, the stand-in knows only `server`, `agent` and `--version`")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(role rke2.Role) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	guest, err := control.ReadGuest()
	hostname, nameErr := os.Hostname()
	if err := errors.Join(err, nameErr, rke2.SetVersion("/", version)); err != nil {
		return err
	}
	lab := surroundings{control.Connect(control.GuestDir), guest}
	record := func(event timeline.Event) { tell(lab, control.HappenedMethod, event) }
	service := &rke2.Service{Host: rke2.Host{
		Real: true, Disk: "/", Address: guest.Address, Hostname: hostname, ProviderID: guest.ProviderID, Logs: control.GuestHome,
		Log: slog.Default(), Tools: control.GuestTools, Faults: fault.NewState("", record), Record: record, Cluster: lab,
	}}
	reporter := process.Go(ctx, func(ctx context.Context) { lab.report(ctx, service) })
	err = service.RunOnce(ctx, role)
	reporter.Stop()
	if ctx.Err() != nil {
		return nil // RKE2 exits with 0 when it is asked to stop.
	}
	lab.tellStatus(rke2.Status{Node: service.Status().Node, Member: service.Status().Member, Error: err.Error()})
	return err
}

// surroundings implements rke2.Cluster through the lab's socket.
type surroundings struct {
	client *control.Client
	guest  control.Guest
}

func tell[T any](lab surroundings, method control.Method[control.News[T], control.Nothing], item T) {
	if err := control.Tell(context.Background(), lab.client, lab.guest, method, item); err != nil {
		slog.Warn("Cannot reach the lab", "error", err)
	}
}

// report passes each change of the service's status on to the lab and to systemd.
func (s surroundings) report(ctx context.Context, service *rke2.Service) {
	var last rke2.Status
	for process.Sleep(ctx, 100*time.Millisecond) == nil {
		status := service.Status()
		if status == last {
			continue
		}
		s.tellStatus(status)
		if last = status; status.Active {
			_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // It fails only outside a unit.
		}
	}
}

func (s surroundings) tellStatus(status rke2.Status) {
	tell(s, control.ServiceMethod, control.Service{Version: version, Node: status.Node, Member: status.Member, Error: status.Error})
}

func (s surroundings) Behaviour() v1alpha1.RKE2Behaviour { return s.guest.RKE2 }
func (s surroundings) Network() netip.Prefix             { return s.guest.Network }
func (s surroundings) Look(context.Context)              { tell(s, control.LookMethod, control.Nothing{}) }

func (s surroundings) Admit(api, etcd control.Credentials) {
	tell(s, control.AdmitMethod, control.Admin{API: api, Etcd: etcd})
}

// A real host has real faults, and its own controller manager.
func (surroundings) FaultsAt(string) *fault.State { return nil }
func (surroundings) Serving()                     {}
func (surroundings) Restored()                    {}
