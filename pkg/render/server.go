package render

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/userdata"
)

var serverAt = field.NewPath("serverConfig")

func (b *builder) server() {
	server := &b.in.Server
	b.text("cluster-cidr", strings.Join(b.in.Network.Pods.CIDRBlocks, ","))
	b.text("service-cidr", strings.Join(b.in.Network.Services.CIDRBlocks, ","))
	b.text("cluster-dns", server.ClusterDNS)
	b.text("cluster-domain", server.ClusterDomain)
	b.text("service-node-port-range", server.ServiceNodePortRange)
	b.text("bind-address", server.BindAddress)
	b.text("advertise-address", server.AdvertiseAddress)
	b.list("tls-san", server.TLSSan)
	b.list("cni", networkPlugins(server))
	b.list("ingress-controller", texts(server.IngressController))
	b.text("pause-image", server.PauseImage)
	b.flag("embedded-registry", server.EmbeddedRegistry)
	b.optionalFlag("supervisor-metrics", server.SupervisorMetrics)

	disabled := server.DisableComponents.KubernetesComponents
	b.flag("disable-scheduler", slices.Contains(disabled, controlplanev1.Scheduler))
	b.flag("disable-kube-proxy", slices.Contains(disabled, controlplanev1.KubeProxy))
	b.flag("disable-cloud-controller", slices.Contains(disabled, controlplanev1.CloudController))
	b.list("disable", texts(server.DisableComponents.PluginComponents))

	b.component("kube-apiserver", server.KubeAPIServer)
	b.component("kube-controller-manager", server.KubeControllerManager)
	b.component("kube-scheduler", server.KubeScheduler)
	if server.CloudControllerManager != nil {
		b.pod("cloud-controller-manager", server.CloudControllerManager)
	}
	if server.SecretsEncryption != nil {
		b.text("secrets-encryption-provider", server.SecretsEncryption.Provider)
	}
	if from := b.open(Secret, server.AuditPolicySecret, serverAt.Child("auditPolicySecret")); from != nil {
		b.text("audit-policy-file", b.copyConfig(from, "audit-policy.yaml", "audit-policy.yaml", 0o644))
	}
	b.etcd()
	b.datastore()
}

func networkPlugins(server *controlplanev1.ServerConfig) []string {
	var plugins []string
	if server.CNIMultusEnable {
		plugins = append(plugins, "multus")
	}
	if server.CNI != "" {
		plugins = append(plugins, string(server.CNI))
	}
	return plugins
}

func texts[S ~string](values []S) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}

func (b *builder) cloudProvider() {
	b.text("cloud-provider-name", b.in.Server.CloudProviderName)
	if from := b.open(ConfigMap, b.in.Server.CloudProviderConfigMap, serverAt.Child("cloudProviderConfigMap")); from != nil {
		b.text("cloud-provider-config", b.copyConfig(from, "cloud-config", "cloud-provider-config", 0o600))
	}
}

func (b *builder) etcd() {
	etcd, backup := &b.in.Server.Etcd, &b.in.Server.Etcd.BackupConfig
	b.component("etcd", etcd.CustomConfig)
	b.flag("etcd-expose-metrics", etcd.ExposeMetrics)
	b.optionalFlag("etcd-disable-snapshots", backup.DisableAutomaticSnapshots)
	b.text("etcd-snapshot-name", backup.SnapshotName)
	b.text("etcd-snapshot-schedule-cron", backup.ScheduleCron)
	b.text("etcd-snapshot-retention", backup.Retention)
	b.text("etcd-snapshot-dir", backup.Directory)
	if backup.S3 != nil {
		b.s3(backup.S3)
	}
}

func (b *builder) datastore() {
	from := b.open(Secret, b.in.Server.ExternalDatastoreSecret, serverAt.Child("externalDatastoreSecret"))
	if from == nil {
		return
	}
	endpoint := from.text("endpoint")
	if from.has("endpoint") && endpoint == "" {
		// RKE2 would start an etcd that nobody looks after.
		from.invalid(`has an empty key "endpoint"`)
	}
	b.secret("datastore-endpoint", endpoint)
	if from.has("ca.pem") {
		b.text("datastore-cafile", b.copyConfig(from, "ca.pem", "datastore-ca.crt", 0o640))
	}
	if from.has("cert.pem") || from.has("key.pem") {
		b.text("datastore-certfile", b.copyConfig(from, "cert.pem", "datastore-cert.crt", 0o640))
		b.text("datastore-keyfile", b.copyConfig(from, "key.pem", "datastore-key.crt", 0o600))
	}
}

// seed gives the founder the CAs and the encryption key. Later servers fetch them from the cluster, because RKE2
// refuses to start with a copy that differs from the cluster's, as ours would after a rotation.
func (b *builder) seed() {
	for _, purpose := range pki.Purposes(true) {
		if pair, ok := b.in.CAs[purpose]; ok {
			base := b.serverPath("tls", purpose.File())
			b.files = append(b.files,
				userdata.File{Path: base + ".crt", Mode: 0o640, Content: pair.Cert},
				userdata.File{Path: base + ".key", Mode: 0o600, Content: pair.Key, Masked: masked},
			)
		}
	}
	if encryption := b.in.Server.SecretsEncryption; encryption != nil {
		b.encryptionKey(encryption)
	}
}

func (b *builder) encryptionKey(encryption *controlplanev1.SecretsEncryption) {
	from := b.open(Secret, encryption.EncryptionKeySecret, serverAt.Child("secretsEncryption", "encryptionKeySecret"))
	if from == nil {
		return
	}
	key := from.bytes("encryptionKey")
	keys := []apiserverv1.Key{{Name: "enckey", Secret: base64.StdEncoding.EncodeToString(key)}}
	provider, sizes := apiserverv1.ProviderConfiguration{
		AESCBC: &apiserverv1.AESConfiguration{Keys: keys},
	}, []int{16, 24, 32}
	if encryption.Provider == "secretbox" {
		provider, sizes = apiserverv1.ProviderConfiguration{
			Secretbox: &apiserverv1.SecretboxConfiguration{Keys: keys},
		}, []int{32}
	}
	if from.has("encryptionKey") && !slices.Contains(sizes, len(key)) {
		from.invalid(fmt.Sprintf(`holds %d bytes in key "encryptionKey", and %s takes one of %v`,
			len(key), cmp.Or(encryption.Provider, "aescbc"), sizes))
	}
	content, err := json.Marshal(apiserverv1.EncryptionConfiguration{
		TypeMeta: metav1.TypeMeta{APIVersion: apiserverv1.SchemeGroupVersion.String(), Kind: "EncryptionConfiguration"},
		Resources: []apiserverv1.ResourceConfiguration{{
			Resources: []string{"secrets"},
			Providers: []apiserverv1.ProviderConfiguration{provider, {Identity: &apiserverv1.IdentityConfiguration{}}},
		}},
	})
	if err != nil {
		b.fault(from.at, err)
	}
	b.files = append(b.files, userdata.File{
		Path: b.serverPath("cred", "encryption-config.json"), Mode: 0o400,
		Content: append(content, '\n'), Masked: masked,
	})
}

func (b *builder) restore() *userdata.Restore {
	if b.in.Role != Restorer {
		return nil
	}
	return &userdata.Restore{
		Snapshot: b.in.Snapshot, Folder: b.in.Server.Etcd.BackupConfig.Directory,
		ServerDir: b.serverPath(), ServerCA: b.in.CAs[pki.ServerCA].Cert,
	}
}
