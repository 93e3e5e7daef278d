package manager

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1beta1 "github.com/drover-capi/drover/bootstrap/api/v1beta1"
	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1beta1 "github.com/drover-capi/drover/controlplane/api/v1beta1"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// Scheme returns a new scheme with the kinds of Kubernetes, Cluster API and Drover.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		apiextensionsv1.AddToScheme,
		clusterv1.AddToScheme,
		runtimev1.AddToScheme,
		bootstrapv1.AddToScheme,
		bootstrapv1beta1.AddToScheme,
		controlplanev1.AddToScheme,
		controlplanev1beta1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// ClientOptions decides what a manager's client sees, in one namespace or, given "", in all. trim is a Role's.
//
// A management cluster holds many Secrets and ConfigMaps that are none of our business. So the cache has only Secrets
// that are labelled with a cluster's name, and no ConfigMaps; and a Secret of bootstrap data is there without its data.
// Read those, and a user's Secret, with the manager's API reader.
func ClientOptions(namespace string, trim func(item any)) ctrl.Options {
	ofSomeCluster, err := labels.NewRequirement(clusterv1.ClusterNameLabel, selection.Exists, nil)
	utilruntime.Must(err)

	options := ctrl.Options{
		Scheme: Scheme(),
		Cache: cache.Options{
			DefaultTransform: func(item any) (any, error) {
				trimManagedFields(item)
				trimBootstrapData(item)
				if trim != nil {
					trim(item)
				}
				return item, nil
			},
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Secret{}: {Label: labels.NewSelector().Add(*ofSomeCluster)},
			},
		},
		Client: client.Options{
			Cache: &client.CacheOptions{Unstructured: true, DisableFor: []client.Object{&corev1.ConfigMap{}}},
		},
	}
	if namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}

// AppliedByCAPRKE2 reports whether an entry lists what CAPRKE2 has set on a Machine, its RKE2Config or its
// infrastructure object.
func AppliedByCAPRKE2(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil &&
		(entry.Manager == "rke2controlplane" || entry.Manager == "rke2controlplane-metadata")
}

// trimManagedFields keeps the only entries that we read. The rest would be half of the cache.
func trimManagedFields(item any) {
	if object, ok := item.(metav1.Object); ok && object.GetManagedFields() != nil {
		others := func(entry metav1.ManagedFieldsEntry) bool { return !AppliedByCAPRKE2(entry) }
		object.SetManagedFields(
			append([]metav1.ManagedFieldsEntry(nil), slices.DeleteFunc(object.GetManagedFields(), others)...),
		)
	}
}

// trimBootstrapData drops the content of any provider's bootstrap data Secret, which is larger than all of a Machine's
// other objects.
func trimBootstrapData(item any) {
	if secret, ok := item.(*corev1.Secret); ok && secret.Data["format"] != nil {
		if owner := metav1.GetControllerOfNoCopy(secret); owner != nil &&
			strings.HasPrefix(owner.APIVersion, bootstrapv1.GroupVersion.Group+"/") {
			secret.Data, secret.Annotations = nil, nil
		}
	}
}
