package bench

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/process"
)

const changeLimit = 10 * time.Minute

var theCluster = types.NamespacedName{Namespace: "bench", Name: "bench"}

type rollout struct {
	Seconds         float64 `json:"seconds"`
	ProviderSeconds float64 `json:"providerSeconds"`
	// EtcdSettlingSeconds is the time for which etcd refused a removal because a member had only just connected.
	EtcdSettlingSeconds float64 `json:"etcdSettlingSeconds"`
	// Charged splits ProviderSeconds by the milestone that ended each interval.
	Charged            map[string]float64 `json:"charged"`
	APIWrites          int                `json:"apiWrites"`
	APIReads           int                `json:"apiReads"`
	CPUSeconds         float64            `json:"cpuSeconds"`
	FailedClientWrites int                `json:"failedClientWrites"`
}

// rollout upgrades three real servers.
func (b *bench) rollout(ctx context.Context, exclude bool) (*rollout, error) {
	b.say("Rolling 3 servers, with load-balancer exclusion: %t", exclude)
	cluster := blueprint.New(theCluster, 3)
	if exclude {
		cluster.ControlPlane.Annotations = map[string]string{controlplanev1.LoadBalancerExclusionAnnotation: "true"}
		cluster.LabCluster.Spec.Balancer.HonourExclusion = true
	}
	if err := b.create(ctx, cluster); err != nil {
		return nil, err
	}
	before, err := b.lab.Report(ctx, theCluster)
	if err != nil {
		return nil, err
	}
	spent, requests, err := b.measure(ctx, func() error {
		if err := b.setVersion(ctx, cluster.ControlPlane, blueprint.NextVersion); err != nil {
			return err
		}
		return b.settle(ctx)
	})
	if err != nil {
		return nil, err
	}
	report, err := b.lab.Report(ctx, theCluster)
	if err != nil {
		return nil, err
	}
	if len(report.Violations) > 0 {
		return nil, fmt.Errorf("the figures are void: %s", report.Violations[0])
	}
	state, err := b.lab.Cluster(ctx, theCluster)
	if err != nil {
		return nil, err
	}
	r := &rollout{
		Seconds: round(spent.seconds), APIWrites: spent.writes, APIReads: spent.reads, CPUSeconds: round(spent.cpuSeconds),
		FailedClientWrites: report.Writes.Failed - before.Writes.Failed,
	}
	if err := r.charge(milestones(spent.began, report.Events, requests, state.Machines)); err != nil {
		return nil, err
	}
	b.say("  %.1f s charged, %.1f CPU s, %d writes, %d reads", r.ProviderSeconds, r.CPUSeconds, r.APIWrites, r.APIReads)
	for _, line := range explainFailures(report, spent.began) {
		b.say("  %s", line)
	}
	return r, nil
}

// create returns once the cluster has been at rest for long enough to have no start-up left to pay for.
func (b *bench) create(ctx context.Context, cluster *blueprint.Blueprint) error {
	if err := cluster.Create(ctx, b.management); err != nil {
		return err
	}
	if err := b.settle(ctx); err != nil {
		return err
	}
	return process.Sleep(ctx, 5*time.Second)
}

func (b *bench) settle(ctx context.Context) error {
	return b.await(ctx, changeLimit, 500*time.Millisecond, func() error { return blueprint.Settled(ctx, b.management, theCluster) })
}

func (b *bench) setVersion(ctx context.Context, plane *controlplanev1.RKE2ControlPlane, version string) error {
	patch := client.MergeFrom(plane.DeepCopy())
	plane.Spec.Version = version
	return b.management.Patch(ctx, plane, patch)
}
