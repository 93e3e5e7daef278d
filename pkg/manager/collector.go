package manager

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Most of a manager's heap is caches and connections that live for days, and Go's default would let it grow to twice that
// between collections. A memory limit has to cover the busiest moment, so the heap is kept tight then, and may use
// the same room at any other time.
const (
	leastPercent, mostPercent = 15, 400
	leastHeadroom             = 8 << 20
)

// collector paces Go's garbage collector.
type collector struct {
	// room is the size to which the heap may grow. It never shrinks.
	room uint64
}

// percent is the GOGC for a process that has to scan or keep so many bytes.
func (c *collector) percent(live uint64) int {
	c.room = max(c.room, live+max(live*leastPercent/100, leastHeadroom))
	return int(min(max(100*(c.room-live)/max(live, 1), leastPercent), mostPercent))
}

// tuneCollector lasts as long as the process, unless the user has set GOGC.
func tuneCollector(leastHeap uint64) {
	if os.Getenv("GOGC") == "" {
		(&collector{room: leastHeap}).awaitCollection()
	}
}

func (c *collector) awaitCollection() {
	// An object with a pointer is never batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*byte), (*collector).retune, c)
}

func (c *collector) retune() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(c.percent(samples[0].Value.Uint64() + samples[1].Value.Uint64()))
	c.awaitCollection()
}
