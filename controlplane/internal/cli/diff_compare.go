package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/validate"
)

// comparison is a management cluster before and after a change.
//
// Every object that differs is accounted for: either the forecast of some cluster covers it, or it is listed as not
// judged. So a kind that this code has never heard of cannot pass for "no change".
type comparison struct {
	before, after *side
	changed       sets.Set[manifest.ID]
	// dataChanges is true if any changed object is a Secret or a ConfigMap.
	dataChanges bool
	// refusals holds admission's objections to objects in the new files.
	refusals map[manifest.ID][]metav1.StatusCause

	// live is nil offline. Otherwise written names the objects in the files.
	live    *management
	written sets.Set[manifest.ID]

	schemas      *validate.Validator
	anyNamespace bool
}

// subject is a cluster to judge. Either object may be missing from the files, and controlPlane may be unknown.
type subject struct {
	namespace, cluster, controlPlane string
}

func (c *comparison) findChanges() {
	c.changed = sets.KeySet(c.refusals)
	for id := range sets.KeySet(c.before.objects).Union(sets.KeySet(c.after.objects)) {
		if !reflect.DeepEqual(c.before.content(id), c.after.content(id)) {
			c.changed.Insert(id)
			c.dataChanges = c.dataChanges || isData(id)
		}
	}
}

// content returns an object's fields in a form for comparison, or nil if it does not exist.
func (s *side) content(id manifest.ID) map[string]any {
	object, exists := s.objects[id]
	if !exists {
		return nil
	}
	fields := withoutRecords(object).Object
	if data, decoded := s.data[id]; decoded {
		fields["data"], fields["stringData"], fields["binaryData"] = data, nil, nil
	}
	return fields
}

