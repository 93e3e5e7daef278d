package managers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
)

const tokenLifetime = 365 * 24 * time.Hour

// ports replace those of the Deployment, which every manager would share.
type ports struct{ webhook, health, diagnostics int32 }

// freePorts looks below the range that the kernel gives to outgoing connections, so that none of those takes a port
// while its manager restarts.
func freePorts(ctx context.Context) (ports, error) {
	const first, last = 20000, 29000
	for base := int32(first); base < last; base += 4 {
		// The fourth port stays open until the lab ends, to keep other managers and labs off the three.
		claim, err := listen(ctx, base+3)
		if err != nil {
			continue
		}
		if !slices.ContainsFunc([]int32{base, base + 1, base + 2}, func(port int32) bool { return taken(ctx, port) }) {
			context.AfterFunc(ctx, func() { _ = claim.Close() })
			return ports{webhook: base, health: base + 1, diagnostics: base + 2}, nil
		}
		_ = claim.Close()
	}
	return ports{}, fmt.Errorf("no port from %d to %d is free for a manager", first, last)
}

func (c Config) hostPort(port int32) string { return net.JoinHostPort(c.Address, fmt.Sprint(port)) }

func listen(ctx context.Context, port int32) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
}

func taken(ctx context.Context, port int32) bool {
	listener, err := listen(ctx, port)
	return err != nil || listener.Close() != nil
}

// pod prepares what the Deployment's pod would be given, and returns the process that stands for it.
func (m *manager) pod(ctx context.Context, deployment *appsv1.Deployment, binary string) (process.Spec, error) {
	containers := deployment.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" })
	if i < 0 {
		return process.Spec{}, fmt.Errorf("deployment %s has no container called manager", deployment.Name)
	}
	dir := filepath.Join(m.runner.Dir, m.provider)
	if err := m.writeWebhookCertificate(ctx, dir); err != nil {
		return process.Spec{}, err
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := m.writeKubeconfig(ctx, deployment, kubeconfig); err != nil {
		return process.Spec{}, err
	}
	args := append(slices.Clone(containers[i].Args),
		"--webhook-cert-dir="+dir,
		fmt.Sprintf("--webhook-port=%d", m.ports.webhook),
		"--health-addr="+m.runner.hostPort(m.ports.health),
		"--diagnostics-address="+m.runner.hostPort(m.ports.diagnostics),
	)
	m.update(func() { args = append(args, m.flags...) })
	if m.cannotElect {
		args = append(args, "--leader-elect=false")
	}
	// A program's name becomes its field manager's, which providers match on.
	name := "manager"
	if command := containers[i].Command; len(command) > 0 {
		name, args = filepath.Base(command[0]), append(slices.Clone(command[1:]), args...)
	}
	// Otherwise a manager serves its webhooks on every address of the host.
	if m.knowsFlag(ctx, binary, args, "--webhook-host") {
		args = append(args, "--webhook-host=127.0.0.1")
	}
	if m.knowsFlag(ctx, binary, args, "--updater-url") {
		args = append(args, fmt.Sprintf("--updater-url=https://127.0.0.1:%d", m.ports.webhook))
	}
	env := append(environment(deployment, containers[i]), "KUBECONFIG="+kubeconfig, "TMPDIR="+dir)
	return process.Spec{Path: binary, Name: name, Args: args, Env: env, Log: m.snapshot().Log}, nil
}

func (m *manager) knowsFlag(ctx context.Context, binary string, args []string, flag string) bool {
	if _, asked := m.help[binary]; !asked {
		var help strings.Builder
		cmd := exec.CommandContext(ctx, binary, append(slices.Clone(args), "--help")...)
		if cmd.Stdout = &help; process.Run(cmd) != nil && ctx.Err() != nil {
			return false
		}
		m.help[binary] = help.String()
	}
	return strings.Contains(m.help[binary], flag)
}

func environment(deployment *appsv1.Deployment, container corev1.Container) []string {
	fields := map[string]string{
		"metadata.namespace": deployment.Namespace,
		"metadata.name":      deployment.Name + "-lab",
		"metadata.uid":       string(uuid.NewUUID()),
	}
	var env []string
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env = append(env, variable.Name+"="+variable.Value)
		case from.FieldRef != nil:
			env = append(env, variable.Name+"="+fields[from.FieldRef.FieldPath])
		case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
			env = append(env, fmt.Sprintf("%s=%d", variable.Name, container.Resources.Limits.Memory().Value()))
		}
	}
	return env
}

func (m *manager) writeWebhookCertificate(ctx context.Context, dir string) error {
	var services corev1.ServiceList
	if err := m.runner.client.List(ctx, &services, m.components()); err != nil {
		return err
	}
	subject := certs.Subject{Name: m.provider, Hosts: []string{"127.0.0.1"}}
	for _, service := range services.Items {
		subject.Hosts = append(subject.Hosts, service.Name+"."+service.Namespace+".svc")
	}
	serving, err := m.runner.CA.Identity(subject, m.runner.CA.Cert)
	if err != nil {
		return err
	}
	_, err = certs.Save(dir, "tls", serving)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "ca.crt"), m.runner.CA.Cert, 0o600))
}

// writeKubeconfig gives the manager its ServiceAccount's rights and no more.
func (m *manager) writeKubeconfig(ctx context.Context, deployment *appsv1.Deployment, path string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: deployment.Namespace, Name: deployment.Spec.Template.Spec.ServiceAccountName,
	}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	if err := m.runner.client.SubResource("token").Create(ctx, account, token); err != nil {
		return err
	}
	config := rest.AnonymousClientConfig(m.runner.Admin)
	config.BearerToken = token.Status.Token
	if m.proxy != nil {
		config.Host = m.proxy.url
	}
	return kube.WriteKubeconfig(path, config)
}
