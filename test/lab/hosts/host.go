package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const auditLogName = "audit.log"

// hostOptions are all the rights that a host gets beyond Docker's defaults, and the mounts that systemd needs.
var hostOptions = []string{
	"--cap-add=SYS_ADMIN", "--cap-add=NET_ADMIN", "--cap-add=SYS_PTRACE", "--cap-add=DAC_READ_SEARCH", "--cap-add=SYSLOG",
	"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--cgroupns=private",
	// /var is a volume, because containerd's overlays do not stack on the engine's.
	"--tmpfs=/run", "--tmpfs=/tmp", "--volume=/var",
}

type hostSpec struct {
	container

	machine, labMachine, hostname, providerID string
	// userData goes into a NoCloud seed. Without any, cloud-init does not run.
	userData []byte
	trap     control.Trap
}

// host is a container that boots.
type host struct {
	cluster             *Cluster
	id                  string
	machine, labMachine string
	guest               control.Guest
	// home is the folder that it shares with the lab.
	home   disk.Disk
	faults *fault.State

	// switching makes changes of power happen one at a time.
	switching sync.Mutex

	mu    sync.Mutex
	state control.Machine
	// running holds the ID of each process that the timeline takes for running.
	running map[timeline.Process]int
}

// preload returns the options that give a host what an air-gapped install needs.
func (s *Site) preload(release string) []string {
	return []string{mount(s.artifacts(release), "/opt/rke2-artifacts"), mount(s.artifacts(release)+"/install.sh", "/opt/install.sh")}
}

// addHost creates a host that has yet to start. The caller holds c.placing.
func (c *Cluster) addHost(ctx context.Context, spec hostSpec) (*host, error) {
	s, dir := c.site, filepath.Join(c.dir, filepath.Base(spec.machine))
	h := &host{
		cluster: c, machine: spec.machine, labMachine: spec.labMachine, home: disk.Disk(filepath.Join(dir, "host")),
		state: control.Machine{Name: spec.machine, Address: spec.address, Hostname: spec.hostname, Logs: filepath.Join(dir, "logs")},
		guest: control.Guest{
			Container: spec.name, Address: spec.address, ProviderID: spec.providerID, RKE2: c.spec.RKE2,
			Network: netip.MustParsePrefix(c.address(0) + "/24"),
		},
	}
	h.faults = fault.NewState(spec.trap.PauseAt, h.record)
	err := h.furnish(spec)
	if err != nil {
		return nil, err
	}
	spec.options = slices.Concat(spec.options, hostOptions, s.toolMounts, []string{
		"--hostname=" + spec.hostname, "--volume=" + string(h.home) + ":" + control.GuestHome,
		mount(control.Socket(s.Dir), control.Socket(control.GuestDir)), mount(s.proxySocket(), control.GuestDir+"/docker.sock"),
		mount(s.mirrorTLS.CA, "/etc/ssl/certs/ca-certificates.crt"),
	})
	for _, name := range []string{control.MirrorName, installerHost, releasesHost} {
		if name != releasesHost || !spec.trap.FailInstaller {
			spec.options = append(spec.options, "--add-host="+name+":"+s.address(0, mirrorByte))
		}
	}
	if h.id, err = s.create(ctx, spec.container); err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.hosts = append(c.hosts, h)
	c.mu.Unlock()
	h.setPower(true, "")
	return h, nil
}

// furnish fills the shared folder. The audit log is made here, so that it belongs to the lab's user.
func (h *host) furnish(spec hostSpec) error {
	guest, err := json.Marshal(h.guest)
	errs := []error{err, h.home.Write(control.GuestFile, guest, 0o644), h.home.Write(auditLogName, nil, 0o644)}
	if spec.userData != nil {
		metadata := fmt.Appendf(nil, "instance-id: %q\nlocal-hostname: %q\nlocal-ipv4: %q\nprovider-id: %q\n",
			spec.machine, spec.hostname, spec.address, spec.providerID)
		errs = append(errs, h.home.Write("seed/user-data", spec.userData, 0o600), h.home.Write("seed/meta-data", metadata, 0o600))
	}
	return errors.Join(errs...)
}

func (h *host) record(event timeline.Event) {
	event.Machine = h.machine
	if event.Host != nil && event.Host.AuditLog != "" {
		event.Host.AuditLog = h.home.Path(auditLogName)
	}
	h.cluster.recorder.Record(event)
}

func (h *host) update(change func(*control.Machine)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.state)
}

// State describes the host.
func (h *host) State() (state control.Machine) {
	h.update(func(now *control.Machine) { state = *now })
	state.Faults, state.PausedAt = h.faults.Current()
	return state
}

// see puts the starts and ends of processes on the timeline. Every end is charged to the provider, because the faults
// that a real host takes end no single process.
func (h *host) see(seen control.Sighting) {
	h.update(func(state *control.Machine) {
		if !state.PoweredOn {
			return
		}
		for _, p := range []timeline.Process{timeline.Etcd, timeline.APIServer, timeline.Kubelet} {
			before, now := h.running[p], seen.Processes[p]
			if before != 0 && now != before {
				h.record(timeline.Event{Kind: timeline.ProcessStopped, Process: p, Actor: timeline.Provider})
			}
			if now != 0 && now != before {
				h.record(timeline.Event{Kind: timeline.ProcessStarted, Process: p})
			}
		}
		h.running, state.EtcdRunning = seen.Processes, seen.Processes[timeline.Etcd] != 0
		state.BootstrapEnded, state.BootstrapError = seen.BootstrapEnded, seen.BootstrapError
	})
}

func (h *host) exec(ctx context.Context, command ...string) (string, error) {
	return docker(ctx, append([]string{"exec", h.id}, command...)...)
}
