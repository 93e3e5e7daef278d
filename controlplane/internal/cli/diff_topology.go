package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/exp/topology/scope"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli/forecast"
	"github.com/drover-capi/drover/pkg/manifest"
	"github.com/drover-capi/drover/pkg/nodespec"
)

const topologyField = "Cluster spec.topology"

// generated is what Cluster API makes of one side of a Cluster.
type generated struct {
	class *loadedClass
	// cluster has the defaults of its variables.
	cluster      *clusterv1.Cluster
	objects      *scope.ClusterState
	controlPlane *controlplanev1.RKE2ControlPlane
}

// followTopology generates a Cluster's objects on both sides, and adds their differences to the edit.
func (d *clusterDiff) followTopology(ctx context.Context) error {
	before, after := d.edit.Before.Cluster, d.edit.After.Cluster
	was, is := before != nil && before.Spec.Topology.IsDefined(), after != nil && after.Spec.Topology.IsDefined()
	if !was && !is {
		return nil
	} else if before != nil && was != is {
		d.add(topologyField, forecast.NotJudged, "it is added to a Cluster that exists, or taken away")
		return nil
	}
	old, next := &generated{}, &generated{class: d.after.class(ctx, after.GetClassKey())}
	d.covered = d.covered.Union(next.class.madeOf)
	inputs := next.class.madeOf
	if was {
		old.class = d.before.class(ctx, before.GetClassKey())
		inputs = inputs.Union(old.class.madeOf)
		d.covered = d.covered.Union(inputs)
	}
	changed := d.changed.Intersection(inputs)
	// A patch may read any part of its Cluster.
	differs := len(changed) > 0 || d.changed.Has(idOf(clusterKind, d.namespace, d.cluster))
	// With no other change, the control plane is still needed to follow a Secret to it.
	if !differs && (!d.dataChanges || d.edit.After.ControlPlane != nil) {
		return nil
	}
	for id := range d.covered {
		if len(d.refusals[id]) > 0 {
			return nil
		}
	}
	if stop := d.generateBoth(ctx, old, next); stop != nil {
		if differs {
			d.edit.Others = append(d.edit.Others, *stop)
		}
		return nil
	}
	if !was {
		d.edit.After.ControlPlane = next.controlPlane
		return nil
	}
	return d.compareGenerated(old, next, sortedIDs(changed))
}

// generateBoth returns the change to report if either side gives no objects.
func (d *clusterDiff) generateBoth(ctx context.Context, old, next *generated) *forecast.Change {
	stop := func(effect forecast.Effect, what string, err error) *forecast.Change {
		if causes := causesOf(err); causes != nil {
			return &forecast.Change{Field: topologyField, Effect: effect, Why: what + forecast.Objections(causes)}
		}
		return &forecast.Change{Field: topologyField, Effect: effect, Why: what + err.Error()}
	}
	err := next.class.err
	if err != nil {
		return stop(forecast.NotJudged, "", err)
	}
	if next.cluster, err = next.class.Default(ctx, d.edit.After.Cluster); err != nil {
		return stop(forecast.Refused, "", err)
	}
	running := next.cluster.Spec.Topology.Version
	if old.class == nil {
		err = next.class.Admit(ctx, nil, nil, next.cluster)
	} else if err = old.generateOld(ctx, d.edit.Before.Cluster); err != nil {
		return stop(forecast.NotJudged, "before the change, ", err)
	} else {
		running, err = old.cluster.Spec.Topology.Version, next.class.Admit(ctx, old.class.Class, old.cluster, next.cluster)
	}
	if err != nil {
		return stop(forecast.Refused, "", err)
	}
	upgrades, err := next.class.Upgrades(ctx, running, next.cluster.Spec.Topology.Version)
	if err != nil {
		return stop(forecast.NotJudged, "", err)
	}
	if err = next.generate(ctx, running); err != nil {
		// Servers are upgraded first, so the failure may concern only the workers.
		if errServers := next.generate(ctx, next.cluster.Spec.Topology.Version); errServers != nil || old.class == nil {
			return stop(forecast.Blocks, "Cluster API could not apply it: ", cmp.Or(errServers, err))
		}
		d.edit.Others = append(d.edit.Others, *stop(forecast.Blocks, "Cluster API would stop after the servers: ", err))
		next.objects.MachineDeployments, next.objects.MachinePools = old.objects.MachineDeployments, old.objects.MachinePools
	}
	if len(upgrades) > 1 {
		next.controlPlane.Spec.Version = upgrades[0]
		d.add(topologyField+".version", forecast.Replaces,
			"once for each of "+strings.Join(upgrades, ", ")+"; the first is shown")
	}
	if findings := d.schemas.CheckSchema(ctx, manifest.Object{
		Unstructured: *next.objects.ControlPlane.Object,
	}); len(findings) > 0 {
		why := "in the generated control plane: " + findings[0].Message
		return &forecast.Change{Field: findings[0].Field, Effect: forecast.Refused, Why: why}
	}
	return nil
}

