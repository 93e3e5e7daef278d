package cli

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/render"
)

// judgement collects what a change does to one cluster.
type judgement struct {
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
	clusterID, controlPlaneID := idOf(clusterKind, s.namespace, s.cluster), idOf(controlPlaneKind, s.namespace, s.controlPlane)
	j := &judgement{comparison: c, subject: s, covered: sets.New(clusterID)}
	of := func(from *side) forecast.Side {
		return forecast.Side{
			Cluster:      from.clusters[clusterID.NamespacedName].DeepCopy(),
			ControlPlane: from.controlPlanes[controlPlaneID.NamespacedName].DeepCopy(),
		}
	}
	j.edit = forecast.Edit{Before: of(c.before), After: of(c.after), AnyNamespace: c.anyNamespace, Refusals: c.refusals[controlPlaneID]}

	j.compareWorkers()
	j.compareServerTemplate()
	deleted := j.deletion()
	if deleted == "" {
		j.compareCluster()
		if err := j.followTopology(ctx); err != nil {
			return forecast.ControlPlane{}, nil, err
		}
	}
	for _, id := range sortedIDs(j.covered) {
		if len(c.refusals[id]) > 0 {
			j.add(id.String(), forecast.Refused, forecast.Objections(c.refusals[id]))
		}
	}
	j.covered.Insert(controlPlaneID)

	var result forecast.ControlPlane
	var err error
	switch {
	case deleted != "":
		result = forecast.Only(forecast.Change{
			Field: deleted, Effect: forecast.Deletes,
			Why: "it is not in the new files, and a tool that prunes would delete it and its servers",
		})
	case j.edit.After.ControlPlane == nil || j.untouched():
		result = forecast.Only(j.edit.Others...)
	default:
		result, err = j.predict(ctx)
	}
	result.Namespace, result.Cluster, result.Name = s.namespace, s.cluster, cmp.Or(s.controlPlane, s.cluster)
	return result, j.covered.UnsortedList(), err
}

func sortedIDs(ids sets.Set[manifest.ID]) []manifest.ID {
	return slices.SortedFunc(slices.Values(ids.UnsortedList()), func(a, b manifest.ID) int { return cmp.Compare(a.String(), b.String()) })
}

func (j *judgement) add(field string, effect forecast.Effect, why string) {
	j.edit.Others = append(j.edit.Others, forecast.Change{Field: field, Effect: effect, Why: why})
}

func (j *judgement) idOf(ref clusterv1.ContractVersionedObjectReference) manifest.ID {
	return idOf(ref.GroupKind(), j.namespace, ref.Name)
}

// untouched reports whether the change cannot matter to the control plane, which then need not be observed.
func (j *judgement) untouched() bool {
	return !j.dataChanges && len(j.edit.Others)+len(j.edit.Refusals) == 0 &&
		reflect.DeepEqual(j.edit.Before.ControlPlane, j.edit.After.ControlPlane)
}

// deletion returns the kind of the object that the new files lack, if they lack the Cluster or its control plane.
func (j *judgement) deletion() string {
	switch before, after := j.edit.Before, j.edit.After; {
	case before.Cluster != nil && after.Cluster == nil:
		j.covered.Insert(j.idOf(before.Cluster.Spec.InfrastructureRef))
		return clusterKind.Kind
	case before.ControlPlane != nil && after.ControlPlane == nil:
		return controlPlaneKind.Kind
	}
	return ""
}

func (j *judgement) compareCluster() {
	switch before, after := j.edit.Before.Cluster, j.edit.After.Cluster; {
	case before != nil:
		j.edit.Others = append(forecast.ClusterChanges(before, after), j.edit.Others...)
	case after == nil:
	case j.edit.Before.ControlPlane == nil && (j.edit.After.ControlPlane != nil || after.Spec.Topology.IsDefined()):
		j.covered.Insert(j.idOf(after.Spec.InfrastructureRef))
	default:
		j.add(clusterKind.Kind, forecast.NotJudged, "it is new, but its control plane is not, or is not in the files")
	}
}

