package v1beta2

import (
	corev1 "k8s.io/api/core/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// EtcdConfig configures the etcd that RKE2 runs on each server.
type EtcdConfig struct {
	// exposeMetrics serves etcd's metrics on the node's address, and not only on loopback.
	// +optional
	ExposeMetrics bool `json:"exposeMetrics,omitempty"`

	// backupConfig configures the snapshots that RKE2 takes on a schedule.
	// +optional
	BackupConfig EtcdBackupConfig `json:"backupConfig,omitempty,omitzero"`

	// customConfig customizes the etcd pod.
	// +optional
	CustomConfig *bootstrapv1.ComponentConfig `json:"customConfig,omitempty"`
}

// EtcdBackupConfig configures RKE2's scheduled snapshots.
type EtcdBackupConfig struct {
	// disableAutomaticSnapshots turns the schedule off.
	// +optional
	DisableAutomaticSnapshots *bool `json:"disableAutomaticSnapshots,omitempty"`

	// snapshotName is the prefix of each snapshot's name.
	// +optional
	SnapshotName string `json:"snapshotName,omitempty"`

	// scheduleCron is the schedule, as a cron expression.
	// +optional
	ScheduleCron string `json:"scheduleCron,omitempty"`

	// retention is how many snapshots to keep: a number, written as a string.
	// +optional
	Retention string `json:"retention,omitempty"`

	// directory is where each server stores its snapshots.
	// +optional
	Directory string `json:"directory,omitempty"`

	// s3 uploads the snapshots to an object store too.
	// +optional
	S3 *EtcdS3 `json:"s3,omitempty"`
}

// EtcdS3 is a place for snapshots in an S3-compatible store.
type EtcdS3 struct {
	// endpoint is the store's host, with its port if needed.
	// +required
	Endpoint string `json:"endpoint"`

	// endpointCAsecret names a Secret whose key ca.pem is the CA that signed the store's certificate.
	// +optional
	EndpointCASecret *corev1.ObjectReference `json:"endpointCAsecret,omitempty"`

	// enforceSslVerify checks the store's certificate. That is also done with endpointCAsecret, and by default in a
	// cluster that Drover founds. Otherwise any certificate is accepted.
	// +optional
	EnforceSSLVerify bool `json:"enforceSslVerify,omitempty"`

	// s3CredentialSecret names a Secret with the keys aws_access_key_id and aws_secret_access_key.
	// Without it, the machine's own identity is used.
	// +optional
	S3CredentialSecret *corev1.ObjectReference `json:"s3CredentialSecret,omitempty"`

	// bucket receives the snapshots.
	// +optional
	Bucket string `json:"bucket,omitempty"`

	// region is the bucket's region.
	// +optional
	Region string `json:"region,omitempty"`

	// folder is a prefix inside the bucket.
	// +optional
	Folder string `json:"folder,omitempty"`
}
