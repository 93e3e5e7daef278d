package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// Method is one call of the control API, which is JSON over HTTP on a unix socket.
type Method[Request, Reply any] string

// Nothing is the request or reply of a method that needs none.
type Nothing struct{}

// The methods. Client documents them.
const (
	InfoMethod      Method[Nothing, Info]                         = "info"
	DownMethod      Method[Nothing, Nothing]                      = "down"
	UpgradeMethod   Method[Providers, Nothing]                    = "upgrade"
	ManagerMethod   Method[ManagerRequest, Nothing]               = "manager"
	FlagsMethod     Method[[]string, Nothing]                     = "flags"
	InterfereMethod Method[InterferenceRequest, Nothing]          = "interfere"
	ClusterMethod   Method[types.NamespacedName, Cluster]         = "cluster"
	DatastoreMethod Method[types.NamespacedName, Datastore]       = "datastore"
	BucketMethod    Method[types.NamespacedName, Bucket]          = "bucket"
	TrapMethod      Method[TrapRequest, Nothing]                  = "trap"
	DisarmMethod    Method[types.NamespacedName, Nothing]         = "disarm"
	MachineMethod   Method[types.NamespacedName, Machine]         = "machine"
	FaultMethod     Method[FaultRequest, Nothing]                 = "fault"
	AdvanceMethod   Method[AdvanceRequest, Nothing]               = "advance"
	ReinstallMethod Method[ReinstallRequest, Nothing]             = "reinstall"
	SeverMethod     Method[SeverRequest, Nothing]                 = "sever"
	HealMethod      Method[types.NamespacedName, Nothing]         = "heal"
	ReportMethod    Method[types.NamespacedName, timeline.Report] = "report"
	EventsMethod    Method[EventsRequest, []timeline.Event]       = "events"
	RecordMethod    Method[RecordRequest, Nothing]                = "record"
)

// Handle serves the method on mux.
func (m Method[Request, Reply]) Handle(mux *http.ServeMux, handler func(context.Context, Request) (Reply, error)) {
	mux.HandleFunc("POST /"+string(m), func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply, err := handler(r.Context(), request)
		if err == nil {
			err = json.NewEncoder(w).Encode(reply)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}

// Do serves a method that has nothing to reply.
func (m Method[Request, Reply]) Do(mux *http.ServeMux, handler func(context.Context, Request) error) {
	m.Handle(mux, func(ctx context.Context, request Request) (reply Reply, err error) {
		return reply, handler(ctx, request)
	})
}

func (m Method[Request, Reply]) call(ctx context.Context, c *Client, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://lab/"+string(m), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := c.http.Do(post)
	if errors.Is(err, ErrNotRunning) {
		return reply, fmt.Errorf("%w in %s", ErrNotRunning, c.dir)
	}
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return reply, err
	}
	if response.StatusCode != http.StatusOK {
		return reply, errors.New(strings.TrimSpace(string(body)))
	}
	return reply, json.Unmarshal(body, &reply)
}

func (m Method[Request, Reply]) do(ctx context.Context, c *Client, request Request) error {
	_, err := m.call(ctx, c, request)
	return err
}

// Listen serves HTTP on a unix socket until ctx ends, and then calls ended. The socket's file stays, because Docker
// cannot read a container's logs once a file that it mounts is gone.
func Listen(ctx context.Context, socket string, handler http.Handler, ended func(error)) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { ended(server.Serve(listener)) }()
	return nil
}

// With calls do on what find finds under the name.
func With[Name, Found, Reply any](find func(Name) (Found, error), name Name, do func(Found) (Reply, error)) (reply Reply, err error) {
	found, err := find(name)
	if err != nil {
		return reply, err
	}
	return do(found)
}

// Act is With for a method that has nothing to reply.
func Act[Name, Found any](find func(Name) (Found, error), name Name, do func(Found) error) error {
	_, err := With(find, name, func(found Found) (Nothing, error) { return Nothing{}, do(found) })
	return err
}
