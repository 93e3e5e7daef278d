package backup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/drover-capi/drover/controlplane/internal/workload"
)

// write is one revision. A nil value is a deletion.
type write struct {
	key   string
	value []byte
}

func node(g Gomega, name, machine, serverVersion string) write {
	n := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	if machine != "" {
		n.Annotations = map[string]string{clusterv1.MachineAnnotation: machine}
	}
	if serverVersion != "" {
		n.Labels, n.Status.NodeInfo.KubeletVersion = map[string]string{workload.ServerNodeLabel: "true"}, serverVersion
	}
	value, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), n)
	g.Expect(err).NotTo(HaveOccurred())
	return write{nodePrefix + name, value}
}

func snapshotOf(g Gomega, history ...write) []byte {
	db, err := openDatabase(nil)
	g.Expect(err).NotTo(HaveOccurred())
	defer db.Close()
	g.Expect(db.Update(func(tx *bbolt.Tx) error {
		put := func(bucket string, key, value []byte) {
			b, err := tx.CreateBucketIfNotExists([]byte(bucket))
			g.Expect(errors.Join(err, b.Put(key, value))).To(Succeed())
		}
		put(metaBucket, []byte("storageVersion"), []byte("3.6.0"))
		put(alarmBucket, []byte("NOSPACE"), nil)
		for i, w := range history {
			revision := append(binary.BigEndian.AppendUint64(nil, uint64(i+1)), "_\x00\x00\x00\x00\x00\x00\x00\x00"...)
			if w.value == nil {
				revision = append(revision, 't')
			}
			pair, err := (&mvccpb.KeyValue{Key: []byte(w.key), Value: w.value}).Marshal()
			g.Expect(err).NotTo(HaveOccurred())
			put(keyBucket, revision, pair)
		}
		return nil
	})).To(Succeed())
	content, err := db.sealed()
	g.Expect(err).NotTo(HaveOccurred())
	snapshot, err := io.ReadAll(content)
	g.Expect(err).NotTo(HaveOccurred())
	return snapshot
}

func TestACopyHasTheLatestValuesAndOnlyNodesThatCanReturn(t *testing.T) {
	g := NewWithT(t)
	const password = "/registry/secrets/kube-system/h1.node-password.rke2"
	large := make([]byte, batchSize)
	original, err := openDatabase(newVerifyingReader(bytes.NewReader(snapshotOf(g,
		write{"changed", []byte("old")}, write{"deleted", []byte("x")}, write{"large", large}, write{password, []byte("x")},
		node(g, "h1", "server-1", "v1.34.3+rke2r1"), node(g, "h2", "server-2", "v1.33.11+rke2r2"),
		node(g, "h3", "worker", ""), node(g, "h4", "former-worker", ""), node(g, "h5", "", ""),
		write{"deleted", nil}, write{"changed", []byte("new")},
	)), ""))
	g.Expect(err).NotTo(HaveOccurred())
	defer original.Close()
	found, err := original.survey(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(found.version()).To(Equal("v1.33.11+rke2r2"))
	for version, fits := range map[string]bool{
		"v1.33.11+rke2r1": true, "v1.34.3+rke2r1": true, "v1.35.0+rke2r1": false, "v1.33.10+rke2r1": false, "v1.32.9+rke2r1": false,
	} {
		g.Expect(found.checkVersion(version) == nil).To(Equal(fits), version)
	}

	found.dropNodes([]string{"server-1", "server-2", "worker"})
	edited, err := openDatabase(nil)
	g.Expect(err).NotTo(HaveOccurred())
	defer edited.Close()
	g.Expect(original.copyTo(t.Context(), edited, found, 1<<50)).To(Succeed())
	copied, err := edited.survey(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(slices.Collect(maps.Keys(copied.latest))).To(ConsistOf("changed", "large", nodePrefix+"h3", nodePrefix+"h5"))
	g.Expect(copied.latest).To(Equal(found.latest))
	g.Expect(edited.View(func(tx *bbolt.Tx) error {
		meta := tx.Bucket([]byte(metaBucket))
		g.Expect(tx.Bucket([]byte(keyBucket)).Stats().KeyN).To(Equal(4))
		g.Expect(tx.Bucket([]byte(alarmBucket)).Stats().KeyN).To(BeZero())
		g.Expect(meta.Get([]byte("storageVersion"))).To(BeEquivalentTo("3.6.0"))
		g.Expect(binary.BigEndian.Uint64(meta.Get([]byte("finishedCompactRev")))).To(BeEquivalentTo(1 << 50))
		return nil
	})).To(Succeed())
}

func TestADamagedDatabaseIsRefusedWithoutACrash(t *testing.T) {
	g := NewWithT(t)
	whole := snapshotOf(g, write{"a", make([]byte, 5000)}, write{"b", make([]byte, 5000)})
	noise := rand.NewChaCha8([32]byte{})
	// The two pages at the start say where the rest is.
	for _, intact := range []int{0, 2 * os.Getpagesize()} {
		broken := slices.Clone(whole)
		_, _ = noise.Read(broken[intact:])
		db, err := openDatabase(bytes.NewReader(broken))
		if err == nil {
			_, err = db.survey(t.Context())
			g.Expect(db.Close()).To(Succeed())
		}
		g.Expect(err).To(BeAssignableToTypeOf(UnusableError("")))
	}
}
