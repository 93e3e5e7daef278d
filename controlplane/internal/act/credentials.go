package act

import (
	"context"
	"fmt"

	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/pki"
)

func (a *Actor) generateCAs(ctx context.Context) error {
	for purpose, existing := range a.CAs {
		if existing != nil {
			continue
		}
		ca, err := pki.NewCA(purpose, a.State.Now)
		if err != nil {
			return err
		}
		if err := a.Client.Create(
			ctx, ca.Secret(a.ClusterKey(), purpose, a.ControllerReference()),
		); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

// issueKubeconfig creates or renews the kubeconfig Secret. It renews in place, because a Secret's type cannot change
// and its readers must never find it missing.
func (a *Actor) issueKubeconfig(ctx context.Context) error {
	serverCA, _ := a.CA(pki.ServerCA)
	clientCA, _ := a.CA(pki.ClientCA)
	url := "https://" + a.Cluster.Spec.ControlPlaneEndpoint.String()
	kubeconfig, err := pki.Kubeconfig(a.Cluster.Name, url, serverCA, clientCA, a.State.Now)
	if err != nil {
		return fmt.Errorf("signing a kubeconfig: %w", err)
	}
	data := map[string][]byte{secret.KubeconfigDataName: kubeconfig}
	if a.Kubeconfig != nil {
		return a.edit(ctx, a.Kubeconfig, func() { a.Kubeconfig.Data = data })
	}
	name := secret.Name(a.Cluster.Name, secret.Kubeconfig)
	return client.IgnoreAlreadyExists(a.Client.Create(
		ctx, pki.ClusterSecret(a.ClusterKey(), name, a.ControllerReference(), data),
	))
}
