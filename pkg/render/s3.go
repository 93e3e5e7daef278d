package render

import (
	"context"
	"strings"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

const (
	accessKeyKey = "aws_access_key_id"
	secretKeyKey = "aws_secret_access_key" //nolint:gosec // It is the name of a key, not its value.
	storeCAKey   = "ca.pem"
)

var s3At = serverAt.Child("etcd", "backupConfig", "s3")

func (b *builder) s3(s3 *controlplanev1.EtcdS3) {
	b.flag("etcd-s3", true)
	b.text("etcd-s3-endpoint", s3.Endpoint)
	b.text("etcd-s3-bucket", s3.Bucket)
	b.text("etcd-s3-region", s3.Region)
	b.text("etcd-s3-folder", S3Folder(s3))
	b.flag(nodespec.SkipS3Verify, !nodespec.VerifiesS3(s3))
	if from := b.open(Secret, s3.S3CredentialSecret, s3At.Child("s3CredentialSecret")); from != nil {
		b.secret("etcd-s3-access-key", from.text(accessKeyKey))
		b.secret("etcd-s3-secret-key", from.text(secretKeyKey))
	}
	if from := b.open(Secret, s3.EndpointCASecret, s3At.Child("endpointCAsecret")); from != nil {
		b.text("etcd-s3-endpoint-ca", b.copyConfig(from, storeCAKey, "etcd-s3-ca.crt", 0o640))
	}
}

// S3Folder is the folder of a store's snapshots. RKE2 would keep a leading slash in each key, which stores treat in
// different ways.
func S3Folder(s3 *controlplanev1.EtcdS3) string {
	return strings.TrimLeft(s3.Folder, "/")
}

// S3Access is what the Secrets of an S3 store hold.
type S3Access struct {
	AccessKey, SecretKey string
	CA                   []byte
}

// ReadS3Access follows a store's references as a server's rendering does.
func ReadS3Access(
	ctx context.Context, s3 *controlplanev1.EtcdS3, namespace string, anyNamespace bool, lookup Lookup,
) (S3Access, error) {
	b := newBuilder(ctx, Input{Namespace: namespace, AnyNamespace: anyNamespace}, lookup)
	var access S3Access
	if from := b.open(Secret, s3.S3CredentialSecret, s3At.Child("s3CredentialSecret")); from != nil {
		access.AccessKey, access.SecretKey = from.text(accessKeyKey), from.text(secretKeyKey)
	}
	if from := b.open(Secret, s3.EndpointCASecret, s3At.Child("endpointCAsecret")); from != nil {
		access.CA = from.bytes(storeCAKey)
	}
	return access, b.failure()
}