func (g *generated) generateOld(ctx context.Context, cluster *clusterv1.Cluster) (err error) {
	if g.class.err != nil {
		return g.class.err
	}
	if g.cluster, err = g.class.Default(ctx, cluster); err != nil {
		return err
	}
	return g.generate(ctx, g.cluster.Spec.Topology.Version)
}

// generate computes the Cluster's objects. It defaults the workers' templates, because Cluster API compares them as
// they are stored.
func (g *generated) generate(ctx context.Context, workersVersion string) (err error) {
	if g.objects, err = g.class.Generate(ctx, g.cluster, workersVersion); err != nil {
		return err
	}
	for _, workers := range g.objects.MachineDeployments {
		template, err := bootstrapTemplate(manifest.Object{Unstructured: *workers.BootstrapTemplate})
		if err == nil && template != nil {
			workers.BootstrapTemplate = &unstructured.Unstructured{}
			workers.BootstrapTemplate.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(template)
		}
		if err != nil {
			return err
		}
	}
	g.controlPlane = &controlplanev1.RKE2ControlPlane{}
	return manifest.Object{Unstructured: *g.objects.ControlPlane.Object}.Convert(scheme(), g.controlPlane)
}

// compareGenerated compares the generated objects, and applies the difference between the two control planes to the one
// that exists, if any.
func (d *clusterDiff) compareGenerated(old, next *generated, changed []manifest.ID) error {
	others := len(d.edit.Others)
	if fields := forecast.SpecDifferences(old.objects.ControlPlane.InfrastructureMachineTemplate,
		next.objects.ControlPlane.InfrastructureMachineTemplate); len(fields) > 0 {
		// Cluster API makes a template of a new name for any change to the spec.
		d.generatedTemplate = d.cluster + "-new"
		next.controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef.Name = d.generatedTemplate
		d.edit.TemplateChanges = forecast.Of(next.controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef.Kind, fields)
	}
	changes := d.updater(next.controlPlane).TopologyChanges(old.objects, next.objects)
	d.edit.Others = append(d.edit.Others, changes...)
	for _, name := range slices.Sorted(maps.Keys(next.objects.MachineDeployments)) {
		template := next.objects.MachineDeployments[name].BootstrapTemplate
		if was := old.objects.MachineDeployments[name]; was == nil ||
			len(forecast.SpecDifferences(was.BootstrapTemplate, template)) > 0 {
			d.refuseBootstrap("MachineDeployment "+name, manifest.Object{Unstructured: *template})
		}
	}
	if len(d.edit.Others) == others && reflect.DeepEqual(old.controlPlane.Spec, next.controlPlane.Spec) {
		const why = "Cluster API makes the same objects of it"
		for _, id := range changed {
			d.add(id.String(), forecast.Nothing, why)
		}
		if !reflect.DeepEqual(d.edit.Before.Cluster.Spec.Topology, d.edit.After.Cluster.Spec.Topology) {
			d.add(topologyField, forecast.Nothing, why)
		}
	}
	if pending := pendingTopology(d.edit.Before.Cluster); pending != nil {
		d.add(topologyField, forecast.NotJudged,
			"Cluster API has yet to apply an earlier change ("+pending.Reason+"), which may take effect with this one")
	}

	if d.edit.Before.ControlPlane == nil {
		d.edit.Before.ControlPlane, d.edit.After.ControlPlane = old.controlPlane, next.controlPlane
		return nil
	}
	was, errWas := json.Marshal(old.controlPlane)
	is, errIs := json.Marshal(next.controlPlane)
	patch, errPatch := jsonpatch.CreateMergePatch(was, is)
	text, errText := json.Marshal(d.edit.After.ControlPlane)
	text, err := jsonpatch.MergePatch(text, patch)
	d.edit.After.ControlPlane = &controlplanev1.RKE2ControlPlane{}
	return errors.Join(errWas, errIs, errPatch, errText, err, json.Unmarshal(text, d.edit.After.ControlPlane))
}

// bootstrapTemplate returns an RKE2ConfigTemplate with its defaults, or nil for any other kind.
func bootstrapTemplate(object manifest.Object) (*bootstrapv1.RKE2ConfigTemplate, error) {
	kind := bootstrapv1.GroupVersion.WithKind("RKE2ConfigTemplate")
	if !object.Is(kind.Group, kind.Kind) {
		return nil, nil
	}
	template := &bootstrapv1.RKE2ConfigTemplate{}
	err := object.Convert(scheme(), template)
	template.SetGroupVersionKind(kind)
	nodespec.Default(&template.Spec.Template.Spec)
	return template, err
}

// refuseBootstrap reports whether admission would refuse a template of workers, and adds the refusal if so.
func (d *clusterDiff) refuseBootstrap(name string, object manifest.Object) bool {
	template, err := bootstrapTemplate(object)
	if err != nil || template == nil || len(d.refusals[object.ID()]) > 0 {
		return false
	}
	_, errs := nodespec.Validate(&template.Spec.Template.Spec, d.namespace, field.NewPath("spec", "template", "spec"))
	if len(errs) > 0 {
		d.add(name, forecast.Refused, errs.ToAggregate().Error())
	}
	return len(errs) > 0
}
