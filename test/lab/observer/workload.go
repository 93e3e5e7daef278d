package observer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// transport speaks HTTP/1.1, so that a request which hangs on one server does not take the next with it.
func (a Access) transport() *http.Transport {
	config := a.API.Clone()
	config.NextProtos = nil
	return &http.Transport{TLSClientConfig: config}
}

// get decodes a single answer from one API server, on a connection of its own.
func (a Access) get(ctx context.Context, hostPort, path, accept string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+hostPort+path, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", accept)
	request.Close = true
	response, err := a.transport().RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

func (o *Observer) watchNodes(ctx context.Context, access Access) {
	transport := access.transport()
	defer transport.CloseIdleConnections()
	workload, err := newClient(&rest.Config{Host: "https://" + access.Endpoint, Transport: transport})
	if err != nil {
		o.config.Recorder.Record(timeline.Event{Kind: timeline.Noted, Detail: "cannot watch Nodes: " + err.Error()})
		return
	}
	log := newChangeLog(o.config.Recorder)
	follower[*corev1.Node]{client: workload, list: &corev1.NodeList{}, see: func(node *corev1.Node, gone bool) {
		state := nodeState(node, gone)
		if state.Retired {
			// The timeline is to show whether the member had gone by then.
			o.Look(ctx)
		}
		log.record(node, timeline.Event{Kind: timeline.NodeChanged, Node: &state})
	}}.run(ctx)
}
