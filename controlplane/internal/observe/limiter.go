package observe

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrNoTurn says that other control planes kept the management cluster busy for too long.
var ErrNoTurn = errors.New("no turn to read the management cluster came in time")

// Turns lets only a few control planes read the management cluster live at once, in the order in which they ask.
//
// Each step begins with such a read and sets off many writes by Cluster API. A live list is slow just when the API
// server's own cache lags behind those, so a fleet takes steps no faster than the API server digests them. Unbounded,
// the lag passes three seconds, every list falls back to scanning etcd, and most writes conflict.
type Turns struct {
	size     int64
	patience time.Duration
	free     *semaphore.Weighted
	waiting  atomic.Int64
}

// NewTurns admits size readers at once, and patience bounds both the wait for a turn and the turn. A nil *Turns admits
// any number.
func NewTurns(size int, patience time.Duration) *Turns {
	return &Turns{size: int64(size), patience: patience, free: semaphore.NewWeighted(int64(size))}
}

// Backlog is how many full rounds of readers are waiting.
func (t *Turns) Backlog() int {
	if t == nil {
		return 0
	}
	return int(t.waiting.Load() / t.size)
}

// Take calls read when its turn comes.
func (t *Turns) Take(ctx context.Context, read func(context.Context) error) error {
	if t == nil {
		return read(ctx)
	}
	if !t.await(ctx) {
		return cmp.Or(ctx.Err(), ErrNoTurn)
	}
	defer t.free.Release(1)
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	return read(ctx)
}

func (t *Turns) await(ctx context.Context) bool {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	return t.free.Acquire(ctx, 1) == nil
}
