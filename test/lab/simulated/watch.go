package simulated

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	inmemory "sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/runtime"
	"sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/server/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The in-memory API server answers a watch from a resourceVersion with only the objects that have changed since and
// still exist. An informer would keep for ever what was deleted between two of its watches, and lose the unchanged
// objects when it lists again.

// resumableWatches wraps an in-memory API server, so that watches of Nodes and pods resume as on a real one.
func resumableWatches(ctx context.Context, objects inmemory.Manager, server http.Handler) (http.Handler, error) {
	deleted := map[string]*deletions{}
	for resource, kind := range map[string]client.Object{"nodes": &corev1.Node{}, "pods": &corev1.Pod{}} {
		informer, err := objects.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return nil, err
		}
		deleted[resource] = &deletions{byCluster: map[string][]client.Object{}}
		if err := informer.AddEventHandler(deleted[resource]); err != nil {
			return nil, err
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, history := r.URL.Query(), deleted[path.Base(r.URL.Path)]
		switch version := query.Get("resourceVersion"); {
		case query.Has("sendInitialEvents"):
			query.Del("resourceVersion")
			r.URL.RawQuery = query.Encode()
		case query.Has("watch") && version != "" && history != nil:
			w = &resumedWatch{ResponseWriter: w, missed: func() []client.Object { return history.since(r.Host, version) }}
		}
		server.ServeHTTP(w, r)
	}), nil
}

// deletions holds the deleted objects of one kind.
type deletions struct {
	mu        sync.Mutex
	byCluster map[string][]client.Object
}

func (*deletions) OnCreate(string, client.Object)                {}
func (*deletions) OnUpdate(string, client.Object, client.Object) {}
func (*deletions) OnGeneric(string, client.Object)               {}

func (d *deletions) OnDelete(cluster string, object client.Object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byCluster[cluster] = append(d.byCluster[cluster], object)
}

func (d *deletions) since(cluster, version string) []client.Object {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.byCluster[cluster]), func(object client.Object) bool {
		return versionNumber(object.GetResourceVersion()) <= versionNumber(version)
	})
}

func versionNumber(version string) int {
	number, _ := strconv.Atoi(version) // The server refuses a watch from any other version.
	return number
}

// resumedWatch begins a watch with the deletions that it missed. They are looked up when the header is written, because
// from then on the server sends each deletion itself.
type resumedWatch struct {
	http.ResponseWriter

	missed func() []client.Object
	begun  bool
}

func (w *resumedWatch) WriteHeader(status int) {
	// The server calls this again for each event.
	if w.begun {
		return
	}
	w.begun = true
	if w.ResponseWriter.WriteHeader(status); status != http.StatusOK {
		return
	}
	for _, object := range w.missed() {
		if json.NewEncoder(w).Encode(api.Event{Type: watch.Deleted, Object: object}) != nil {
			return
		}
	}
}

func (w *resumedWatch) Flush() { w.ResponseWriter.(http.Flusher).Flush() }
