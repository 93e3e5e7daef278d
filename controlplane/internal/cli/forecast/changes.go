package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

const templateField = "spec.machineTemplate.spec.infrastructureRef"

// withoutRollout gives the effect of each field that can change without making a server outdated.
var withoutRollout = []Change{
	{Field: "spec.replicas", Effect: Scales},
	{Field: "spec.machineTemplate.metadata", Effect: InPlace},
	{Field: "spec.machineTemplate.spec.deletion", Effect: InPlace},
	{Field: "spec.machineTemplate.spec.readinessGates", Effect: InPlace},
	{Field: "spec.machineTemplate.spec.taints", Effect: InPlace},
	{Field: "spec.machineNaming", Effect: Nothing, Why: "it names later Machines"},
	{Field: "spec.registrationMethod", Effect: Nothing, Why: "it applies to nodes that join later"},
	{Field: "spec.registrationAddress", Effect: Nothing, Why: "it applies to nodes that join later"},
	{Field: "spec.rolloutStrategy", Effect: Nothing, Why: "it governs how servers are replaced"},
	{Field: "spec.remediationStrategy", Effect: Nothing, Why: "it governs repairs"},
	{Field: "spec.maintenance.windows", Effect: Nothing, Why: "it governs when servers are disturbed"},
	{Field: "spec.maintenance.inPlace", Effect: Nothing, Why: "it governs whether nodes are updated or replaced"},
	{Field: "spec.maintenance.snapshots", Effect: Nothing, Why: "it governs Drover's snapshots"},
	{Field: "spec.maintenance.defragmentation", Effect: Nothing, Why: "it governs when members are defragmented"},
	{Field: "spec.restore", Effect: Nothing, Why: "it makes no new request"},
	{Field: "spec.rollout.after", Effect: Nothing, Why: "no server is older"},
	{Field: "spec.rollout.before", Effect: Nothing, Why: "no certificate is known to expire that soon"},
}

// controllerAnnotations holds the annotations that the controller obeys.
var controllerAnnotations = rules{
	{Field: controlplanev1.LoadBalancerExclusionAnnotation, Effect: InPlace, Why: "it sets the Machines' pre-drain hook"},
	{Field: controlplanev1.LegacyAnnotation, Effect: Nothing, Why: "it decides how etcd members are judged and removed"},
	{Field: controlplanev1.SnapshotRequestAnnotation, Effect: Nothing, Why: "a new value asks for a snapshot"},
	{Field: controlplanev1.RolloutHoldAnnotation, Effect: Nothing, Why: "it holds or resumes rollouts"},
	{Field: clusterv1.PausedAnnotation, Effect: Nothing, Why: "it stops or resumes the controller"},
}

func (e Edit) changes(observed *state.ControlPlane) []Change {
	changes := []Change{{Field: "spec", Effect: Creates}}
	if e.Before.ControlPlane != nil {
		metadata := metadataChanges(
			&e.Before.ControlPlane.ObjectMeta, &e.After.ControlPlane.ObjectMeta, controllerAnnotations,
		)
		changes = append(e.specChanges(plan.Assess(observed)), metadata...)
	}
	for _, refusal := range e.Refusals {
		i := slices.IndexFunc(changes, func(c Change) bool {
			return c.Effect != Creates && refusal.Field != "" && overlap(c.Field, refusal.Field)
		})
		if i < 0 {
			i, changes = len(changes), append(changes, Change{Field: cmp.Or(refusal.Field, "spec")})
		}
		change, why := &changes[i], refusal.Message
		if refusal.Field != "" && change.Field != refusal.Field {
			why = refusal.Field + ": " + why
		}
		if change.Effect == Refused {
			why = change.Why + "; " + why
		}
		change.Effect, change.Why = Refused, why
	}
	return append(append([]Change{}, changes...), e.otherChanges(observed)...)
}

