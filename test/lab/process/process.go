// Package process runs child processes that cannot outlive the lab.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// The kernel sends a child its death signal when the *thread* that started it ends, so all are started by one
// thread that never does.
var spawner = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// Spawn starts cmd. Unless cmd has its own attributes, it is killed when this process ends, and Ctrl-C does not reach it.
func Spawn(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	}
	started := make(chan error)
	spawner() <- func() { started <- cmd.Start() }
	return <-started
}

// Run runs cmd to its end. An error carries the end of its output; stdout is left alone if cmd has one.
func Run(cmd *exec.Cmd) error {
	var output strings.Builder
	cmd.Stderr = &output
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	if err := Spawn(cmd); err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, lastLines(output.String(), 10))
	}
	return nil
}

// Spec describes a long-running program.
type Spec struct {
	Path string
	// Name is argv[0]. The default is the path.
	Name string
	Args []string
	// Env is the whole environment: nothing is inherited.
	Env []string
	// Log is the file to which its output is appended.
	Log string
}

// Process is a started program.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start starts a program, which is killed when ctx ends.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if err := os.MkdirAll(filepath.Dir(spec.Log), 0o750); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, spec.Path, spec.Args...)
	if spec.Name != "" {
		cmd.Args[0] = spec.Name
	}
	cmd.Env = append([]string{}, spec.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := Spawn(cmd); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: spec.Log, done: make(chan struct{})}
	running.Add(1)
	go func() {
		defer running.Add(-1)
		defer close(p.done)
		_ = cmd.Wait() // Failure reports the exit status.
	}()
	return p, nil
}

var running atomic.Int32

// Wait returns once every process that Start has started has ended.
func Wait() {
	for running.Load() > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process at once, and waits for that.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Terminate asks the process to end, and kills it after the grace period.
func (p *Process) Terminate(grace time.Duration) {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
}

// Failure describes the end of a process that has ended.
func (p *Process) Failure() error {
	<-p.done
	output, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s ended (%s); %s ends with:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.log, lastLines(string(output), 3))
}

// Await polls until ready succeeds. It gives up if the process ends.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	return Retry(ctx, 200*time.Millisecond, func(ctx context.Context) error {
		select {
		case <-p.done:
			return Permanent(p.Failure())
		default:
			return ready(ctx)
		}
	})
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return ctx.Err()
	}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that ends Retry.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether an error would end Retry.
func IsPermanent(err error) bool { return errors.As(err, new(permanentError)) }

// Retry calls try until it succeeds, fails permanently or ctx ends. Each call gets a deadline of its own.
func Retry(ctx context.Context, interval time.Duration, try func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := try(attempt)
		cancel()
		if err == nil {
			return nil
		}
		if IsPermanent(err) {
			return err
		}
		if stopped := Sleep(ctx, interval); stopped != nil {
			return fmt.Errorf("%w (last: %w)", stopped, err)
		}
	}
}
