package pki

import (
	"crypto/sha256"
	"time"

	"k8s.io/utils/lru"
)

// Every pass over a control plane checks the same few keys, and parsing them would be most of its cost.
var (
	parses   = newMemo[bool]()
	expiries = newMemo[time.Time]()
)

// memo remembers results by the digest of their input, and so holds no key.
type memo[T any] struct {
	results *lru.Cache
}

func newMemo[T any]() memo[T] {
	// That is room for the authorities of some thousands of clusters.
	return memo[T]{lru.New(16 << 10)}
}

func (m memo[T]) of(input []byte, compute func() T) T {
	digest := sha256.Sum256(input)
	if known, ok := m.results.Get(digest); ok {
		return known.(T)
	}
	result := compute()
	m.results.Add(digest, result)
	return result
}
