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

// keepStoredSpec keeps the stored spec of a topology-owned template if an edit does not change its meaning.
//
// The topology controller replaces every worker if its dry run changes such a template's spec. The stored spec may be
// in CAPRKE2's form, which lacks zero values and reformats additionalUserData.data. Other templates are stored as
// written, because a ClusterClass's patches may need their empty objects, and GitOps tools read them back.
func keepStoredSpec(next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		if !meansTheSame(request.OldObject.Raw, request.Object.Raw) {
			return next.Handle(ctx, request)
		}
		var stored, edited unstructured.Unstructured
		if err := errors.Join(
			stored.UnmarshalJSON(request.OldObject.Raw),
			edited.UnmarshalJSON(request.Object.Raw),
		); err != nil {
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

// meansTheSame reports whether an edit leaves the meaning of a topology-owned template's spec unchanged. It is false
// for a creation and for any other template.
func meansTheSame(storedJSON, editedJSON []byte) bool {
	var stored, edited bootstrapv1.RKE2ConfigTemplate
	if json.Unmarshal(storedJSON, &stored) != nil || json.Unmarshal(editedJSON, &edited) != nil {
		return false
	}
	return labels.IsTopologyOwned(&stored) &&
		equality.Semantic.DeepEqual(
			nodespec.Normalize(stored.Spec.Template.Spec),
			nodespec.Normalize(edited.Spec.Template.Spec),
		)
}
