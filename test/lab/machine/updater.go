package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/rke2"
	"github.com/drover-capi/drover/test/lab/shell"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// This file runs Drover's updater: its pod and its unit are processes of the real binary. They get the machine's folder
// as --root, a PATH with only the lab's systemctl, and the machine as their proxy, so they reach nothing else.

// serveUpdater answers the machine's systemctl and its downloads until ctx ends, and sets what its programs need for that.
func (m *Machine) serveUpdater(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", "0"))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /systemctl", func(w http.ResponseWriter, r *http.Request) {
		m.service.Blame(timeline.Provider)
		if err := m.systemd.systemctl(r.Context(), shell.Call{Args: r.URL.Query()["arg"]}); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	})
	mux.HandleFunc("GET "+strings.TrimPrefix(control.ReleasesURL, "http://")+"/{version}/{file}", serveRelease)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	context.AfterFunc(ctx, func() { _ = server.Close() })

	bin, address := filepath.Join(m.spec.Dir, "bin"), "http://"+listener.Addr().String()
	m.systemd.env = []string{"PATH=" + bin, control.SystemctlAddress + "=" + address, "HTTP_PROXY=" + address, "HTTPS_PROXY=" + address}
	self, err := os.Executable()
	script := fmt.Appendf(nil, "#!/bin/sh\nexec '%s' systemctl \"$@\"\n", self)
	return errors.Join(err, os.MkdirAll(bin, 0o750), os.WriteFile(filepath.Join(bin, "systemctl"), script, 0o700))
}

func serveRelease(w http.ResponseWriter, r *http.Request) {
	files, err := rke2.ReleaseFiles(r.PathValue("version"))
	if content := files[r.PathValue("file")]; err == nil && content != nil {
		_, _ = w.Write(content) // The client checks what it got.
		return
	}
	http.NotFound(w, r)
}

// runPod runs a pod's container, with each path of it that an argument names moved into the lab's folder.
func (m *Machine) runPod(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) corev1.ContainerStateTerminated {
	dir, container := filepath.Join(m.spec.Dir, "pods", string(pod.UID)), pod.Spec.Containers[0]
	defer os.RemoveAll(dir)
	message := filepath.Join(dir, "termination-log")
	moves := []string{"=" + container.TerminationMessagePath, "=" + message}
	err := os.MkdirAll(dir, 0o700)
	for _, mount := range container.VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		if volume.HostPath != nil {
			moves = append(moves, "--chroot="+mount.MountPath, "--root="+m.disk.Path(volume.HostPath.Path))
		} else if volume.Secret != nil {
			moves = append(moves, "="+mount.MountPath, "="+dir)
			err = errors.Join(err, mountSecret(ctx, client, pod.Namespace, volume.Secret.SecretName, dir))
		}
	}
	var args []string
	for _, arg := range container.Args {
		args = append(args, strings.NewReplacer(moves...).Replace(arg))
	}
	if !slices.Contains(args, "--root="+string(m.disk)) {
		err = errors.Join(err, errors.New("the lab runs only a pod that keeps to its machine's root"))
	}
	if err == nil {
		err = m.systemd.execute(ctx, strings.TrimPrefix(container.Image, control.ProgramImage), args)
	}
	text, _ := os.ReadFile(message) // A program need not write one.
	if err != nil {
		return corev1.ContainerStateTerminated{ExitCode: 1, Message: cmp.Or(string(text), err.Error())}
	}
	return corev1.ContainerStateTerminated{Message: string(text)}
}

// mountSecret waits for a Secret, and reads it with the kubelet's own rights.
func mountSecret(ctx context.Context, client kubernetes.Interface, namespace, name, dir string) error {
	return process.Retry(ctx, 500*time.Millisecond, func(ctx context.Context) error {
		secret, err := client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		for key, content := range secret.Data {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, key), content, 0o600))
		}
		return err
	})
}

const (
	updaterUnit    = "drover-update"
	updaterFile    = "/etc/systemd/system/" + updaterUnit + ".service"
	updaterEnabled = "/etc/systemd/system/multi-user.target.wants/" + updaterUnit + ".service"
)

func (s *systemd) execute(ctx context.Context, program string, args []string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = s.env
	return process.Run(cmd)
}

// doUpdater is systemctl for the updater's unit, which is restarted after a failure.
func (s *systemd) doUpdater(verb string) error {
	_, line, found := strings.Cut(s.disk.Text(updaterFile), "\nExecStart=")
	if !found {
		return fmt.Errorf("unit %s.service not found", updaterUnit)
	}
	switch verb {
	case "enable":
		return s.disk.Write(updaterEnabled, nil, 0o644)
	case "disable":
		return s.disk.Remove(updaterEnabled)
	case "stop", "restart":
		s.stopUpdater()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if verb == "stop" || s.updater != nil {
		return nil
	}
	line, _, _ = strings.Cut(line, "\n")
	words := append(strings.Fields(line), "--root="+string(s.disk))
	s.updater = process.Go(s.power, func(ctx context.Context) {
		// It ends only with success or with ctx.
		_ = process.Retry(ctx, time.Second, func(context.Context) error {
			return s.execute(ctx, s.disk.Path(path.Clean(words[0])), words[1:])
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.updater = nil
	})
	return nil
}

func (s *systemd) stopUpdater() {
	s.mu.Lock()
	task := s.updater
	s.mu.Unlock()
	task.Stop()
}
