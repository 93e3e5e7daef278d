package webhook

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// Default fills in what admission would.
func Default(cp *controlplanev1.RKE2ControlPlane) {
	// It never fails.
	_ = controlPlaneHook{}.Default(context.Background(), cp)
}

// Admit defaults and validates a write as the webhooks would, without making it. For a creation, stored is nil.
func Admit(
	ctx context.Context, live client.Reader, stored, cp *controlplanev1.RKE2ControlPlane,
) (warnings []string, err error) {
	hook := controlPlaneHook{live: live}
	if err := hook.Default(ctx, cp); err != nil {
		return nil, err
	}
	if stored == nil {
		return hook.ValidateCreate(ctx, cp)
	}
	return hook.ValidateUpdate(ctx, stored, cp)
}
