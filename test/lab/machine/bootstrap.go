package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/drover-capi/drover/test/lab/cloudinit"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/shell"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// installImage lays out the disk as it is before the first boot.
func (m *Machine) installImage() error {
	errs := []error{
		m.disk.Write("/etc/hostname", []byte(m.spec.Hostname+"\n"), 0o644),
		m.disk.Write("/etc/passwd", []byte("root:x:0:0::/root:/bin/sh\n"), 0o644),
		m.disk.Write("/etc/group", []byte("root:x:0:\n"), 0o644),
	}
	for _, dir := range []string{"/etc/sysctl.d", "/opt", "/root", "/tmp", "/usr/local/bin", "/var/log"} {
		errs = append(errs, m.disk.Mkdir(dir))
	}
	if version := m.spec.PreloadedVersion; version != "" {
		errs = append(errs, m.disk.Write("/opt/install.sh", []byte(installScript), 0o755), rke2.Preload(m.disk, "/opt/rke2-artifacts", version))
	}
	return errors.Join(errs...)
}

func (m *Machine) bootstrap(ctx context.Context) {
	err := m.runUserData(ctx)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		fmt.Fprintln(m.console, "cloud-init failed:", err)
		m.record(timeline.Event{Kind: timeline.Noted, Detail: "its bootstrap data failed: " + err.Error()})
	}
	m.update(func(state *control.Machine) {
		if state.BootstrapEnded = true; err != nil {
			state.BootstrapError = err.Error()
		}
	})
}

// runUserData does as cloud-init: it writes files up to the first that fails, makes users only then, and runs the
// commands whatever came of that.
func (m *Machine) runUserData(ctx context.Context) error {
	config, err := cloudinit.Parse(m.spec.UserData, map[string]string{
		"hostname": m.spec.Hostname, "local_hostname": m.spec.Hostname, "name": m.spec.Hostname,
		"instance_id": m.spec.Name, "provider_id": m.spec.ProviderID, "providerid": m.spec.ProviderID,
		"local_ipv4": m.spec.Address, "availability_zone": m.spec.FailureDomain,
	})
	if err != nil {
		return err
	}
	sh := &shell.Shell{Disk: m.disk, Programs: m.programs(), Trace: func(command []string) {
		m.update(func(state *control.Machine) { state.Commands = append(state.Commands, command) })
	}}
	log, err := os.Create(m.disk.Path("/var/log/cloud-init-output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	output := io.MultiWriter(m.console, log)
	errs := []error{sh.Run(ctx, string(config.BootCommands), output)}
	for _, file := range config.Files {
		if err := file.Write(m.disk); err != nil {
			errs = append(errs, err)
			break
		}
	}
	for _, user := range config.Users {
		if !m.disk.HasAccount("passwd", string(user)) {
			errs = append(errs, useradd(ctx, shell.Call{Disk: m.disk, Args: []string{string(user)}}))
		}
	}
	return errors.Join(append(errs, sh.Run(ctx, string(config.Commands), output))...)
}
