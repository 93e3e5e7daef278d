package manager

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
)

// An API server whose member has left etcd keeps its connections and answers HTTP/2 pings, but serves no request and
// sends no event. client-go would use such a connection for ever.

// TraceConnection returns a context for a request, and a function that closes the connection that carried it. All
// requests and watches on that connection then fail, and are repeated on a new one. It works on clients whose dialer we
// cannot set, such as ClusterCache's.
func TraceConnection(ctx context.Context) (traced context.Context, closeConnection func()) {
	var used atomic.Pointer[net.Conn]
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { used.Store(&info.Conn) }}
	return httptrace.WithClientTrace(ctx, trace), func() {
		if conn := used.Load(); conn != nil {
			_ = (*conn).Close()
		}
	}
}

// reconnector closes the connection to an API server that does not answer, or has lost its etcd.
type reconnector struct {
	// api must share its transport with the clients that are to reconnect. client-go's clients of one configuration do.
	api rest.Interface
	// interval is the pause after a good probe, and timeout bounds each probe.
	interval, timeout time.Duration
}

// With these, a manager tries five connections or more before its Lease's renew deadline of 40 s.
const probeInterval, probeTimeout = 5 * time.Second, 3 * time.Second

// run probes until the context ends. It reconnects from the second failure in a row, at growing intervals, so that an
// API server that is merely overloaded still gets requests through.
func (r reconnector) run(ctx context.Context) {
	for failures := 0; ; {
		pause := r.interval
		probeCtx, closeConnection := TraceConnection(ctx)
		if r.silent(probeCtx) {
			failures++
			pause = min(time.Duration(failures)*r.interval/10, 10*r.interval)
		} else {
			failures = 0
		}
		if failures > 1 {
			ctrl.LoggerFrom(ctx).Info("The API server does not answer or cannot reach etcd: reconnecting")
			closeConnection()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// silent reports whether the API server times out or fails its etcd check. It asks /readyz, which is open to every user
// and exempt from priority and fairness. The other checks are ignored, because a server that fails only those still
// serves.
func (r reconnector) silent(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	checks, err := r.api.Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	return errors.Is(err, context.DeadlineExceeded) || bytes.Contains(checks, []byte("[-]etcd"))
}
