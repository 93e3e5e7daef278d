// Package machine is a host of the lab: an address, a folder for a disk, and whatever its bootstrap data makes of them.
package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/timeline"
	"github.com/drover-capi/drover/test/lab/tools"
)

// Spec describes a machine.
type Spec struct {
	// Name is the Cluster API Machine's name.
	Name          string
	Hostname      string
	Address       string
	ProviderID    string
	FailureDomain string
	// UserData is all that it knows of the provider.
	UserData         []byte
	PreloadedVersion string
	Trap             control.Trap

	// Management is the API that its curl may call, if any.
	Management *rest.Config

	Dir      string
	Tools    tools.Set
	Recorder *timeline.Recorder
	Cluster  rke2.Cluster
}

// Machine is a host.
type Machine struct {
	spec    Spec
	disk    disk.Disk
	faults  *fault.State
	service *rke2.Service
	console *os.File
	// life ends with the machine's cluster.
	life context.Context // The machine outlives the requests that power it on.

	// switching makes changes of power happen one at a time, and guards boot.
	switching sync.Mutex
	boot      *process.Task
	systemd   systemd

	mu           sync.Mutex
	state        control.Machine
	bootstrapped bool
}

// New prepares a machine and powers it on. It is powered off when ctx ends.
func New(ctx context.Context, spec Spec) (*Machine, error) {
	m := &Machine{spec: spec, disk: disk.Disk(filepath.Join(spec.Dir, "root")), life: ctx}
	logs := filepath.Join(spec.Dir, "logs")
	m.state = control.Machine{Name: spec.Name, Address: spec.Address, Hostname: spec.Hostname, Root: string(m.disk), Logs: logs}
	if err := errors.Join(os.MkdirAll(logs, 0o750), m.installImage()); err != nil {
		return nil, err
	}
	var err error
	if m.console, err = os.Create(filepath.Join(logs, "console.log")); err != nil {
		return nil, err
	}
	m.faults = fault.NewState(spec.Trap.PauseAt, m.record)
	m.service = &rke2.Service{Host: rke2.Host{
		Disk: m.disk, Address: spec.Address, Hostname: spec.Hostname, ProviderID: spec.ProviderID, Logs: logs,
		Log: slog.New(slog.NewTextHandler(m.console, nil)), Tools: spec.Tools, Faults: m.faults, Record: m.record, Cluster: spec.Cluster,
	}}
	m.service.RunProgram, m.systemd = m.runPod, systemd{disk: m.disk, service: m.service}
	if err := m.serveUpdater(ctx); err != nil {
		return nil, err
	}
	m.powerOn()
	return m, nil
}

func (m *Machine) record(event timeline.Event) {
	event.Machine = m.spec.Name
	m.spec.Recorder.Record(event)
}

func (m *Machine) update(change func(*control.Machine)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.state)
}

// State describes the machine.
func (m *Machine) State() control.Machine {
	m.mu.Lock()
	state := m.state
	m.mu.Unlock()
	service := m.service.Status()
	state.Node, state.Member, state.EtcdRunning, state.ServiceError = service.Node, service.Member, service.EtcdRunning, service.Error
	state.Faults, state.PausedAt = m.faults.Current()
	state.Version = rke2.InstalledVersion(m.disk)
	return state
}

// Address returns its IP address.
func (m *Machine) Address() string { return m.spec.Address }

// Faults returns what is wrong with it.
func (m *Machine) Faults() *fault.State { return m.faults }

// PoweredOn reports whether it runs.
func (m *Machine) PoweredOn() (on bool) {
	m.update(func(state *control.Machine) { on = state.PoweredOn })
	return on
}

// Deleted reports whether it is gone for good.
func (m *Machine) Deleted() (deleted bool) {
	m.update(func(state *control.Machine) { deleted = state.Deleted })
	return deleted
}

// Excluded reports whether it has seen that its Node is to be left out of load balancers.
func (m *Machine) Excluded() bool { return m.service.Status().Excluded }

