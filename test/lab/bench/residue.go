package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

const (
	unrelatedSecrets, secretSize = 10_000, 4 << 10
	// restartNoiseMiB allows for the difference between two starts. The Secrets hold eight times as much.
	restartNoiseMiB = 5
	// windDown outlasts the 90 s for which the API server keeps an idle connection to a webhook.
	windDown = 95 * time.Second
	// warmUp is what the managers get to fill their caches.
	warmUp = 15 * time.Second
	// About one count in ten is too high, so ten of them all but surely hold a true one.
	recounts, recountPause = 10, 100 * time.Millisecond
)

// residue holds pairs of figures, before and after, that should be alike.
type residue struct {
	// Goroutines and Descriptors are those with no cluster, around the life of a second fleet.
	Goroutines  [2]int `json:"goroutines"`
	Descriptors [2]int `json:"descriptors"`
	// RSSMiB is that of newly started managers with one cluster, without and with the unrelated Secrets.
	RSSMiB [2]float64 `json:"rssMiBAroundUnrelatedSecrets"`
}

// residue takes its baseline after the first fleet is gone, because a manager starts some informers only on first use.
func (b *bench) residue(ctx context.Context, f *fleet) error {
	r := &residue{}
	for i := range r.Goroutines {
		if i > 0 {
			b.say("A fleet of %d: creating another", f.Clusters)
			if err := b.createAll(ctx, simulatedClusters("another", f.Clusters)); err != nil {
				return err
			}
		}
		b.say("A fleet of %d: deleting", f.Clusters)
		if err := b.deleteAll(ctx); err != nil {
			return err
		}
		var goroutinesErr, descriptorsErr error
		r.Goroutines[i], goroutinesErr = lasting(ctx, b.goroutines)
		r.Descriptors[i], descriptorsErr = lasting(ctx, b.descriptors)
		if err := errors.Join(goroutinesErr, descriptorsErr); err != nil {
			return err
		}
		b.say("  %d goroutines, %d descriptors", r.Goroutines[i], r.Descriptors[i])
	}
	// With no cluster to reconcile, a manager would have no cause to read a Secret.
	if err := b.createAll(ctx, simulatedClusters("last", 1)); err != nil {
		return err
	}
	b.say("Restarting the managers without and with %d unrelated Secrets", unrelatedSecrets)
	for i, count := range []int{0, unrelatedSecrets} {
		if err := errors.Join(b.createSecrets(ctx, count), b.restartManagers(ctx), process.Sleep(ctx, warmUp)); err != nil {
			return err
		}
		after, err := b.read(ctx)
		if err != nil {
			return err
		}
		r.RSSMiB[i] = round(after.peakRSSMiB)
	}
	f.Residue = r
	return nil
}

func (b *bench) deleteAll(ctx context.Context) error {
	if err := b.management.DeleteAllOf(ctx, &clusterv1.Cluster{}, client.InNamespace(fleetNamespace)); err != nil {
		return err
	}
	err := b.await(ctx, changeLimit, time.Second, func() error {
		var clusters clusterv1.ClusterList
		if err := b.management.List(ctx, &clusters, client.InNamespace(fleetNamespace)); err != nil || len(clusters.Items) == 0 {
			return err
		}
		return fmt.Errorf("%d clusters are left", len(clusters.Items))
	})
	return errors.Join(err, process.Sleep(ctx, windDown))
}

func (b *bench) createSecrets(ctx context.Context, count int) error {
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range count {
		creating.Go(func() error {
			return b.management.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: fmt.Sprint("unrelated-", i)},
				Data:       map[string][]byte{"value": make([]byte, secretSize)},
			})
		})
	}
	return creating.Wait()
}

func (b *bench) restartManagers(ctx context.Context) error {
	return errors.Join(
		b.lab.Manager(ctx, control.BootstrapProvider, control.RestartManager),
		b.lab.Manager(ctx, control.ControlPlaneProvider, control.RestartManager),
	)
}

// lasting is the least of several counts. Passing work, such as the scrape itself, adds to one count, and a leak to all.
func lasting(ctx context.Context, count func(context.Context) (int, error)) (int, error) {
	counts := make([]int, recounts)
	for i := range counts {
		var err error
		counts[i], err = count(ctx)
		if err := errors.Join(err, process.Sleep(ctx, recountPause)); err != nil {
			return 0, err
		}
	}
	return slices.Min(counts), nil
}

func (b *bench) descriptors(ctx context.Context) (int, error) {
	now, err := b.read(ctx)
	return now.descriptors, err
}

func (b *bench) goroutines(ctx context.Context) (total int, err error) {
	managers, err := b.managers(ctx)
	for _, m := range managers {
		count, err := gauge(ctx, "http://"+m.Diagnostics+"/metrics", "go_goroutines")
		if err != nil {
			return 0, err
		}
		total += int(count)
	}
	return total, err
}

func gauge(ctx context.Context, url, name string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return 0, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil || len(families[name].GetMetric()) == 0 {
		return 0, errors.Join(fmt.Errorf("%s gives no %s", url, name), err)
	}
	return families[name].GetMetric()[0].GetGauge().GetValue(), nil
}
