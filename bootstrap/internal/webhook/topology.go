package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cluster-api/util/labels"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

// keepStoredSpec makes an edit that means nothing store nothing new, in a template that a Cluster's topology owns.
//
// The topology controller replaces every worker if a dry run of its intent changes such a template's spec. What is
// stored may be in CAPRKE2's form, which lacks zero values and lays out additionalUserData.data anew. Other templates
// are stored as written: a class's patches may need their empty objects, and GitOps tools read them back.
func keepStoredSpec(next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		if !meansTheSame(request.OldObject.Raw, request.Object.Raw) {
			return next.Handle(ctx, request)
		}
		var stored, edited unstructured.Unstructured
		if err := errors.Join(stored.UnmarshalJSON(request.OldObject.Raw), edited.UnmarshalJSON(request.Object.Raw)); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		edited.Object["spec"] = stored.Object["spec"]
		kept, err := edited.MarshalJSON()
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, kept)
	}
}

// meansTheSame is false for a creation, which has no stored object, and for a template that no topology owns.
func meansTheSame(storedJSON, editedJSON []byte) bool {
	var stored, edited bootstrapv1.RKE2ConfigTemplate
	if json.Unmarshal(storedJSON, &stored) != nil || json.Unmarshal(editedJSON, &edited) != nil {
		return false
	}
	return labels.IsTopologyOwned(&stored) &&
		equality.Semantic.DeepEqual(nodespec.Normalize(stored.Spec.Template.Spec), nodespec.Normalize(edited.Spec.Template.Spec))
}
