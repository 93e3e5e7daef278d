package validate

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/drover-capi/drover/pkg/manifest"
)

func creating(ctx context.Context) context.Context {
	return admission.NewContextWithRequest(ctx, admission.Request{
		AdmissionRequest: admissionv1.AdmissionRequest{Operation: admissionv1.Create},
	})
}

// Default returns a copy with what the mutating webhook changes, which the API server calls before it applies the
// schema. An object that the webhook could not decode is left as it is, and the schema says why.
func (v *Validator) Default(ctx context.Context, object manifest.Object) manifest.Object {
	defaulted := object
	defaulted.Unstructured = *object.DeepCopy()
	kind, ok := v.hooks[object.GetKind()]
	if !ok {
		return defaulted
	}
	hub := kind.hub.DeepCopyObject()
	if object.Convert(v.scheme, hub) != nil {
		return defaulted
	}
	before, errBefore := v.encodeLike(object, hub)
	errDefault := kind.mutate(creating(ctx), hub)
	after, errAfter := v.encodeLike(object, hub)
	patch, errPatch := jsonpatch.CreateMergePatch(before, after)
	text, errText := json.Marshal(object.Object)
	text, err := jsonpatch.MergePatch(text, patch)
	var fields map[string]any
	if errors.Join(errBefore, errDefault, errAfter, errPatch, errText, err, utiljson.Unmarshal(text, &fields)) == nil {
		defaulted.Object = fields
	}
	return defaulted
}

// encodeLike gives hub as JSON, in the API version of an object.
func (v *Validator) encodeLike(object manifest.Object, hub runtime.Object) ([]byte, error) {
	written, err := v.scheme.New(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	spoke, isSpoke := written.(conversion.Convertible)
	from, isHub := hub.DeepCopyObject().(conversion.Hub)
	if !isSpoke || !isHub {
		return json.Marshal(hub)
	}
	if err := spoke.ConvertFrom(from); err != nil {
		return nil, err
	}
	return json.Marshal(spoke)
}
