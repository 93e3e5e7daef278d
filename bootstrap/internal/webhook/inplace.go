package webhook

import (
	"context"
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

// keepRunningSpec records a worker's spec in the write by which Cluster API changes it for an update in place. The
// updater is shown only the new one, and changes on the host only what differs.
func keepRunningSpec(next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		response := next.Handle(ctx, request)
		var stored, edited bootstrapv1.RKE2Config
		if json.Unmarshal(request.OldObject.Raw, &stored) != nil || json.Unmarshal(request.Object.Raw, &edited) != nil ||
			!response.Allowed || !beginsUpdate(&stored, &edited) {
			return response
		}
		// The spec was decoded from JSON, so it encodes. The updater declines one that is too large to record.
		if spec, _ := json.Marshal(stored.Spec); len(spec) <= nodespec.MaxRunningSpec {
			edited.Annotations[bootstrapv1.RunningSpecAnnotation] = string(spec)
			response.Patches = append(response.Patches,
				jsonpatch.NewOperation("replace", "/metadata/annotations", edited.Annotations))
		}
		return response
	}
}

// beginsUpdate is false if there is a record already: after an update that was undone, the host still has that spec.
func beginsUpdate(stored, edited *bootstrapv1.RKE2Config) bool {
	return metav1.HasAnnotation(edited.ObjectMeta, clusterv1.UpdateInProgressAnnotation) &&
		!metav1.HasAnnotation(edited.ObjectMeta, bootstrapv1.RunningSpecAnnotation) &&
		!metav1.HasLabel(edited.ObjectMeta, clusterv1.MachineControlPlaneLabel) &&
		!equality.Semantic.DeepEqual(stored.Spec, edited.Spec)
}
