package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

// Object is an object of any kind, and where it was read.
type Object struct {
	unstructured.Unstructured

	file     string
	position position
}

// Fault returns an error about a field of the object. If the field
// still holds a ${VARIABLE}, that is the cause, and the message says so instead.
func (o Object) Fault(path, message string) Finding {
	if name := o.unfilled(path); name != "" {
		message = unfilledMessage(name)
	}
	return o.finding(path, message)
}

// Undecodable returns the error for an object that does not fit its Go type, at the field that does not.
func (o Object) Undecodable(err error) Finding {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return o.Fault(mismatch.Field, fmt.Sprintf("must be of type %s, not %s", mismatch.Type.Kind(), mismatch.Value))
	}
	return o.Fault("", err.Error())
}

// Unknown returns the error for a field that the object's kind does not have.
func (o Object) Unknown(path string) Finding { return o.finding(path, "unknown field") }

// Warning returns an admission warning, which by convention starts with its field's path and a colon.
func (o Object) Warning(text string) Finding {
	path, message, ok := strings.Cut(text, ": ")
	if !ok || strings.Contains(path, " ") {
		path, message = "", text
	}
	finding := o.finding(path, message)
	finding.Warning = true
	return finding
}

func (o Object) finding(path, message string) Finding {
	name := o.GetKind() + "/" + cmp.Or(o.GetName(), o.GetGenerateName())
	return Finding{File: o.file, Line: o.position.lineOf(path), Object: name, Field: path, Message: message}
}

// unfilled returns the variable in the one-line string at path. A variable in longer text is ignored, since it may well
// be a script's own.
func (o Object) unfilled(path string) (name string) {
	edit(o.Object, flat(path), func(value any) any {
		if text, ok := value.(string); ok && !strings.Contains(strings.TrimSpace(text), "\n") {
			name = variable.FindString(text)
		}
		return value
	})
	return name
}

// Clear sets the field at path to null.
func (o Object) Clear(path string) {
	edit(o.Object, flat(path), func(any) any { return nil })
}

// edit replaces the value at path, if there is one. A key may itself hold dots.
func edit(value any, path string, change func(any) any) any {
	if path == "" {
		return change(value)
	}
	switch v := value.(type) {
	case []any:
		index, rest, _ := strings.Cut(path, ".")
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(v) {
			v[i] = edit(v[i], rest, change)
		}
	case map[string]any:
		for key, child := range v {
			if rest, ok := strings.CutPrefix(path+".", key+"."); ok {
				v[key] = edit(child, strings.TrimSuffix(rest, "."), change)
			}
		}
	}
	return value
}

// RepeatedKeys returns an error for each key that the file gives twice, of which only the last would count.
func (o Object) RepeatedKeys() []Finding {
	if o.position.document == nil || !o.position.repeatsKeys {
		return nil
	}
	var findings []Finding
	_, node := o.position.find("")
	repeatedKeys(node, nil, func(at *field.Path, key *yamlv3.Node) {
		finding := o.finding(at.String(), "is given twice")
		finding.Line = o.position.first + key.Line - 1
		findings = append(findings, finding)
	})
	return findings
}

// Encrypted reports whether SOPS has encrypted the object, or a file that a Secret was generated from.
func (o Object) Encrypted() bool {
	if _, found, _ := unstructured.NestedFieldNoCopy(o.Object, "sops", "mac"); found {
		return true
	}
	var secret corev1.Secret
	if !o.Is(corev1.GroupName, "Secret") || o.Decode(&secret) != nil {
		return false
	}
	values := slices.Collect(maps.Values(secret.StringData))
	for _, value := range secret.Data {
		values = append(values, string(value))
	}
	return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "ENC[AES256_GCM,") })
}

// ID names an object in a cluster, whatever its API version.
type ID struct {
	schema.GroupKind
	types.NamespacedName
}

func (id ID) String() string {
	return id.Kind + " " + strings.TrimPrefix(id.NamespacedName.String(), "/")
}

// ID returns the object's name in a cluster.
func (o Object) ID() ID {
	name := types.NamespacedName{Namespace: o.GetNamespace(), Name: cmp.Or(o.GetName(), o.GetGenerateName())}
	return ID{GroupKind: o.GroupVersionKind().GroupKind(), NamespacedName: name}
}

// Conflicts returns a warning for each object that an earlier one of the same name differs from.
func Conflicts(objects []Object) []Finding {
	var findings []Finding
	seen := map[ID]Object{}
	for _, object := range objects {
		earlier, again := seen[object.ID()]
		if again && object.GetName() != "" && !reflect.DeepEqual(earlier.Object, object.Object) {
			findings = append(findings, object.Warning(earlier.finding("", "").place()+" holds another object of this name"))
		}
		seen[object.ID()] = object
	}
	return findings
}

// Decode fills into from the object's fields, and passes over those that it lacks.
func (o Object) Decode(into any) error {
	data, err := json.Marshal(o.Object)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, into)
}

// Convert fills hub from the object, which may be of an older version that scheme knows.
func (o Object) Convert(scheme *runtime.Scheme, hub runtime.Object) error {
	kinds, _, err := scheme.ObjectKinds(hub)
	if err != nil {
		return err
	}
	if kinds[0] == o.GroupVersionKind() {
		return o.Decode(hub)
	}
	older, err := scheme.New(o.GroupVersionKind())
	if err != nil {
		return err
	}
	spoke, isSpoke := older.(conversion.Convertible)
	target, isHub := hub.(conversion.Hub)
	if !isSpoke || !isHub {
		return fmt.Errorf("%s cannot be converted to %s", o.GetAPIVersion(), kinds[0].GroupVersion())
	}
	if err := o.Decode(spoke); err != nil {
		return err
	}
	return spoke.ConvertTo(target)
}

// Is reports whether the object is of the given kind, in any version.
func (o Object) Is(group, kind string) bool {
	return o.GroupVersionKind().GroupKind() == schema.GroupKind{Group: group, Kind: kind}
}
