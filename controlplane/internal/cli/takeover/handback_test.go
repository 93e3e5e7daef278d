package takeover_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/takeover"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

func atRest() *takeover.Return {
	in := &takeover.Return{Class: &clusterv1.ClusterClass{}, WorkerTemplates: make([]bootstrapv1.RKE2ConfigTemplate, 1)}
	in.Class.Spec.ControlPlane.TemplateRef.APIVersion = controlplanev1.GroupVersion.String()
	in.Cluster, in.ControlPlane = &clusterv1.Cluster{}, &controlplanev1.RKE2ControlPlane{}
	in.ClassControlPlane = &controlplanev1.RKE2ControlPlaneTemplate{}
	in.ClassWorkers = make([]bootstrapv1.RKE2ConfigTemplate, 1)
	in.ControlPlane.Spec.Version = "v1.34.3+rke2r1"
	in.ControlPlane.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{Type: controlplanev1.RollingUpdateStrategyType}
	machine := &clusterv1.Machine{Spec: clusterv1.MachineSpec{Version: in.ControlPlane.Spec.Version}}
	machine.Status.NodeRef.Name = "a"
	in.Servers = []*objects.Server{{Machine: machine}}
	return in
}

func configOf(owner string) bootstrapv1.RKE2Config {
	return bootstrapv1.RKE2Config{ObjectMeta: metav1.ObjectMeta{
		Name: "config", OwnerReferences: []metav1.OwnerReference{{Kind: owner, Name: "owner"}},
	}}
}

func TestJudgeReturnWarnsOfEachTokenThatIsBeingRenewed(t *testing.T) {
	for owner, mentions := range map[string]string{"MachinePool": "MachinePool owner", "Machine": "RKE2Config config"} {
		t.Run(owner, func(t *testing.T) {
			g, cluster := NewWithT(t), atRest()
			cluster.Configs = []bootstrapv1.RKE2Config{configOf(owner)}
			g.Expect(takeover.JudgeReturn(cluster).Findings).To(BeEmpty())
			cluster.Configs[0].Status.Conditions = []metav1.Condition{{Type: bootstrapv1.JoinTokenAvailableCondition}}
			g.Expect(takeover.JudgeReturn(cluster)).To(And(HaveField("Ready", true), HaveField("Findings",
				ConsistOf(And(HaveField("Topic", takeover.JoinToken), HaveField("Message", ContainSubstring(mentions)))))))
		})
	}
}

