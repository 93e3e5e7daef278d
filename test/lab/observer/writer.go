package observer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	writeInterval = 100 * time.Millisecond
	// Writes take turns on a few connections, so that they reach several servers without a handshake each.
	connections = 3
	// A connection is renewed after this many writes, so that new servers get their share.
	writesPerConnection = 20
	// notableStall is the shortest pause that is worth a line in the timeline.
	notableStall     = time.Second
	readBackAttempts = 5
	// An outage fails ten writes a second, all for one reason.
	failuresKept = 20

	configMaps   = "/api/v1/namespaces/default/configmaps"
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// writer creates ConfigMaps through the endpoint at a fixed rate, whether or not the earlier ones have
// been answered, and never retries one.
type writer struct {
	recorder *timeline.Recorder

	mu           sync.Mutex
	access       Access
	running      bool
	acknowledged []write
	// due is how many writes had been acknowledged at the latest read-back, and checked at the latest that worked.
	due, checked int
	lost         map[string]bool
	failed       int
	failures     []timeline.FailedWrite
	lastAnswer   time.Time
	longestStall time.Duration
	// teardown is nil before the first write and after the last read-back.
	teardown <-chan struct{}
}

type write struct {
	name         string
	acknowledged time.Time
}

// run writes until teardown, and then reads back while there are still servers to ask.
func (w *writer) run(ctx context.Context, access Access, teardown <-chan struct{}) {
	w.mu.Lock()
	w.access, w.running, w.lastAnswer, w.lost = access, true, time.Now(), map[string]bool{}
	w.teardown = teardown
	w.mu.Unlock()

	var transports [connections]*http.Transport
	for i := range transports {
		transports[i] = access.transport()
	}
	ticker := time.NewTicker(writeInterval)
	defer func() {
		ticker.Stop()
		w.stop(ctx)
		for _, transport := range transports {
			transport.CloseIdleConnections()
		}
	}()
	for n := 0; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-teardown:
			return
		case <-ticker.C:
			name, renew := fmt.Sprintf("write-%d", n), (n/connections+1)%writesPerConnection == 0
			go func() { w.count(name, create(ctx, transports[n%connections], access.Endpoint, name, renew)) }()
		}
	}
}

func (w *writer) stop(ctx context.Context) {
	w.mu.Lock()
	w.endStall(time.Now())
	w.running = false
	w.mu.Unlock()
	w.lookForWrites(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.teardown = nil
}

func (w *writer) finishing() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.teardown:
		return true
	default:
		return false
	}
}

func create(ctx context.Context, transport http.RoundTripper, endpoint, name string, thenClose bool) error {
	body, err := json.Marshal(corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+endpoint+configMaps, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = thenClose
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	// Only a body that was read to its end frees the connection for another write.
	_, _ = io.Copy(io.Discard, response.Body)
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("creating %s: %s", name, response.Status)
	}
	return nil
}

func (w *writer) count(name string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !w.running:
	case err != nil:
		w.failed++
		w.failures = append(w.failures, timeline.FailedWrite{At: time.Now(), Error: err.Error()})
		w.failures = w.failures[max(len(w.failures)-failuresKept, 0):]
	default:
		w.acknowledged = append(w.acknowledged, write{name, time.Now()})
		w.endStall(time.Now())
	}
}

func (w *writer) latestFailures() []timeline.FailedWrite {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.failures)
}

func (w *writer) endStall(now time.Time) {
	stall := now.Sub(w.lastAnswer)
	w.lastAnswer, w.longestStall = now, max(w.longestStall, stall)
	if stall >= notableStall {
		w.recorder.Record(timeline.Event{At: now, Kind: timeline.WritesStalled, Lasted: stall})
	}
}

// readBack looks for every write acknowledged so far. Once the writer has stopped, there is nobody to ask.
func (w *writer) readBack(ctx context.Context) {
	w.mu.Lock()
	running := w.running
	w.mu.Unlock()
	if running {
		w.lookForWrites(ctx)
	}
}

func (w *writer) lookForWrites(ctx context.Context) {
	w.mu.Lock()
	access, wanted := w.access, w.acknowledged
	w.mu.Unlock()
	// A read-back that is still under way must not make a concurrent summary report unchecked writes.
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.due = max(w.due, len(wanted))
	}()

	for range readBackAttempts {
		var stored metav1.PartialObjectMetadataList
		if access.get(ctx, access.Endpoint, configMaps, metadataOnly, &stored) == nil {
			w.compare(wanted, stored.Items)
			return
		}
		if !sleep(ctx, pollInterval) {
			return
		}
	}
}

func (w *writer) compare(wanted []write, stored []metav1.PartialObjectMetadata) {
	found := make(map[string]bool, len(stored))
	for i := range stored {
		found[stored[i].Name] = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checked = max(w.checked, len(wanted))
	restored := restores(w.recorder, 0)
	for _, wrote := range wanted {
		if name := wrote.name; !found[name] && !w.lost[name] && !givenUp(wrote.acknowledged, restored) {
			w.lost[name] = true
			w.recorder.Record(timeline.Event{Kind: timeline.WriteLost, Detail: name})
		}
	}
}

// summary covers the writes that were due at the latest read-back. It also returns a stall that has not ended.
func (w *writer) summary(now time.Time) (timeline.Writes, []timeline.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	writes := timeline.Writes{
		Acknowledged: w.due, Failed: w.failed, Lost: len(w.lost), Unchecked: max(w.due-w.checked, 0), LongestStall: w.longestStall,
	}
	stall := now.Sub(w.lastAnswer)
	if !w.running || stall < notableStall {
		return writes, nil
	}
	writes.LongestStall = max(writes.LongestStall, stall)
	return writes, []timeline.Event{{At: now, Kind: timeline.WritesStalled, Lasted: stall}}
}
