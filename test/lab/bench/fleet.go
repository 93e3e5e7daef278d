package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/process"
)

const (
	// All clusters share a namespace, which is the harder case for a cache.
	fleetNamespace = "fleet"
	// restWindow spans a resync, whose period the bench shortens to syncPeriod.
	restWindow, syncPeriod = time.Minute, 50 * time.Second
	// patchVersion is what the second rollout goes to.
	patchVersion = "v1.34.3+rke2r2"
	// Of severedShare clusters, one fails in the second rollout.
	severedShare = 10
	// One by one, the last of a fleet would be edited minutes after the first.
	simultaneousEdits = 20
)

type fleet struct {
	Clusters int `json:"clusters"`
	// StoppedWhile is the phase that did not end. Its figures are zero, like those of later phases.
	StoppedWhile string `json:"stoppedWhile,omitempty"`
	// RSSMiB is the sum of each manager's peak. It, CPUSeconds and APICalls cover the creation, the rest and one rollout.
	RSSMiB     float64 `json:"rssMiB"`
	CPUSeconds float64 `json:"cpuSeconds"`
	APICalls   int     `json:"apiCalls"`
	IdleWrites int     `json:"idleWrites"`
	// ProviderRSSMiB splits RSSMiB.
	ProviderRSSMiB map[string]float64 `json:"rssMiBByProvider"`
	// IdleCPUPercent is of one core.
	IdleCPUPercent float64 `json:"idleCPUPercent"`
	CreateSeconds  float64 `json:"createSeconds"`
	RolloutSeconds float64 `json:"rolloutSeconds"`
	// SeveredRolloutSeconds is what the others take while a tenth of the clusters refuse connections or hang.
	SeveredRolloutSeconds float64 `json:"severedRolloutSeconds,omitempty"`
	// SeveredRSSMiB is RSSMiB after that rollout too.
	SeveredRSSMiB float64  `json:"severedRssMiB,omitempty"`
	Residue       *residue `json:"residue,omitempty"`
}

// fleet returns what it has measured even if it fails later.
func (b *bench) fleet(ctx context.Context, size int, further func(*fleet, []*blueprint.Blueprint) error) (*fleet, error) {
	f := &fleet{Clusters: size, StoppedWhile: "starting"}
	if err := b.lab.SetFlags(ctx, "--sync-period="+syncPeriod.String(), "--insecure-diagnostics"); err != nil {
		return f, err
	}
	clusters := simulatedClusters("cluster", size)
	phases := []struct {
		title string
		do    func() error
		note  func(usage)
	}{
		{"creating", func() error { return b.createAll(ctx, clusters) }, func(u usage) { f.CreateSeconds = round(u.seconds) }},
		// Cluster API's last status writes are still being answered for some seconds.
		{"settling", func() error { return process.Sleep(ctx, 10*time.Second) }, func(usage) {}},
		{"at rest", func() error { return process.Sleep(ctx, restWindow) }, func(u usage) {
			f.IdleWrites, f.IdleCPUPercent = u.writes, round(100*u.cpuSeconds/u.seconds)
		}},
		{"rolling", func() error { return b.rollAll(ctx, clusters, blueprint.NextVersion, size) }, func(u usage) { f.RolloutSeconds = round(u.seconds) }},
	}
	for _, phase := range phases {
		b.say("A fleet of %d: %s", size, phase.title)
		f.StoppedWhile = phase.title
		spent, _, err := b.measure(ctx, phase.do)
		if err != nil {
			return f, fmt.Errorf("%s: %w", phase.title, err)
		}
		phase.note(spent)
		f.CPUSeconds, f.APICalls, f.RSSMiB = round(f.CPUSeconds+spent.cpuSeconds), f.APICalls+spent.writes+spent.reads, round(spent.end.peakRSSMiB)
		f.ProviderRSSMiB = spent.end.eachPeakMiB
		b.say("  %.0f s, %.1f CPU s, %d writes, %d reads, %.0f MiB", spent.seconds, spent.cpuSeconds, spent.writes, spent.reads, f.RSSMiB)
	}
	f.StoppedWhile = ""
	return f, further(f, clusters)
}

// rollSevered rolls the whole fleet again, and times those clusters that can still be reached.
func (b *bench) rollSevered(ctx context.Context, f *fleet, clusters []*blueprint.Blueprint) error {
	severed := len(clusters) / severedShare
	b.say("A fleet of %d: rolling, with %d unreachable or hanging", len(clusters), severed)
	for i, cluster := range clusters[:severed] {
		if err := b.lab.Sever(ctx, client.ObjectKeyFromObject(cluster.Cluster), i%2 == 0); err != nil {
			return err
		}
	}
	spent, _, err := b.measure(ctx, func() error { return b.rollAll(ctx, clusters, patchVersion, len(clusters)-severed) })
	f.SeveredRolloutSeconds, f.SeveredRSSMiB = round(spent.seconds), round(spent.end.peakRSSMiB)
	return err
}

func simulatedClusters(prefix string, count int) []*blueprint.Blueprint {
	clusters := make([]*blueprint.Blueprint, count)
	for i := range clusters {
		clusters[i] = blueprint.New(types.NamespacedName{Namespace: fleetNamespace, Name: fmt.Sprintf("%s-%04d", prefix, i)}, 3)
		clusters[i].LabCluster.Spec.Simulated = true
	}
	return clusters
}

func (b *bench) createAll(ctx context.Context, clusters []*blueprint.Blueprint) error {
	for _, cluster := range clusters {
		if err := cluster.Create(ctx, b.management); err != nil {
			return err
		}
	}
	return b.awaitFleet(ctx, blueprint.Version, len(clusters))
}

func (b *bench) rollAll(ctx context.Context, clusters []*blueprint.Blueprint, version string, expected int) error {
	var editing errgroup.Group
	editing.SetLimit(simultaneousEdits)
	for _, cluster := range clusters {
		editing.Go(func() error { return b.setVersion(ctx, cluster.ControlPlane, version) })
	}
	if err := editing.Wait(); err != nil {
		return err
	}
	return b.awaitFleet(ctx, version, expected)
}

// awaitFleet goes by the control planes' status, which is cheap to poll, and then has the Machines bear it out.
func (b *bench) awaitFleet(ctx context.Context, version string, expected int) error {
	limit, pause := changeLimit+time.Duration(expected)*6*time.Second, time.Second+time.Duration(expected)*10*time.Millisecond
	return b.await(ctx, limit, pause, func() error {
		var planes controlplanev1.RKE2ControlPlaneList
		if err := b.management.List(ctx, &planes, client.InNamespace(fleetNamespace)); err != nil {
			return err
		}
		done := slices.DeleteFunc(planes.Items, func(p controlplanev1.RKE2ControlPlane) bool {
			return p.Status.Version != version || ptr.Deref(p.Status.Replicas, 0) != 3 || ptr.Deref(p.Status.AvailableReplicas, 0) != 3 ||
				!meta.IsStatusConditionFalse(p.Status.Conditions, controlplanev1.WaitingCondition)
		})
		if len(done) < expected {
			return fmt.Errorf("%d of %d clusters are done", len(done), expected)
		}
		var machines clusterv1.MachineList
		if err := b.management.List(ctx, &machines, client.InNamespace(fleetNamespace)); err != nil {
			return err
		}
		ready := slices.DeleteFunc(machines.Items, func(m clusterv1.Machine) bool {
			return m.Spec.Version != version || !meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineReadyCondition)
		})
		if len(ready) != 3*expected {
			return errors.New("the Machines do not match the control planes' status")
		}
		return nil
	})
}
