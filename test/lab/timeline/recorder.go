package timeline

import (
	"slices"
	"sync"
	"time"
)

// Recorder collects the events of one cluster. Its zero value is ready, and it is safe for concurrent use.
type Recorder struct {
	mu     sync.Mutex
	events []Event
	latest time.Time
}

// Record appends an event, and dates it now unless it has a time.
func (r *Recorder) Record(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = time.Now()
	if e.At.IsZero() {
		e.At = r.latest
	}
	r.events = append(r.events, e)
}

// Since returns all but the first n events, in the order in which they were recorded.
func (r *Recorder) Since(n int) []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events[min(max(n, 0), len(r.events)):])
}

// Quiet returns how long ago the last event was recorded.
func (r *Recorder) Quiet() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.latest)
}