func (e Edit) specChanges(v *plan.View) []Change {
	before, after := &e.Before.ControlPlane.Spec, &e.After.ControlPlane.Spec
	value := func(spec *controlplanev1.RKE2ControlPlaneSpec, field string) any {
		found, _, _ := unstructured.NestedFieldNoCopy(fieldsOf(spec), strings.Split(field, ".")[1:]...)
		return found
	}
	var changes []Change
	for _, field := range objects.Fields("spec", *before, *after) {
		change := effectOf(field, v)
		if field == templateField+".name" && len(e.TemplateChanges) > 0 {
			changes = append(changes, rules{{Effect: change.Effect, Why: change.Why}}.judge(e.TemplateChanges)...)
			continue
		}
		change.Field = field
		change.From, change.To = shortValues(field, value(before, field), value(after, field))
		changes = append(changes, change)
	}
	return changes
}

// rolloutOf says what becomes of outdated servers, which share counts.
func rolloutOf(v *plan.View, outdated []*plan.Server, share string) Change {
	i := slices.IndexFunc(outdated, func(s *plan.Server) bool { return !v.GoesInPlace(s) })
	switch policy := v.Spec.Maintenance.InPlace; {
	case policy == "":
		return Change{Effect: Replaces, Why: share}
	case i < 0:
		return Change{Effect: Updates, Why: share}
	case policy == controlplanev1.RequireInPlace:
		return Change{Effect: Blocks, Why: "no server may be replaced, and " + v.WhyReplaced(outdated[i])}
	}
	return Change{Effect: Replaces, Why: share + ", as " + v.WhyReplaced(outdated[i])}
}

// effectOf returns the effect of a change to a field. It compares with the servers and not with the previous spec,
// because reverting a change that has not begun replaces nothing.
func effectOf(field string, v *plan.View) Change {
	if overlap(field, "spec.restore") && v.RestoreRequested() {
		if why := v.RestoreRefusal(); why != "" {
			return Change{Effect: Nothing, Why: "the controller will refuse it: " + why}
		}
		return Change{Effect: Restores, Why: "every later write is lost"}
	}
	staying := slices.DeleteFunc(slices.Clone(v.Servers), func(s *plan.Server) bool { return s.Deleting() })
	outdated := slices.DeleteFunc(slices.Clone(staying), func(s *plan.Server) bool {
		return !slices.ContainsFunc(s.Outdated, func(reason string) bool { return overlap(field, reason) })
	})
	if len(outdated) > 0 {
		return rolloutOf(v, outdated, fmt.Sprintf("%d of %d", len(outdated), len(staying)))
	}
	if i := slices.IndexFunc(withoutRollout, func(c Change) bool { return overlap(field, c.Field) }); i >= 0 {
		return withoutRollout[i]
	}
	return Change{Effect: Nothing, Why: "no server differs from it in meaning"}
}

// otherChanges returns the changes to other objects, and marks a change of the Cluster's network as blocking if a new
// server could not join the running ones. No webhook checks that change.
func (e Edit) otherChanges(observed *state.ControlPlane) []Change {
	changes := slices.Clone(e.Others)
	if !slices.ContainsFunc(observed.Machines, func(m state.Machine) bool { return len(m.Conflicts) > 0 }) {
		return changes
	}
	for i, change := range changes {
		if within(change.Field, "Cluster spec.clusterNetwork.pods") ||
			within(change.Field, "Cluster spec.clusterNetwork.services") {
			changes[i].Effect = Blocks
			changes[i].Why = "the running servers keep their network, so no new one could join, " +
				"and none will be replaced or repaired"
		}
	}
	return changes
}

// Objections gives admission's reasons for a refusal on one line.
func Objections(causes []metav1.StatusCause) string {
	texts := make([]string, len(causes))
	for i, cause := range causes {
		texts[i] = strings.TrimPrefix(cause.Field+": "+cause.Message, ": ")
	}
	// Some causes come in map order, and equal results must give equal text.
	slices.Sort(texts)
	return strings.Join(texts, "; ")
}
