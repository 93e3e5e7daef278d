package pki

import (
	"crypto/sha256"
	"time"

	"k8s.io/utils/lru"
)

// Every pass over a control plane checks the same few keys, and parsing them would be most of its cost.
var (
	parses   = newMemo[struct{}]()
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

// of gives compute's result for the inputs. Failures are rare, and not remembered.
func (m memo[T]) of(compute func() (T, error), inputs ...[]byte) (T, error) {
	var digest [sha256.Size]byte
	hash := sha256.New()
	for _, input := range inputs {
		hash.Write(input)
		hash.Write([]byte{0})
	}
	hash.Sum(digest[:0])
	if known, ok := m.results.Get(digest); ok {
		return known.(T), nil
	}
	result, err := compute()
	if err == nil {
		m.results.Add(digest, result)
	}
	return result, err
}
