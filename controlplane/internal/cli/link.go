package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/pki"
)

// directLink reaches a workload cluster with the kubeconfig in its Secret, if its API answers within the timeout.
func directLink(
	ctx context.Context, secrets client.Reader, cluster types.NamespacedName, timeout time.Duration,
) (workload.Link, error) {
	name := secret.Name(cluster.Name, secret.Kubeconfig)
	var kubeconfig corev1.Secret
	if err := secrets.Get(ctx, types.NamespacedName{Namespace: cluster.Namespace, Name: name}, &kubeconfig); err != nil {
		return workload.Link{}, err
	}
	config, err := pki.LoadKubeconfig(kubeconfig.Data[secret.KubeconfigDataName])
	if err != nil {
		return workload.Link{}, fmt.Errorf("the kubeconfig in Secret %s cannot be used: %w", name, err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}

	// An API server tells its version even while its etcd has no quorum.
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return workload.Link{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := server.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error(); {
	case errors.Is(err, context.DeadlineExceeded):
		return workload.Link{}, fmt.Errorf("%s did not answer within %s", config.Host, timeout)
	case err != nil:
		return workload.Link{}, err
	}

	// The mapper is static, because discovery cannot be given a deadline.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	reader, err := client.New(config, client.Options{Mapper: mapper})
	if err != nil {
		return workload.Link{}, err
	}
	return workload.Link{Config: config, Live: reader}, nil
}
