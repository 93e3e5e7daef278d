package observer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func (o *Observer) watchWorkload(ctx context.Context, access Access) {
	transport := access.transport()
	defer transport.CloseIdleConnections()
	workload, err := newClient(&rest.Config{Host: "https://" + access.Endpoint, Transport: transport})
	if err != nil {
		o.config.Recorder.Record(timeline.Event{Kind: timeline.Noted, Detail: "cannot watch Nodes: " + err.Error()})
		return
	}
	var watches sync.WaitGroup
	watches.Go(func() { o.watchNodes(ctx, workload) })
	watches.Go(func() { o.watchStaticPods(ctx, workload) })
	watches.Wait()
}

func (o *Observer) watchStaticPods(ctx context.Context, workload client.WithWatch) {
	log := newChangeLog(o.config.Recorder)
	static := []client.ListOption{client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"tier": "control-plane"}}
	follower[*corev1.Pod]{client: workload, list: &corev1.PodList{}, options: static, see: func(pod *corev1.Pod, _ bool) {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			log.record(pod, timeline.Event{Kind: timeline.PodReady, Detail: pod.Name})
		}
	}}.run(ctx)
}

func (o *Observer) watchNodes(ctx context.Context, workload client.WithWatch) {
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
