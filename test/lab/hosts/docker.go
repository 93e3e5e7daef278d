package hosts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-capi/drover/test/lab/process"
)

// docker runs Docker's command, and returns what it prints.
func docker(ctx context.Context, args ...string) (string, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stdout = &output
	err := process.Run(cmd)
	return output.String(), err
}

// dockerSocket returns the path of the engine's socket, which must be on this machine.
func dockerSocket(ctx context.Context) (string, error) {
	if _, err := docker(ctx, "info"); err != nil {
		return "", fmt.Errorf("real hosts need a running Docker engine, and `docker info` failed: %w", err)
	}
	host, err := docker(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	socket, local := strings.CutPrefix(strings.TrimSpace(host), "unix://")
	if err == nil && !local {
		err = errors.New("real hosts need a Docker engine on this machine, but it is at " + host)
	}
	return socket, err
}

// createNetwork takes the first /16 that Docker has free. It is internal, so nothing in it reaches another.
func (s *Site) createNetwork(ctx context.Context) (err error) {
	// A creation that is cut short may still happen, and Close would not know its ID.
	ctx = context.WithoutCancel(ctx)
	for second := byte(201); second <= 220; second++ {
		s.network = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, second, 0, 0}), 16)
		s.networkID, err = docker(ctx, "network", "create", "--internal", "--subnet", s.network.String(), "--label", s.label(), s.id)
		if s.networkID = strings.TrimSpace(s.networkID); err == nil {
			break
		}
	}
	return err
}

// label marks the containers and the network of this lab alone.
func (s *Site) label() string { return "drover-lab=" + s.id }

// address returns an address of the network. Its upper half is for pods.
func (s *Site) address(third, fourth int) string {
	address := s.network.Addr().As4()
	address[2], address[3] = byte(third), byte(fourth)
	return netip.AddrFrom4(address).String()
}

// container is what differs between the lab's containers.
type container struct {
	name, address string
	// options are further options of `docker create`.
	options []string
	// command replaces the boot of a host.
	command []string
}

// create returns the ID of a container that has yet to start.
func (s *Site) create(ctx context.Context, c container) (string, error) {
	args := slices.Concat([]string{
		"create", "--name", c.name, "--label", s.label(), "--network", s.id, "--ip", c.address, "--tty",
		// Docker's resolver passes on what it does not know to this address, and so to nobody.
		"--dns", "127.0.0.1",
	}, c.options)
	if len(c.command) == 0 {
		args = append(args, s.image)
	} else {
		args = slices.Concat(args, []string{"--entrypoint", c.command[0], s.image}, c.command[1:])
	}
	// A creation that is cut short may still happen, and after the clean-up.
	s.creating.RLock()
	defer s.creating.RUnlock()
	if err := errors.Join(ctx.Err(), s.life.Err()); err != nil {
		return "", err
	}
	id, err := docker(context.WithoutCancel(ctx), args...)
	return strings.TrimSpace(id), err
}

// run creates a container and starts it.
func (s *Site) run(ctx context.Context, c container) (string, error) {
	id, err := s.create(ctx, c)
	if err == nil {
		_, err = docker(ctx, "start", id)
	}
	return id, err
}

// remove powers a container off, saves its journal and its pods' logs in a folder, and removes it with its volume.
func remove(ctx context.Context, id, logs string) error {
	_, _ = docker(ctx, "kill", id) // It may be off already.
	if logs != "" {
		if _, err := docker(ctx, "cp", id+":/var/log/.", logs); err != nil {
			slog.Warn("Cannot save a host's logs", "error", err)
		}
	}
	_, err := docker(ctx, "rm", "--force", "--volumes", id)
	return err
}

// Close removes the lab's containers, their volumes and the network. The hosts' logs stay in the lab's folder.
func (s *Site) Close() error {
	s.creating.Lock()
	defer s.creating.Unlock()
	ctx := context.WithoutCancel(s.life)
	var errs []error
	for _, h := range s.allHosts() {
		errs = append(errs, h.delete(ctx))
	}
	others, err := docker(ctx, "ps", "--all", "--quiet", "--filter", "label="+s.label())
	for id := range strings.FieldsSeq(others) {
		errs = append(errs, remove(ctx, id, ""))
	}
	if s.networkID != "" {
		_, err := docker(ctx, "network", "rm", s.networkID)
		errs = append(errs, err)
	}
	return errors.Join(append(errs, err, os.RemoveAll(filepath.Join(s.Dir, mirrorFolder)))...)
}

func mount(source, target string) string { return "--volume=" + source + ":" + target + ":ro" }
