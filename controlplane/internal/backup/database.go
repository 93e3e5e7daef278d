package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.etcd.io/etcd/api/v3/mvccpb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// This file knows the layout of etcd's database, which is the same in 3.5 and 3.6.

const (
	keyBucket   = "key"
	metaBucket  = "meta"
	alarmBucket = "alarm"

	// revisionSize is that of a key in keyBucket: the revision, '_' and a sequence number. A deletion has one byte more.
	revisionSize = 17
	nodePrefix   = "/registry/minions/"

	// batchSize bounds what a copy holds in memory before it commits.
	batchSize = 8 << 20
)

// database is a bbolt file that lasts until it is closed.
type database struct {
	*bbolt.DB

	file *os.File
}

// openDatabase opens content for reading, or an empty database for writing if content is nil.
func openDatabase(content io.Reader) (*database, error) {
	file, err := os.CreateTemp("", "drover-snapshot-")
	if err != nil {
		return nil, err
	}
	// Without a name, the cluster's data cannot outlast a crash.
	err = os.Remove(file.Name())
	if err == nil && content != nil {
		_, err = io.Copy(file, content)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	db, err := bbolt.Open(file.Name(), 0o600, &bbolt.Options{
		ReadOnly: content != nil, NoSync: true, NoGrowSync: true,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) {
		return nil, damaged(err)
	}
	return &database{DB: db, file: file}, err
}

func damaged(cause any) error {
	return UnusableError(fmt.Sprint("the snapshot's database is damaged: ", cause))
}

// view is View for a database that may be damaged. etcd seals a snapshot without looking at its pages, and bbolt panics
// on a bad one.
func (d *database) view(read func(*bbolt.Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(cause)
		}
	}()
	return d.View(read)
}

// contents is what a database holds at its last revision.
type contents struct {
	revision int64
	// latest maps each key to the revision of its value.
	latest map[string][revisionSize]byte
	// nodes have only their name, labels, annotations and NodeInfo.
	nodes []*corev1.Node
}

func (d *database) survey(ctx context.Context) (*contents, error) {
	found := &contents{latest: map[string][revisionSize]byte{}}
	return found, d.view(func(tx *bbolt.Tx) error {
		keys := tx.Bucket([]byte(keyBucket))
		if keys == nil || tx.Bucket([]byte(metaBucket)) == nil {
			return damaged("it is not etcd's")
		}
		if err := keys.ForEach(func(revision, value []byte) error {
			var pair mvccpb.KeyValue
			if err := pair.Unmarshal(value); err != nil {
				return damaged(err)
			}
			found.revision = int64(binary.BigEndian.Uint64(revision)) //nolint:gosec // etcd wrote it from an int64.
			if len(revision) == revisionSize {
				found.latest[string(pair.Key)] = [revisionSize]byte(revision)
			} else {
				delete(found.latest, string(pair.Key))
			}
			return ctx.Err()
		}); err != nil {
			return err
		}
		for key, revision := range found.latest {
			if strings.HasPrefix(key, nodePrefix) {
				found.addNode(keys.Get(revision[:]))
			}
		}
		return nil
	})
}

// addNode passes over a Node that cannot be read, as one that is encrypted.
func (c *contents) addNode(stored []byte) {
	var pair mvccpb.KeyValue
	node := &corev1.Node{}
	if pair.Unmarshal(stored) != nil {
		return
	}
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(pair.Value, nil, node); err == nil {
		node.ManagedFields, node.Status = nil, corev1.NodeStatus{NodeInfo: node.Status.NodeInfo}
		c.nodes = append(c.nodes, node)
	}
}

// copyTo writes the given keys with no history and no alarm, as etcd would hold them after a compaction at revision.
func (d *database) copyTo(ctx context.Context, target *database, kept *contents, revision int64) error {
	wanted := make(map[[revisionSize]byte]bool, len(kept.latest))
	for _, at := range kept.latest {
		wanted[at] = true
	}
	if err := d.view(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			return target.fill(ctx, name, bucket, func(key []byte) bool {
				if string(name) == keyBucket {
					return len(key) == revisionSize && wanted[[revisionSize]byte(key)]
				}
				return string(name) != alarmBucket
			})
		})
	}); err != nil {
		return err
	}
	at := make([]byte, revisionSize)
	binary.BigEndian.PutUint64(at, uint64(revision)) //nolint:gosec // It is positive.
	at[8] = '_'
	return target.Update(func(tx *bbolt.Tx) error {
		meta := tx.Bucket([]byte(metaBucket))
		return errors.Join(meta.Put([]byte("scheduledCompactRev"), at), meta.Put([]byte("finishedCompactRev"), at))
	})
}

// fill copies a bucket of another database, a batch at a time.
func (d *database) fill(ctx context.Context, name []byte, from *bbolt.Bucket, keep func(key []byte) bool) error {
	cursor := from.Cursor()
	key, value := cursor.First()
	for {
		if err := d.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(name)
			for size := 0; err == nil && key != nil && size < batchSize; key, value = cursor.Next() {
				if keep(key) {
					// The keys come in order, so no page needs room for later ones.
					bucket.FillPercent = 1
					size, err = size+len(key)+len(value), bucket.Put(key, value)
				}
			}
			return cmp.Or(err, ctx.Err())
		}); err != nil || key == nil {
			return err
		}
	}
}

// sealed returns the database as a snapshot, which ends with its SHA-256.
func (d *database) sealed() (io.Reader, error) {
	var size int64
	if err := d.View(func(tx *bbolt.Tx) error { size = tx.Size(); return nil }); err != nil {
		return nil, err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(d.file, 0, size)); err != nil {
		return nil, err
	}
	return io.MultiReader(io.NewSectionReader(d.file, 0, size), bytes.NewReader(sum.Sum(nil))), nil
}
