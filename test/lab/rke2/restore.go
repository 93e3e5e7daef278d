package rke2

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	snapshotsDir = DataDir + "/snapshots"
	resetFlag    = DataDir + "/reset-flag"

	// DefaultS3Timeout is how long RKE2 allows for a download, and slowDownload how long a trapped one counts as taking.
	DefaultS3Timeout = 5 * time.Minute
	slowDownload     = 20 * time.Minute
)

// Restore does what `rke2 server --cluster-reset --cluster-reset-restore-path` does with a snapshot in S3, with etcd's
// own code. It leaves the data of a cluster of one, and starts nothing.
func (s *Service) Restore(ctx context.Context, name string, timeout time.Duration, trap control.Trap) error {
	c, err := readConfig(s.Disk)
	switch {
	case err != nil:
		return err
	case c.text("server") != "":
		return errors.New("cannot perform cluster-reset while server URL is set")
	case s.Status().Node != "":
		return errors.New("the lab restores only on a machine that has never run RKE2")
	case !c.on("etcd-s3") || name != path.Base(name):
		return errors.New("the lab restores only from S3, by a bare file name")
	}
	if trap.SlowDownload && timeout < slowDownload {
		return fmt.Errorf("retrieving %s from S3: %w", name, context.DeadlineExceeded)
	}
	file, err := s.download(ctx, c, name)
	if err != nil {
		return fmt.Errorf("retrieving %s from S3: %w", name, err)
	}
	if err := s.Disk.Write(resetFlag, nil, 0o600); err != nil {
		return err
	}
	if trap.FailReset {
		// RKE2 has made CAs of its own by then, and reports the shutdown as a success.
		s.Record(timeline.Event{Kind: timeline.Noted, Actor: timeline.RKE2, Detail: "the reset cannot pull an image, and exits with 0"})
		_, err := loadSecrets(s.Disk, c)
		return err
	}
	member := newMemberName(nodeName(c, s.Hostname))
	if err := snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath: file, OutputDataDir: s.Disk.Path(etcdDir),
		Name: member, PeerURLs: []string{peerURL(s.Address)}, InitialCluster: member + "=" + peerURL(s.Address),
	}); err != nil {
		return err
	}
	shared, err := storedSecrets(s.Disk.Path(etcdDir+"/member/snap/db"), bootstrapKey(c.secret(s.Disk, "token")))
	if err != nil {
		return err
	}
	if err := errors.Join(shared.save(s.Disk), s.Disk.Write(memberFile, []byte(member), 0o600)); err != nil {
		return err
	}
	s.Record(timeline.Event{Kind: timeline.Restored, Detail: name})
	s.Cluster.Restored()
	return nil
}

// download returns the path of the snapshot.
func (s *Service) download(ctx context.Context, c config, name string) (string, error) {
	bucket := control.Bucket{
		Endpoint: c.text("etcd-s3-endpoint"), Name: c.text("etcd-s3-bucket"),
		AccessKey: c.text("etcd-s3-access-key"), SecretKey: c.text("etcd-s3-secret-key"),
	}
	if !c.on("etcd-s3-skip-ssl-verify") {
		bucket.CA = append([]byte{}, s.Disk.Text(c.text("etcd-s3-endpoint-ca"))...)
	}
	if err := reachable(s.Cluster.Network(), bucket.Endpoint); err != nil {
		return "", err
	}
	client, err := bucket.Client()
	if err != nil {
		return "", err
	}
	file := s.Disk.Path(path.Join(snapshotsDir, name))
	if err := client.FGetObject(ctx, bucket.Name, path.Join(c.text("etcd-s3-folder"), name), file, minio.GetObjectOptions{}); err != nil {
		return "", err
	}
	if strings.HasSuffix(file, ".zip") {
		// As in the releases that have k3s-io/k3s#14526.
		return "", errors.New("the archive is looked for in the wrong folder")
	}
	return file, nil
}

// storedSecrets reads a key from the file of an etcd that is not running.
func storedSecrets(file, key string) (*secrets, error) {
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var shared *secrets
	err = db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("key")).ForEach(func(_, revision []byte) error {
			var pair mvccpb.KeyValue
			if err := pair.Unmarshal(revision); err != nil || string(pair.Key) != key {
				return err
			}
			return json.Unmarshal(pair.Value, &shared)
		})
	})
	if err == nil && shared == nil {
		err = errOtherToken
	}
	return shared, err
}
