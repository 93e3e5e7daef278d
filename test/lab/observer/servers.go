package observer

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	// lookTimeout keeps a frozen member from holding up whoever asked for a look.
	lookTimeout = time.Second
	// Once the timeline has been quiet for restAfter, members are probed only every pollAtRest.
	restAfter  = 10 * time.Second
	pollAtRest = time.Second
)

// servers asks each server's own etcd and API server, for as long as the timeline says that they run.
type servers struct {
	recorder *timeline.Recorder
	access   func() (Access, bool)

	mu     sync.Mutex
	probes map[*probe]bool
}

type process struct {
	machine string
	name    timeline.Process
}

// watch calls beforeRemoval whenever it is about to record that a member has gone.
func (s *servers) watch(ctx context.Context, beforeRemoval func(context.Context)) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	addresses, running, seen := map[string]string{}, map[process]context.CancelFunc{}, 0
	stop := func(p process) {
		if cancel, ok := running[p]; ok {
			cancel()
			delete(running, p)
		}
	}
	every(ctx, pollInterval, func() {
		access, ok := s.access()
		if !ok {
			return
		}
		for _, e := range s.recorder.Since(seen) {
			seen++
			p := process{e.Machine, e.Process}
			switch e.Kind {
			case timeline.PoweredOn, timeline.Configured:
				addresses[e.Machine] = e.Host.Address
			case timeline.PoweredOff:
				stop(process{e.Machine, timeline.Etcd})
				stop(process{e.Machine, timeline.APIServer})
			case timeline.ProcessStopped:
				stop(p)
			case timeline.ProcessStarted:
				stop(p)
				ctx, cancel := context.WithCancel(ctx)
				running[p] = cancel
				address := addresses[e.Machine]
				tasks.Go(func() { s.follow(ctx, p, address, access, beforeRemoval) })
			default:
			}
		}
	})
}

func (s *servers) follow(ctx context.Context, p process, address string, access Access, beforeRemoval func(context.Context)) {
	switch p.name {
	case timeline.Etcd:
		s.followEtcd(ctx, p.machine, address, access, beforeRemoval)
	case timeline.APIServer:
		s.identify(ctx, p.machine, address, access)
	case timeline.Kubelet:
	}
}

func (s *servers) followEtcd(ctx context.Context, machine, address string, access Access, beforeRemoval func(context.Context)) {
	conn, err := dialEtcd(address, access.Etcd)
	if err != nil {
		s.recorder.Record(timeline.Event{Kind: timeline.Noted, Machine: machine, Detail: "cannot probe etcd: " + err.Error()})
		return
	}
	defer func() { _ = conn.Close() }()
	p := &probe{machine: machine, conn: conn, recorder: s.recorder, beforeRemoval: beforeRemoval}
	s.mu.Lock()
	s.probes[p] = true
	s.mu.Unlock()

	var looked time.Time
	every(ctx, pollInterval, func() {
		if s.recorder.Quiet() < restAfter || time.Since(looked) >= pollAtRest {
			looked = time.Now()
			p.look(ctx)
		}
	})

	s.mu.Lock()
	delete(s.probes, p)
	s.mu.Unlock()
}

// identify asks an API server once which cluster it serves; that cannot change while it runs.
func (s *servers) identify(ctx context.Context, machine, address string, access Access) {
	for sleep(ctx, time.Second) {
		var namespace metav1.PartialObjectMetadata
		if access.get(ctx, net.JoinHostPort(address, "6443"), "/api/v1/namespaces/kube-system", "application/json", &namespace) == nil {
			s.recorder.Record(timeline.Event{Kind: timeline.Identified, Machine: machine, Detail: string(namespace.UID)})
			return
		}
	}
}

func (s *servers) running() []*probe {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.probes))
}

func (s *servers) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	var looks sync.WaitGroup
	for _, p := range s.running() {
		looks.Go(func() { p.look(ctx) })
	}
	looks.Wait()
}

// listMembers records the first linearizable member list that any server gives, as it stood when machine was released.
func (s *servers) listMembers(ctx context.Context, machine string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var asks sync.WaitGroup
	var first sync.Once
	for _, p := range s.running() {
		asks.Go(func() {
			if view, err := p.list(ctx, true); err == nil {
				first.Do(func() { s.recorder.Record(timeline.Event{Kind: timeline.Listed, Machine: machine, View: &view}) })
				cancel()
			}
		})
	}
	asks.Wait()
}
