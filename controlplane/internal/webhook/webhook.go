// Package webhook defaults, validates and converts RKE2ControlPlanes and their templates.
//
// A rule refuses only the write that introduces a fault. An object that was stored with one can still be labelled,
// scaled, corrected and deleted; the planner is the last guard.
package webhook

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/drover-capi/drover/controlplane/api/v1beta1"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/validate"
	"github.com/drover-capi/drover/pkg/verbatim"
)

// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=rke2controlplanes,verbs=get
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=rke2configs,verbs=get

const mutatePath = "/mutate-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplane"

// Setup registers the webhooks of both kinds, in a manager that serves one namespace or, given "", all.
func Setup(ctx context.Context, mgr ctrl.Manager, namespace string) error {
	machines, err := machineCache(ctx, mgr, namespace)
	if err != nil {
		return fmt.Errorf("caching Machines for admission: %w", err)
	}
	// Single objects are read live: a replica may be asked about a namespace that it does not cache.
	controlPlanes, templates := controlPlaneHook{live: mgr.GetAPIReader(), machines: machines}, templateHook{}
	if err := verbatim.ServeConversion(mgr, referenceVersions{crds: mgr.GetClient()}.complete); err != nil {
		return err
	}
	for path, handler := range map[string]admission.Handler{
		scalePath:               scaleHook{live: mgr.GetAPIReader(), decoder: admission.NewDecoder(mgr.GetScheme())},
		deletionPath:            deletionHook{live: mgr.GetAPIReader()},
		mutatePath:              verbatim.Defaulter[controlplanev1.RKE2ControlPlane](controlPlanes),
		mutatePath + "template": verbatim.Defaulter[controlplanev1.RKE2ControlPlaneTemplate](templates),
	} {
		mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: handler})
	}
	return errors.Join(
		ctrl.NewWebhookManagedBy(mgr, &controlplanev1.RKE2ControlPlane{}).WithValidator(controlPlanes).Complete(),
		ctrl.NewWebhookManagedBy(mgr, &controlplanev1.RKE2ControlPlaneTemplate{}).WithValidator(templates).Complete(),
	)
}

// Kinds offers the same defaults and rules for use without a cluster.
func Kinds() []validate.Kind {
	return []validate.Kind{
		validate.NewKind(&controlplanev1.RKE2ControlPlane{}, controlPlaneHook{}, controlPlaneHook{}),
		validate.NewKind(&controlplanev1.RKE2ControlPlaneTemplate{}, templateHook{}, templateHook{}),
	}
}

// findings collects what the rules have to say about one object.
type findings struct {
	warnings admission.Warnings
	errs     field.ErrorList
}

func (f *findings) warn(at *field.Path, format string, args ...any) {
	f.warnings = append(f.warnings, at.String()+": "+fmt.Sprintf(format, args...))
}

func (f *findings) refuse(errs ...*field.Error) {
	f.errs = append(f.errs, errs...)
}

func (f *findings) add(warnings []string, errs field.ErrorList) {
	f.warnings = append(f.warnings, warnings...)
	f.refuse(errs...)
}

func (f *findings) answer(kind, name string) (admission.Warnings, error) {
	if len(f.errs) == 0 {
		return f.warnings, nil
	}
	return f.warnings, apierrors.NewInvalid(controlplanev1.GroupVersion.WithKind(kind).GroupKind(), name, f.errs)
}

// retiredFields warns of v1beta1 fields without effect, unless the writer has moved on to v1beta2.
func (f *findings) retiredFields(
	ctx context.Context, annotations map[string]string, spec *controlplanev1.SharedSpec, at *field.Path,
) {
	request, err := admission.RequestFromContext(ctx)
	if err == nil && request.RequestKind != nil && request.RequestKind.Version != v1beta1.GroupVersion.Version {
		return
	}
	for _, name := range v1beta1.IgnoredFields(annotations, spec) {
		why := "the field of that name in machineTemplate has another value"
		if name == "replicas" || name == "version" {
			why = "it comes from the Cluster's topology"
		}
		f.warn(at.Child(name), "has no effect: %s", why)
	}
}
