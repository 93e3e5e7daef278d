package webhook

import (
	"cmp"
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/rke2"
)

// +kubebuilder:webhook:name=default.rke2controlplane.controlplane.cluster.x-k8s.io,mutating=true,path=/mutate-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplane,groups=controlplane.cluster.x-k8s.io,versions=v1beta2,resources=rke2controlplanes,verbs=create;update,matchPolicy=Equivalent,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validation.rke2controlplane.controlplane.cluster.x-k8s.io,mutating=false,path=/validate-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplane,groups=controlplane.cluster.x-k8s.io,versions=v1beta2,resources=rke2controlplanes,verbs=create;update,matchPolicy=Equivalent,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1

var specAt = field.NewPath("spec")

// controlPlaneHook admits RKE2ControlPlanes. Only an update reads other objects.
type controlPlaneHook struct {
	live client.Reader
	// machines is a machineCache, or nil outside a manager.
	machines client.Reader
}

func (controlPlaneHook) Default(_ context.Context, cp *controlplanev1.RKE2ControlPlane) error {
	spec := &cp.Spec
	nodespec.Default(&spec.RKE2ConfigSpec)
	spec.Replicas = cmp.Or(spec.Replicas, new(int32(1)))
	if _, err := rke2.ParseVersion(spec.Version); err == nil && !strings.HasPrefix(spec.Version, "v") {
		spec.Version = "v" + spec.Version
	}
	limits := &spec.MachineTemplate.Spec.Deletion
	limits.NodeDeletionTimeoutSeconds = cmp.Or(
		limits.NodeDeletionTimeoutSeconds, new(controlplanev1.DefaultNodeDeletionTimeoutSeconds),
	)
	return nil
}

func (controlPlaneHook) ValidateCreate(
	ctx context.Context, cp *controlplanev1.RKE2ControlPlane,
) (admission.Warnings, error) {
	f := checkControlPlane(ctx, cp)
	f.restoreRequest(controlplanev1.RestoreRequest{}, &cp.Spec)
	return f.answer(controlplanev1.Kind, cp.Name)
}

func (h controlPlaneHook) ValidateUpdate(
	ctx context.Context, stored, cp *controlplanev1.RKE2ControlPlane,
) (admission.Warnings, error) {
	old := stored.DeepCopy()
	if err := h.Default(ctx, old); err != nil {
		return nil, err
	}
	f := &findings{}
	if equality.Semantic.DeepEqual(old.Spec, cp.Spec) {
		// An edit that has no effect leaves the spec as it was.
		f.retiredFields(ctx, cp.Annotations, &cp.Spec.SharedSpec, specAt)
		return f.warnings, nil
	}
	f = checkControlPlane(ctx, cp)
	f.errs = nodespec.Introduced(checkControlPlane(ctx, old).errs, f.errs)
	f.registrationChange(&old.Spec.SharedSpec, &cp.Spec.SharedSpec, specAt)
	f.restoreRequest(old.Spec.Restore, &cp.Spec)
	if err := h.checkAgainstServers(ctx, f, old, cp); err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	return f.answer(controlplanev1.Kind, cp.Name)
}

func (controlPlaneHook) ValidateDelete(context.Context, *controlplanev1.RKE2ControlPlane) (admission.Warnings, error) {
	return nil, nil
}

// checkControlPlane applies the rules that need nothing but the object.
func checkControlPlane(ctx context.Context, cp *controlplanev1.RKE2ControlPlane) *findings {
	f, spec := &findings{}, &cp.Spec
	f.sharedSpec(&spec.SharedSpec, cp.Namespace, specAt)
	f.retiredFields(ctx, cp.Annotations, &spec.SharedSpec, specAt)
	f.replicas(ptr.Deref(spec.Replicas, 1), &spec.SharedSpec)
	f.defragmentation(ptr.Deref(spec.Replicas, 1), &spec.SharedSpec)
	f.legacySnapshots(cp)
	f.version(spec.Version)
	f.infrastructureRef(spec.MachineTemplate.Spec.InfrastructureRef)
	f.machineNames(spec.MachineNaming, cp.Name, specAt)
	return f
}

func (f *findings) version(text string) {
	at := specAt.Child("version")
	if text == "" {
		f.warn(at, "is empty, so no server is created until it is set")
	} else if _, err := rke2.ParseVersion(text); err != nil {
		f.refuse(field.Invalid(at, text, "must be an RKE2 release, such as v1.34.3+rke2r1"))
	}
}

// infrastructureRef requires the reference. The schema cannot, because it is shared with templates, which need none.
func (f *findings) infrastructureRef(ref clusterv1.ContractVersionedObjectReference) {
	if ref.APIGroup == "" || ref.Kind == "" || ref.Name == "" {
		f.refuse(field.Required(specAt.Child("machineTemplate", "spec", "infrastructureRef"),
			"must give the API group, kind and name of an infrastructure machine template"))
	}
}
