package nodespec

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/nodefield"
	"github.com/drover-capi/drover/pkg/rke2"
	"github.com/drover-capi/drover/pkg/userdata"
)

const ownFile = "Drover writes this file; use extraConfig, or a file in config.yaml.d"

var sha256Hex = regexp.MustCompile(`^\s*[0-9a-fA-F]{64}\s*$`)

// Validate checks the node configuration of an object in namespace, without reading what it refers to.
func Validate(spec *bootstrapv1.RKE2ConfigSpec, namespace string, at *field.Path) (warnings []string, errs field.ErrorList) {
	f := findings{namespace: namespace}
	f.node(spec, at)
	return f.warnings, f.errs
}

// ValidateServer is Validate for a serverConfig.
func ValidateServer(
	server *controlplanev1.ServerConfig, namespace string, at *field.Path,
) (warnings []string, errs field.ErrorList) {
	f := findings{namespace: namespace}
	f.server(server, at)
	return f.warnings, f.errs
}

// Harms returns the warnings that mean a failing node, lost snapshots or a leak. They also go into a condition, because
// admission's warnings never reach users of a ClusterClass or GitOps. server is the serverConfig in effect, and nil for
// an RKE2Config.
func Harms(spec *bootstrapv1.RKE2ConfigSpec, server *controlplanev1.ServerConfig) []string {
	var f findings
	at := field.NewPath("spec")
	if f.node(spec, at); server != nil {
		f.server(server, at.Child("serverConfig"))
	}
	return f.harms
}

func (f *findings) node(spec *bootstrapv1.RKE2ConfigSpec, at *field.Path) {
	ignition := spec.AgentConfig.Format == bootstrapv1.Ignition
	for i, file := range spec.Files {
		f.file(file, ignition, at.Child("files").Index(i))
		f.filePath(file.Path, spec.AgentConfig.DataDir, at.Child("files").Index(i).Child("path"))
	}
	f.registries(spec.PrivateRegistriesConfig, at.Child("privateRegistriesConfig"))
	f.agent(&spec.AgentConfig, at.Child("agentConfig"))
	additional, additionalAt := spec.AgentConfig.AdditionalUserData, at.Child("agentConfig", "additionalUserData")
	if ignition {
		f.butane(additional, additionalAt)
		f.optMount(spec, at.Child("agentConfig", "format"))
	} else {
		f.cloudConfig(additional, additionalAt)
		f.commands(spec.PreRKE2Commands, at.Child("preRKE2Commands"))
		f.commands(spec.PostRKE2Commands, at.Child("postRKE2Commands"))
	}
}

func (f *findings) file(file bootstrapv1.File, ignition bool, at *field.Path) {
	if ignition && (file.Encoding == bootstrapv1.Gzip || file.Encoding == bootstrapv1.GzipBase64) {
		f.refuse(field.Forbidden(at.Child("encoding"), "Ignition takes no gzip encoding; set gzipUserData instead"))
	}
	f.unrenderable(at.Child("path"), nodefield.CheckPath(file.Path))
	if path.Join("/", file.Path) == rke2.ConfigFile {
		f.harm(at, "has no effect: %s", ownFile)
	}
	_, err := nodefield.Mode(file)
	f.unrenderable(at.Child("permissions"), err)
	from := file.ContentFrom
	if from == nil || from.Secret == nil && from.ConfigMap == nil {
		_, err := nodefield.Content([]byte(file.Content), file.Encoding)
		f.unrenderable(at.Child("content"), err)
		if !ignition {
			f.template(file.Content, at.Child("content"))
		}
		return
	}
	f.ignored(file.Content != "", at.Child("content"), "contentFrom is set")
	if from.Secret != nil {
		f.sameNamespace(from.Secret.Namespace, at.Child("contentFrom", "secret"))
	}
	if from.ConfigMap != nil {
		f.sameNamespace(from.ConfigMap.Namespace, at.Child("contentFrom", "configMap"))
	}
}

func (f *findings) registries(registries bootstrapv1.Registries, at *field.Path) {
	for _, name := range slices.Sorted(maps.Keys(registries.Configs)) {
		config, configAt := registries.Configs[name], at.Child("configs").Key(name)
		if config == (bootstrapv1.RegistryConfig{}) {
			f.refuse(field.Required(configAt, "a registry needs authSecret, tls or both"))
		}
		f.reference(&config.AuthSecret, "Secret", configAt.Child("authSecret"))
		f.reference(&config.TLS.TLSConfigSecret, "Secret", configAt.Child("tls", "tlsConfigSecret"))
	}
}

