package controller

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// ReadLimiter lets only a few control planes read the management cluster live at once, in the order in which they ask.
//
// Each step begins with such a read and causes many writes by Cluster API. A live list is slow exactly when the API
// server's watch cache lags behind those writes, so the limit keeps a fleet from taking steps faster than the API
// server can handle them. Without it, the lag passes three seconds, every list falls back to scanning etcd, and most
// writes conflict.
type ReadLimiter struct {
	size    int64
	timeout time.Duration
	free    *semaphore.Weighted
	waiting atomic.Int64
}

// NewReadLimiter admits size readers at once. The timeout bounds both the wait and the read.
func NewReadLimiter(size int, timeout time.Duration) *ReadLimiter {
	return &ReadLimiter{size: int64(size), timeout: timeout, free: semaphore.NewWeighted(int64(size))}
}

// backlog is how many full rounds of readers are waiting.
func (l *ReadLimiter) backlog() int {
	return int(l.waiting.Load() / l.size)
}

// Do calls read when there is room, and reports whether there was any in time.
func (l *ReadLimiter) Do(ctx context.Context, read func(context.Context)) bool {
	if !l.acquire(ctx) {
		return false
	}
	defer l.free.Release(1)
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	read(ctx)
	return true
}

func (l *ReadLimiter) acquire(ctx context.Context) bool {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return l.free.Acquire(ctx, 1) == nil
}
