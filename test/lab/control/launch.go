package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/drover-capi/drover/test/lab/process"
)

// Options say how to start a lab.
type Options struct {
	// Binary is the path of bin/lab.
	Binary string
	// Dir is the lab's folder. What an earlier lab left there is removed.
	Dir string
	// Providers may be left empty for out/release and bin/drover.
	Providers Providers
	// Image asks for real hosts, and names the image in which the providers run.
	Image string
	// Detach lets the lab outlive the caller. Otherwise it ends with the caller, however that ends.
	Detach bool
	// Progress receives a line for each step.
	Progress io.Writer
}

// Up starts a lab and returns once its managers are ready.
func Up(ctx context.Context, o Options) (*Client, error) {
	args := []string{"serve", "--dir", o.Dir, "--image", o.Image}
	if o.Providers.Repository != "" {
		args = append(args, "--repository", o.Providers.Repository)
	}
	for provider, binary := range o.Providers.Managers {
		args = append(args, "--manager", provider+"="+binary)
	}
	// The daemon tells of its start on stdout, and of a failure on stderr. It closes both once it is ready.
	cmd := exec.Command(o.Binary, args...) // The lab outlives ctx.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !o.Detach {
		cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	}
	failure, err := startAndListen(ctx, cmd, o.Progress)
	if err != nil {
		return nil, err
	}
	client := Connect(o.Dir)
	if failure != "" {
		return nil, errors.New(failure)
	}
	if _, err := client.Info(ctx); err != nil {
		return nil, fmt.Errorf("the lab ended while starting; see %s: %w", filepath.Join(o.Dir, "lab.log"), err)
	}
	return client, nil
}

// startAndListen relays the command's stdout until that is closed, and returns what it wrote to stderr.
func startAndListen(ctx context.Context, cmd *exec.Cmd, progress io.Writer) (string, error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := process.Spawn(cmd); err != nil {
		return "", fmt.Errorf("starting the lab: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	if progress == nil {
		progress = io.Discard
	}
	_, copyErr := io.Copy(progress, stdout)
	failure, readErr := io.ReadAll(stderr)
	go func() { _ = cmd.Wait() }()
	return strings.TrimSpace(string(failure)), errors.Join(ctx.Err(), copyErr, readErr)
}

// Down stops the lab, and returns once all its processes have ended.
func (c *Client) Down(ctx context.Context) error {
	if err := DownMethod.do(ctx, c, Nothing{}); err != nil {
		return err
	}
	for {
		lock, err := Lock(c.dir)
		if err == nil {
			return lock.Close()
		}
		if !errors.Is(err, ErrRunning) {
			return err
		}
		if err := process.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// ErrRunning means that a lab holds the folder.
var ErrRunning = errors.New("a lab is already running")

// LockName is the file that marks a folder as a lab's.
const LockName = "lab.lock"

// Lock claims a lab's folder until the file is closed or the process ends.
func Lock(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, LockName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("%w in %s: stop it with `lab down`, or choose another --dir", ErrRunning, dir), lock.Close())
	}
	return lock, nil
}
