package act

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// Where the API server enforces permissions on owner references, changing an object's owners needs the right to delete it.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=patch;delete

// adoptSecrets makes sure that `clusterctl move` takes the cluster's credentials along. Secrets that a provider
// generated get an owner, and are deleted with the cluster. The user's own only get a label, and outlive it.
func (a *Actor) adoptSecrets(ctx context.Context) error {
	cluster := metav1.OwnerReference{
		APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind,
		Name: a.Cluster.Name, UID: a.Cluster.UID, Controller: new(true),
	}
	owners := map[*corev1.Secret]metav1.OwnerReference{a.Token: cluster, a.Kubeconfig: a.ControllerReference()}
	for _, ca := range a.CAs {
		owners[ca] = a.ControllerReference()
	}
	delete(owners, nil)

	var errs []error
	var restored bool
	changes := map[*corev1.Secret]func(){}
	for secret, owner := range owners {
		switch {
		case a.generated(secret, owner):
			restored = restored || !slices.ContainsFunc(secret.OwnerReferences,
				func(o metav1.OwnerReference) bool { return o.UID == owner.UID })
			changes[secret] = func() { own(secret, owner, a.Cluster.Name) }
		case len(secret.OwnerReferences) == 0:
			changes[secret] = func() { metav1.SetMetaDataLabel(&secret.ObjectMeta, clusterctlv1.ClusterctlMoveLabel, "") }
		}
	}
	// The lock ConfigMap is not cached, so it is checked only when a Secret has lost its owner.
	if restored {
		if err := a.ownLock(ctx, cluster); err != nil {
			return err
		}
	}
	for secret, change := range changes {
		errs = append(errs, a.edit(ctx, secret, change))
	}
	return errors.Join(errs...)
}

// generated reports whether a provider made the Secret, and not the user.
func (a *Actor) generated(secret *corev1.Secret, owner metav1.OwnerReference) bool {
	if controller := metav1.GetControllerOf(secret); controller != nil {
		// CAPRKE2 may have left it with the first server's RKE2Config, and it would vanish with that server.
		return controller.Kind == objects.ConfigKind || controller.Kind == owner.Kind && controller.Name == owner.Name
	}
	_, marked := secret.Labels[controlplanev1.GeneratedLabel]
	// A kubeconfig is renewed only while it is owned, and can always be made again.
	return marked || secret == a.Kubeconfig && secret.Type == clusterv1.ClusterSecretType
}

func own(secret *corev1.Secret, owner metav1.OwnerReference, cluster string) {
	if controller := metav1.GetControllerOf(secret); controller != nil && controller.Kind != owner.Kind {
		secret.OwnerReferences = util.RemoveOwnerRef(secret.OwnerReferences, *controller)
	}
	secret.OwnerReferences = util.EnsureOwnerRef(secret.OwnerReferences, owner)
	metav1.SetMetaDataLabel(&secret.ObjectMeta, clusterv1.ClusterNameLabel, cluster)
	metav1.SetMetaDataLabel(&secret.ObjectMeta, controlplanev1.GeneratedLabel, "")
}

// ownLock makes the Cluster an owner of the lock ConfigMap, which names the cluster's first server.
func (a *Actor) ownLock(ctx context.Context, cluster metav1.OwnerReference) error {
	lock := &corev1.ConfigMap{}
	err := a.Live.Get(ctx, client.ObjectKey{Namespace: a.Cluster.Namespace, Name: a.Cluster.Name + "-lock"}, lock)
	if err != nil || lock.Labels[clusterv1.ClusterNameLabel] != a.Cluster.Name {
		return client.IgnoreNotFound(err)
	}
	return a.edit(ctx, lock, func() { lock.OwnerReferences = util.EnsureOwnerRef(lock.OwnerReferences, cluster) })
}
