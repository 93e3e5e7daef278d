package webhook

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// CachedValidator returns the validator that Setup serves.
func CachedValidator(ctx context.Context, mgr ctrl.Manager, namespace string) (admission.Validator[*controlplanev1.RKE2ControlPlane], error) {
	machines, err := machineCache(ctx, mgr, namespace)
	return controlPlaneHook{live: mgr.GetAPIReader(), machines: machines}, err
}
