package rke2

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// RKE2's liveness probe of etcd.
const (
	livenessPeriod   = 10 * time.Second
	livenessFailures = 8
)

// killWhileAlarmed does what a kubelet does with that probe, which excludes no alarm and so fails on every member while
// any has one. A member that gives no answer is left to the fault that silenced it.
func (s *server) killWhileAlarmed(ctx context.Context, kill func()) {
	client := &http.Client{Timeout: livenessPeriod, Transport: &http.Transport{DisableKeepAlives: true}}
	url := "http://" + net.JoinHostPort(s.Address, metricsPort) + "/health?serializable=true"
	for failures := 0; failures < livenessFailures; {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil || process.Sleep(ctx, livenessPeriod) != nil {
			return
		}
		reply, err := client.Do(request)
		if err != nil {
			continue
		}
		_ = reply.Body.Close()
		if failures++; reply.StatusCode == http.StatusOK {
			failures = 0
		}
	}
	s.Record(timeline.Event{Kind: timeline.Noted, Actor: timeline.RKE2, Detail: "etcd has failed its liveness probe, and is restarted"})
	kill()
}
