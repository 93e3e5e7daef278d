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
func (j *judgement) followTopology(ctx context.Context) error {
	before, after := j.edit.Before.Cluster, j.edit.After.Cluster
	was, is := before != nil && before.Spec.Topology.IsDefined(), after != nil && after.Spec.Topology.IsDefined()
	if !was && !is {
		return nil
	} else if before != nil && was != is {
		j.add(topologyField, forecast.NotJudged, "it is added to a Cluster that exists, or taken away")
		return nil
	}
	old, next := &generated{}, &generated{class: j.after.class(ctx, after.GetClassKey())}
	j.covered = j.covered.Union(next.class.madeOf)
	inputs := next.class.madeOf
	if was {
		old.class = j.before.class(ctx, before.GetClassKey())
		inputs = inputs.Union(old.class.madeOf)
		j.covered = j.covered.Union(inputs)
	}
	changed := j.changed.Intersection(inputs)
	// A patch may read any part of its Cluster.
	differs := len(changed) > 0 || j.changed.Has(idOf(clusterKind, j.namespace, j.cluster))
	// With no other change, the control plane is still needed to follow a Secret to it.
	if !differs && (!j.dataChanges || j.edit.After.ControlPlane != nil) {
		return nil
	}
	for id := range j.covered {
		if len(j.refusals[id]) > 0 {
			return nil
		}
	}
	if stop := j.generateBoth(ctx, old, next); stop != nil {
		if differs {
			j.edit.Others = append(j.edit.Others, *stop)
		}
		return nil
	}
	if !was {
		j.edit.After.ControlPlane = next.controlPlane
		return nil
	}
	return j.compareGenerated(old, next, sortedIDs(changed))
}

// generateBoth returns the change to report if either side gives no objects.
func (j *judgement) generateBoth(ctx context.Context, old, next *generated) *forecast.Change {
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
	if next.cluster, err = next.class.Default(ctx, j.edit.After.Cluster); err != nil {
		return stop(forecast.Refused, "", err)
	}
	running := next.cluster.Spec.Topology.Version
	if old.class == nil {
		err = next.class.Admit(ctx, nil, nil, next.cluster)
	} else if err = old.generateOld(ctx, j.edit.Before.Cluster); err != nil {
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
		// The servers' turn comes first, so it may be only the workers that cannot follow.
		if errServers := next.generate(ctx, next.cluster.Spec.Topology.Version); errServers != nil || old.class == nil {
			return stop(forecast.Blocks, "Cluster API could not apply it: ", cmp.Or(errServers, err))
		}
		j.edit.Others = append(j.edit.Others, *stop(forecast.Blocks, "Cluster API would stop after the servers: ", err))
		next.objects.MachineDeployments, next.objects.MachinePools = old.objects.MachineDeployments, old.objects.MachinePools
	}
	if len(upgrades) > 1 {
		next.controlPlane.Spec.Version = upgrades[0]
		j.add(topologyField+".version", forecast.Replaces, "once for each of "+strings.Join(upgrades, ", ")+"; the first is shown")
	}
	if findings := j.schemas.CheckSchema(ctx, manifest.Object{Unstructured: *next.objects.ControlPlane.Object}); len(findings) > 0 {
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

// generate also gives the workers' templates the form in which they are stored, by which Cluster API compares them.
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

// compareGenerated carries the difference between the generated control planes over to the one that exists, if any.
func (j *judgement) compareGenerated(old, next *generated, changed []manifest.ID) error {
	others := len(j.edit.Others)
	if fields := forecast.SpecDifferences(old.objects.ControlPlane.InfrastructureMachineTemplate,
		next.objects.ControlPlane.InfrastructureMachineTemplate); len(fields) > 0 {
		// Cluster API makes a template of a new name for any change to the spec.
		j.generatedTemplate = j.cluster + "-new"
		next.controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef.Name = j.generatedTemplate
		j.edit.TemplateChanges = forecast.Of(next.controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef.Kind, fields)
	}
	changes := forecast.TopologyChanges(old.objects, next.objects)
	j.edit.Others = append(j.edit.Others, changes...)
	for _, name := range slices.Sorted(maps.Keys(next.objects.MachineDeployments)) {
		template := next.objects.MachineDeployments[name].BootstrapTemplate
		if was := old.objects.MachineDeployments[name]; was == nil || len(forecast.SpecDifferences(was.BootstrapTemplate, template)) > 0 {
			j.refuseBootstrap("MachineDeployment "+name, manifest.Object{Unstructured: *template})
		}
	}
	if len(j.edit.Others) == others && reflect.DeepEqual(old.controlPlane.Spec, next.controlPlane.Spec) {
		const why = "Cluster API makes the same objects of it"
		for _, id := range changed {
			j.add(id.String(), forecast.Nothing, why)
		}
		if !reflect.DeepEqual(j.edit.Before.Cluster.Spec.Topology, j.edit.After.Cluster.Spec.Topology) {
			j.add(topologyField, forecast.Nothing, why)
		}
	}
	if pending := pendingTopology(j.edit.Before.Cluster); pending != nil {
		j.add(topologyField, forecast.NotJudged,
			"Cluster API has yet to apply an earlier change ("+pending.Reason+"), which may take effect with this one")
	}

	if j.edit.Before.ControlPlane == nil {
		j.edit.Before.ControlPlane, j.edit.After.ControlPlane = old.controlPlane, next.controlPlane
		return nil
	}
	was, errWas := json.Marshal(old.controlPlane)
	is, errIs := json.Marshal(next.controlPlane)
	patch, errPatch := jsonpatch.CreateMergePatch(was, is)
	text, errText := json.Marshal(j.edit.After.ControlPlane)
	text, err := jsonpatch.MergePatch(text, patch)
	j.edit.After.ControlPlane = &controlplanev1.RKE2ControlPlane{}
	return errors.Join(errWas, errIs, errPatch, errText, err, json.Unmarshal(text, j.edit.After.ControlPlane))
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
func (j *judgement) refuseBootstrap(name string, object manifest.Object) bool {
	template, err := bootstrapTemplate(object)
	if err != nil || template == nil || len(j.refusals[object.ID()]) > 0 {
		return false
	}
	_, errs := nodespec.Validate(&template.Spec.Template.Spec, j.namespace, field.NewPath("spec", "template", "spec"))
	if len(errs) > 0 {
		j.add(name, forecast.Refused, errs.ToAggregate().Error())
	}
	return len(errs) > 0
}
