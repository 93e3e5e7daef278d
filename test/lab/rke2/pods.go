package rke2

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

const (
	manifestsDir = agentDir + "/pod-manifests"
	// restrictedPods is what the CIS profile makes of pod security admission.
	restrictedPods = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: restricted, enforce-version: latest}
      exemptions: {namespaces: [kube-system]}
`
)

// staticPods has a real kubelet run the components. They outlive the supervisor, as RKE2's do.
type staticPods struct{}

func (staticPods) prepare(ctx context.Context, s *server) error {
	credentials, err := s.secrets.kubelet(s.node, s.Address)
	if err != nil {
		return err
	}
	admin := kube.RESTConfig(localAPIServer, s.leaves.supervisor)
	if err := kube.WriteKubeconfig(s.Disk.Path(adminKubeconfig), admin); err != nil {
		return err
	}
	return s.startNode(ctx, credentials, s.config.critical())
}

func (staticPods) etcd(s *server, spec process.Spec) (*process.Task, error) {
	spec.Args = override(spec.Args,
		"listen-peer-urls="+peerURL(s.Address), "peer-client-cert-auth",
		"listen-client-urls="+kube.EtcdURL(s.Address)+","+kube.EtcdURL(loopback),
		"listen-metrics-urls=http://"+loopback+":"+metricsPort)
	return nil, s.writePod(spec, probes{live: get(corev1.URISchemeHTTP, 2381, "/health?serializable=true")})
}

func (staticPods) controlPlane(s *server, apiServer process.Spec) error {
	shared := s.config.critical()
	var errs []error
	apiServer.Args = override(apiServer.Args, "bind-address=0.0.0.0", "endpoint-reconciler-type=lease", "watch-cache=true",
		"runtime-config=", "allow-privileged", "service-cluster-ip-range="+shared["service-cidr"])
	if policy := s.config.text("audit-policy-file"); policy != "" {
		apiServer.Args = override(apiServer.Args, "audit-policy-file="+policy)
	}
	if s.config.text("profile") == "cis" {
		const file = "/etc/rancher/rke2/rke2-pss.yaml"
		errs = append(errs, s.Disk.Write(file, []byte(restrictedPods), 0o600))
		apiServer.Args = override(apiServer.Args, "admission-control-config-file="+file)
	}
	// The token's user may read only the health endpoints.
	const tokens = serverDir + "/probe-token.csv"
	token := cmp.Or(strings.TrimSuffix(s.Disk.Text(tokens), ",probe,probe"), rand.Text())
	apiServer.Args = override(apiServer.Args, "token-auth-file="+tokens)
	errs = append(errs, s.Disk.Write(tokens, []byte(token+",probe,probe"), 0o600),
		s.writePod(apiServer, probes{live: ask(token, "/livez"), ready: ask(token, "/readyz"), started: ask(token, "/livez")}))

	companion := func(name string, health probes, flags ...string) {
		if !s.config.on("disable-" + strings.TrimPrefix(name, "kube-")) {
			args := override(nil, append(flags, "kubeconfig="+adminKubeconfig, "bind-address="+loopback)...)
			errs = append(errs, s.writePod(process.Spec{Path: s.Tools.Path(name), Args: args}, health))
		}
	}
	controllers, scheduler := get(corev1.URISchemeHTTPS, 10257, "/healthz"), get(corev1.URISchemeHTTPS, 10259, "/healthz")
	companion(tools.ControllerManager, probes{live: controllers, started: controllers},
		"allocate-node-cidrs", "cluster-cidr="+shared["cluster-cidr"], "service-cluster-ip-range="+shared["service-cidr"],
		"controllers=*,tokencleaner", "root-ca-file="+path.Join(tlsDir, serverCA+".crt"), "service-account-private-key-file="+serviceKeyFile,
		"node-monitor-grace-period="+NodeMonitorGracePeriod(s.Cluster.Behaviour()).String())
	companion(tools.Scheduler, probes{live: scheduler, started: scheduler, ready: get(corev1.URISchemeHTTPS, 10259, "/readyz")})
	return errors.Join(errs...)
}

// serverNode has nothing to do, because the kubelet has been running since before etcd.
func (staticPods) serverNode(context.Context, *server) error { return nil }

func (staticPods) agentNode(ctx context.Context, a *agent, credentials kubeletCredentials) error {
	var shared map[string]string
	if err := a.supervisor.get(ctx, configRoute, nil, &shared); err != nil {
		return err
	}
	if err := a.balance(ctx, credentials.Client); err != nil {
		return err
	}
	return a.startNode(ctx, credentials, shared)
}

func (staticPods) removePods(s *server) {
	for _, name := range []string{tools.Etcd, tools.APIServer, tools.ControllerManager, tools.Scheduler} {
		if err := s.Disk.Remove(path.Join(manifestsDir, name+".yaml")); err != nil {
			s.Log.Error("Cannot remove a static pod", "error", err)
		}
	}
}

// override returns args with the flags, written name=value, in place of any of the same names.
func override(args []string, flags ...string) []string {
	nameOf := func(arg string) string {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		return name
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return nameOf(flag) == nameOf(arg) })
	})
	for _, flag := range flags {
		args = append(args, "--"+strings.TrimLeft(flag, "-"))
	}
	return args
}

// probes are a component's checks of liveness, readiness and start-up. Any may be nil.
type probes struct{ live, ready, started *corev1.ProbeHandler }

func get(scheme corev1.URIScheme, port int32, path string) *corev1.ProbeHandler {
	return &corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Host: loopback, Port: intstr.FromInt32(port), Path: path},
	}
}

// ask probes the API server, which answers no anonymous request. RKE2 runs kubectl for that, but a process for each
// probe is more than two cores can give to a dozen servers.
func ask(token, path string) *corev1.ProbeHandler {
	handler := get(corev1.URISchemeHTTPS, 6443, path)
	handler.HTTPGet.HTTPHeaders = []corev1.HTTPHeader{{Name: "Authorization", Value: "Bearer " + token}}
	return handler
}

func probe(handler *corev1.ProbeHandler, delay, period, failures int32) *corev1.Probe {
	if handler == nil {
		return nil
	}
	return &corev1.Probe{
		ProbeHandler: *handler, InitialDelaySeconds: delay, PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 15,
	}
}

// writePod puts a component's manifest in place. The kubelet restarts the pod only if that has changed.
func (s *server) writePod(spec process.Spec, health probes) error {
	name := path.Base(spec.Path)
	container := corev1.Container{
		Name: name, Image: control.BusyboxImage, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{spec.Path}, Args: override(spec.Args, s.config[name+"-arg"]...),
		LivenessProbe: probe(health.live, 10, 10, 8), ReadinessProbe: probe(health.ready, 0, 1, 3),
		StartupProbe: probe(health.started, 10, 10, 24),
	}
	// Every release has the same programs, so the version stands here for the image that would change.
	// A lazy collector only saves CPU.
	container.Env = []corev1.EnvVar{{Name: "RKE2_VERSION", Value: InstalledVersion(s.Disk)}, {Name: "GOGC", Value: "150"}}
	pod := corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{"component": name, "tier": "control-plane"},
		},
		Spec: corev1.PodSpec{HostNetwork: true, PriorityClassName: "system-cluster-critical"},
	}
	for _, dir := range []string{string(s.Tools), serverDir, path.Dir(configFile), s.Logs} {
		volume := path.Base(dir)
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: dir})
	}
	pod.Spec.Containers = []corev1.Container{container}
	manifest, err := yaml.Marshal(pod)
	if err != nil {
		return err
	}
	// The kubelet ignores a hidden file, and so never reads half of one.
	draft := path.Join(manifestsDir, "."+name)
	if err := s.Disk.Write(draft, manifest, 0o600); err != nil {
		return err
	}
	return os.Rename(s.Disk.Path(draft), s.Disk.Path(path.Join(manifestsDir, name+".yaml")))
}
