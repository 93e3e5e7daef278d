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

var sha256Hex = regexp.MustCompile(`^\s*[0-9a-fA-F]{64}\s*$`)

// Validate checks the node configuration of an object in namespace, without reading what it refers to.
func Validate(spec *bootstrapv1.RKE2ConfigSpec, namespace string, at *field.Path) (warnings []string, errs field.ErrorList) {
	f := findings{namespace: namespace}
	ignition := spec.AgentConfig.Format == bootstrapv1.Ignition
	for i, file := range spec.Files {
		f.file(file, ignition, at.Child("files").Index(i))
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
	return f.warnings, f.errs
}

func (f *findings) file(file bootstrapv1.File, ignition bool, at *field.Path) {
	if ignition && (file.Encoding == bootstrapv1.Gzip || file.Encoding == bootstrapv1.GzipBase64) {
		f.refuse(field.Forbidden(at.Child("encoding"), "Ignition takes no gzip encoding; set gzipUserData instead"))
	}
	f.unrenderable(at.Child("path"), nodefield.CheckPath(file.Path))
	f.ignored(path.Join("/", file.Path) == rke2.ConfigFile, at, "Drover writes this file; use extraConfig, or a file in config.yaml.d")
	_, err := nodefield.Mode(file.Permissions)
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
	f.ignored(agent.NodeName != "", at.Child("nodeName"), "a node takes its host's name; to rename it, set node-name in extraConfig")
	if ntp := agent.NTP; ntp != nil && ntp.Enabled != nil {
		f.ignored(*ntp.Enabled != (len(ntp.Servers) > 0), at.Child("ntp", "enabled"), "NTP is configured if and only if servers are listed")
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
		f.warn(at.Child("airGappedChecksum"), "is not 64 hexadecimal digits, so no artifacts can match it")
	}
	if agent.CISProfile == bootstrapv1.CIS1_23 {
		f.warn(at.Child("cisProfile"), "RKE2 has retired cis-1.23: nodes of v1.29 and later get the profile cis")
	}
	f.reference(agent.ResolvConf, "ConfigMap", at.Child("resolvConf"))
	f.reference(agent.ImageCredentialProviderConfigMap, "ConfigMap", at.Child("imageCredentialProviderConfigMap"))
	_, errs := nodefield.Options(agent.ExtraConfig, at.Child("extraConfig"))
	f.errs = append(f.errs, errs...)
}

func (f *findings) butane(additional bootstrapv1.AdditionalUserData, at *field.Path) {
	f.ignored(len(additional.Data) > 0, at.Child("data"), "with Ignition, use config")
	remarks, err := userdata.Additional{Config: additional.Config, Strict: additional.Strict}.ButaneWarnings()
	for _, remark := range remarks {
		f.warn(at.Child("config"), "Butane: %s", remark)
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
		f.warn(at.Child("config"), "its key %s has no effect: %s", key, why)
	}
	inData, err := userdata.Additional{Data: additional.Data}.IgnoredModules()
	f.unrenderable(at.Child("data"), err)
	for _, key := range inData {
		f.ignored(true, at.Child("data").Key(key), why)
	}
}

// ValidateServer is Validate for a serverConfig.
func ValidateServer(server *controlplanev1.ServerConfig, namespace string, at *field.Path) (warnings []string, errs field.ErrorList) {
	f := findings{namespace: namespace}
	if server.CNIMultusEnable && server.CNI == "" {
		f.refuse(field.Required(at.Child("cni"), "cniMultusEnable needs a primary network plugin"))
	}
	if server.PauseImage != "" {
		f.warn(at.Child("pauseImage"), "CAPRKE2 ignores this field, but new servers get it as pause-image")
	}
	if manager := server.CloudControllerManager; manager != nil {
		managerAt := at.Child("cloudControllerManager")
		f.ignored(len(manager.ExtraArgs) > 0, managerAt.Child("extraArgs"), "set kube-cloud-controller-manager-arg in extraConfig")
		f.ignored(manager.OverrideImage != "", managerAt.Child("overrideImage"), "set cloud-controller-manager-image in extraConfig")
	}
	if s3 := server.Etcd.BackupConfig.S3; s3 != nil {
		s3At := at.Child("etcd", "backupConfig", "s3")
		if !s3.EnforceSSLVerify {
			f.warn(s3At.Child("enforceSslVerify"), "is not set, so snapshots are sent without verifying the endpoint's certificate")
		}
		f.reference(s3.S3CredentialSecret, "Secret", s3At.Child("s3CredentialSecret"))
		f.reference(s3.EndpointCASecret, "Secret", s3At.Child("endpointCAsecret"))
	}
	if encryption := server.SecretsEncryption; encryption != nil {
		f.reference(encryption.EncryptionKeySecret, "Secret", at.Child("secretsEncryption", "encryptionKeySecret"))
	}
	f.reference(server.AuditPolicySecret, "Secret", at.Child("auditPolicySecret"))
	f.reference(server.CloudProviderConfigMap, "ConfigMap", at.Child("cloudProviderConfigMap"))
	f.reference(server.ExternalDatastoreSecret, "Secret", at.Child("externalDatastoreSecret"))
	_, errs = nodefield.Options(server.ExtraConfig, at.Child("extraConfig"))
	return f.warnings, append(f.errs, errs...)
}