func (f *findings) agent(agent *bootstrapv1.AgentConfig, at *field.Path) {
	f.ignored(agent.NodeName != "", at.Child("nodeName"),
		"a node takes its host's name; to rename it, set node-name in extraConfig")
	if ntp := agent.NTP; ntp != nil && ntp.Enabled != nil {
		f.ignored(*ntp.Enabled != (len(ntp.Servers) > 0), at.Child("ntp", "enabled"),
			"NTP is configured if and only if servers are listed")
	}
	if kubelet := agent.Kubelet; kubelet != nil {
		const why = "the kubelet does not run in a pod"
		f.ignored(len(kubelet.ExtraEnv) > 0, at.Child("kubelet", "extraEnv"), why)
		f.ignored(len(kubelet.ExtraMounts) > 0, at.Child("kubelet", "extraMounts"), why)
		f.ignored(kubelet.OverrideImage != "", at.Child("kubelet", "overrideImage"), why)
	}
	if sum := agent.AirGappedChecksum; sum != "" && !agent.AirGapped {
		f.ignored(true, at.Child("airGappedChecksum"), "airGapped is not set")
	} else if sum != "" && !sha256Hex.MatchString(sum) {
		f.harm(at.Child("airGappedChecksum"), "is not 64 hexadecimal digits, so no artifacts can match it")
	}
	if agent.CISProfile == bootstrapv1.CIS1_23 {
		f.warn(at.Child("cisProfile"), "RKE2 has retired cis-1.23: nodes of v1.29 and later get the profile cis")
	}
	f.reference(agent.ResolvConf, "ConfigMap", at.Child("resolvConf"))
	f.reference(agent.ImageCredentialProviderConfigMap, "ConfigMap", at.Child("imageCredentialProviderConfigMap"))
	f.eachItem(agent.NodeLabels, at.Child("nodeLabels"), labelProblem)
	f.eachItem(agent.NodeTaints, at.Child("nodeTaints"), taintProblem)
	f.extraConfig(agent.ExtraConfig, at.Child("extraConfig"))
}

func (f *findings) butane(additional bootstrapv1.AdditionalUserData, at *field.Path) {
	f.ignored(len(additional.Data) > 0, at.Child("data"), "with Ignition, use config")
	remarks, err := userdata.Additional{Config: additional.Config, Strict: additional.Strict}.ButaneWarnings()
	for _, remark := range remarks {
		f.warn(at.Child("config"), "Butane: %s", remark)
	}
	if (userdata.Additional{Config: additional.Config}).ReplacesConfigFile() {
		f.harm(at.Child("config"), "its %s has no effect: %s", rke2.ConfigFile, ownFile)
	}
	if errors.Is(err, userdata.ErrNotButane) {
		f.unrenderable(at.Child("config"), err)
	} else if err != nil {
		f.refuse(field.Invalid(at.Child("config"), field.OmitValueType{}, "Butane: "+err.Error()))
	}
}

func (f *findings) optMount(spec *bootstrapv1.RKE2ConfigSpec, at *field.Path) {
	var paths []string
	for _, file := range spec.Files {
		paths = append(paths, file.Path)
	}
	if (userdata.Additional{Config: spec.AgentConfig.AdditionalUserData.Config}).MountsOpt(paths) {
		f.warn(at, "writing under /opt mounts it as SUSE's images lay it out, which fails the boot of any other image: "+
			"there, write elsewhere, or declare the /opt filesystem or variant: flatcar in additionalUserData.config")
	}
}

func (f *findings) cloudConfig(additional bootstrapv1.AdditionalUserData, at *field.Path) {
	const why = "use files, ntp, preRKE2Commands and postRKE2Commands"
	f.ignored(additional.Strict, at.Child("strict"), "it applies to Ignition only")
	inConfig, err := userdata.Additional{Config: additional.Config}.IgnoredModules()
	f.unrenderable(at.Child("config"), err)
	for _, key := range inConfig {
		f.harm(at.Child("config"), "its key %s has no effect: %s", key, why)
	}
	inData, err := userdata.Additional{Data: additional.Data}.IgnoredModules()
	f.unrenderable(at.Child("data"), err)
	for _, key := range inData {
		f.harm(at.Child("data").Key(key), "has no effect: %s", why)
	}
}

func (f *findings) server(server *controlplanev1.ServerConfig, at *field.Path) {
	if server.CNIMultusEnable && server.CNI == "" {
		f.refuse(field.Required(at.Child("cni"), "cniMultusEnable needs a primary network plugin"))
	}
	if server.PauseImage != "" {
		f.warn(at.Child("pauseImage"), "CAPRKE2 ignores this field, but new servers get it as pause-image")
	}
	if manager := server.CloudControllerManager; manager != nil {
		managerAt := at.Child("cloudControllerManager")
		f.ignored(len(manager.ExtraArgs) > 0, managerAt.Child("extraArgs"),
			"set kube-cloud-controller-manager-arg in extraConfig")
		f.ignored(manager.OverrideImage != "", managerAt.Child("overrideImage"),
			"set cloud-controller-manager-image in extraConfig")
	}
	f.backup(&server.Etcd.BackupConfig, at.Child("etcd", "backupConfig"))
	_, named := server.ExtraConfig["cloud-provider-name"]
	if config := server.CloudProviderConfigMap; config != nil && config.Name != "" &&
		server.CloudProviderName == "" && !named {
		f.harm(at.Child("cloudProviderConfigMap"), "needs cloudProviderName, without which RKE2 will not start")
	}
	if encryption := server.SecretsEncryption; encryption != nil {
		f.reference(encryption.EncryptionKeySecret, "Secret", at.Child("secretsEncryption", "encryptionKeySecret"))
	}
	f.reference(server.AuditPolicySecret, "Secret", at.Child("auditPolicySecret"))
	f.reference(server.CloudProviderConfigMap, "ConfigMap", at.Child("cloudProviderConfigMap"))
	f.reference(server.ExternalDatastoreSecret, "Secret", at.Child("externalDatastoreSecret"))
	f.extraConfig(server.ExtraConfig, at.Child("extraConfig"))
}
