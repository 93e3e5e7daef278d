package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	// partSize is all that an upload holds in memory.
	partSize = 16 << 20

	clusterMetadata   = "Drover-Cluster"
	versionMetadata   = "Drover-Version"
	tokenHashMetadata = "Rke2-Token-Hash" //nolint:gosec // It is the name of a header.
)

// NameAt returns the name for a snapshot taken now. Like RKE2's own names, it ends in a Unix time.
func (b *Bucket) NameAt(now time.Time) string {
	return b.namePrefix() + strconv.FormatInt(now.Unix(), 10)
}

func (b *Bucket) namePrefix() string {
	return "drover-" + b.namespace + "-" + b.cluster + "-"
}

func (b *Bucket) hasOurName(name string) bool {
	suffix, found := strings.CutPrefix(name, b.namePrefix())
	_, err := strconv.ParseUint(suffix, 10, 64)
	return found && err == nil
}

func (b *Bucket) owner() string {
	return b.namespace + "/" + b.cluster
}

// Save uploads a snapshot, and reads it back to verify it. One that fails verification is removed. The version is
// that of its oldest server.
func (b *Bucket) Save(ctx context.Context, name string, stream io.Reader, token, version string) error {
	content := &source{Reader: newVerifyingReader(stream, token)}
	_, err := b.client.PutObject(ctx, b.name, b.key(name), content, -1, minio.PutObjectOptions{
		PartSize: partSize, ContentType: "application/octet-stream",
		UserMetadata: map[string]string{
			clusterMetadata: b.owner(), versionMetadata: version, tokenHashMetadata: rke2.TokenHash(token),
		},
	})
	if err != nil {
		return fmt.Errorf("copying it to bucket %s: %w", b.name, cmp.Or(content.failure, storeError(err)))
	}
	if err := b.verify(ctx, name, token); err != nil {
		return errors.Join(fmt.Errorf("reading it back: %w", err), b.remove(ctx, name))
	}
	return nil
}

// Prune removes our snapshots except for the newest keep. A snapshot is ours only if both its name and its metadata say
// so.
func (b *Bucket) Prune(ctx context.Context, keep int) error {
	return b.removeOurs(ctx, keep, b.hasOurName)
}

func (b *Bucket) removeOurs(ctx context.Context, keep int, named func(string) bool) error {
	snapshots, err := b.List(ctx)
	if err != nil {
		return err
	}
	for _, snapshot := range slices.Backward(snapshots) {
		if !named(snapshot.Name) {
			continue
		}
		object, err := b.stat(ctx, snapshot.Name)
		switch {
		case err != nil, object.UserMetadata[clusterMetadata] != b.owner():
		case keep > 0:
			keep--
		default:
			err = b.remove(ctx, snapshot.Name)
		}
		if err != nil {
			return fmt.Errorf("pruning %s: %w", snapshot.Name, err)
		}
	}
	return nil
}

func (b *Bucket) remove(ctx context.Context, name string) error {
	return storeError(b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{}))
}
