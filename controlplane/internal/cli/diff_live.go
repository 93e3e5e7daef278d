package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/render"
)

// diff judges the control planes in the files, and those whose Cluster, Secrets or ConfigMaps the files change.
func (m *management) diff(ctx context.Context, next *files) (forecast.Diff, error) {
	diff := forecast.NewDiff()
	diff.NotJudged = next.notJudged(nil)
	stored, err := m.concerned(ctx, next)
	if err != nil {
		return diff, err
	}
	if len(stored) == 0 && len(diff.NotJudged) == 0 {
		return diff, errors.New("the files hold no RKE2ControlPlane, nor a Cluster, Secret or ConfigMap in a namespace that has one")
	}
	keys := sortedKeys(stored)
	predicted := make([]forecast.ControlPlane, len(keys))
	var judging errgroup.Group
	judging.SetLimit(clustersAtOnce)
	for i, key := range keys {
		judging.Go(func() (err error) {
			if predicted[i], err = m.predict(ctx, key, stored[key], next); err != nil {
				return fmt.Errorf("RKE2ControlPlane %s: %w", key, err)
			}
			return nil
		})
	}
	if err := judging.Wait(); err != nil {
		return diff, err
	}
	for i, key := range keys {
		if _, written := next.controlPlanes[key]; written || len(predicted[i].Changes) > 0 {
			diff.ControlPlanes = append(diff.ControlPlanes, predicted[i])
		}
	}
	return diff, nil
}

// concerned has an entry for each control plane that the files may affect. It is nil for one that does not exist yet.
func (m *management) concerned(ctx context.Context, next *files) (map[client.ObjectKey]*controlplanev1.RKE2ControlPlane, error) {
	stored := map[client.ObjectKey]*controlplanev1.RKE2ControlPlane{}
	namespaces, referable := sets.New[string](), sets.New[string]()
	for key := range next.controlPlanes {
		stored[key] = nil
		namespaces.Insert(key.Namespace)
	}
	for key := range next.clusters {
		namespaces.Insert(key.Namespace)
	}
	for ref := range next.referable {
		referable.Insert(ref.Namespace)
	}
	for namespace := range namespaces.Union(referable) {
		list, err := m.controlPlanes(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for i := range list {
			cp := &list[i]
			_, written := stored[client.ObjectKeyFromObject(cp)]
			if written || referable.Has(namespace) || next.clusters[client.ObjectKey{Namespace: namespace, Name: clusterOf(cp)}] != nil {
				stored[client.ObjectKeyFromObject(cp)] = cp
			}
		}
	}
	return stored, nil
}

func (m *management) predict(ctx context.Context, key client.ObjectKey, stored *controlplanev1.RKE2ControlPlane, next *files) (forecast.ControlPlane, error) {
	live := remembering(render.FromAPI(&secretless{Reader: m}))
	edit := forecast.Edit{AnyNamespace: m.anyNamespace}
	edit.Before = forecast.Side{ControlPlane: stored, Cluster: readyCluster(key, next.clusterNaming(key)), Lookup: live}
	if stored != nil && clusterOf(stored) != "" {
		var cluster clusterv1.Cluster
		if err := m.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: clusterOf(stored)}, &cluster); err == nil {
			edit.Before.Cluster = &cluster
		} else if client.IgnoreNotFound(err) != nil {
			return forecast.ControlPlane{}, err
		}
	}
	edit.After = forecast.Side{Cluster: next.applyToCluster(edit.Before.Cluster), Lookup: next.lookup(live)}
	if stored == nil {
		edit.After.ControlPlane = ownedBy(edit.After.Cluster, next.controlPlanes[key].parsed)
		return predictUnseen(ctx, edit)
	}

	var err error
	if edit.After.ControlPlane, err = next.applyToControlPlane(stored, edit.After.Cluster); err != nil {
		return forecast.ControlPlane{}, err
	}
	if err := admit(ctx, m, &edit); err != nil {
		return forecast.ControlPlane{}, err
	}
	webhook.Default(stored)
	return m.predictSeen(ctx, edit, next)
}

// predictSeen observes the control plane as if the files had been applied.
func (m *management) predictSeen(ctx context.Context, edit forecast.Edit, next *files) (forecast.ControlPlane, error) {
	key := client.ObjectKeyFromObject(edit.After.ControlPlane)
	after := applied{Reader: edited{Reader: m, controlPlane: edit.After.ControlPlane}, cluster: edit.After.Cluster, files: next}
	capture, _, err := m.capture(ctx, after, key)
	if err != nil {
		return forecast.ControlPlane{}, err
	}
	edit.Snapshot = &capture.Snapshot
	// To a restore, a cluster that cannot be seen is one that is down.
	unseen := !capture.Snapshot.Workload.Connected && !plan.Assess(edit.Snapshot).RestoreRequested()
	if unseen {
		forecast.AssumeHealthy(edit.Snapshot)
	}
	predicted, err := forecast.Predict(ctx, edit)
	predicted.ChangedReferences = capture.ChangedReferences
	if unseen && len(predicted.Steps) > 0 && len(capture.Snapshot.Machines) > 0 {
		predicted.Assumptions = append(predicted.Assumptions, "the servers, which could not be seen, are healthy, and the oldest leads etcd")
	}
	return predicted, err
}

