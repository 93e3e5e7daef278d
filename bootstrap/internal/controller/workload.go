package controller

import (
	"context"
	"fmt"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/pki"
)

const (
	// workloadTimeout is short, so that clusters that do not answer leave workers for the others.
	workloadTimeout = 5 * time.Second
	// askAgainAfter is the pause after a workload cluster has not answered. No event tells us when it is back.
	askAgainAfter = 10 * time.Second
)

// workload returns a client of the cluster's own API. The manager needs one only while a node joins, so it keeps
// no cache of any cluster.
func (r *reconciler) workload(ctx context.Context, s *subject) (kubernetes.Interface, error) {
	data, err := kubeconfig.FromSecret(ctx, r.live, client.ObjectKeyFromObject(s.cluster))
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := pki.LoadKubeconfig(data)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig in Secret %s-kubeconfig cannot be used: %w", s.cluster.Name, err)
	}
	config.Timeout, config.UserAgent = workloadTimeout, "drover-bootstrap"
	return connect(ctx, config)
}

// connect returns a client whose connection is closed when ctx ends. Otherwise each pass would leave one open for 90 s,
// because client-go forgets a transport that nobody holds.
func connect(ctx context.Context, config *rest.Config) (kubernetes.Interface, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { utilnet.CloseIdleConnectionsFor(httpClient.Transport) })
	return kubernetes.NewForConfigAndClient(config, httpClient)
}
