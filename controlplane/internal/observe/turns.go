package observe

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Turns lets only a few control planes read the management cluster live at once, in the order in which they ask.
//
// Each step begins with such a read and sets off many writes by Cluster API. A live list is slow just when the API
// server's own cache lags behind those, so a fleet takes steps no faster than the API server digests them. Unbounded,
// the lag passes three seconds, every list falls back to scanning etcd, and most writes conflict.
type Turns struct {
	size    int64
	free    *semaphore.Weighted
	waiting atomic.Int64
}

// NewTurns admits size readers at once. A nil *Turns admits any number.
func NewTurns(size int) *Turns {
	return &Turns{size: int64(size), free: semaphore.NewWeighted(int64(size))}
}

// Backlog is how many full rounds of readers are waiting.
func (t *Turns) Backlog() int {
	if t == nil {
		return 0
	}
	return int(t.waiting.Load() / t.size)
}

func (t *Turns) take(ctx context.Context) (done func(), err error) {
	if t == nil {
		return func() {}, nil
	}
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	return func() { t.free.Release(1) }, t.free.Acquire(ctx, 1)
}
