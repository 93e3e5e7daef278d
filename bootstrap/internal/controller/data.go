package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

const configKind = "RKE2Config"

// provide makes sure that the config has bootstrap data. A waitError says why it cannot yet.
func (r *reconciler) provide(ctx context.Context, s *subject) error {
	status := &s.config.Status
	// A Machine's data is never rendered twice, because its host may have booted from it.
	final := !s.owner.pool && ptr.Deref(status.Initialization.DataSecretCreated, false)
	if final && !statusWasRestored(s.config) {
		return nil
	}
	stored, err := r.secret(ctx, s.config.Namespace, s.config.Name)
	if err != nil {
		return err
	}
	if final {
		if stored == nil || stored.Name != status.DataSecretName {
			return nil
		}
		return r.keep(ctx, s, stored)
	}
	switch handedOver := ptr.Deref(s.owner.spec.Bootstrap.DataSecretName, ""); {
	case stored != nil && (handedOver == stored.Name || metav1.IsControlledBy(stored, s.config)):
		markCreated(status, stored.Name)
		return r.keep(ctx, s, stored)
	case handedOver != "" && !s.owner.pool:
		markCreated(status, handedOver)
		return nil
	case stored != nil && !leftOver(stored, s.cluster):
		return waitFor(bootstrapv1.InvalidConfigurationReason,
			"The Secret %s, which would hold the bootstrap data, belongs to something else", stored.Name).
			on(secretRef(s, stored.Name))
	}
	if err := r.write(ctx, s, stored); err != nil {
		return err
	}
	markCreated(status, s.config.Name)
	return nil
}

// statusWasRestored reports whether the status is older than its object, as after a restore from backup. The data's
// Secret may then have lost its owner.
func statusWasRestored(config *bootstrapv1.RKE2Config) bool {
	available := conditions.Get(config, bootstrapv1.DataSecretAvailableCondition)
	return available != nil && available.LastTransitionTime.Before(&config.CreationTimestamp)
}

func markCreated(status *bootstrapv1.RKE2ConfigStatus, secret string) {
	status.DataSecretName, status.Initialization.DataSecretCreated = secret, new(true)
}

// leftOver reports whether a Secret holds the data of an earlier config of the same name. Such data may be a founder's,
// so it is replaced and not reused.
func leftOver(secret *corev1.Secret, cluster *clusterv1.Cluster) bool {
	if controller := metav1.GetControllerOf(secret); controller != nil {
		return refersTo(*controller, bootstrapv1.GroupVersion.Group, configKind)
	}
	return secret.Labels[clusterv1.ClusterNameLabel] == cluster.Name && secret.Data[render.FormatKey] != nil
}

// keep maintains existing data: it keeps a pool's up to date, and restores the Secret's owner.
func (r *reconciler) keep(ctx context.Context, s *subject, stored *corev1.Secret) error {
	if s.owner.pool && !s.owner.deleting {
		if err := r.followPool(ctx, s, stored); err != nil {
			return err
		}
	}
	if metav1.IsControlledBy(stored, s.config) || !leftOver(stored, s.cluster) {
		return nil
	}
	// A restore from backup drops owner references, or leaves them pointing at the old objects.
	stored.OwnerReferences = []metav1.OwnerReference{controllerRef(s.config)}
	return r.cached.Update(ctx, stored)
}

// write renders the data, and stores it in place of the old Secret, if there is one.
func (r *reconciler) write(ctx context.Context, s *subject, old *corev1.Secret) error {
	in, err := r.input(ctx, s)
	if err != nil {
		return err
	}
	if in.Role == render.Worker {
		in.Tokens.Bootstrap = render.NewBootstrapToken()
		// A pool keeps its token, since its provider may go on starting machines from the old data.
		if old != nil && s.owner.pool && metav1.IsControlledBy(old, s.config) && old.Data[joinTokenKey] != nil {
			in.Tokens.Bootstrap = string(old.Data[joinTokenKey])
		}
	}
	var report string
	if in.Role.Joins() && !s.owner.pool {
		if in.Report, report, err = r.newReport(ctx, s); err != nil {
			return err
		}
	}
	result, err := render.Node(ctx, in, render.FromAPI(r.live))
	if faults, ok := errors.AsType[render.Faults](err); ok {
		return waitForFaults(faults)
	} else if err != nil {
		return err
	}
	sources, err := result.Sources()
	if err != nil {
		return err
	}
	secret := pki.ClusterSecret(client.ObjectKeyFromObject(s.cluster), s.config.Name, controllerRef(s.config),
		map[string][]byte{render.DataKey: result.Data, render.FormatKey: []byte(result.Format)})
	secret.Annotations = map[string]string{
		render.SourcesAnnotation:  sources,
		render.VersionAnnotation:  in.Version,
		render.JoinHostAnnotation: in.JoinHost,
	}
	if in.Tokens.Bootstrap != "" {
		secret.Data[joinTokenKey] = []byte(in.Tokens.Bootstrap)
	}
	if result.Reports {
		secret.Data[reportKey] = []byte(report)
	}
	if s.owner.pool {
		if secret.Annotations[specAnnotation], err = specDigest(in.Spec); err != nil {
			return err
		}
	}
	if err := r.store(ctx, secret, old); err != nil {
		return fmt.Errorf("storing the bootstrap data: %w", err)
	}
	ctrl.LoggerFrom(ctx).Info("Stored the bootstrap data", "role", in.Role, "version", in.Version, "bytes", len(result.Data))
	return nil
}

func (r *reconciler) store(ctx context.Context, secret, old *corev1.Secret) error {
	if old == nil {
		return r.cached.Create(ctx, secret)
	}
	old.Data, old.OwnerReferences = secret.Data, secret.OwnerReferences
	old.Labels, old.Annotations = merged(old.Labels, secret.Labels), merged(old.Annotations, secret.Annotations)
	return r.cached.Update(ctx, old)
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// secret reads a Secret from the API server, and returns nil if it does not exist.
func (r *reconciler) secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return secret, nil
}

func secretRef(s *subject, name string) render.Ref {
	return render.Ref{Kind: render.Secret, Namespace: s.config.Namespace, Name: name}
}

func controllerRef(config *bootstrapv1.RKE2Config) metav1.OwnerReference {
	return *metav1.NewControllerRef(config, bootstrapv1.GroupVersion.WithKind(configKind))
}
