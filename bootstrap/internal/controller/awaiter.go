package controller

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/pkg/render"
)

const rewatchAfter = 2 * time.Second

// awaiter wakes a config when a Secret or ConfigMap that it waits for appears or changes.
// It watches each such object by name while somebody waits for it, and caches nothing.
type awaiter struct {
	client metadata.Interface

	mu sync.Mutex
	// begin starts a watch, once the controller has started.
	begin   func(render.Ref) context.CancelFunc
	watches map[render.Ref]*watched
}

type watched struct {
	stop    context.CancelFunc
	waiters sets.Set[ctrl.Request]
}

// Start makes the awaiter a source of the controller, which calls it before the first reconcile.
func (a *awaiter) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.watches = map[render.Ref]*watched{}
	a.begin = func(ref render.Ref) context.CancelFunc {
		ctx, stop := context.WithCancel(ctx)
		go wait.UntilWithContext(ctx, func(ctx context.Context) { a.watch(ctx, ref, queue) }, rewatchAfter)
		return stop
	}
	return nil
}

func (a *awaiter) String() string { return "awaited Secrets and ConfigMaps" }

// set replaces what a config waits for.
func (a *awaiter) set(waiter ctrl.Request, objects sets.Set[render.Ref]) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ref, w := range a.watches {
		if !objects.Has(ref) && w.waiters.Delete(waiter).Len() == 0 {
			w.stop()
			delete(a.watches, ref)
		}
	}
	for ref := range objects {
		waiters := sets.New[ctrl.Request]()
		if old := a.watches[ref]; old != nil {
			if waiters = old.waiters; waiters.Has(waiter) {
				continue
			}
			old.stop()
		}
		// A new watch wakes its waiters once, so a change between their read and now is not missed.
		a.watches[ref] = &watched{stop: a.begin(ref), waiters: waiters.Insert(waiter)}
	}
}

func (a *awaiter) watch(ctx context.Context, ref render.Ref, queue workqueue.TypedInterface[ctrl.Request]) {
	resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(string(ref.Kind)) + "s")
	events, err := a.client.Resource(resource).Namespace(ref.Namespace).
		Watch(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: ref.Name}))
	if err != nil {
		if ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot watch an object that a config waits for", "object", ref.String())
		}
		return
	}
	defer events.Stop()
	// The waiters are woken once before any event, because a watch has none for an object that was deleted just before
	// it began.
	for open := true; open && ctx.Err() == nil; _, open = <-events.ResultChan() {
		for _, waiter := range a.waitersOf(ref) {
			queue.Add(waiter)
		}
	}
}

func (a *awaiter) waitersOf(ref render.Ref) []ctrl.Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w := a.watches[ref]; w != nil {
		return w.waiters.UnsortedList()
	}
	return nil
}
