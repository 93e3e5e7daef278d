package managers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

// proxy sits between a manager and the API server, to interfere on demand. It has no credentials of its own.
type proxy struct {
	url          string
	upstream     http.RoundTripper
	interference atomic.Pointer[control.Interference]
	kill         func()
	attempts     sync.Map
	disturbed    atomic.Int64
}

func startProxy(ctx context.Context, config Config, kill func()) (*proxy, error) {
	target, err := url.Parse(config.Admin.Host)
	if err != nil {
		return nil, err
	}
	p := &proxy{kill: kill}
	p.interference.Store(&control.Interference{})
	if p.upstream, err = rest.TransportFor(rest.AnonymousClientConfig(config.Admin)); err != nil {
		return nil, err
	}
	serving, err := config.CA.Identity(certs.Subject{Name: "proxy", Hosts: []string{config.Address}}, config.CA.Cert)
	if err != nil {
		return nil, err
	}
	server, err := certs.Serve(ctx, config.Address+":0", serving, tls.NoClientCert, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: p, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		},
	})
	if err != nil {
		return nil, err
	}
	p.url = server.URL()
	return p, nil
}

// RoundTrip forwards a request.
func (p *proxy) RoundTrip(request *http.Request) (*http.Response, error) {
	switch i := p.interference.Load(); {
	case writesIn(request, i.KillAfterWritesIn):
		return p.loseReply(request, p.kill)
	case writesIn(request, i.LoseRepliesIn):
		return p.loseReply(request, func() {})
	case writesIn(request, i.RefuseWritesIn):
		return p.refuseOnce(request)
	}
	response, err := p.upstream.RoundTrip(request)
	if err == nil && request.URL.Query().Get("watch") == "true" {
		resource := path.Base(request.URL.Path)
		response.Body = delayed(request.Context(), response.Body, func() time.Duration {
			if i := p.interference.Load(); i.DelayWatchOf == resource {
				return i.WatchDelay
			}
			return 0
		})
	}
	return response, err
}

func writesIn(request *http.Request, namespace string) bool {
	_, resource, found := strings.Cut(request.URL.Path, "/namespaces/"+namespace+"/")
	return found && namespace != "" && request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") &&
		!strings.HasPrefix(resource, "events")
}

// loseReply commits a write, calls then, and reports a failure. It spares a write that changes nothing, and a status
// that was written before, or a manager that repeats one after each start would never get on.
func (p *proxy) loseReply(request *http.Request, then func()) (*http.Response, error) {
	request, body, err := withBody(request)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(request.URL.Path, "/status") && p.seenBefore(request, stamps.ReplaceAll(body, nil)) {
		return p.upstream.RoundTrip(request)
	}
	before := p.resourceVersion(request)
	response, err := p.upstream.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices || before != "" && before == p.resourceVersion(request) {
		return response, err
	}
	p.disturbed.Add(1)
	then()
	return nil, errors.Join(errors.New("the lab lost the reply"), response.Body.Close())
}

// refuseOnce takes a write for a second attempt if it follows a refusal on its path, or has been made before.
func (p *proxy) refuseOnce(request *http.Request) (*http.Response, error) {
	request, body, err := withBody(request)
	if err != nil {
		return nil, err
	}
	target := request.Method + " " + request.URL.Path
	repeated := p.seenBefore(request, body)
	if _, refused := p.attempts.LoadAndDelete(target); refused || repeated {
		return p.upstream.RoundTrip(request)
	}
	p.attempts.Store(target, true)
	p.disturbed.Add(1)
	return nil, errors.New("the lab refused the write")
}

// stamps are what differs between two writes of the same status.
var stamps = regexp.MustCompile(`"(lastTransitionTime|resourceVersion)":"[^"]*"`)

func (p *proxy) seenBefore(request *http.Request, body []byte) bool {
	_, seen := p.attempts.Swap(fmt.Sprintf("%s %s %x", request.Method, request.URL.Path, sha256.Sum256(body)), true)
	return seen
}

// withBody reads a request's body, and returns a request that can still be sent.
func withBody(request *http.Request) (*http.Request, []byte, error) {
	if request.Body == nil {
		return request, nil, nil
	}
	body, err := io.ReadAll(request.Body)
	request = request.Clone(request.Context())
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request, body, err
}

// resourceVersion returns that of the object which a write addresses, or nothing if there is none.
func (p *proxy) resourceVersion(write *http.Request) string {
	if write.Method == http.MethodPost {
		return ""
	}
	read := write.Clone(write.Context())
	read.Method, read.Body, read.ContentLength, read.URL.RawQuery = http.MethodGet, nil, 0, ""
	read.Header = http.Header{"Authorization": write.Header["Authorization"]}
	response, err := p.upstream.RoundTrip(read)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var object metav1.PartialObjectMetadata
	if json.NewDecoder(response.Body).Decode(&object) != nil {
		return ""
	}
	return object.ResourceVersion
}

// delayed returns a stream that lags behind the source by the current delay.
func delayed(ctx context.Context, source io.ReadCloser, delay func() time.Duration) io.ReadCloser {
	type chunk struct {
		data []byte
		at   time.Time
	}
	chunks := make(chan chunk, 4096)
	go func() {
		defer close(chunks)
		defer source.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := source.Read(buffer)
			chunks <- chunk{data: append([]byte{}, buffer[:n]...), at: time.Now()}
			if err != nil {
				return
			}
		}
	}()
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for c := range chunks {
			for time.Since(c.at) < delay() {
				if process.Sleep(ctx, 100*time.Millisecond) != nil {
					break
				}
			}
			_, _ = writer.Write(c.data) // Once the reader has gone, the rest is dropped.
		}
	}()
	return reader
}
