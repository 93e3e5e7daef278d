package managers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/control"
)

func TestInterferenceWithWrites(t *testing.T) {
	const machine = "/apis/g/v1/namespaces/n/machines/m"
	type write struct {
		path, body string
		fails      bool
	}
	for name, c := range map[string]struct {
		interference   control.Interference
		writes         []write
		commits, kills int32
	}{
		"kill": {
			interference: control.Interference{KillAfterWritesIn: "n"},
			writes: []write{
				{machine, "a", true}, {machine, "", false}, {"/api/v1/namespaces/other/secrets/s", "c", false},
				{machine + "/status", `"resourceVersion":"1"`, true}, {machine + "/status", `"resourceVersion":"2"`, false},
			},
			commits: 4, kills: 2,
		},
		"lose": {
			interference: control.Interference{LoseRepliesIn: "n"},
			writes:       []write{{machine, "a", true}, {machine, "", false}, {machine, "b", true}},
			commits:      2,
		},
		"refuse": {
			interference: control.Interference{RefuseWritesIn: "n"},
			writes:       []write{{machine, "a", true}, {machine, "a2", false}, {machine, "a2", false}, {machine, "b", true}},
			commits:      2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			// A write with an empty body changes nothing.
			var commits, kills atomic.Int32
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); len(body) > 0 {
					commits.Add(1)
				}
				fmt.Fprintf(w, `{"metadata": {"resourceVersion": "%d"}}`, commits.Load())
			}))
			defer api.Close()
			p := &proxy{upstream: api.Client().Transport, kill: func() { kills.Add(1) }}
			p.interference.Store(&c.interference)

			for _, w := range c.writes {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, api.URL+w.path, strings.NewReader(w.body))
				g.Expect(err).NotTo(HaveOccurred())
				response, err := p.RoundTrip(request)
				if err == nil {
					g.Expect(response.Body.Close()).To(Succeed())
				}
				g.Expect(err != nil).To(Equal(w.fails), "%+v: %v", w, err)
			}

			g.Expect(commits.Load()).To(Equal(c.commits))
			g.Expect(kills.Load()).To(Equal(c.kills))
		})
	}
}

func TestADelayedWatchCatchesUpWhenTheDelayEnds(t *testing.T) {
	g := NewWithT(t)
	var delay atomic.Int64
	delay.Store(int64(time.Hour))
	stream := delayed(t.Context(), io.NopCloser(strings.NewReader("event")), func() time.Duration { return time.Duration(delay.Load()) })
	read := make(chan string, 1)
	go func() { text, _ := io.ReadAll(stream); read <- string(text) }()

	g.Consistently(read).ShouldNot(Receive())
	delay.Store(0)
	g.Eventually(read, time.Minute).Should(Receive(Equal("event")))
}
