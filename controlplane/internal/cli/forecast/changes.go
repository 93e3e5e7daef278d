package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

const (
	maxValueLength = 48
	unset          = "unset"
)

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
	{Field: "spec.maintenance.snapshots", Effect: Nothing, Why: "it governs Drover's snapshots"},
	{Field: "spec.maintenance.defragmentation", Effect: Nothing, Why: "it governs when members are defragmented"},
	{Field: "spec.restore", Effect: Nothing, Why: "it makes no new request"},
	{Field: "spec.rollout.after", Effect: Nothing, Why: "no server is older"},
	{Field: "spec.rollout.before", Effect: Nothing, Why: "no certificate is known to expire that soon"},
}

// steering holds the annotations that the controller obeys.
var steering = []Change{
	{Field: controlplanev1.LoadBalancerExclusionAnnotation, Effect: InPlace, Why: "it sets the Machines' pre-drain hook"},
	{Field: controlplanev1.LegacyAnnotation, Effect: Nothing, Why: "it decides how etcd members are judged and removed"},
	{Field: controlplanev1.SnapshotRequestAnnotation, Effect: Nothing, Why: "a new value asks for a snapshot"},
	{Field: clusterv1.PausedAnnotation, Effect: Nothing, Why: "it stops or resumes the controller"},
}

func (e Edit) changes(observed *state.ControlPlane) []Change {
	changes := []Change{{Field: "spec", Effect: Creates}}
	if e.Before.ControlPlane != nil {
		changes = slices.Concat([]Change{}, e.specChanges(plan.Assess(observed)), e.annotationChanges(), e.clusterChanges(observed))
	}
	for _, refusal := range e.Refusals {
		i := slices.IndexFunc(changes, func(c Change) bool { return c.Effect != Creates && overlap(c.Field, refusal.Field) })
		if i < 0 {
			i, changes = len(changes), append(changes, Change{Field: refusal.Field})
		}
		change, why := &changes[i], refusal.Message
		if change.Field != refusal.Field {
			why = refusal.Field + ": " + why
		}
		if change.Effect == Refused {
			why = change.Why + "; " + why
		}
		change.Effect, change.Why = Refused, why
	}
	if len(changes) == 0 {
		return []Change{}
	}
	return changes
}

func (e Edit) specChanges(v *plan.View) []Change {
	before, after := &e.Before.ControlPlane.Spec, &e.After.ControlPlane.Spec
	var changes []Change
	for _, field := range objects.Fields("spec", *before, *after) {
		change := effectOf(field, v)
		change.Field = field
		change.From, change.To = shortValues(field, before, after)
		changes = append(changes, change)
	}
	return changes
}

// effectOf goes by the servers, not by the previous spec: taking back a change that has not begun replaces nothing.
func effectOf(field string, v *plan.View) Change {
	if overlap(field, "spec.restore") && v.RestoreRequested() {
		if why := v.RestoreRefusal(); why != "" {
			return Change{Effect: Nothing, Why: "the controller will refuse it: " + why}
		}
		return Change{Effect: Restores, Why: "every later write is lost"}
	}
	staying, outdated := 0, 0
	for _, server := range v.Servers {
		if server.Deleting() {
			continue
		}
		staying++
		if slices.ContainsFunc(server.Outdated, func(reason string) bool { return overlap(field, reason) }) {
			outdated++
		}
	}
	if outdated > 0 {
		return Change{Effect: Replaces, Why: fmt.Sprintf("%d of %d", outdated, staying)}
	}
	if i := slices.IndexFunc(withoutRollout, func(c Change) bool { return overlap(field, c.Field) }); i >= 0 {
		return withoutRollout[i]
	}
	return Change{Effect: Nothing, Why: "no server differs from it in meaning"}
}

// overlap reports whether one of two paths lies within the other.
func overlap(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	rest, within := strings.CutPrefix(b, a)
	return within && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// shortValues gives nothing for lists, maps and long text, which the diff of the files shows better.
func shortValues[T any](field string, before, after *T) (from, to string) {
	value := func(spec *T) string {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
		if err != nil {
			return ""
		}
		found, _, _ := unstructured.NestedFieldNoCopy(fields, strings.Split(field, ".")[1:]...)
		switch found := found.(type) {
		case nil:
			return unset
		case string, bool, int64:
			if text := fmt.Sprint(found); len(text) <= maxValueLength && !strings.Contains(text, "\n") {
				return cmp.Or(text, unset)
			}
		}
		return ""
	}
	if from, to = value(before), value(after); from == "" || to == "" {
		return "", ""
	}
	return from, to
}

func (e Edit) annotationChanges() []Change {
	value := func(cp *controlplanev1.RKE2ControlPlane, key string) string {
		if text, ok := cp.Annotations[key]; ok {
			return strconv.Quote(text)
		}
		return unset
	}
	var changes []Change
	for _, change := range steering {
		if change.From, change.To = value(e.Before.ControlPlane, change.Field), value(e.After.ControlPlane, change.Field); change.From != change.To {
			change.Field = "metadata.annotations[" + change.Field + "]"
			changes = append(changes, change)
		}
	}
	return changes
}

// clusterChanges covers what the control plane takes from its Cluster. No webhook of ours stands before that.
func (e Edit) clusterChanges(observed *state.ControlPlane) []Change {
	before, after := &e.Before.Cluster.Spec, &e.After.Cluster.Spec
	why := "no server differs from it in meaning"
	if slices.ContainsFunc(observed.Machines, func(m state.Machine) bool { return len(m.Conflicts) > 0 }) {
		why = "the running servers keep their network, so no new one could join and none will be added or replaced"
	}
	var changes []Change
	for _, field := range objects.Fields("spec.clusterNetwork", before.ClusterNetwork, after.ClusterNetwork) {
		changes = append(changes, Change{Field: "Cluster " + field, Effect: Nothing, Why: why})
	}
	if was, is := before.ControlPlaneEndpoint, after.ControlPlaneEndpoint; was != is {
		changes = append(changes, Change{
			Field: "Cluster spec.controlPlaneEndpoint", Effect: Nothing,
			Why: "only later nodes get it; the running servers' certificates and the kubeconfig keep the old one",
		})
	}
	if was, is := ptr.Deref(before.Paused, false), ptr.Deref(after.Paused, false); was != is {
		changes = append(changes, Change{
			Field: "Cluster spec.paused", From: strconv.FormatBool(was), To: strconv.FormatBool(is), Effect: Nothing, Why: "it stops or resumes the controller",
		})
	}
	return changes
}
