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

	"github.com/drover-capi/drover/controlplane/api/v1beta1"
)

// lookupTimeout bounds the wait for a cache that is still filling.
const lookupTimeout = 2 * time.Second

// referenceVersions completes the conversion to v1beta1, whose references name a version where v1beta2's do not.
type referenceVersions struct {
	crds client.Reader
}

func (r referenceVersions) complete(ctx context.Context, converted runtime.Object) {
	var spec *v1beta1.RKE2ControlPlaneSpec
	switch object := converted.(type) {
	case *v1beta1.RKE2ControlPlane:
		spec = &object.Spec
	case *v1beta1.RKE2ControlPlaneTemplate:
		spec = &object.Spec.Template.Spec
	default:
		return
	}
	for _, ref := range []*corev1.ObjectReference{spec.InfrastructureRef, spec.MachineTemplate.InfrastructureRef} {
		if ref != nil && strings.HasSuffix(ref.APIVersion, "/") {
			r.addVersion(ctx, ref)
		}
	}
}

// addVersion gives a reference the version that its kind's CRD offers to Cluster API.
func (r referenceVersions) addVersion(ctx context.Context, ref *corev1.ObjectReference) {
	kind := ref.GroupVersionKind()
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
