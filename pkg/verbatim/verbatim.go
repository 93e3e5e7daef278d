// Package verbatim serves defaulting and conversion webhooks that change only what they mean to change.
//
// A round trip through Go types drops `false` and `{}`, and respells "10m" as "10m0s". A GitOps tool would then never
// read back what it applied. So these handlers work out an edit on the Go types, and make it on the JSON as it came.
package verbatim

import (
	"context"
	"encoding/json"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Defaulter returns the mutating webhook of one kind.
func Defaulter[T any, P interface {
	*T
	runtime.Object
}](defaulter admission.Defaulter[P]) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		object := P(new(T))
		defaulted, err := edit(request.Object.Raw, object, func() (runtime.Object, error) {
			return object, defaulter.Default(admission.NewContextWithRequest(ctx, request), object)
		})
		if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, defaulted)
	}
}

// edit decodes raw into object, and returns raw with the difference between that and what change returns.
func edit(raw []byte, object runtime.Object, change func() (runtime.Object, error)) ([]byte, error) {
	if err := utiljson.Unmarshal(raw, object); err != nil {
		return nil, err
	}
	before, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	changed, err := change()
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(changed)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(raw, patch)
}
