package nodespec

import (
	"cmp"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// References returns the object references that a spec sets, by their paths.
func References(spec any, at *field.Path) map[string]corev1.ObjectReference {
	found := map[string]corev1.ObjectReference{}
	eachReference(reflect.ValueOf(spec), at, func(path string, ref corev1.ObjectReference) string {
		found[path] = ref
		return ref.Namespace
	})
	return found
}

// SpellNamespacesLike edits a spec so that it names or leaves out its own namespace wherever the model does.
func SpellNamespacesLike[T any](spec, model *T, own string) {
	at := field.NewPath("spec")
	models := References(model, at)
	eachReference(reflect.ValueOf(spec), at, func(path string, ref corev1.ObjectReference) string {
		if other, ok := models[path]; ok && cmp.Or(other.Namespace, own) == cmp.Or(ref.Namespace, own) {
			return other.Namespace
		}
		return ref.Namespace
	})
}

// eachReference gives each reference the namespace that visit returns, and reports whether it changed any. It writes
// nothing otherwise, so it can read a shared object.
func eachReference(v reflect.Value, at *field.Path, visit func(string, corev1.ObjectReference) string) (changed bool) {
	if !v.IsValid() || v.IsZero() {
		return false
	}
	v = reflect.Indirect(v)
	if ref, ok := reflect.TypeAssert[corev1.ObjectReference](v); ok {
		namespace := visit(at.String(), ref)
		if changed = namespace != ref.Namespace; changed {
			v.FieldByName("Namespace").SetString(namespace)
		}
		return changed
	}
	switch v.Kind() { // No list holds a reference.
	case reflect.Struct:
		for member, value := range v.Fields() {
			below := at
			if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); name != "" {
				below = at.Child(name)
			}
			changed = member.IsExported() && eachReference(value, below, visit) || changed
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			item := reflect.New(v.Type().Elem()).Elem()
			item.Set(v.MapIndex(key))
			if eachReference(item, at.Key(key.String()), visit) {
				v.SetMapIndex(key, item)
				changed = true
			}
		}
	}
	return changed
}