func TestJudgeReturn(t *testing.T) {
	type in = *takeover.Return
	local := corev1.ObjectReference{Name: "x"}
	for mentions, tc := range map[string]struct {
		topic  takeover.Topic
		change func(in)
	}{
		"being added":        {takeover.UnderWay, func(r in) { r.ControlPlane.Spec.Replicas = new(int32(3)) }},
		"being deleted":      {takeover.UnderWay, func(r in) { r.Servers[0].Machine.DeletionTimestamp = new(metav1.Now()) }},
		"has not joined":     {takeover.UnderWay, func(r in) { r.Servers[0].Machine.Status.NodeRef.Name = "" }},
		"yet to be replaced": {takeover.UnderWay, func(r in) { r.ControlPlane.Spec.Version = "v1.34.4+rke2r1" }},
		"spec.rollout:":      {takeover.DroverOnly, func(r in) { r.ControlPlane.Spec.Rollout.After = metav1.Now() }},
		"RKE2ConfigTemplate": {takeover.DroverOnly, func(r in) {
			r.WorkerTemplates[0].Spec.Template.Spec.AgentConfig.ExtraConfig = map[string]apiextensionsv1.JSON{"debug": {}}
		}},
		"from RKE2Config ": {takeover.DroverOnly, func(r in) {
			r.Configs = []bootstrapv1.RKE2Config{configOf("MachinePool")}
			r.Configs[0].Spec.AgentConfig.ExtraConfig = map[string]apiextensionsv1.JSON{"debug": {}}
		}},
		"spec.serverConfig.etcd.backupConfig.s3.s3CredentialSecret.namespace": {takeover.NoNamespace, func(r in) {
			r.ControlPlane.Spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{S3CredentialSecret: &local}
		}},
		"spec.manifestsConfigMapReference.namespace": {takeover.NoNamespace, func(r in) {
			r.ControlPlane.Spec.ManifestsConfigMapReference = local
			r.ControlPlane.Spec.AgentConfig.ResolvConf = &corev1.ObjectReference{Namespace: "fleet", Name: "x"}
		}},
		"replaces its workers": {takeover.NoNamespace, func(r in) {
			r.WorkerTemplates[0].Spec.Template.Spec.AgentConfig.ResolvConf = &local
			r.ClassWorkers[0].Spec.Template.Spec.AgentConfig.ResolvConf = &local
		}},
		"spec.privateRegistriesConfig.configs[a].authSecret.namespace": {takeover.NoNamespace, func(r in) {
			r.Configs = []bootstrapv1.RKE2Config{configOf("MachinePool")}
			r.Configs[0].Spec.PrivateRegistriesConfig.Configs = map[string]bootstrapv1.RegistryConfig{"a": {AuthSecret: local}}
		}},
		"resolvConf without a name": {takeover.Unsupported, func(r in) {
			r.ControlPlane.Spec.AgentConfig.ResolvConf = &corev1.ObjectReference{}
		}},
		"without a tlsConfigSecret": {takeover.Unsupported, func(r in) {
			r.ControlPlane.Spec.PrivateRegistriesConfig.Configs = map[string]bootstrapv1.RegistryConfig{
				"a": {TLS: bootstrapv1.RegistryTLS{InsecureSkipVerify: true}},
			}
		}},
		"without an encryptionKeySecret": {takeover.Unsupported, func(r in) {
			r.ControlPlane.Spec.ServerConfig.SecretsEncryption = &controlplanev1.SecretsEncryption{}
		}},
		"kubernetesComponents: [cloudController]": {takeover.Implied, func(r in) {
			r.ControlPlane.Spec.ServerConfig.CloudProviderName = "external"
			r.Servers[0].Machine.Annotations = map[string]string{controlplanev1.ServerConfigAnnotation: `{
				"cloudProviderName": "external", "disableComponents": {"kubernetesComponents": ["cloudController"]}}`}
		}},
		"s3.enforceSslVerify: true": {takeover.Implied, func(r in) {
			r.ControlPlane.Annotations = map[string]string{controlplanev1.VerifyS3Annotation: "true"}
			r.ControlPlane.Spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{}
		}},
		"clusterDomain: own.example": {takeover.Implied, func(r in) {
			r.ControlPlane.Annotations = map[string]string{controlplanev1.ServiceDomainAnnotation: "own.example"}
		}},
		"v0.25.0 has no spec.serverConfig.ingressController": {takeover.DroverOnly, func(r in) {
			server := &r.ControlPlane.Spec.ServerConfig
			server.IngressController = append(server.IngressController, "traefik")
		}},
		"[rke2-traefik-crd]: remove it from RKE2ControlPlaneTemplate": {takeover.DroverOnly, func(r in) {
			disabled := &r.ClassControlPlane.Spec.Template.Spec.ServerConfig.DisableComponents
			disabled.PluginComponents = append(disabled.PluginComponents, "rke2-coredns", "rke2-traefik-crd")
		}},
		"spec.template.metadata": {takeover.DroverOnly, func(r in) {
			r.ClassControlPlane.Spec.Template.ObjectMeta.Labels = map[string]string{"a": "b"}
		}},
		"spec.template.spec.agentConfig.extraConfig": {takeover.DroverOnly, func(r in) {
			r.ClassWorkers[0].Spec.Template.Spec.AgentConfig.ExtraConfig = map[string]apiextensionsv1.JSON{"debug": {}}
		}},
		"without spec.infrastructureRef": {takeover.Unsupported, func(r in) {
			r.ClassControlPlane.Spec.Template.Spec.MachineTemplate.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(0))
		}},
		"no new worker": {takeover.AgentToken, func(r in) { r.HasAgentToken = true }},
		"RollingUpdate": {takeover.Unsupported, func(r in) { r.ControlPlane.Spec.RolloutStrategy.Type = "" }},
		"v1beta1": {takeover.Unsupported, func(r in) {
			r.Class.Spec.ControlPlane.TemplateRef.APIVersion = "controlplane.cluster.x-k8s.io/v1beta1"
		}},
	} {
		t.Run(mentions, func(t *testing.T) {
			g, cluster := NewWithT(t), atRest()
			g.Expect(takeover.JudgeReturn(cluster).Ready).To(BeTrue())
			tc.change(cluster)
			g.Expect(takeover.JudgeReturn(cluster)).To(And(HaveField("Ready", false), HaveField("Findings",
				ConsistOf(And(HaveField("Topic", tc.topic), HaveField("Message", ContainSubstring(mentions)))))))
		})
	}
}
