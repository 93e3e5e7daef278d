package nodespec

import (
	"cmp"
	"strconv"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// SkipS3Verify is the RKE2 option by which a new cluster accepts any certificate from its S3 store.
const SkipS3Verify = "etcd-s3-skip-ssl-verify"

// FoundingDefaults returns the annotations that a control plane gets when its cluster is founded. They hold the
// defaults that would break a cluster that has started without them.
func FoundingDefaults(network clusterv1.ClusterNetwork) map[string]string {
	return map[string]string{
		controlplanev1.ServiceDomainAnnotation: network.ServiceDomain,
		controlplanev1.VerifyS3Annotation:      "true",
	}
}

// InEffect returns a serverConfig with the defaults that the control plane's annotations hold.
func InEffect(server controlplanev1.ServerConfig, annotations map[string]string) controlplanev1.ServerConfig {
	server.ClusterDomain = cmp.Or(server.ClusterDomain, annotations[controlplanev1.ServiceDomainAnnotation])
	optedOut, _ := strconv.ParseBool(strings.Trim(string(server.ExtraConfig[SkipS3Verify].Raw), `"`))
	if s3 := server.Etcd.BackupConfig.S3; s3 != nil && annotations[controlplanev1.VerifyS3Annotation] == "true" &&
		!optedOut {
		server.Etcd.BackupConfig.S3 = s3.DeepCopy()
		server.Etcd.BackupConfig.S3.EnforceSSLVerify = true
	}
	return server
}

// VerifiesS3 reports whether the store's certificate is checked.
func VerifiesS3(s3 *controlplanev1.EtcdS3) bool {
	return s3.EnforceSSLVerify || s3.EndpointCASecret != nil && s3.EndpointCASecret.Name != ""
}
