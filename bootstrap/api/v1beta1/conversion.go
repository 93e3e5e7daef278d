package v1beta1

import (
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// ConvertTo fills in a v1beta2 RKE2Config.
func (c *RKE2Config) ConvertTo(hub conversion.Hub) error {
	to := hub.(*bootstrapv1.RKE2Config)
	to.ObjectMeta, to.Spec = c.ObjectMeta, c.Spec
	to.Status = bootstrapv1.RKE2ConfigStatus{
		Conditions:         c.Status.V1Beta2.Conditions,
		Initialization:     bootstrapv1.RKE2ConfigInitializationStatus{DataSecretCreated: c.Status.Ready},
		DataSecretName:     c.Status.DataSecretName,
		ObservedGeneration: c.Status.ObservedGeneration,
	}
	return nil
}

// ConvertFrom takes the content of a v1beta2 RKE2Config.
func (c *RKE2Config) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*bootstrapv1.RKE2Config)
	c.ObjectMeta, c.Spec = from.ObjectMeta, from.Spec
	c.Status = RKE2ConfigStatus{
		V1Beta2:            RKE2ConfigV1Beta2Status{Conditions: from.Status.Conditions},
		Ready:              from.Status.Initialization.DataSecretCreated,
		DataSecretName:     from.Status.DataSecretName,
		ObservedGeneration: from.Status.ObservedGeneration,
	}
	return nil
}

// ConvertTo fills in a v1beta2 RKE2ConfigTemplate.
func (t *RKE2ConfigTemplate) ConvertTo(hub conversion.Hub) error {
	to := hub.(*bootstrapv1.RKE2ConfigTemplate)
	to.ObjectMeta, to.Spec = t.ObjectMeta, t.Spec
	return nil
}

// ConvertFrom takes the content of a v1beta2 RKE2ConfigTemplate.
func (t *RKE2ConfigTemplate) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*bootstrapv1.RKE2ConfigTemplate)
	t.ObjectMeta, t.Spec = from.ObjectMeta, from.Spec
	return nil
}
