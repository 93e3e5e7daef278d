package cli

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/render"
)

// clusterDiff collects what a change does to one cluster.
type clusterDiff struct {
	*comparison
	subject

	edit forecast.Edit
	// covered names the objects whose differences the edit accounts for.
	covered sets.Set[manifest.ID]
	// generatedTemplate is the name of a machine template that Cluster API would make for the servers.
	generatedTemplate string
}

// judge returns the forecast for one cluster, and the objects that it covers.
func (c *comparison) judge(ctx context.Context, s subject) (forecast.ControlPlane, []manifest.ID, error) {
	clusterID, controlPlaneID := idOf(clusterKind, s.namespace, s.cluster),
		idOf(controlPlaneKind, s.namespace, s.controlPlane)
	d := &clusterDiff{comparison: c, subject: s, covered: sets.New(clusterID)}
	of := func(from *side) forecast.Side {
		return forecast.Side{
			Cluster:      from.clusters[clusterID.NamespacedName].DeepCopy(),
			ControlPlane: from.controlPlanes[controlPlaneID.NamespacedName].DeepCopy(),
		}
	}
	d.edit = forecast.Edit{
		Before: of(c.before), After: of(c.after), AnyNamespace: c.anyNamespace, Refusals: c.refusals[controlPlaneID],
	}

	d.compareWorkers(ctx)
	d.checkWorkerVersions()
	d.compareServerTemplate(ctx)
	deleted := d.deletion()
	if deleted == "" {
		d.compareCluster()
		if err := d.followTopology(ctx); err != nil {
			return forecast.ControlPlane{}, nil, err
		}
	}
	for _, id := range sortedIDs(d.covered) {
		if len(c.refusals[id]) > 0 {
			d.add(id.String(), forecast.Refused, forecast.Objections(c.refusals[id]))
		}
	}
	d.covered.Insert(controlPlaneID)

	var result forecast.ControlPlane
	var err error
	switch {
	case deleted != "":
		result = forecast.Only(forecast.Change{
			Field: deleted, Effect: forecast.Deletes,
			Why: "it is not in the new files, and a tool that prunes would delete it and its servers",
		})
	case d.edit.After.ControlPlane == nil || d.untouched():
		result = forecast.Only(d.edit.Others...)
	default:
		result, err = d.predict(ctx)
	}
	result.Namespace, result.Cluster, result.Name = s.namespace, s.cluster, cmp.Or(s.controlPlane, s.cluster)
	return result, d.covered.UnsortedList(), err
}

func sortedIDs(ids sets.Set[manifest.ID]) []manifest.ID {
	return slices.SortedFunc(slices.Values(ids.UnsortedList()), func(a, b manifest.ID) int {
		return cmp.Compare(a.String(), b.String())
	})
}

func (d *clusterDiff) add(field string, effect forecast.Effect, why string) {
	d.edit.Others = append(d.edit.Others, forecast.Change{Field: field, Effect: effect, Why: why})
}

func (d *clusterDiff) idOf(ref clusterv1.ContractVersionedObjectReference) manifest.ID {
	return idOf(ref.GroupKind(), d.namespace, ref.Name)
}

// untouched reports whether the change cannot matter to the control plane, which then need not be observed.
func (d *clusterDiff) untouched() bool {
	return !d.dataChanges && len(d.edit.Others)+len(d.edit.Refusals) == 0 &&
		reflect.DeepEqual(d.edit.Before.ControlPlane, d.edit.After.ControlPlane)
}

// deletion returns the kind of the object that the new files lack, if they lack the Cluster or its control plane.
func (d *clusterDiff) deletion() string {
	switch before, after := d.edit.Before, d.edit.After; {
	case before.Cluster != nil && after.Cluster == nil:
		d.covered.Insert(d.idOf(before.Cluster.Spec.InfrastructureRef))
		return clusterKind.Kind
	case before.ControlPlane != nil && after.ControlPlane == nil:
		return controlPlaneKind.Kind
	}
	return ""
}

func (d *clusterDiff) compareCluster() {
	switch before, after := d.edit.Before.Cluster, d.edit.After.Cluster; {
	case before != nil:
		d.edit.Others = append(forecast.ClusterChanges(before, after), d.edit.Others...)
	case after == nil:
	case d.edit.Before.ControlPlane == nil && (d.edit.After.ControlPlane != nil || after.Spec.Topology.IsDefined()):
		d.covered.Insert(d.idOf(after.Spec.InfrastructureRef))
	default:
		d.add(clusterKind.Kind, forecast.NotJudged, "it is new, but its control plane is not, or is not in the files")
	}
}

// updater is the zero value unless the control plane asks for the updater and, as far as can be seen, has one.
func (d *clusterDiff) updater(cp *controlplanev1.RKE2ControlPlane) forecast.Updater {
	stored := d.edit.Before.ControlPlane
	if cp == nil || cp.Spec.Maintenance.InPlace.Policy == "" || d.live != nil && stored != nil && !stored.Status.Manager.Updater {
		return forecast.Updater{}
	}
	return forecast.Updater{ControlPlane: cp}
}

