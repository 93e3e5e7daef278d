package webhook

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/util/contract"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/drover-capi/drover/controlplane/api/v1beta1"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// lookupTimeout bounds the wait for a cache that is still filling.
const lookupTimeout = 2 * time.Second

// referenceVersions completes the conversion to v1beta1, whose references name a version where v1beta2's do not.
type referenceVersions struct {
	crds client.Reader
}

func (r referenceVersions) controlPlaneConverter() func(*runtime.Scheme) (conversion.Converter, error) {
	return conversion.NewHubSpokeConverter(&controlplanev1.RKE2ControlPlane{}, conversion.NewSpokeConverter(&v1beta1.RKE2ControlPlane{},
		func(ctx context.Context, from *controlplanev1.RKE2ControlPlane, to *v1beta1.RKE2ControlPlane) error {
			err := to.ConvertFrom(from)
			r.complete(ctx, &to.Spec.MachineTemplate.InfrastructureRef)
			return err
		},
		func(_ context.Context, from *v1beta1.RKE2ControlPlane, to *controlplanev1.RKE2ControlPlane) error {
			return from.ConvertTo(to)
		},
	))
}

func (r referenceVersions) templateConverter() func(*runtime.Scheme) (conversion.Converter, error) {
	return conversion.NewHubSpokeConverter(&controlplanev1.RKE2ControlPlaneTemplate{}, conversion.NewSpokeConverter(&v1beta1.RKE2ControlPlaneTemplate{},
		func(ctx context.Context, from *controlplanev1.RKE2ControlPlaneTemplate, to *v1beta1.RKE2ControlPlaneTemplate) error {
			err := to.ConvertFrom(from)
			r.complete(ctx, &to.Spec.Template.Spec.MachineTemplate.InfrastructureRef)
			return err
		},
		func(_ context.Context, from *v1beta1.RKE2ControlPlaneTemplate, to *controlplanev1.RKE2ControlPlaneTemplate) error {
			return from.ConvertTo(to)
		},
	))
}

// complete gives a reference without a version the one that its kind's CRD offers to Cluster API.
func (r referenceVersions) complete(ctx context.Context, ref *corev1.ObjectReference) {
	kind := ref.GroupVersionKind()
	if kind.Kind == "" || kind.Version != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()

	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	// Without the CRD it is better to guess: one failed conversion fails the listing of every control plane.
	_ = r.crds.Get(ctx, client.ObjectKey{Name: contract.CalculateCRDName(kind.Group, kind.Kind)}, crd)

	offered := cmp.Or(crd.Labels["cluster.x-k8s.io/v1beta2"], crd.Labels["cluster.x-k8s.io/v1beta1"], "v1beta1")
	kind.Version = offered[strings.LastIndex(offered, "_")+1:]
	ref.SetGroupVersionKind(kind)
}
