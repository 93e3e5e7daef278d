// Package webhook admits RKE2Configs and their templates.
package webhook

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
	"github.com/drover-capi/drover/pkg/verbatim"
)

// +kubebuilder:webhook:path=/mutate-bootstrap-cluster-x-k8s-io-v1beta2-rke2config,mutating=true,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,groups=bootstrap.cluster.x-k8s.io,resources=rke2configs,verbs=create;update,versions=v1beta2,name=mrke2config.kb.io,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-bootstrap-cluster-x-k8s-io-v1beta2-rke2config,mutating=false,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,groups=bootstrap.cluster.x-k8s.io,resources=rke2configs,verbs=create;update,versions=v1beta2,name=vrke2config.kb.io,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/mutate-bootstrap-cluster-x-k8s-io-v1beta2-rke2configtemplate,mutating=true,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,groups=bootstrap.cluster.x-k8s.io,resources=rke2configtemplates,verbs=create;update,versions=v1beta2,name=mrke2configtemplate.kb.io,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-bootstrap-cluster-x-k8s-io-v1beta2-rke2configtemplate,mutating=false,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,groups=bootstrap.cluster.x-k8s.io,resources=rke2configtemplates,verbs=create;update,versions=v1beta2,name=vrke2configtemplate.kb.io,admissionReviewVersions=v1

// Hook admits one kind that holds an RKE2ConfigSpec.
type Hook[T client.Object] struct {
	kind string
	at   *field.Path
	spec func(T) *bootstrapv1.RKE2ConfigSpec
}

// Config returns the hook for RKE2Configs.
func Config() Hook[*bootstrapv1.RKE2Config] {
	return Hook[*bootstrapv1.RKE2Config]{
		kind: "RKE2Config",
		at:   field.NewPath("spec"),
		spec: func(c *bootstrapv1.RKE2Config) *bootstrapv1.RKE2ConfigSpec { return &c.Spec },
	}
}

// Template returns the hook for RKE2ConfigTemplates.
func Template() Hook[*bootstrapv1.RKE2ConfigTemplate] {
	return Hook[*bootstrapv1.RKE2ConfigTemplate]{
		kind: "RKE2ConfigTemplate",
		at:   field.NewPath("spec", "template", "spec"),
		spec: func(t *bootstrapv1.RKE2ConfigTemplate) *bootstrapv1.RKE2ConfigSpec { return &t.Spec.Template.Spec },
	}
}

// Setup serves both hooks, and the conversion of their kinds.
func Setup(mgr ctrl.Manager) error {
	if err := verbatim.ServeConversion(mgr, nil); err != nil {
		return err
	}
	const mutatePath = "/mutate-bootstrap-cluster-x-k8s-io-v1beta2-rke2config"
	for path, handler := range map[string]admission.Handler{
		mutatePath:              keepRunningSpec(verbatim.Defaulter[bootstrapv1.RKE2Config](Config())),
		mutatePath + "template": keepStoredSpec(verbatim.Defaulter[bootstrapv1.RKE2ConfigTemplate](Template())),
	} {
		mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: handler})
	}
	return errors.Join(
		ctrl.NewWebhookManagedBy(mgr, &bootstrapv1.RKE2Config{}).WithValidator(Config()).Complete(),
		ctrl.NewWebhookManagedBy(mgr, &bootstrapv1.RKE2ConfigTemplate{}).WithValidator(Template()).Complete(),
	)
}

// Default implements admission.Defaulter.
func (h Hook[T]) Default(_ context.Context, obj T) error {
	nodespec.Default(h.spec(obj))
	return nil
}

// ValidateCreate implements admission.Validator.
func (h Hook[T]) ValidateCreate(_ context.Context, obj T) (admission.Warnings, error) {
	warnings, errs := h.check(obj)
	return warnings, h.refuse(obj, errs)
}

// ValidateUpdate validates only a changed spec, so that controllers' edits of the metadata pass without warnings.
func (h Hook[T]) ValidateUpdate(_ context.Context, old, obj T) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(h.spec(old), h.spec(obj)) {
		return nil, nil
	}
	_, before := h.check(old)
	warnings, after := h.check(obj)
	return warnings, h.refuse(obj, nodespec.Introduced(before, after))
}

// ValidateDelete implements admission.Validator.
func (Hook[T]) ValidateDelete(context.Context, T) (admission.Warnings, error) {
	return nil, nil
}

func (h Hook[T]) check(obj T) ([]string, field.ErrorList) {
	spec := h.spec(obj)
	warnings, errs := nodespec.Validate(spec, obj.GetNamespace(), h.at)
	if _, server := obj.GetLabels()[clusterv1.MachineControlPlaneLabel]; !server &&
		len(spec.AgentConfig.NodeAnnotations) > 0 {
		warnings = append(warnings, h.at.Child("agentConfig", "nodeAnnotations").String()+
			": has no effect: only the Nodes of servers are annotated")
	}
	return warnings, errs
}

func (h Hook[T]) refuse(obj T, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(bootstrapv1.GroupVersion.WithKind(h.kind).GroupKind(), obj.GetName(), errs)
}