func (d *clusterDiff) compareWorkers(ctx context.Context) {
	cluster := client.ObjectKey{Namespace: d.namespace, Name: d.cluster}
	before, after := d.before.deployments[cluster], d.after.deployments[cluster]
	bootstrap := func(from *side, deployment *clusterv1.MachineDeployment) *unstructured.Unstructured {
		id := d.idOf(deployment.Spec.Template.Spec.Bootstrap.ConfigRef)
		if object, found := from.objects[id]; found {
			return &object.Unstructured
		}
		template := &unstructured.Unstructured{}
		template.SetGroupVersionKind(bootstrapv1.GroupVersion.WithKind(id.Kind))
		if from.readRest(ctx, id, template) != nil {
			return nil
		}
		return template
	}
	d.edit.Others = append(d.edit.Others, d.updater(d.edit.After.ControlPlane).WorkerChanges(before, after,
		func(before, after *clusterv1.MachineDeployment) (was, is *unstructured.Unstructured) {
			return bootstrap(d.before, before), bootstrap(d.after, after)
		})...)
	templates := func(deployments map[string]*clusterv1.MachineDeployment) sets.Set[manifest.ID] {
		ids := sets.New[manifest.ID]()
		for name, deployment := range deployments {
			d.covered.Insert(idOf(deploymentKind, d.namespace, name))
			spec := &deployment.Spec.Template.Spec
			ids.Insert(d.idOf(spec.Bootstrap.ConfigRef), d.idOf(spec.InfrastructureRef))
		}
		return ids
	}
	d.compareTemplates(ctx, templates(before), templates(after), "workers")
}

func (d *clusterDiff) compareServerTemplate(ctx context.Context) {
	template := func(cp *controlplanev1.RKE2ControlPlane) sets.Set[manifest.ID] {
		if cp == nil {
			return nil
		}
		return sets.New(d.idOf(cp.Spec.MachineTemplate.Spec.InfrastructureRef))
	}
	d.compareTemplates(ctx, template(d.edit.Before.ControlPlane), template(d.edit.After.ControlPlane), "servers")
}

// compareTemplates compares the templates that machines refer to on both sides. A changed reference is reported with
// the object that holds it, and accounts for the template that is added or removed.
func (d *clusterDiff) compareTemplates(ctx context.Context, before, after sets.Set[manifest.ID], machines string) {
	for _, id := range sortedIDs(before.Union(after)) {
		_, existed := d.before.objects[id]
		object, exists := d.after.objects[id]
		switch {
		case !existed && !exists && !before.Has(id):
			d.checkNewReference(ctx, id, machines)
			continue
		case !d.changed.Has(id) || exists && !after.Has(id):
			continue
		case !exists && after.Has(id):
			d.add(id.String(), forecast.Blocks, "it is not in the new files, and no new "+machines+" can be made without it")
		case exists && d.refuseBootstrap(id.String(), object):
		case after.Has(id) && (existed || before.Has(id)):
			d.add(id.String(), forecast.Nothing,
				"only later "+machines+" get it; a template of a new name replaces the running ones")
		}
		d.covered.Insert(id)
	}
}

// predict runs the planner over the edit, against the live cluster if there is one.
func (d *clusterDiff) predict(ctx context.Context) (result forecast.ControlPlane, err error) {
	var rest render.Lookup
	if d.live != nil {
		rest = render.Once(render.FromAPI(&secretless{Reader: d.live}))
	}
	// An object that the new files lack or have encrypted is assumed unchanged, and is later listed as not judged.
	read := sets.New[manifest.ID]()
	d.edit.Before.Lookup = d.before.lookup(rest)
	d.edit.After.Lookup = func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		if id := idOfRef(ref); d.after.data[id] != nil && len(d.refusals[id]) == 0 {
			read.Insert(id)
		}
		return d.after.lookup(d.edit.Before.Lookup)(ctx, ref)
	}
	if d.live != nil && d.before.controlPlanes[client.ObjectKey{Namespace: d.namespace, Name: d.controlPlane}] != nil {
		result, err = d.predictSeen(ctx)
	} else {
		result, err = d.predictUnseen(ctx)
	}
	if len(result.Changes) > 0 {
		d.covered = d.covered.Union(read)
	}
	return result, err
}

// readyCluster returns the Cluster with nothing left to wait for, or one that stands in for it.
func (d *clusterDiff) readyCluster(cluster *clusterv1.Cluster) *clusterv1.Cluster {
	if cluster = cluster.DeepCopy(); cluster == nil {
		cluster = &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace, Name: d.cluster}}
	}
	if !cluster.Spec.ControlPlaneEndpoint.IsValid() {
		cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "endpoint.invalid", Port: 6443}
	}
	cluster.Status = clusterv1.ClusterStatus{}
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	return cluster
}

// admit fills in the new control plane's defaults and the webhook's answer. Refusals from the API server's dry run take
// precedence.
func admit(ctx context.Context, live client.Reader, edit *forecast.Edit) (err error) {
	edit.Warnings, err = webhook.Admit(ctx, live, edit.Before.ControlPlane, edit.After.ControlPlane)
	causes := causesOf(err)
	if causes == nil {
		return err
	}
	if len(edit.Refusals) == 0 {
		edit.Refusals = causes
	}
	return nil
}
