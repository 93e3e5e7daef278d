package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/kube"
)

const databaseMiB = 2048

type snapshot struct {
	DatabaseMiB float64 `json:"databaseMiB"`
	Seconds     float64 `json:"seconds"`
	// The most that both managers had held before it, and with it.
	RSSBeforeMiB float64 `json:"rssBeforeMiB"`
	RSSMiB       float64 `json:"rssMiB"`
}

// snapshot has a large database of one real server saved and verified.
func (b *bench) snapshot(ctx context.Context) (*snapshot, error) {
	b.say("Saving a snapshot of %d MiB", databaseMiB)
	bucket, err := b.lab.Bucket(ctx, theCluster)
	if err != nil {
		return nil, err
	}
	cluster := blueprint.New(theCluster, 1)
	cluster.UseBucket(bucket, "")
	plane := cluster.ControlPlane
	plane.Spec.ServerConfig.Etcd.CustomConfig = &bootstrapv1.ComponentConfig{ExtraArgs: []string{fmt.Sprint("quota-backend-bytes=", 2*databaseMiB*mebibyte)}}
	if err := b.create(ctx, cluster); err != nil {
		return nil, err
	}
	size, err := b.fillEtcd(ctx)
	if err != nil {
		return nil, err
	}
	before, err := b.read(ctx)
	if err != nil {
		return nil, err
	}
	spent, _, err := b.measure(ctx, func() error {
		patch := client.MergeFrom(plane.DeepCopy())
		metav1.SetMetaDataAnnotation(&plane.ObjectMeta, controlplanev1.SnapshotRequestAnnotation, "bench")
		if err := b.management.Patch(ctx, plane, patch); err != nil {
			return err
		}
		return b.await(ctx, changeLimit, time.Second, func() error {
			if err := b.management.Get(ctx, theCluster, plane); err != nil || plane.Status.LastSnapshot != nil {
				return err
			}
			return errors.Join(errors.New("no snapshot is saved yet"), blueprint.Settled(ctx, b.management, theCluster))
		})
	})
	if err != nil {
		return nil, err
	}
	return &snapshot{
		DatabaseMiB: round(float64(size) / mebibyte), Seconds: round(spent.seconds),
		RSSBeforeMiB: round(before.peakRSSMiB), RSSMiB: round(spent.end.peakRSSMiB),
	}, nil
}

// fillEtcd returns the size that the database has then.
func (b *bench) fillEtcd(ctx context.Context) (int64, error) {
	state, err := b.lab.Cluster(ctx, theCluster)
	if err != nil {
		return 0, err
	}
	etcd, err := kube.EtcdClient(state.Etcd, state.EtcdEndpoints()...)
	if err != nil {
		return 0, err
	}
	defer etcd.Close()
	value := string(make([]byte, mebibyte))
	for i := range databaseMiB {
		if _, err := etcd.Put(ctx, fmt.Sprintf("/filler/%05d", i), value); err != nil {
			return 0, fmt.Errorf("filling etcd: %w", err)
		}
	}
	status, err := etcd.Status(ctx, state.EtcdEndpoints()[0])
	if err != nil {
		return 0, err
	}
	return status.DbSize, nil
}
