package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	maxValueLength = 48
	unset          = "unset"
)

// rules gives the effect of a change to each field, or to anything within it. The first rule that matches counts,
// and a field without one is not judged.
type rules []Change

func (r rules) judge(changes []Change) []Change {
	for i := range changes {
		change := &changes[i]
		change.Effect = NotJudged
		if i := slices.IndexFunc(r, func(rule Change) bool { return within(change.Field, rule.Field) }); i >= 0 {
			change.Effect, change.Why = r[i].Effect, r[i].Why
		}
	}
	return changes
}

// within reports whether a path is another, or lies below it. Everything lies below "".
func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// overlap reports whether one of two paths lies within the other.
func overlap(a, b string) bool {
	return within(a, b) || within(b, a)
}

// fieldsOf returns an API struct as JSON values. The conversion cannot fail for such a struct.
func fieldsOf[T any](value *T) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
	return fields
}

// differences lists the fields in which two JSON values differ, with no effect yet. A list counts as one field.
func differences(path string, before, after any) []Change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	was, wasMap := before.(map[string]any)
	is, isMap := after.(map[string]any)
	if wasMap != (before != nil) || isMap != (after != nil) || len(was)+len(is) == 0 {
		from, to := shortValues(path, before, after)
		return []Change{{Field: path, From: from, To: to}}
	}
	var changes []Change
	for _, key := range sets.List(sets.KeySet(was).Union(sets.KeySet(is))) {
		changes = append(changes, differences(path+"."+key, was[key], is[key])...)
	}
	return changes
}

// shortValues formats two values of a field for display. It returns nothing for credentials, and for maps, long text
// and most lists, which the diff of the files shows better.
func shortValues(field string, before, after any) (from, to string) {
	if from, to = short(before), short(after); from == "" || to == "" || credentialField.MatchString(field) {
		return "", ""
	}
	return from, to
}

func short(value any) string {
	var text string
	switch value := value.(type) {
	case nil:
	case string, bool, int64:
		text = fmt.Sprint(value)
	case []any:
		// Only names and addresses are shown, not commands or flags.
		words := make([]string, len(value))
		for i, item := range value {
			if words[i], _ = item.(string); words[i] == "" || strings.ContainsAny(words[i], " =") {
				return ""
			}
		}
		text = strings.Join(words, ",")
	default:
		return ""
	}
	if len(text) > maxValueLength || strings.Contains(text, "\n") || maskCredentials(text) != text {
		return ""
	}
	return cmp.Or(text, unset)
}

// metadataChanges judges labels and annotations. Cluster API and its providers obey keys in their own domain, so
// those are not judged unless a rule names them.
func metadataChanges(before, after *metav1.ObjectMeta, known rules) []Change {
	var changes []Change
	compare := func(field string, was, is map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(sets.KeySet(was).Union(sets.KeySet(is)))) {
			change := Change{Field: field + "[" + key + "]", Effect: Nothing, Why: "it touches no machine"}
			from, to := quoted(was, key), quoted(is, key)
			if from == to || isBookkeeping(key) {
				continue
			}
			change.From, change.To = shortValues(change.Field, from, to)
			if i := slices.IndexFunc(known, func(rule Change) bool { return rule.Field == key }); i >= 0 {
				change.Effect, change.Why = known[i].Effect, known[i].Why
			} else if strings.Contains(key, "cluster.x-k8s.io/") {
				change.Effect, change.Why = NotJudged, "a controller may act on it"
			}
			changes = append(changes, change)
		}
	}
	compare("metadata.labels", before.Labels, after.Labels)
	compare("metadata.annotations", before.Annotations, after.Annotations)
	return changes
}

func quoted(values map[string]string, key string) string {
	if text, ok := values[key]; ok {
		return strconv.Quote(text)
	}
	return unset
}

// bookkeeping holds the prefixes of annotations that only record how an object was written, or what it came from.
var bookkeeping = []string{
	corev1.LastAppliedConfigAnnotation, "cluster.x-k8s.io/cloned-from-", "cluster.x-k8s.io/conversion-data",
	"v1beta1.rke2.controlplane.cluster.x-k8s.io/", "rke2.controlplane.cluster.x-k8s.io/v1beta1-fields",
}

func isBookkeeping(key string) bool {
	return slices.ContainsFunc(bookkeeping, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Of puts the name of an object before the field of each change.
func Of(object string, changes []Change) []Change {
	for i := range changes {
		changes[i].Field = strings.TrimSpace(object + " " + changes[i].Field)
	}
	return changes
}
