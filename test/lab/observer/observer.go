// Package observer watches one workload cluster from outside, and judges its timeline by a set of invariants.
// It shares no code with any provider, and does its own quorum arithmetic.
package observer

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	pollInterval   = 250 * time.Millisecond
	requestTimeout = 3 * time.Second
)

// Config says which cluster to observe.
type Config struct {
	Management *rest.Config
	Cluster    types.NamespacedName
	Recorder   *timeline.Recorder
	// AuditLog is the path of the management cluster's audit log.
	AuditLog string
	// Access reports false until the workload cluster has its CAs.
	Access func() (Access, bool)
}

// Access is an administrator's way into the workload cluster.
type Access struct {
	// Endpoint is the load balancer's host and port.
	Endpoint  string
	API, Etcd *tls.Config
}

// Observer adds what it sees of one cluster to that cluster's timeline.
type Observer struct {
	config  Config
	servers *servers
	writer  *writer
	audit   *auditLogs
}

// New returns an observer that has yet to Run.
func New(config Config) *Observer {
	return &Observer{
		config:  config,
		servers: &servers{recorder: config.Recorder, access: config.Access, probes: map[*probe]bool{}},
		writer:  &writer{recorder: config.Recorder},
		audit:   newAuditLogs(config),
	}
}

// Run observes until the Cluster is gone or the context ends.
func (o *Observer) Run(ctx context.Context) error {
	objects, err := newManagement(o.config, o.servers)
	if err != nil {
		return fmt.Errorf("observing cluster %s: %w", o.config.Cluster, err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var tasks sync.WaitGroup
	tasks.Go(func() { objects.watch(ctx); stop() })
	tasks.Go(func() { o.servers.watch(ctx, objects.refreshMachines) })
	tasks.Go(func() { every(ctx, 2*pollInterval, o.audit.read) })
	tasks.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-objects.initialized:
		}
		if access, ok := o.awaitAccess(ctx); ok {
			tasks.Go(func() {
				anewAfterRestores(ctx, o.config.Recorder, func(ctx context.Context) { o.watchWorkload(ctx, access) })
			})
			o.writer.run(ctx, access, objects.teardown)
		}
	})
	tasks.Wait()
	return nil
}

// Look probes every member now, so that whatever is recorded next comes after any change already committed.
func (o *Observer) Look(ctx context.Context) {
	o.servers.look(ctx)
}

// Finishing reports whether a teardown has begun, and the last writes have yet to be read back from the servers.
func (o *Observer) Finishing() bool {
	return o.writer.finishing()
}

// Report reads the acknowledged writes back, and judges the timeline so far.
func (o *Observer) Report(ctx context.Context) timeline.Report {
	o.writer.readBack(ctx)
	o.audit.read()
	now := time.Now()
	writes, ongoingStall := o.writer.summary(now)
	events := inOrder(append(o.config.Recorder.Since(0), ongoingStall...))
	return timeline.Report{Events: events, Writes: writes, Violations: Judge(events, now), FailedWrites: o.writer.latestFailures()}
}

func (o *Observer) awaitAccess(ctx context.Context) (Access, bool) {
	for {
		if access, ok := o.config.Access(); ok {
			return access, true
		}
		if !sleep(ctx, pollInterval) {
			return Access{}, false
		}
	}
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, clusterv1.AddToScheme)
	return scheme, builder.AddToScheme(scheme)
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// every calls do until the context ends, with a pause after each call.
func every(ctx context.Context, pause time.Duration, do func()) {
	for {
		do()
		if !sleep(ctx, pause) {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
