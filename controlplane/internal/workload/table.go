package workload

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// table is a reflector's store. For each object it keeps a row, which is never changed once made.
type table[Object metav1.Object, Row any] struct {
	rowOf func(Object) *Row
	// A change to a notable row is worth a call to wake.
	notable func(*Row) bool
	wake    func()
	listed  chan struct{}

	mu sync.RWMutex
	// rows is nil until listed is closed.
	rows map[string]*Row
}

func newTable[Object metav1.Object, Row any](rowOf func(Object) *Row, notable func(*Row) bool, wake func()) *table[Object, Row] {
	return &table[Object, Row]{rowOf: rowOf, notable: notable, wake: wake, listed: make(chan struct{})}
}

func (t *table[Object, Row]) read(ctx context.Context, do func()) error {
	select {
	case <-t.listed:
	case <-ctx.Done():
		return fmt.Errorf("waiting for the first list: %w", ctx.Err())
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	do()
	return nil
}

func (t *table[Object, Row]) get(ctx context.Context, name string) (row *Row, err error) {
	err = t.read(ctx, func() { row = t.rows[name] })
	return row, err
}

func (t *table[Object, Row]) notableNames(ctx context.Context) (names []string, err error) {
	err = t.read(ctx, func() {
		for name, row := range t.rows {
			if t.notable(row) {
				names = append(names, name)
			}
		}
	})
	return names, err
}

// set removes the row if given nil.
func (t *table[Object, Row]) set(name string, row *Row) {
	t.mu.Lock()
	old := t.rows[name]
	if t.rows[name] = row; row == nil {
		delete(t.rows, name)
	}
	t.mu.Unlock()
	if (old != nil && t.notable(old) || row != nil && t.notable(row)) && !reflect.DeepEqual(old, row) {
		t.wake()
	}
}

func (t *table[Object, Row]) Add(item any) error {
	object := item.(Object)
	t.set(object.GetName(), t.rowOf(object))
	return nil
}

func (t *table[Object, Row]) Update(item any) error { return t.Add(item) }

func (t *table[Object, Row]) Delete(item any) error {
	t.set(item.(Object).GetName(), nil)
	return nil
}

func (t *table[Object, Row]) Replace(items []any, _ string) error {
	rows := make(map[string]*Row, len(items))
	for _, item := range items {
		object := item.(Object)
		rows[object.GetName()] = t.rowOf(object)
	}
	t.mu.Lock()
	if t.rows == nil {
		close(t.listed)
	}
	t.rows = rows
	t.mu.Unlock()
	t.wake()
	return nil
}

func (*table[Object, Row]) Resync() error { return nil }
