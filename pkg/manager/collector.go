package manager

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Most of a manager's heap is caches and connections that live for days. Go's default would let it grow to twice that
// between collections, while a small fixed percentage would have a small manager collect all the time.
const (
	leastPercent, defaultPercent, mostPercent = 20, 100, 300
	leastHeadroom, leastHeap                  = 8 << 20, 32 << 20
)

// collectorPercent is the GOGC for a process that has to scan or keep so many bytes.
func collectorPercent(live uint64) int {
	headroom := max(live+leastHeadroom, leastHeap) - live
	return int(min(max(100*headroom/max(live, 1), leastPercent), mostPercent))
}

// tuneCollector runs until the context ends, unless the user has set GOGC.
func tuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for current := defaultPercent; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		metrics.Read(samples)
		if percent := collectorPercent(samples[0].Value.Uint64() + samples[1].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