// applyToControlPlane returns a copy with what the files say of it, directly or through its Cluster's topology.
func (f *files) applyToControlPlane(stored *controlplanev1.RKE2ControlPlane, cluster *clusterv1.Cluster) (*controlplanev1.RKE2ControlPlane, error) {
	cp := stored.DeepCopy()
	if file, written := f.controlPlanes[client.ObjectKeyFromObject(stored)]; written {
		merged, err := file.over(stored)
		if err != nil {
			return nil, err
		}
		cp.Spec, cp.Annotations = merged.Spec, merged.Annotations
	}
	if file := f.clusters[client.ObjectKeyFromObject(cluster)]; file != nil && file.Spec.Topology != nil {
		cp.Spec.Version = cmp.Or(file.Spec.Topology.Version, cp.Spec.Version)
		cp.Spec.Replicas = cmp.Or(file.Spec.Topology.ControlPlane.Replicas, cp.Spec.Replicas)
	}
	return cp, nil
}

// over merges as `kubectl apply` would, if that is how the object was last written. Otherwise the file is the whole
// spec, as it is to a GitOps tool that owns every field but a number of replicas that it leaves out.
func (file controlPlaneFile) over(stored *controlplanev1.RKE2ControlPlane) (*controlplanev1.RKE2ControlPlane, error) {
	last, _ := manifest.Read([]string{"-"}, strings.NewReader(stored.Annotations[corev1.LastAppliedConfigAnnotation]))
	if len(last) != 1 {
		merged := file.parsed.DeepCopy()
		merged.Spec.Replicas = cmp.Or(merged.Spec.Replicas, stored.Spec.Replicas)
		merged.Annotations = map[string]string{}
		maps.Copy(merged.Annotations, stored.Annotations)
		maps.Copy(merged.Annotations, file.parsed.Annotations)
		return merged, nil
	}
	original, errOriginal := inStoredVersion(last[0])
	modified, errModified := inStoredVersion(file.written)
	current, err := json.Marshal(stored)
	if err := errors.Join(errOriginal, errModified, err); err != nil {
		return nil, err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	if err != nil {
		return nil, err
	}
	if current, err = jsonpatch.MergePatch(current, patch); err != nil {
		return nil, err
	}
	merged := &controlplanev1.RKE2ControlPlane{}
	return merged, json.Unmarshal(current, merged)
}

func inStoredVersion(object manifest.Object) ([]byte, error) {
	if object.GetAPIVersion() == controlplanev1.GroupVersion.String() {
		// Only the text tells a false that was written from one that was left out.
		return json.Marshal(object.Object)
	}
	var cp controlplanev1.RKE2ControlPlane
	if err := object.Convert(scheme(), &cp); err != nil {
		return nil, err
	}
	return json.Marshal(&cp)
}

// applied reads a management cluster as it would be with the files' other objects applied.
type applied struct {
	client.Reader

	cluster *clusterv1.Cluster
	files   *files
}

func (a applied) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	switch into := into.(type) {
	case *clusterv1.Cluster:
		a.cluster.DeepCopyInto(into)
		return nil
	case *corev1.Secret:
		if data, written := a.files.referable[render.Ref{Kind: render.Secret, Namespace: key.Namespace, Name: key.Name}]; written {
			into.Namespace, into.Name, into.Data = key.Namespace, key.Name, data
			return nil
		}
	case *corev1.ConfigMap:
		if data, written := a.files.referable[render.Ref{Kind: render.ConfigMap, Namespace: key.Namespace, Name: key.Name}]; written {
			into.BinaryData = data
			return nil
		}
	case *metav1.PartialObjectMetadata:
		kind := into.GroupVersionKind()
		isNewTemplate := func(o manifest.Object) bool {
			return o.Is(kind.Group, kind.Kind) && client.ObjectKeyFromObject(&o) == key
		}
		if strings.HasSuffix(kind.Kind, clusterv1.TemplateSuffix) && slices.ContainsFunc(a.files.objects, isNewTemplate) {
			return nil
		}
	}
	return a.Reader.Get(ctx, key, into, opts...)
}
