package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/terminal"
)

// dryRunsAtOnce limits concurrent dry runs, so that a large folder does not overload the webhooks.
const dryRunsAtOnce = 8

// live compares the management cluster with what a dry run of the new files makes of it.
func (d *diffCommand) live(cmd *cobra.Command, c *comparison) (diff forecast.Diff, err error) {
	ctx, diff := cmd.Context(), forecast.NewDiff()
	if c.live, err = d.connect(); err != nil {
		return diff, err
	}
	files, err := d.readNew(cmd, c.schemas, func(object manifest.Object) string {
		if namespaced, err := apiutil.IsGVKNamespaced(object.GroupVersionKind(), c.live.mapper); err == nil && !namespaced {
			return ""
		}
		return c.live.namespace
	})
	if err != nil {
		return diff, err
	}
	// A cluster holds nothing to compare other documents with.
	for _, misspelt := range files.strays.Warnings() {
		diff.NotJudged = append(diff.NotJudged, misspelt.File+": "+misspelt.Message)
	}
	c.written = sets.KeySet(files.objects)
	before, after, err := c.dryRunAll(ctx, files, &diff)
	if err != nil {
		return diff, err
	}
	stored, err := c.concerned(ctx, &diff)
	if err != nil {
		return diff, err
	}
	var errorsBefore, errorsAfter []manifest.Finding
	c.before, errorsBefore = newSide(ctx, slices.Concat(stored, before), c.live)
	c.after, errorsAfter = newSide(ctx, slices.Concat(stored, after), c.live)
	if manifest.Report(cmd.ErrOrStderr(), append(errorsBefore, errorsAfter...)) > 0 {
		return diff, errFaultyFiles
	}
	c.deferToNewClasses()
	err = c.forecast(ctx, &diff, clustersAtOnce)
	return diff, err
}

// dryRunAll returns the objects of the files as they are stored, and as they would be.
func (c *comparison) dryRunAll(
	ctx context.Context, files *side, diff *forecast.Diff,
) (before, after []manifest.Object, err error) {
	ids := sortedIDs(c.written)
	runs := make([]dryRun, len(ids))
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(dryRunsAtOnce)
	for i, id := range ids {
		running.Go(func() (err error) {
			if runs[i], err = c.live.dryRun(ctx, files.objects[id]); err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
			return nil
		})
	}
	if err := running.Wait(); err != nil {
		return nil, nil, err
	}

	keeping := 0
	for i, run := range runs {
		if run.unseen != "" {
			diff.NotJudged = append(diff.NotJudged, ids[i].String()+": "+run.unseen)
			continue
		}
		after = append(after, run.result)
		if run.stored != nil {
			before = append(before, *run.stored)
		}
		if len(run.refusals) > 0 {
			c.refusals[ids[i]] = run.refusals
		}
		if run.stored != nil && files.objects[ids[i]].Encrypted() {
			diff.Assumptions = append(diff.Assumptions, ids[i].String()+", which is encrypted in the files, stays as it is")
		}
		if run.keepsFields {
			keeping++
		}
	}
	if keeping > 0 {
		diff.Assumptions = append(diff.Assumptions,
			"fields that the files leave out stay in "+terminal.Count(keeping, "object")+
				" that no apply has written, as with kubectl apply")
	}
	return before, after, nil
}

// concerned lists the clusters' objects in each namespace that the files may affect.
func (c *comparison) concerned(ctx context.Context, diff *forecast.Diff) ([]manifest.Object, error) {
	namespaces, everywhere := sets.New[string](), false
	for id := range c.written {
		namespaces.Insert(id.Namespace)
		// A Cluster may use the class of another namespace.
		everywhere = everywhere || id.GroupKind == classKind || isTemplate(id) || isData(id) && c.anyNamespace
	}
	if everywhere {
		objects, err := c.live.clusterObjects(ctx, metav1.NamespaceAll)
		if !apierrors.IsForbidden(err) {
			return objects, err
		}
		diff.Assumptions = append(diff.Assumptions,
			"no cluster in another namespace, which you may not list, uses these objects")
	}
	var objects []manifest.Object
	for _, namespace := range sets.List(namespaces.Delete("")) {
		inside, err := c.live.clusterObjects(ctx, namespace)
		if err != nil {
			return nil, err
		}
		objects = append(objects, inside...)
	}
	return objects, nil
}

