package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/shell"
)

// systemd runs RKE2's two units, of which only one can be active, and that of Drover's updater.
type systemd struct {
	disk    disk.Disk
	service *rke2.Service
	// env is the whole environment of a real program.
	env []string

	mu sync.Mutex
	// power ends at power-off.
	power         context.Context // Units outlive the commands that start them.
	role          rke2.Role
	task, updater *process.Task
}

func enabledMark(role rke2.Role) string {
	return "/etc/systemd/system/multi-user.target.wants/rke2-" + string(role) + ".service"
}

func maskedMark(role rke2.Role) string {
	return "/etc/systemd/system/rke2-" + string(role) + ".service"
}

func (s *systemd) boot(ctx context.Context) {
	s.mu.Lock()
	s.power = ctx
	s.mu.Unlock()
	for _, role := range []rke2.Role{rke2.Server, rke2.Agent} {
		if s.disk.Exists(enabledMark(role)) && !s.disk.Exists(maskedMark(role)) {
			s.start(role)
		}
	}
	if s.disk.Exists(updaterEnabled) {
		_ = s.doUpdater("start") // A link to a unit that is gone starts nothing.
	}
}

func (s *systemd) start(role rke2.Role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.task == nil || s.role != role {
		s.replace(role)
	}
}

func (s *systemd) replace(role rke2.Role) {
	s.task.Stop()
	s.role = role
	s.task = process.Go(s.power, func(ctx context.Context) { s.service.Run(ctx, role) })
}

func (s *systemd) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.role != "" {
		s.replace(s.role)
	}
}

func (s *systemd) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.task.Stop()
	s.task = nil
}

func (s *systemd) runs(role rke2.Role) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.task != nil && s.role == role
}

func (s *systemd) systemctl(ctx context.Context, c shell.Call) error {
	_, operands := c.Split()
	if len(operands) == 0 {
		return errors.New("missing command")
	}
	verbs := operands[:1:1]
	if verbs[0] == "enable" && slices.Contains(c.Args, "--now") {
		verbs = append(verbs, "start")
	}
	for _, unit := range operands[1:] {
		for _, verb := range verbs {
			if err := s.do(ctx, verb, strings.TrimSuffix(unit, ".service"), !slices.Contains(c.Args, "--no-block")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *systemd) do(ctx context.Context, verb, unit string, block bool) error {
	role := rke2.Role(strings.TrimPrefix(unit, "rke2-"))
	switch {
	case unit == "systemd-sysctl":
		return loadKernelSettings(s.disk)
	case unit == updaterUnit:
		return s.doUpdater(verb)
	case unit != "rke2-server" && unit != "rke2-agent", rke2.InstalledVersion(s.disk) == "" && verb != "mask":
		return fmt.Errorf("unit %s.service not found", unit)
	case s.disk.Exists(maskedMark(role)) && slices.Contains([]string{"enable", "start", "restart"}, verb):
		return fmt.Errorf("unit %s.service is masked", unit)
	}
	switch verb {
	case "mask":
		return s.disk.Write(maskedMark(role), nil, 0o644)
	case "unmask":
		return s.disk.Remove(maskedMark(role))
	case "enable":
		return s.disk.Write(enabledMark(role), nil, 0o644)
	case "disable":
		return s.disk.Remove(enabledMark(role))
	case "is-active":
		if !s.runs(role) || !s.service.Status().Active {
			return shell.ErrFalse
		}
		return nil
	case "stop", "restart", "start":
		if verb != "start" && s.runs(role) {
			s.stop()
		}
		if verb == "stop" {
			return nil
		}
		return s.startJob(ctx, role, block)
	}
	return fmt.Errorf("the lab does not know `systemctl %s`", verb)
}

// startJob waits for as long as RKE2 takes, which is forever if it is stuck. A failed unit still restarts.
func (s *systemd) startJob(ctx context.Context, role rke2.Role, block bool) error {
	failures := s.service.Status().Failures
	s.start(role)
	for block {
		status := s.service.Status()
		if status.Failures > failures {
			return fmt.Errorf("job for rke2-%s.service failed: %s", role, status.Error)
		}
		if status.Active {
			break
		}
		if err := process.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