// withoutRecords returns a copy without what the API server and kubectl record in an object.
func withoutRecords(object manifest.Object) *unstructured.Unstructured {
	bare := object.DeepCopy()
	delete(bare.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(bare.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(bare.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if annotations, _, _ := unstructured.NestedMap(bare.Object, "metadata", "annotations"); len(annotations) == 0 {
		bare.SetAnnotations(nil)
	}
	return bare
}

// subjects finds each cluster through its Cluster, or else its control plane, or else its workers.
func (c *comparison) subjects() []subject {
	found := sets.New[subject]()
	clusters, controlPlanes := sets.New[client.ObjectKey](), sets.New[client.ObjectKey]()
	add := func(s subject) {
		found.Insert(s)
		clusters.Insert(client.ObjectKey{Namespace: s.namespace, Name: s.cluster})
		controlPlanes.Insert(client.ObjectKey{Namespace: s.namespace, Name: s.controlPlane})
	}
	owned := map[client.ObjectKey]string{}
	for key, cp := range c.after.controlPlanes {
		owned[client.ObjectKey{Namespace: key.Namespace, Name: clusterOf(cp)}] = key.Name
	}
	for _, side := range []*side{c.after, c.before} {
		for key, cluster := range side.clusters {
			if ref := cluster.Spec.ControlPlaneRef; !clusters.Has(key) &&
				(ref.Kind == "" || ref.Kind == controlPlaneKind.Kind) {
				add(subject{key.Namespace, key.Name, cmp.Or(c.controlPlaneOf(key, ref.Name), owned[key])})
			}
			clusters.Insert(key)
		}
	}
	for _, side := range []*side{c.after, c.before} {
		for key, cp := range side.controlPlanes {
			if !controlPlanes.Has(key) {
				add(subject{key.Namespace, cmp.Or(clusterOf(cp), key.Name), key.Name})
			}
		}
	}
	for _, side := range []*side{c.after, c.before} {
		for key := range side.deployments {
			if !clusters.Has(key) {
				add(subject{key.Namespace, key.Name, ""})
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b subject) int {
		return cmp.Or(
			cmp.Compare(a.namespace, b.namespace),
			cmp.Compare(a.cluster, b.cluster),
			cmp.Compare(a.controlPlane, b.controlPlane),
		)
	})
}

// controlPlaneOf returns the name that a Cluster refers to, or its former one if the new name leads nowhere.
func (c *comparison) controlPlaneOf(cluster client.ObjectKey, name string) string {
	old := c.before.clusters[cluster]
	if old == nil || c.after.controlPlanes[client.ObjectKey{Namespace: cluster.Namespace, Name: name}] != nil {
		return name
	}
	return cmp.Or(old.Spec.ControlPlaneRef.Name, name)
}

// forecast compares the clusters, atOnce at a time, and then lists the changed objects that no cluster covers.
func (c *comparison) forecast(ctx context.Context, diff *forecast.Diff, atOnce int) error {
	c.findChanges()
	subjects := c.subjects()
	results, covered := make([]forecast.ControlPlane, len(subjects)), make([][]manifest.ID, len(subjects))
	judging, ctx := errgroup.WithContext(ctx)
	judging.SetLimit(atOnce)
	for i, s := range subjects {
		judging.Go(func() (err error) {
			if results[i], covered[i], err = c.judge(ctx, s); err != nil {
				return fmt.Errorf("cluster %s/%s: %w", s.namespace, s.cluster, err)
			}
			return nil
		})
	}
	if err := judging.Wait(); err != nil {
		return err
	}

	left := c.changed.Clone()
	for i, s := range subjects {
		left.Delete(covered[i]...)
		asked := c.written.HasAny(
			idOf(clusterKind, s.namespace, s.cluster), idOf(controlPlaneKind, s.namespace, s.controlPlane),
		)
		if c.live == nil || asked || len(results[i].Changes) > 0 {
			diff.ControlPlanes = append(diff.ControlPlanes, results[i])
		}
	}
	for id := range c.changed {
		switch unknown := cmp.Or(c.after.unknownFields[id], c.before.unknownFields[id]); {
		case left.Has(id) && len(c.refusals[id]) > 0:
			diff.Refused = append(diff.Refused, id.String()+": "+forecast.Objections(c.refusals[id]))
		case left.Has(id):
			diff.NotJudged = append(diff.NotJudged, id.String()+": "+c.describe(id))
		case c.ownersDiffer(id):
			diff.NotJudged = append(diff.NotJudged, id.String()+": its owners or finalizers differ")
		case unknown != nil && len(c.refusals[id]) == 0:
			diff.NotJudged = append(diff.NotJudged, id.String()+": it differs, and has the "+unknown.Error())
		}
	}
	slices.Sort(diff.Refused)
	slices.Sort(diff.NotJudged)
	diff.Summarize()
	return nil
}

func (c *comparison) ownersDiffer(id manifest.ID) bool {
	before, existed := c.before.objects[id]
	after, exists := c.after.objects[id]
	return existed && exists && (!slices.Equal(before.GetFinalizers(), after.GetFinalizers()) ||
		!equality.Semantic.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences()))
}

// describe says how an object differs, without quoting its values.
func (c *comparison) describe(id manifest.ID) string {
	before, existed := c.before.objects[id]
	switch after, exists := c.after.objects[id]; {
	case !existed:
		return "it is new"
	case !exists:
		return "it is not in the new files"
	case before.Encrypted() || after.Encrypted():
		return "it is encrypted, and differs"
	case isData(id):
		return "it differs, but not in anything that a server here is rendered from"
	case id.GroupKind == classKind || isTemplate(id):
		return "it differs, and no cluster that could be judged uses it"
	default:
		return "it differs"
	}
}

// causesOf returns the objections in an error of admission, and nil for any other error.
func causesOf(err error) []metav1.StatusCause {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !ok || !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err):
		return nil
	case status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0:
		return status.ErrStatus.Details.Causes
	default:
		return []metav1.StatusCause{{Message: status.ErrStatus.Message}}
	}
}