func (m *Machine) powerOn() {
	if m.boot != nil {
		return
	}
	m.record(timeline.Event{Kind: timeline.PoweredOn, Host: &timeline.Host{Address: m.spec.Address}})
	m.update(func(state *control.Machine) { state.PoweredOn = true })
	m.boot = process.Go(m.life, func(ctx context.Context) {
		if err := cmp.Or(m.disk.Remove("/run"), m.disk.Mkdir("/run")); err != nil {
			fmt.Fprintln(m.console, "cannot empty /run:", err)
		}
		m.systemd.boot(ctx)
		defer m.systemd.stop()
		defer m.systemd.stopUpdater()
		if m.faults.Reach(ctx, control.BeforeBoot) == nil && !m.bootstrapped {
			m.bootstrapped = true
			m.bootstrap(ctx)
		}
		<-ctx.Done()
	})
}

func (m *Machine) powerOff(actor timeline.Actor) {
	if m.boot == nil {
		return
	}
	m.record(timeline.Event{Kind: timeline.PoweredOff, Actor: actor})
	m.service.Blame(actor)
	m.boot.Stop()
	m.boot = nil
	m.update(func(state *control.Machine) { state.PoweredOn = false })
}

// Delete powers the machine off for good. Its files stay, but for etcd's.
func (m *Machine) Delete(ctx context.Context) error {
	m.switching.Lock()
	defer m.switching.Unlock()
	if m.Deleted() {
		return nil
	}
	m.spec.Cluster.Look(ctx)
	m.powerOff(timeline.Provider)
	m.update(func(state *control.Machine) { state.Deleted = true })
	return errors.Join(m.disk.Remove(rke2.DataDir), m.console.Close())
}

// Inject makes something go wrong.
func (m *Machine) Inject(kind control.Fault) error {
	m.switching.Lock()
	defer m.switching.Unlock()
	if err := m.accepts(kind); err != nil {
		return err
	}
	m.faults.Inject(kind)
	switch kind { // The machine's parts watch for the others.
	case control.PowerOff:
		m.powerOff(timeline.User)
	case control.Reboot:
		m.powerOff(timeline.User)
		m.powerOn()
		m.faults.End(kind)
	case control.RestartService:
		m.service.Blame(timeline.User)
		m.systemd.restart()
		m.faults.End(kind)
	case control.ForceNewCluster:
		m.faults.Inject(control.CutPeers)
		m.service.Blame(timeline.User)
		m.service.ForceNewCluster()
		m.systemd.restart()
	}
	return nil
}

// Reinstall installs another release, and restarts RKE2.
func (m *Machine) Reinstall(version string) error {
	if err := rke2.Install(m.disk, func(name string) string { return map[string]string{"INSTALL_RKE2_VERSION": version}[name] }); err != nil {
		return err
	}
	return m.Inject(control.RestartService)
}

func (m *Machine) accepts(kind control.Fault) error {
	status := m.service.Status()
	needsEtcd := []control.Fault{control.KillEtcd, control.FreezeEtcd, control.CutPeers, control.MiscountPeers, control.ForceNewCluster}
	switch {
	case !slices.Contains(control.Faults(), kind):
		return fmt.Errorf("unknown fault %q: choose from %v", kind, control.Faults())
	case m.boot == nil && kind != control.PowerOff, m.Deleted():
		return fmt.Errorf("machine %s is powered off", m.spec.Name)
	case slices.Contains(needsEtcd, kind) && status.Member == "":
		return fmt.Errorf("machine %s has no etcd", m.spec.Name)
	case kind == control.RestartService && status.Node == "":
		return fmt.Errorf("machine %s has not started RKE2", m.spec.Name)
	}
	return nil
}

// Advance moves the machine's pause to a later stage.
func (m *Machine) Advance(to control.Stage) error {
	_, at := m.faults.Current()
	if at == "" {
		return fmt.Errorf("machine %s is not paused", m.spec.Name)
	}
	later := control.Stages()[slices.Index(control.Stages(), at)+1:]
	if !slices.Contains(later, to) {
		return fmt.Errorf("machine %s is at %s, and can go on only to %v", m.spec.Name, at, later)
	}
	m.faults.Advance(to)
	return nil
}

// Heal ends its faults and its pause, and powers it on if it is off.
func (m *Machine) Heal() error {
	m.switching.Lock()
	defer m.switching.Unlock()
	if m.Deleted() {
		return fmt.Errorf("machine %s has been deleted", m.spec.Name)
	}
	m.faults.Heal()
	m.powerOn()
	return nil
}
