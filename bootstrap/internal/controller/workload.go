package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"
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
	return kubernetes.NewForConfig(config)
}
