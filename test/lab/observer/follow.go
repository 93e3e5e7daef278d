package observer

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// watchLifetime bounds how long a server that has lost its etcd can keep a watch silent.
const watchLifetime = 20 * time.Second

// follower shows every version of a list's objects to see. An informer would do, but for its back-off,
// which leaves gaps of up to half a minute in a cluster whose servers come and go.
type follower[T client.Object] struct {
	client  client.WithWatch
	list    client.ObjectList
	options []client.ListOption
	see     func(object T, gone bool)
}

func (f follower[T]) run(ctx context.Context) {
	known := map[string]T{}
	every(ctx, pollInterval, func() {
		ctx, cancel := context.WithTimeout(ctx, watchLifetime)
		defer cancel()
		if f.relist(ctx, known) == nil {
			f.watch(ctx, known)
		}
	})
}

func (f follower[T]) relist(ctx context.Context, known map[string]T) error {
	if err := f.client.List(ctx, f.list, f.options...); err != nil {
		return err
	}
	var listed []T
	err := meta.EachListItem(f.list, func(item runtime.Object) error {
		if object, ok := item.DeepCopyObject().(T); ok {
			listed = append(listed, object)
		}
		return nil
	})
	// What is gone comes first. The list holds a successor without its predecessor, and does not show that both existed.
	for name, object := range known {
		if !slices.ContainsFunc(listed, func(other T) bool { return other.GetName() == name }) {
			delete(known, name)
			object.SetResourceVersion(f.list.GetResourceVersion())
			f.see(object, true)
		}
	}
	for _, object := range listed {
		known[object.GetName()] = object
		f.see(object, false)
	}
	return err
}

func (f follower[T]) watch(ctx context.Context, known map[string]T) {
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: f.list.GetResourceVersion()}}
	changes, err := f.client.Watch(ctx, f.list, append([]client.ListOption{from}, f.options...)...)
	if err != nil {
		return
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		object, ok := change.Object.(T)
		if !ok || change.Type == watch.Error {
			return
		}
		known[object.GetName()] = object
		if change.Type == watch.Deleted {
			delete(known, object.GetName())
		}
		f.see(object, change.Type == watch.Deleted)
	}
}

// changeLog records an object's state only if it is new, though watches and live reads overtake each other.
type changeLog struct {
	recorder *timeline.Recorder
	mu       sync.Mutex
	latest   map[string]change
}

type change struct {
	version string
	event   timeline.Event
}

func newChangeLog(recorder *timeline.Recorder) *changeLog {
	return &changeLog{recorder: recorder, latest: map[string]change{}}
}

func (l *changeLog) last(object client.Object) timeline.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest[string(object.GetUID())].event
}

func (l *changeLog) record(object client.Object, event timeline.Event) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := string(object.GetUID())
	latest := l.latest[key]
	if order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), latest.version); err == nil && order < 0 {
		return false
	}
	l.latest[key] = change{object.GetResourceVersion(), event}
	if reflect.DeepEqual(latest.event, event) {
		return false
	}
	l.recorder.Record(event)
	return true
}
