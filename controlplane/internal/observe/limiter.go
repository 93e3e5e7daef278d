package observe

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrThrottled says that other control planes kept the management cluster busy for too long.
var ErrThrottled = errors.New("no turn to read the management cluster came in time")

// ReadLimiter lets only a few control planes read the management cluster live at once, in the order in which they ask.
//
// Each step begins with such a read and sets off many writes by Cluster API. A live list is slow just when the API
// server's own cache lags behind those, so a fleet takes steps no faster than the API server digests them. Unbounded,
// the lag passes three seconds, every list falls back to scanning etcd, and most writes conflict.
type ReadLimiter struct {
	size    int64
	timeout time.Duration
	free    *semaphore.Weighted
	waiting atomic.Int64
}

// NewReadLimiter admits size readers at once, and patience bounds both the wait for a turn and the turn. A nil *Turns admits
// any number.
func NewReadLimiter(size int, patience time.Duration) *ReadLimiter {
	return &ReadLimiter{size: int64(size), timeout: patience, free: semaphore.NewWeighted(int64(size))}
}

// Backlog is how many full rounds of readers are waiting.
func (t *ReadLimiter) Backlog() int {
	if t == nil {
		return 0
	}
	return int(t.waiting.Load() / t.size)
}

// Do calls read when its turn comes.
func (t *ReadLimiter) Do(ctx context.Context, read func(context.Context) error) error {
	if t == nil {
		return read(ctx)
	}
	if !t.await(ctx) {
		return cmp.Or(ctx.Err(), ErrThrottled)
	}
	defer t.free.Release(1)
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	return read(ctx)
}

func (t *ReadLimiter) await(ctx context.Context) bool {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	return t.free.Acquire(ctx, 1) == nil
}
