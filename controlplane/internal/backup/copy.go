package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	copyPrefix = "drover-restore-"
	// unpackedPrefix marks the copies that the first release left in buckets.
	unpackedPrefix = "drover-unpacked-"
)

// Target is the cluster that a snapshot is to be restored in.
type Target struct {
	Token string
	// Version is that of the new servers.
	Version string
	// Machines names the cluster's Machines.
	Machines []string
}

// Copy verifies a snapshot, stores the copy of it from which one new server is to start, and returns that copy's name.
//
// RKE2 restores a database as it is, and the cluster would not recover from that:
//   - A new server on a host of the same name would take over the old Node, whose provider ID cannot change and whose
//     deletion stops etcd. So the copy lacks the Nodes that cannot return.
//   - Every watch would wait for revisions that are yet to come. So the copy is compacted at a revision beyond any that
//     the cluster has had, and each client is told to list again. That revision is the time in microseconds, which no
//     etcd outruns, so it also holds when an older snapshot follows a newer one.
//   - Some releases cannot restore an archive that they have downloaded. So the copy is not compressed.
func (b *Bucket) Copy(ctx context.Context, name string, target Target) (string, error) {
	copyName := copyPrefix + strings.TrimSuffix(name, ".zip")
	return copyName, b.open(ctx, name, target.Token, func(original *database, found *contents) error {
		if err := found.checkVersion(target.Version); err != nil {
			return err
		}
		found.dropNodes(target.Machines)
		edited, err := openDatabase(nil)
		if err != nil {
			return err
		}
		defer edited.Close()
		if err := original.copyTo(ctx, edited, found, max(time.Now().UnixMicro(), found.revision+1)); err != nil {
			return err
		}
		content, err := edited.sealed()
		if err != nil {
			return err
		}
		return b.Save(ctx, copyName, content, target.Token, found.version())
	})
}

// RemoveCopies removes the copies that were made for this cluster.
func (b *Bucket) RemoveCopies(ctx context.Context) error {
	return b.removeOurs(ctx, 0, func(name string) bool { return strings.HasPrefix(name, copyPrefix) })
}

// InspectVersion downloads a snapshot, and returns the version of its oldest server, or nothing if it has none.
func (b *Bucket) InspectVersion(ctx context.Context, name string) (version string, err error) {
	err = b.open(ctx, name, "", func(_ *database, found *contents) error {
		version = found.version()
		return nil
	})
	return version, err
}

// open downloads and verifies a snapshot, and calls use with its database.
func (b *Bucket) open(ctx context.Context, name, token string, use func(*database, *contents) error) error {
	var db *database
	if err := b.read(ctx, name, func(content io.Reader) (err error) {
		verified := &source{Reader: newVerifyingReader(content, token)}
		if db, err = openDatabase(verified); verified.failure != nil {
			return UnusableError(verified.failure.Error())
		}
		return err
	}); err != nil {
		return err
	}
	found, err := db.survey(ctx)
	if err == nil {
		err = use(db, found)
	}
	return errors.Join(err, db.Close())
}

func isServer(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, workload.ServerNodeLabel)
}

// version is that of the oldest server, which is the one that decides what can read the data.
func (c *contents) version() string {
	var versions []string
	for _, node := range c.nodes {
		if isServer(node) {
			versions = append(versions, node.Status.NodeInfo.KubeletVersion)
		}
	}
	return rke2.Oldest(versions)
}

// checkVersion holds a restore to the rules of an upgrade.
func (c *contents) checkVersion(version string) error {
	saved, savedErr := rke2.ParseVersion(c.version())
	wanted, wantedErr := rke2.ParseVersion(version)
	if savedErr == nil && wantedErr == nil && wanted.CanJoin(saved, true) != nil {
		return UnusableError(fmt.Sprintf("the snapshot is of %s, which servers at %s cannot take over: "+
			"set spec.version to the snapshot's with the request (--roll-back)", saved, wanted))
	}
	return nil
}

// dropNodes forgets the Nodes of all servers and of workers whose Machines are gone, and the passwords that tie their
// names to the old hosts.
func (c *contents) dropNodes(machines []string) {
	for _, node := range c.nodes {
		if owner := node.Annotations[clusterv1.MachineAnnotation]; isServer(node) ||
			owner != "" && !slices.Contains(machines, owner) {
			delete(c.latest, nodePrefix+node.Name)
			delete(c.latest, "/registry/secrets/kube-system/"+node.Name+".node-password.rke2")
		}
	}
}
