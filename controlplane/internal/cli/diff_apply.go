package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/pkg/manifest"
)

// trackingKeys are the labels and annotations that Flux and Argo CD add to each object that they apply.
var trackingKeys = []string{
	"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "argocd.argoproj.io/tracking-id",
}

// strict has the API server refuse unknown fields, as kubectl does.
const strict = client.FieldValidation(metav1.FieldValidationStrict)

// dryRun is what applying one object would do.
type dryRun struct {
	// stored is nil if the object does not exist.
	stored *manifest.Object
	// result is what the API server returns or, if it refuses, the file merged locally over the stored object.
	result   manifest.Object
	refusals []metav1.StatusCause
	// keepsFields is true if nothing records which fields were applied before, so that an apply removes none.
	keepsFields bool
	// unseen says why the object could not be compared.
	unseen string
}

// dryRun applies an object as a server-side dry run, in the way that it was last applied.
func (m *management) dryRun(ctx context.Context, written manifest.Object) (run dryRun, err error) {
	// Like kubectl diff, it tries again if another writer comes between its two requests.
	for range 4 {
		run, err = m.dryRunOnce(ctx, written)
		if err != nil || run.stored == nil || run.stored.GetResourceVersion() == run.result.GetResourceVersion() {
			break
		}
	}
	if written.ID().GroupKind == secretKind {
		for i := range run.refusals {
			run.refusals[i].Message = "the API server refuses it, in words that may quote its values"
		}
	}
	return run, err
}

func (m *management) dryRunOnce(ctx context.Context, written manifest.Object) (dryRun, error) {
	run := dryRun{result: written}
	wanted := withoutRecords(written)
	stored := &manifest.Object{}
	stored.SetGroupVersionKind(written.GroupVersionKind())
	switch err := m.Get(ctx, written.ID().NamespacedName, &stored.Unstructured); {
	case meta.IsNoMatchError(err):
		return run, nil
	case apierrors.IsForbidden(err):
		run.unseen = "you may not read it"
		return run, nil
	case apierrors.IsNotFound(err) && written.Encrypted():
		return run, nil
	case apierrors.IsNotFound(err):
		// NotFound is ignored, because the object's namespace may be among the files too.
		return run.answer(wanted, client.IgnoreNotFound(m.writer.Create(ctx, wanted, client.DryRunAll, strict)))
	case err != nil:
		return run, err
	}
	run.stored, run.result = stored, *stored
	if written.Encrypted() {
		return run, nil
	}

	wanted.SetLabels(keep(wanted.GetLabels(), stored.GetLabels(), trackingKeys...))
	wanted.SetAnnotations(keep(wanted.GetAnnotations(), stored.GetAnnotations(), trackingKeys...))
	patch, merged, err := threeWayMerge(stored, wanted.DeepCopy())
	if err != nil {
		return run, err
	}
	run.result.Unstructured = *merged
	options := []client.PatchOption{client.DryRunAll, strict}
	manager := applyManager(stored)
	run.keepsFields = manager == "" && stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation] == ""
	switch {
	case manager != "":
		text, err := wanted.MarshalJSON()
		if err != nil {
			return run, err
		}
		options = append(options, client.FieldOwner(manager), client.ForceOwnership)
		return run.answer(wanted, m.writer.Patch(ctx, wanted, client.RawPatch(types.ApplyPatchType, text), options...))
	case string(patch) == "{}":
		return run, nil
	default:
		return run.answer(wanted, m.writer.Patch(ctx, wanted, client.RawPatch(types.MergePatchType, patch), options...))
	}
}

// answer takes the API server's reply to a write.
func (run dryRun) answer(reply *unstructured.Unstructured, err error) (dryRun, error) {
	if err == nil {
		run.result.Unstructured = *reply
		return run, nil
	}
	// This is how server-side apply reports an unknown field.
	if apierrors.ReasonForError(err) == metav1.StatusReasonUnknown &&
		strings.Contains(err.Error(), "failed to create typed patch object") {
		err = apierrors.NewBadRequest(err.Error())
	}
	if run.refusals = causesOf(err); run.refusals == nil {
		return run, err
	}
	for i, cause := range run.refusals {
		// The error for a patch quotes the whole object before the cause, so only the cause is kept.
		if at := strings.LastIndex(cause.Message, "strict decoding error: "); at >= 0 {
			run.refusals[i] = metav1.StatusCause{Message: cause.Message[at:]}
		}
	}
	return run, nil
}

// applyManager returns the field manager that last used server-side apply on an object, other than Cluster API.
// It returns "" if kubectl's client-side apply has been used since.
func applyManager(stored *manifest.Object) string {
	entries := slices.DeleteFunc(stored.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		applies := entry.Operation == metav1.ManagedFieldsOperationApply && !strings.HasPrefix(entry.Manager, "capi-")
		return entry.Subresource != "" || entry.Time == nil || !applies && entry.Manager != "kubectl-client-side-apply"
	})
	if len(entries) == 0 {
		return ""
	}
	last := slices.MaxFunc(entries, func(a, b metav1.ManagedFieldsEntry) int { return a.Time.Compare(b.Time.Time) })
	if last.Operation != metav1.ManagedFieldsOperationApply {
		return ""
	}
	return last.Manager
}

// threeWayMerge returns the patch that kubectl's client-side apply would send, and the stored object with it applied.
func threeWayMerge(
	stored *manifest.Object, wanted *unstructured.Unstructured,
) (patch []byte, merged *unstructured.Unstructured, err error) {
	const lastApplied = corev1.LastAppliedConfigAnnotation
	wanted.SetAnnotations(keep(wanted.GetAnnotations(), stored.GetAnnotations(), lastApplied))
	modified, errModified := json.Marshal(wanted.Object)
	current, errCurrent := json.Marshal(stored.Object)
	patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(stored.GetAnnotations()[lastApplied]), modified, current)
	if err := errors.Join(errModified, errCurrent, err); err != nil {
		return nil, nil, err
	}
	if current, err = jsonpatch.MergePatch(current, patch); err != nil {
		return nil, nil, err
	}
	merged = &unstructured.Unstructured{}
	return patch, merged, merged.UnmarshalJSON(current)
}

// keep adds to wanted those of the keys that only stored has.
func keep(wanted, stored map[string]string, keys ...string) map[string]string {
	for _, key := range keys {
		if value, found := stored[key]; found && wanted[key] == "" {
			if wanted == nil {
				wanted = map[string]string{}
			}
			wanted[key] = value
		}
	}
	return wanted
}
