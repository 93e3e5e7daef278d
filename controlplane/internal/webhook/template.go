package webhook

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

// +kubebuilder:webhook:name=default.rke2controlplanetemplate.controlplane.cluster.x-k8s.io,mutating=true,path=/mutate-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplanetemplate,groups=controlplane.cluster.x-k8s.io,versions=v1beta2,resources=rke2controlplanetemplates,verbs=create;update,matchPolicy=Equivalent,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validation.rke2controlplanetemplate.controlplane.cluster.x-k8s.io,mutating=false,path=/validate-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplanetemplate,groups=controlplane.cluster.x-k8s.io,versions=v1beta2,resources=rke2controlplanetemplates,verbs=create;update,matchPolicy=Equivalent,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1

const templateKind = "RKE2ControlPlaneTemplate"

var templateSpecAt = specAt.Child("template", "spec")

// templateHook admits RKE2ControlPlaneTemplates. They may be edited: each control plane's own webhook checks the
// changes that reach it.
type templateHook struct{}

func (templateHook) Default(_ context.Context, template *controlplanev1.RKE2ControlPlaneTemplate) error {
	nodespec.Default(&template.Spec.Template.Spec.RKE2ConfigSpec)
	return nil
}

func (templateHook) ValidateCreate(
	ctx context.Context, template *controlplanev1.RKE2ControlPlaneTemplate,
) (admission.Warnings, error) {
	return checkTemplate(ctx, template).answer(templateKind, template.Name)
}

func (templateHook) ValidateUpdate(
	ctx context.Context, old, template *controlplanev1.RKE2ControlPlaneTemplate,
) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, template.Spec) {
		return nil, nil
	}
	f := checkTemplate(ctx, template)
	f.errs = nodespec.Introduced(checkTemplate(ctx, old).errs, f.errs)
	f.registrationChange(&old.Spec.Template.Spec, &template.Spec.Template.Spec, templateSpecAt)
	return f.answer(templateKind, template.Name)
}

func (templateHook) ValidateDelete(context.Context, *controlplanev1.RKE2ControlPlaneTemplate) (admission.Warnings, error) {
	return nil, nil
}

func checkTemplate(ctx context.Context, template *controlplanev1.RKE2ControlPlaneTemplate) *findings {
	f, resource := &findings{}, &template.Spec.Template
	f.refuse(resource.ObjectMeta.Validate(specAt.Child("template", "metadata"))...)
	f.sharedSpec(&resource.Spec, template.Namespace, templateSpecAt)
	f.retiredFields(ctx, template.Annotations, &resource.Spec, templateSpecAt)
	f.machineNames(resource.Spec.MachineNaming, "control-plane", templateSpecAt)
	return f
}
