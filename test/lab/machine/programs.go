package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/cloudinit"
	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/shell"
)

const (
	installerURL  = "https://get.rke2.io"
	installer     = "install-rke2"
	installScript = "#!/bin/sh\n" + installer + "\n"
)

// programs returns what the machine has besides the shell's file utilities.
func (m *Machine) programs() map[string]shell.Program {
	say := func(line string) shell.Program {
		return func(_ context.Context, c shell.Call) error {
			_, err := fmt.Fprintln(c.Stdout, line)
			return err
		}
	}
	return map[string]shell.Program{
		"curl":       m.curl,
		installer:    m.install,
		"systemctl":  m.systemd.systemctl,
		"journalctl": func(ctx context.Context, c shell.Call) error { return say(m.service.Status().Error)(ctx, c) },
		"sysctl":     sysctl,
		"chown":      chown,
		"getent":     getent,
		"groupadd":   groupadd,
		"useradd":    useradd,
		"hostname":   say(m.spec.Hostname),
		"rke2":       m.rke2,
	}
}

func (m *Machine) install(_ context.Context, c shell.Call) error {
	if m.spec.Trap.FailInstaller {
		return errors.New("the download's checksum does not match")
	}
	return rke2.Install(c.Disk, c.Getenv)
}

func (m *Machine) rke2(ctx context.Context, c shell.Call) error {
	installed := rke2.InstalledVersion(c.Disk)
	snapshot, restores := strings.CutPrefix(strings.Join(c.Args, " "), "server --cluster-reset --cluster-reset-restore-path=")
	switch {
	case installed == "":
		return errors.New("RKE2 is not installed")
	case restores:
		snapshot, limit, limited := strings.Cut(snapshot, " --etcd-s3-timeout=")
		timeout, err := time.ParseDuration(limit)
		if !limited {
			timeout, err = rke2.DefaultS3Timeout, nil
		}
		if err != nil {
			return err
		}
		return m.service.Restore(ctx, snapshot, timeout, m.spec.Trap)
	case slices.Equal(c.Args, []string{"--version"}):
		_, err := fmt.Fprintln(c.Stdout, "rke2 version", installed)
		return err
	}
	return errors.New("the lab knows only `rke2 --version` and `rke2 server --cluster-reset --cluster-reset-restore-path=NAME`")
}

func sysctl(_ context.Context, c shell.Call) error {
	if slices.Contains(c.Args, "--system") {
		return loadKernelSettings(c.Disk)
	}
	letters, operands := c.Split()
	if !strings.Contains(letters, "p") {
		return setKernel(c.Disk, strings.Join(operands, "\n"))
	}
	for _, path := range operands {
		text, err := c.Disk.Read(c.Abs(path))
		if err := cmp.Or(err, setKernel(c.Disk, string(text))); err != nil {
			return err
		}
	}
	return nil
}

func loadKernelSettings(d disk.Disk) error {
	const dir = "/etc/sysctl.d/"
	entries, err := os.ReadDir(d.Path(dir))
	for _, entry := range entries {
		err = errors.Join(err, setKernel(d, d.Text(dir+entry.Name())))
	}
	return err
}

func setKernel(d disk.Disk, settings string) error {
	for line := range strings.Lines(settings) {
		if key, value, found := strings.Cut(line, "="); found && !strings.HasPrefix(line, "#") {
			if err := d.Write(disk.KernelSetting(strings.TrimSpace(key)), []byte(value), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func getent(_ context.Context, c shell.Call) error {
	if len(c.Args) != 2 || !c.Disk.HasAccount(c.Args[0], c.Args[1]) {
		return shell.ErrFalse
	}
	_, err := fmt.Fprintf(c.Stdout, "%s:x:\n", c.Args[1])
	return err
}

func chown(_ context.Context, c shell.Call) error {
	_, operands := c.Split()
	if len(operands) < 2 {
		return errors.New("missing operand")
	}
	for _, path := range operands[1:] {
		if !c.Disk.Exists(c.Abs(path)) {
			return fmt.Errorf("%s: %w", path, os.ErrNotExist)
		}
	}
	return cloudinit.CheckOwner(c.Disk, operands[0])
}

func groupadd(_ context.Context, c shell.Call) error { return addAccount(c, "group") }

// useradd makes a group of the user's name too, unless it is told which group to use.
func useradd(_ context.Context, c shell.Call) error {
	i := slices.IndexFunc(c.Args, func(arg string) bool { return arg == "-g" || arg == "--gid" })
	if i < 0 {
		return addAccount(c, "passwd", "group")
	}
	if i+1 == len(c.Args) || !c.Disk.HasAccount("group", c.Args[i+1]) {
		return errors.New("the group does not exist")
	}
	return addAccount(c, "passwd")
}

func addAccount(c shell.Call, databases ...string) error {
	_, names := c.Split("-c", "--comment", "-d", "--home-dir", "-g", "--gid", "-s", "--shell", "-u", "--uid")
	if len(names) != 1 {
		return errors.New("expected one name")
	}
	for _, database := range databases {
		if c.Disk.HasAccount(database, names[0]) {
			return fmt.Errorf("%q already exists", names[0])
		}
		path := "/etc/" + database
		if err := c.Disk.Write(path, fmt.Appendf(nil, "%s\n%s:x:\n", c.Disk.Text(path), names[0]), 0o644); err != nil {
			return err
		}
	}
	return nil
}