func (m *management) clusterObjects(ctx context.Context, namespace string) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, kind := range []schema.GroupVersionKind{
		controlPlaneKind.WithVersion(controlplanev1.GroupVersion.Version),
		clusterKind.WithVersion(clusterv1.GroupVersion.Version), deploymentKind.WithVersion(clusterv1.GroupVersion.Version),
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		if err := m.List(ctx, &list, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("this is not a management cluster with Drover installed: %w", err)
		} else if err != nil {
			return nil, fmt.Errorf("listing %ss: %w", kind.Kind, err)
		}
		for _, item := range list.Items {
			objects = append(objects, manifest.Object{Unstructured: item})
		}
	}
	return objects, nil
}

// deferToNewClasses drops the refusal of a topology whose class changes too. The dry run judged it by the stored class,
// and Cluster API's webhook judges it here by the new one.
func (c *comparison) deferToNewClasses() {
	maps.DeleteFunc(c.refusals, func(id manifest.ID, causes []metav1.StatusCause) bool {
		cluster := c.after.clusters[id.NamespacedName]
		if id.GroupKind != clusterKind || cluster == nil {
			return false
		}
		class := manifest.ID{GroupKind: classKind, NamespacedName: cluster.GetClassKey()}
		return !reflect.DeepEqual(c.before.content(class), c.after.content(class)) &&
			!slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
				return !strings.HasPrefix(cause.Field, "spec.topology")
			})
	})
}

// predictSeen observes the control plane as if the files had been applied.
func (d *clusterDiff) predictSeen(ctx context.Context) (forecast.ControlPlane, error) {
	edit := d.edit
	if edit.After.Cluster == nil {
		edit.After.Cluster = d.readyCluster(nil)
	}
	edit.Before.Cluster = cmp.Or(edit.Before.Cluster, edit.After.Cluster)
	if err := admit(ctx, d.live, &edit); err != nil {
		return forecast.ControlPlane{}, err
	}
	webhook.Default(edit.Before.ControlPlane)
	after := applied{
		Reader:  edited{Reader: d.live, controlPlane: edit.After.ControlPlane},
		cluster: edit.After.Cluster, after: d.after, generatedTemplate: d.generatedTemplate,
	}
	capture, _, err := d.live.capture(ctx, after, client.ObjectKeyFromObject(edit.After.ControlPlane))
	if err != nil {
		return forecast.ControlPlane{}, err
	}
	edit.Snapshot = &capture.Snapshot
	// An unreachable cluster is assumed healthy, except for a restore, where it counts as down.
	unseen := !capture.Snapshot.Workload.Connected && !plan.Assess(edit.Snapshot).RestoreRequested()
	if unseen {
		forecast.AssumeHealthy(edit.Snapshot)
	}
	predicted, err := forecast.Predict(ctx, edit)
	predicted.ChangedReferences = capture.ChangedReferences
	if unseen && len(predicted.Steps) > 0 && len(capture.Snapshot.Machines) > 0 {
		predicted.Assumptions = append(predicted.Assumptions,
			"the servers, which could not be seen, are healthy, and the oldest leads etcd")
	}
	return predicted, err
}

// applied reads a management cluster as it would be with the files' other objects applied.
type applied struct {
	client.Reader

	cluster           *clusterv1.Cluster
	after             *side
	generatedTemplate string
}

func (a applied) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	switch into := into.(type) {
	case *clusterv1.Cluster:
		a.cluster.DeepCopyInto(into)
		return nil
	case *corev1.Secret:
		if data, written := a.after.data[manifest.ID{GroupKind: secretKind, NamespacedName: key}]; written {
			into.Namespace, into.Name, into.Data = key.Namespace, key.Name, data
			return nil
		}
	case *corev1.ConfigMap:
		if data, written := a.after.data[manifest.ID{GroupKind: configMapKind, NamespacedName: key}]; written {
			into.BinaryData = data
			return nil
		}
	case *metav1.PartialObjectMetadata:
		id := manifest.ID{GroupKind: into.GroupVersionKind().GroupKind(), NamespacedName: key}
		if _, written := a.after.objects[id]; isTemplate(id) && (written || key.Name == a.generatedTemplate) {
			return nil
		}
	}
	return a.Reader.Get(ctx, key, into, opts...)
}
