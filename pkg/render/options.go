package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/nodefield"
	"github.com/drover-capi/drover/pkg/internal/yamldoc"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/rke2"
)

var agentAt = field.NewPath("agentConfig")

// Empty values are left out of config.yaml, where they would override RKE2's defaults.

func (b *builder) text(option, value string)           { b.options.Add(option, yamldoc.Text(value)) }
func (b *builder) secret(option, value string)         { b.options.Add(option, yamldoc.Secret(value)) }
func (b *builder) list(option string, values []string) { b.options.Add(option, yamldoc.Texts(values)) }

func (b *builder) flag(option string, on bool) {
	if on {
		b.options.Set(option, yamldoc.Bool(true))
	}
}

func (b *builder) optionalFlag(option string, on *bool) {
	if on != nil {
		b.options.Set(option, yamldoc.Bool(*on))
	}
}

func (b *builder) component(name string, config *bootstrapv1.ComponentConfig) {
	if config != nil {
		b.list(name+"-arg", config.ExtraArgs)
		b.text(name+"-image", config.OverrideImage)
		b.pod(name, config)
	}
}

func (b *builder) pod(name string, config *bootstrapv1.ComponentConfig) {
	b.list(name+"-extra-env", pairs(config.ExtraEnv, "="))
	b.list(name+"-extra-mount", pairs(config.ExtraMounts, ":"))
}

func pairs(m map[string]string, separator string) []string {
	joined := make([]string, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		joined = append(joined, key+separator+m[key])
	}
	return joined
}

func (b *builder) agent(version rke2.Version) {
	agent := &b.in.Spec.AgentConfig
	b.text("data-dir", agent.DataDir)
	b.list("node-label", agent.NodeLabels)
	b.list("node-taint", agent.NodeTaints)
	b.text("container-runtime-endpoint", agent.ContainerRuntimeEndpoint)
	b.text("snapshotter", agent.Snapshotter)
	b.flag("protect-kernel-defaults", agent.ProtectKernelDefaults)
	b.flag("selinux", agent.EnableContainerdSELinux)
	b.text("system-default-registry", agent.SystemDefaultRegistry)
	b.text("runtime-image", agent.RuntimeImage)
	b.text("pod-security-admission-config-file", agent.PodSecurityAdmissionConfigFile)
	b.text("kubelet-path", agent.KubeletPath)
	b.component("kube-proxy", agent.KubeProxy)
	if agent.Kubelet != nil {
		b.list("kubelet-arg", agent.Kubelet.ExtraArgs)
	}
	if agent.LoadBalancerPort != 0 {
		b.options.Set("lb-server-port", yamldoc.Plain(strconv.Itoa(agent.LoadBalancerPort)))
	}
	if profile, err := cisProfile(agent.CISProfile, version); err != nil {
		b.fault(agentAt.Child("cisProfile"), err)
	} else {
		b.text("profile", string(profile))
	}
	if from := b.open(ConfigMap, agent.ResolvConf, agentAt.Child("resolvConf")); from != nil {
		b.text("resolv-conf", b.copyConfig(from, "resolv.conf", "resolv.conf", 0o644))
	}
	if from := b.open(ConfigMap, agent.ImageCredentialProviderConfigMap,
		agentAt.Child("imageCredentialProviderConfigMap")); from != nil {
		b.text("image-credential-provider-config",
			b.copyConfig(from, "credential-config.yaml", "credential-config.yaml", 0o600))
		b.text("image-credential-provider-bin-dir", strings.TrimSpace(from.text("credential-provider-binaries")))
	}
}

// cisProfile returns the profile under the name that this release accepts.
func cisProfile(profile bootstrapv1.CISProfile, version rke2.Version) (bootstrapv1.CISProfile, error) {
	minor := version.Kubernetes.Minor
	early := profile == bootstrapv1.CIS1_5 || profile == bootstrapv1.CIS1_6
	switch {
	case profile == "" || minor == 0:
		return profile, nil
	case early && minor >= 25:
		return "", fmt.Errorf("%s needs a release before v1.25; use cis", profile)
	case !early && minor < 25:
		return "", fmt.Errorf("%s needs v1.25 or later", profile)
	case profile == bootstrapv1.CIS1_23 && minor >= 29:
		return bootstrapv1.CIS, nil
	default:
		return profile, nil
	}
}

func (b *builder) extraConfig(extra map[string]apiextensionsv1.JSON, at *field.Path) {
	options, errs := nodefield.Options(extra, at.Child("extraConfig"))
	for _, err := range errs {
		b.faults = append(b.faults, Fault{Field: err.Field, Message: err.Detail})
	}
	for _, option := range options {
		if option.Append {
			option.Value = slices.Concat(asList(b.options.Get(option.Name)), asList(option.Value))
		}
		b.options.Set(option.Name, option.Value)
	}
}

// safeguards sets the options that extraConfig must not undo, and so runs after it.
func (b *builder) safeguards() {
	if b.in.Role == Worker {
		// Cluster API removes this taint once the Node has the Machine's labels. Servers do not get it, because it
		// would keep cloud controllers off them.
		b.include("node-taint", clusterv1.NodeUninitializedTaint.ToString())
		return
	}
	// A certificate without these names locks out every client, and every node that joins.
	for _, host := range []string{b.in.EndpointHost, b.in.RegistrationHost} {
		if host != "" && rke2.CheckHost(host) == nil {
			b.include("tls-san", strings.Trim(host, "[]"))
		}
	}
	if s3 := b.in.Server.Etcd.BackupConfig.S3; s3 != nil && nodespec.VerifiesS3(s3) &&
		b.options.Get(nodespec.SkipS3Verify) != nil {
		b.options.Set(nodespec.SkipS3Verify, yamldoc.Bool(false))
	}
}

// include adds a value to a list that lacks it.
func (b *builder) include(option, value string) {
	if list := asList(b.options.Get(option)); !slices.Contains(list, yamldoc.Value(yamldoc.Text(value))) {
		b.options.Set(option, append(list, yamldoc.Text(value)))
	}
}

func asList(value yamldoc.Value) yamldoc.List {
	if list, ok := value.(yamldoc.List); ok || value == nil {
		return list
	}
	return yamldoc.List{value}
}