func (j *judgement) compareWorkers() {
	cluster := client.ObjectKey{Namespace: j.namespace, Name: j.cluster}
	before, after := j.before.deployments[cluster], j.after.deployments[cluster]
	j.edit.Others = append(j.edit.Others, forecast.WorkerChanges(before, after)...)
	templates := func(deployments map[string]*clusterv1.MachineDeployment) sets.Set[manifest.ID] {
		ids := sets.New[manifest.ID]()
		for name, deployment := range deployments {
			j.covered.Insert(idOf(deploymentKind, j.namespace, name))
			spec := &deployment.Spec.Template.Spec
			ids.Insert(j.idOf(spec.Bootstrap.ConfigRef), j.idOf(spec.InfrastructureRef))
		}
		return ids
	}
	j.compareTemplates(templates(before), templates(after), "workers")
}

func (j *judgement) compareServerTemplate() {
	template := func(cp *controlplanev1.RKE2ControlPlane) sets.Set[manifest.ID] {
		if cp == nil {
			return nil
		}
		return sets.New(j.idOf(cp.Spec.MachineTemplate.Spec.InfrastructureRef))
	}
	j.compareTemplates(template(j.edit.Before.ControlPlane), template(j.edit.After.ControlPlane), "servers")
}

// compareTemplates judges the templates that machines name on both sides. A change of the name is judged with the
// object that holds it, and covers the template that comes or goes.
func (j *judgement) compareTemplates(before, after sets.Set[manifest.ID], machines string) {
	for _, id := range sortedIDs(before.Union(after)) {
		_, existed := j.before.objects[id]
		object, exists := j.after.objects[id]
		switch {
		case !j.changed.Has(id) || exists && !after.Has(id):
			continue
		case !exists && after.Has(id):
			j.add(id.String(), forecast.Blocks, "it is not in the new files, and no new "+machines+" can be made without it")
		case exists && j.refuseBootstrap(id.String(), object):
		case after.Has(id) && (existed || before.Has(id)):
			j.add(id.String(), forecast.Nothing, "only later "+machines+" get it; a template of a new name replaces the running ones")
		}
		j.covered.Insert(id)
	}
}

// predict runs the planner over the edit, against the live cluster if there is one.
func (j *judgement) predict(ctx context.Context) (result forecast.ControlPlane, err error) {
	var rest render.Lookup
	if j.live != nil {
		rest = remembering(render.FromAPI(&secretless{Reader: j.live}))
	}
	// What the new files lack or have encrypted is taken to stay, and remains to be listed as not judged.
	read := sets.New[manifest.ID]()
	j.edit.Before.Lookup = j.before.lookup(rest)
	j.edit.After.Lookup = func(ctx context.Context, ref render.Ref) (map[string][]byte, bool, error) {
		if id := idOfRef(ref); j.after.data[id] != nil && len(j.refusals[id]) == 0 {
			read.Insert(id)
		}
		return j.after.lookup(j.edit.Before.Lookup)(ctx, ref)
	}
	if j.live != nil && j.before.controlPlanes[client.ObjectKey{Namespace: j.namespace, Name: j.controlPlane}] != nil {
		result, err = j.predictSeen(ctx)
	} else {
		result, err = j.predictUnseen(ctx)
	}
	if len(result.Changes) > 0 {
		j.covered = j.covered.Union(read)
	}
	return result, err
}

// readyCluster returns the Cluster with nothing left to wait for, or one that stands in for it.
func (j *judgement) readyCluster(cluster *clusterv1.Cluster) *clusterv1.Cluster {
	if cluster = cluster.DeepCopy(); cluster == nil {
		cluster = &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: j.namespace, Name: j.cluster}}
	}
	if !cluster.Spec.ControlPlaneEndpoint.IsValid() {
		cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "endpoint.invalid", Port: 6443}
	}
	cluster.Status = clusterv1.ClusterStatus{}
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	return cluster
}

// admit fills in the new control plane's defaults and the webhook's answer. The API server's own answer comes first.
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
