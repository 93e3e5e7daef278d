package takeover

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

// CAPRKE2Version is the release whose schemas and behaviour a hand-back is checked against.
const CAPRKE2Version = "v0.25.0"

var (
	specAt     = field.NewPath("spec")
	templateAt = specAt.Child("template", "spec")
)

// unreadable reports what CAPRKE2 would drop, refuse or fail on.
func (c *Cluster) unreadable(in *Return) {
	c.controlPlane(in.ControlPlane)
	cost := "replaces no worker"
	if in.Class != nil {
		cost = "replaces its workers when done in the class"
		c.class(in)
	}
	for i := range in.WorkerTemplates {
		template := &in.WorkerTemplates[i]
		c.worker("RKE2ConfigTemplate "+template.Name, &template.Spec.Template.Spec, templateAt, cost)
	}
	for i := range in.Configs {
		if config := &in.Configs[i]; poolOf(config) != "" {
			c.worker("RKE2Config "+config.Name, &config.Spec, specAt, "may replace the pool's machines")
		}
	}
}

func (c *Cluster) controlPlane(cp *controlplanev1.RKE2ControlPlane) {
	owner, spec := "RKE2ControlPlane "+cp.Name, &cp.Spec.SharedSpec
	c.sharedSpec(owner, spec, specAt)
	c.lacks(owner, specAt.Child("restore"), cp.Spec.Restore)
	c.references(owner, spec, specAt, "replaces no server")
	c.registries(owner, &spec.RKE2ConfigSpec, specAt)
	if strategy := spec.RolloutStrategy; strategy == nil || strategy.Type != controlplanev1.RollingUpdateStrategyType {
		c.add(Unsupported, "CAPRKE2 replaces no server unless spec.rolloutStrategy.type is RollingUpdate: set it")
	}
	if encryption := spec.ServerConfig.SecretsEncryption; encryption != nil && encryption.EncryptionKeySecret == nil {
		c.add(Unsupported, "CAPRKE2 crashes on spec.serverConfig.secretsEncryption without an encryptionKeySecret: "+
			"see with `drover diff` whether %s can do without the field", owner)
	}
}

// class checks a class's templates against the schemas alone, because its patches may complete them.
func (c *Cluster) class(in *Return) {
	if in.Class.Spec.ControlPlane.TemplateRef.APIVersion != controlplanev1.GroupVersion.String() {
		c.add(Unsupported,
			"ClusterClass %s has a v1beta1 control-plane template, which fails with CAPRKE2: move it to v1beta2",
			in.Class.Name)
	}
	if template := in.ClassControlPlane; template != nil {
		owner, spec := "RKE2ControlPlaneTemplate "+template.Name, &template.Spec.Template.Spec
		c.sharedSpec(owner, spec, templateAt)
		c.lacks(owner, specAt.Child("template", "metadata"), template.Spec.Template.ObjectMeta)
		if machine := spec.MachineTemplate; !reflect.ValueOf(machine).IsZero() &&
			!machine.Spec.InfrastructureRef.IsDefined() {
			c.add(Unsupported, "CAPRKE2 refuses a machineTemplate without spec.infrastructureRef: "+
				"give %s the one in the class's controlPlane.machineInfrastructure", owner)
		}
	}
	for i := range in.ClassWorkers {
		template := &in.ClassWorkers[i]
		c.nodeSpec("RKE2ConfigTemplate "+template.Name, &template.Spec.Template.Spec, templateAt)
	}
}

func (c *Cluster) worker(owner string, spec *bootstrapv1.RKE2ConfigSpec, at *field.Path, cost string) {
	c.nodeSpec(owner, spec, at)
	c.references(owner, spec, at, cost)
	c.registries(owner, spec, at)
}

func (c *Cluster) nodeSpec(owner string, spec *bootstrapv1.RKE2ConfigSpec, at *field.Path) {
	c.lacks(owner, at.Child("agentConfig", "extraConfig"), spec.AgentConfig.ExtraConfig)
}

func (c *Cluster) sharedSpec(owner string, spec *controlplanev1.SharedSpec, at *field.Path) {
	server, machine := &spec.ServerConfig, &spec.MachineTemplate.Spec
	c.nodeSpec(owner, &spec.RKE2ConfigSpec, at)
	c.lacks(owner, at.Child("serverConfig", "extraConfig"), server.ExtraConfig)
	c.lacks(owner, at.Child("serverConfig", "ingressController"), server.IngressController)
	c.lacks(owner, at.Child("machineNaming"), spec.MachineNaming)
	c.lacks(owner, at.Child("machineTemplate", "spec", "readinessGates"), machine.ReadinessGates)
	c.lacks(owner, at.Child("machineTemplate", "spec", "taints"), machine.Taints)
	c.lacks(owner, at.Child("maintenance"), spec.Maintenance)
	c.lacks(owner, at.Child("rollout"), spec.Rollout)
	for _, plugin := range server.DisableComponents.PluginComponents {
		if strings.HasPrefix(string(plugin), "rke2-traefik") {
			c.lacks(owner, at.Child("serverConfig", "disableComponents", "pluginComponents").Key(string(plugin)), plugin)
		}
	}
}

func (c *Cluster) lacks(owner string, at *field.Path, value any) {
	if !reflect.ValueOf(value).IsZero() {
		c.add(DroverOnly, "CAPRKE2 %s has no %s: remove it from %s", CAPRKE2Version, at, owner)
	}
}

// references reports those that CAPRKE2 cannot follow. It defaults the namespace only in a file's contentFrom.
func (c *Cluster) references(owner string, spec any, at *field.Path, cost string) {
	refs := nodespec.References(spec, at)
	for _, path := range slices.Sorted(maps.Keys(refs)) {
		switch ref := refs[path]; {
		case ref.Name == "":
			c.add(Unsupported, "CAPRKE2 fails on %s without a name: remove it from %s", path, owner)
		case ref.Namespace == "":
			c.add(NoNamespace, "CAPRKE2 needs %s.namespace: set it to %s in %s, which %s", path, c.Namespace, owner, cost)
		}
	}
}

func (c *Cluster) registries(owner string, spec *bootstrapv1.RKE2ConfigSpec, at *field.Path) {
	configs := spec.PrivateRegistriesConfig.Configs
	for _, host := range slices.Sorted(maps.Keys(configs)) {
		if tls := configs[host].TLS; tls.InsecureSkipVerify && tls.TLSConfigSecret.Name == "" {
			c.add(Unsupported, "CAPRKE2 fails on %s without a tlsConfigSecret: name one in %s, which replaces Machines",
				at.Child("privateRegistriesConfig", "configs").Key(host).Child("tls"), owner)
		}
	}
}
