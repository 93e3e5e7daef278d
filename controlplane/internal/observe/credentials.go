package observe

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/secret"

	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

func (o *Observer) readCredentials(ctx context.Context, inv *objects.Inventory, observed *state.ControlPlane) error {
	if err := o.readCAs(ctx, inv, observed); err != nil {
		return err
	}
	if observed.Initialized {
		name := render.TokenSecretName(inv.Cluster.Name)
		token, err := o.findSecret(ctx, inv, name)
		switch inv.Token = token; {
		case err != nil:
			return err
		case token == nil:
			observed.Secrets.Token = &state.SecretFault{Name: name}
		case len(token.Data[render.ServerTokenKey]) == 0:
			observed.Secrets.Token = &state.SecretFault{
				Name: name, Cause: fmt.Sprintf("the Secret %s has no key %s", name, render.ServerTokenKey),
			}
		}
	}

	var err error
	if inv.Kubeconfig, err = o.findSecret(ctx, inv, secret.Name(inv.Cluster.Name, secret.Kubeconfig)); err != nil {
		return err
	}
	kubeconfig := &observed.Secrets.Kubeconfig
	if kubeconfig.Missing = inv.Kubeconfig == nil; !kubeconfig.Missing {
		kubeconfig.Ours = inv.ControlPlane.Controls(inv.Kubeconfig)
		// One that cannot be read counts as expired.
		kubeconfig.Expires, _ = pki.KubeconfigExpiry(inv.Kubeconfig.Data[secret.KubeconfigDataName])
	}
	return nil
}

func (o *Observer) readCAs(ctx context.Context, inv *objects.Inventory, observed *state.ControlPlane) error {
	secrets := &observed.Secrets
	secrets.Kubeconfig.Signable = true
	inv.CAs = map[pki.Purpose]*corev1.Secret{}

	// A legacy cluster that has not started yet needs etcd's CAs too: its first server gets all four.
	withEtcd := observed.Spec.Datastore == state.ManagedEtcd ||
		observed.Spec.Datastore != state.External && !observed.Initialized
	for _, purpose := range pki.Purposes(withEtcd) {
		fault := state.SecretFault{Name: purpose.SecretName(inv.Cluster.Name)}
		found, err := o.findSecret(ctx, inv, fault.Name)
		if err != nil {
			return err
		}
		if inv.CAs[purpose] = found; found != nil {
			if _, err = pki.FromSecret(found); err == nil {
				continue
			}
			fault.Cause = err.Error()
		}
		secrets.CAs = append(secrets.CAs, fault)
		switch purpose {
		case pki.ServerCA, pki.ClientCA:
			secrets.Kubeconfig.Signable = false
		case pki.EtcdServerCA:
			secrets.EtcdCAUnusable = true
		case pki.EtcdPeerCA:
		}
	}
	return nil
}

// findSecret returns a Secret, or nil if it does not exist. A miss in the cache is confirmed by a live read, because
// the user may have created the Secret without our label.
func (o *Observer) findSecret(ctx context.Context, inv *objects.Inventory, name string) (*corev1.Secret, error) {
	found, err := find(ctx, o.Cached, inv.Cluster.Namespace, name, &corev1.Secret{})
	if found != nil || err != nil {
		return found, err
	}
	return find(ctx, o.Live, inv.Cluster.Namespace, name, &corev1.Secret{})
}
