package act

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/objects"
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
		if err := a.Client.Create(ctx, ca.Secret(a.ClusterKey(), purpose, a.ControllerReference())); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

// issueKubeconfig renews in place: a Secret's type cannot change, and its readers must never find it missing.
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
	return client.IgnoreAlreadyExists(a.Client.Create(ctx, pki.ClusterSecret(a.ClusterKey(), name, a.ControllerReference(), data)))
}

// adoptSecrets takes over the credentials that a first server's RKE2Config made, which would vanish with that server.
// A Secret of another type is the user's own.
func (a *Actor) adoptSecrets(ctx context.Context) error {
	secrets := []*corev1.Secret{a.Kubeconfig}
	for _, ca := range a.CAs {
		secrets = append(secrets, ca)
	}
	var errs []error
	for _, s := range secrets {
		if s == nil || s.Type != clusterv1.ClusterSecretType {
			continue
		}
		owner := metav1.GetControllerOf(s)
		if owner != nil && owner.Kind != objects.ConfigKind && !a.ControlPlane.Controls(s) {
			continue
		}
		errs = append(errs, a.edit(ctx, s, func() {
			if owner != nil && owner.Kind == objects.ConfigKind {
				s.OwnerReferences = util.RemoveOwnerRef(s.OwnerReferences, *owner)
			}
			s.OwnerReferences = util.EnsureOwnerRef(s.OwnerReferences, a.ControllerReference())
			metav1.SetMetaDataLabel(&s.ObjectMeta, clusterv1.ClusterNameLabel, a.Cluster.Name)
		}))
	}
	return errors.Join(errs...)
}
