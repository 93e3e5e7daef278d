package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Where the updater keeps its files on the host.
const (
	folder      = "/var/lib/rancher/drover"
	recordFile  = folder + "/update.json"
	changeFile  = folder + "/change.json"
	programFile = folder + "/drover"
	unitName    = "drover-update.service"
	unitFile    = "/etc/systemd/system/" + unitName
)

// Host is the machine that is updated.
type Host struct {
	// Root is where its file system is.
	Root string
	// Exec runs one of its programs, and returns the output.
	Exec func(ctx context.Context, program string, args ...string) (string, error)
	// Look reads the health of its Node.
	Look func(ctx context.Context, job Job) (Health, error)
	// Poll is the pause between two looks at anything.
	Poll time.Duration
}

// New returns the host whose file system is at root.
func New(root string) *Host {
	h := &Host{Root: root, Exec: execute, Poll: time.Second}
	h.Look = h.askAsKubelet
	return h
}

func execute(ctx context.Context, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %.200s", program, strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return string(output), nil
}

func (h *Host) systemctl(ctx context.Context, args ...string) error {
	_, err := h.Exec(ctx, "systemctl", args...)
	return err
}

// label runs a command that sets a file's SELinux label, on a host that has such labels.
func (h *Host) label(ctx context.Context, program string, args ...string) error {
	if !h.exists("/sys/fs/selinux/enforce") {
		return nil
	}
	_, err := h.Exec(ctx, program, args...)
	return err
}

func (h *Host) path(name string) string { return filepath.Join(h.Root, name) }

func (h *Host) exists(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}

func (h *Host) remove(name string) error { return ignoreAbsent(os.Remove(h.path(name))) }

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// create writes a new file through to the disk.
func (h *Host) create(name string, content io.Reader) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(h.path(name)), 0o755), h.remove(name)); err != nil {
		return err
	}
	file, err := os.OpenFile(h.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// replace writes a file so that a power cut leaves the old one or the new.
func (h *Host) replace(name string, content io.Reader, mode fs.FileMode) error {
	if err := h.create(staged(name), content); err != nil {
		return err
	}
	if err := os.Chmod(h.path(staged(name)), mode); err != nil {
		return err
	}
	return h.rename(staged(name), name)
}

func (h *Host) rename(from, to string) error {
	if err := os.Rename(h.path(from), h.path(to)); err != nil {
		return err
	}
	return h.syncFolder(to)
}

func (h *Host) syncFolder(name string) error {
	dir, err := os.Open(filepath.Dir(h.path(name)))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// load returns the zero record on a host that has had no job.
func (h *Host) load() (*record, error) {
	r := &record{}
	text, err := os.ReadFile(h.path(recordFile))
	if err != nil {
		return r, ignoreAbsent(err)
	}
	return r, json.Unmarshal(text, r)
}

func (h *Host) save(r *record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return h.replace(recordFile, bytes.NewReader(text), 0o600)
}

func (h *Host) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(h.Poll):
		return nil
	}
}
