package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	config, err := clientcmd.RESTConfigFromKubeConfig(data)
	if err != nil {
		// The parser's message may quote a key.
		return nil, fmt.Errorf("the Secret %s-kubeconfig holds no usable kubeconfig", s.cluster.Name)
	}
	// Whoever writes that Secret must not make the manager run a program, or send out its own credentials.
	if config.ExecProvider != nil || config.AuthProvider != nil ||
		config.BearerTokenFile+config.CertFile+config.KeyFile != "" {
		return nil, fmt.Errorf("the kubeconfig in Secret %s-kubeconfig would run a plugin or read a file", s.cluster.Name)
	}
	config.Timeout, config.UserAgent = workloadTimeout, "drover-bootstrap"
	return kubernetes.NewForConfig(config)
}
