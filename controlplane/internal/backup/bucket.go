// Package backup keeps a cluster's etcd snapshots in its S3 store, where and as RKE2 looks for them.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/render"
)

const (
	s3Field = "spec.serverConfig.etcd.backupConfig.s3"
	// attempts is how often the client tries a request. It is low, because the controller retries too and reports the
	// error meanwhile.
	attempts = 3
	// maxListed bounds the memory that a listing takes.
	maxListed = 100_000
)

// Bucket is the folder of one cluster's snapshots.
type Bucket struct {
	client    *minio.Client
	transport *http.Transport
	name      string
	folder    string
	// slashed is the folder as the spec gives it, if that begins with a slash. Servers that CAPRKE2 or the first release
	// made keep the slash in their snapshots' keys.
	slashed string
	// namespace and cluster name the Cluster.
	namespace, cluster string
}

// Check says what a spec lacks for Drover itself to reach its store.
func Check(spec *controlplanev1.SharedSpec) error {
	for _, option := range []string{"etcd-s3", "etcd-s3-endpoint", "etcd-s3-bucket", "etcd-s3-folder"} {
		_, onServers := spec.ServerConfig.ExtraConfig[option]
		if _, onAgents := spec.AgentConfig.ExtraConfig[option]; onServers || onAgents {
			return fmt.Errorf("extraConfig sets %s, so RKE2 would not look where %s says", option, s3Field)
		}
	}
	switch s3 := spec.ServerConfig.Etcd.BackupConfig.S3; {
	case s3 == nil:
		return errors.New(s3Field + " is not set")
	case checkAddress(s3.Endpoint) != nil:
		return fmt.Errorf("%s.endpoint: %w", s3Field, errLinkLocal)
	case s3.Bucket == "":
		return errors.New(s3Field + ".bucket is not set")
	case s3.S3CredentialSecret == nil || s3.S3CredentialSecret.Name == "":
		// Using the manager's own cloud identity would give every tenant access to whatever that identity may reach.
		return errors.New(s3Field + ".s3CredentialSecret is not set, and Drover cannot use the servers' own identity")
	}
	return nil
}

// Open reads the Secrets of a control plane's store. It does not contact the store.
func Open(
	ctx context.Context, cp *controlplanev1.RKE2ControlPlane, cluster string, anyNamespace bool, lookup render.Lookup,
) (*Bucket, error) {
	s3 := nodespec.InEffect(cp.Spec.ServerConfig, cp.Annotations).Etcd.BackupConfig.S3
	if err := Check(&cp.Spec.SharedSpec); err != nil {
		return nil, err
	}
	access, err := render.ReadS3Access(ctx, s3, cp.Namespace, anyNamespace, lookup)
	if err != nil {
		return nil, err
	}
	b := &Bucket{name: s3.Bucket, folder: render.S3Folder(s3), namespace: cp.Namespace, cluster: cluster}
	if b.folder != s3.Folder {
		b.slashed = s3.Folder
	}
	if b.transport, err = newTransport(nodespec.VerifiesS3(s3), access.CA, checkAddress); err != nil {
		return nil, err
	}
	option := func(name string) string { return strings.Trim(string(cp.Spec.ServerConfig.ExtraConfig[name].Raw), `"`) }
	b.client, err = minio.New(cmp.Or(s3.Endpoint, "s3.amazonaws.com"), &minio.Options{
		Creds:  credentials.NewStaticV4(access.AccessKey, access.SecretKey, option("etcd-s3-session-token")),
		Secure: option("etcd-s3-insecure") != "true",
		Region: cmp.Or(s3.Region, "us-east-1"),
		BucketLookup: map[string]minio.BucketLookupType{
			"dns": minio.BucketLookupDNS, "path": minio.BucketLookupPath,
		}[option("etcd-s3-bucket-lookup-type")],
		Transport:  b.transport,
		MaxRetries: attempts,
	})
	if err != nil {
		return nil, fmt.Errorf("%s.endpoint: %w", s3Field, err)
	}
	return b, nil
}

// Close ends the connections to the store.
func (b *Bucket) Close() {
	b.transport.CloseIdleConnections()
}

func (b *Bucket) key(name string) string {
	return path.Join(b.folder, name)
}

// stat finds a snapshot.
func (b *Bucket) stat(ctx context.Context, name string) (minio.ObjectInfo, error) {
	info, err := b.client.StatObject(ctx, b.name, b.key(name), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey && b.slashed != "" {
		info, err = b.client.StatObject(ctx, b.name, path.Join(b.slashed, name), minio.StatObjectOptions{})
	}
	switch {
	case minio.ToErrorResponse(err).Code == minio.NoSuchKey || refusesKey(err):
		return info, UnusableError(fmt.Sprintf("bucket %s holds no %s", b.name, b.key(name)))
	case err != nil:
		return info, fmt.Errorf("looking in bucket %s: %w", b.name, storeError(err))
	}
	return info, nil
}

// refusesKey reports whether the store allows no such key, as some do not with a leading slash.
func refusesKey(err error) bool {
	return strings.HasPrefix(minio.ToErrorResponse(err).Code, "XMinioInvalid")
}

// Snapshot is an object in the folder.
type Snapshot struct {
	Name  string
	Size  int64
	Saved time.Time
	// ByDrover is true if the name has the form that Drover gives this cluster's snapshots, or a copy.
	ByDrover bool
	// Copy is true if it was made from another for a restore.
	Copy bool
	// Version is left empty by List.
	Version string
}

// List returns Drover's snapshots and RKE2's, the oldest first.
func (b *Bucket) List(ctx context.Context) ([]Snapshot, error) {
	found := map[string]Snapshot{}
	if b.slashed != "" {
		if err := b.listFolder(ctx, b.slashed, found); err != nil {
			return nil, err
		}
	}
	if err := b.listFolder(ctx, b.folder, found); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Snapshot) int {
		return cmp.Or(a.Saved.Compare(b.Saved), cmp.Compare(a.Name, b.Name))
	}), ctx.Err()
}

func (b *Bucket) listFolder(ctx context.Context, folder string, found map[string]Snapshot) error {
	prefix := strings.TrimSuffix(path.Join(folder, "name"), "name")
	// Stores differ in what they make of a leading slash, so such a folder is listed with no delimiter.
	options := minio.ListObjectsOptions{Prefix: prefix, Recursive: strings.HasPrefix(prefix, "/")}
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		switch name := strings.TrimPrefix(object.Key, prefix); {
		case refusesKey(object.Err):
			return nil
		case object.Err != nil:
			return fmt.Errorf("listing bucket %s: %w", b.name, storeError(object.Err))
		case len(found) == maxListed:
			return fmt.Errorf("the folder in bucket %s holds more than %d objects", b.name, maxListed)
		case name != "" && !strings.Contains(name, "/") && !object.LastModified.IsZero():
			isCopy := strings.HasPrefix(name, copyPrefix) || strings.HasPrefix(name, unpackedPrefix)
			found[name] = Snapshot{
				Name: name, Size: object.Size, Saved: object.LastModified,
				ByDrover: isCopy || b.hasOurName(name), Copy: isCopy,
			}
		}
	}
	return nil
}

// RecordedVersion returns the version that Drover stored with a snapshot, or nothing.
func (b *Bucket) RecordedVersion(ctx context.Context, name string) (string, error) {
	info, err := b.stat(ctx, name)
	return info.UserMetadata[versionMetadata], err
}
