package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// +kubebuilder:webhook:name=validation-scale.rke2controlplane.controlplane.cluster.x-k8s.io,mutating=false,path=/validate-scale-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplane,groups=controlplane.cluster.x-k8s.io,versions=v1beta1;v1beta2,resources=rke2controlplanes/scale,verbs=update,matchPolicy=Equivalent,failurePolicy=fail,sideEffects=None,admissionReviewVersions=v1

const scalePath = "/validate-scale-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplane"

// scaleHook applies the rules for replicas to `kubectl scale`, which passes no other webhook.
type scaleHook struct {
	live    client.Reader
	decoder admission.Decoder
}

func (h scaleHook) Handle(ctx context.Context, request admission.Request) admission.Response {
	var old, scale autoscalingv1.Scale
	if err := errors.Join(h.decoder.DecodeRaw(request.OldObject, &old), h.decoder.Decode(request, &scale)); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if scale.Spec.Replicas == old.Spec.Replicas {
		return admission.Allowed("")
	}
	var cp controlplanev1.RKE2ControlPlane
	if err := h.live.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: request.Name}, &cp); err != nil {
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("reading the control plane: %w", err))
	}
	var f findings
	f.replicas(scale.Spec.Replicas, &cp.Spec.SharedSpec)
	if len(f.errs) > 0 {
		return admission.Denied(f.errs.ToAggregate().Error())
	}
	return admission.Allowed("").WithWarnings(f.warnings...)
}
