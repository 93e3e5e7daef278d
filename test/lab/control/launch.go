package control

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// Down stops the lab, and returns once all its processes have ended. It fails if the lab could not clean up.
func (c *Client) Down(ctx context.Context) error {
	if err := DownMethod.do(ctx, c, Nothing{}); err != nil {
		return err
	}
	for {
		lock, err := Lock(c.dir)
		if err == nil {
			return errors.Join(failureIn(lock), lock.Close())
		}
		if !errors.Is(err, ErrRunning) {
			return err
		}
		if err := process.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
