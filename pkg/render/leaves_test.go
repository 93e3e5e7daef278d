package render_test

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

// nodeFields is every field of the API that describes a node.
type nodeFields struct {
	bootstrapv1.RKE2ConfigSpec

	Server    controlplanev1.ServerConfig `json:"serverConfig"`
	Manifests corev1.ObjectReference      `json:"manifestsConfigMapReference"`
}

func (f nodeFields) input(role render.Role, format bootstrapv1.Format) render.Input {
	in := minimal(role)
	in.Spec, in.Server, in.Manifests = f.RKE2ConfigSpec, f.Server, f.Manifests
	if in.Spec.AgentConfig.Format == "" {
		in.Spec.AgentConfig.Format = format
	}
	return in
}

// leaf is one scalar field, found by reflection so that a new field is tested without anyone remembering to.
type leaf struct {
	// path has [] for the items of a list and {} for the values of a map.
	path string
	kind reflect.Type
	// reach makes the way to the field, and edits it.
	reach func(root reflect.Value, edit func(reflect.Value))
}

// with returns fields that hold value at the leaf, and what its surroundings require. A nil value leaves it unset.
func (l leaf) with(value any) nodeFields {
	var fields nodeFields
	l.reach(reflect.ValueOf(&fields).Elem(), func(v reflect.Value) {
		if value != nil {
			v.Set(reflect.ValueOf(value).Convert(v.Type()))
		}
	})
	return fields
}

var required = map[reflect.Type]any{
	reflect.TypeFor[bootstrapv1.File]():         bootstrapv1.File{Path: "/file", Content: "aGk="},
	reflect.TypeFor[bootstrapv1.KeyReference](): bootstrapv1.KeyReference{Name: "object", Key: "ca.crt"},
	reflect.TypeFor[corev1.ObjectReference]():   corev1.ObjectReference{Name: "object"},
	reflect.TypeFor[apiextensionsv1.JSON]():     apiextensionsv1.JSON{Raw: []byte("0")},
}

func leaves() []leaf {
	return leavesOf(leaf{kind: reflect.TypeFor[nodeFields](), reach: func(root reflect.Value, edit func(reflect.Value)) { edit(root) }})
}

func leavesOf(parent leaf) []leaf {
	below := func(suffix string, kind reflect.Type, step func(v reflect.Value, edit func(reflect.Value))) []leaf {
		return leavesOf(leaf{path: strings.TrimPrefix(parent.path+suffix, "."), kind: kind, reach: func(root reflect.Value, edit func(reflect.Value)) {
			parent.reach(root, func(v reflect.Value) {
				step(v, func(child reflect.Value) {
					if start, ok := required[kind]; ok {
						child.Set(reflect.ValueOf(start))
					}
					edit(child)
				})
			})
		}})
	}
	switch kind := parent.kind; {
	case kind.Kind() == reflect.Pointer && kind.Elem().Kind() == reflect.Struct:
		return below("", kind.Elem(), func(v reflect.Value, edit func(reflect.Value)) {
			v.Set(reflect.New(kind.Elem()))
			edit(v.Elem())
		})
	case kind.Kind() == reflect.Slice:
		return below("[]", kind.Elem(), func(v reflect.Value, edit func(reflect.Value)) {
			v.Set(reflect.MakeSlice(kind, 1, 1))
			edit(v.Index(0))
		})
	case kind.Kind() == reflect.Map:
		return below("{}", kind.Elem(), func(v reflect.Value, edit func(reflect.Value)) {
			item := reflect.New(kind.Elem()).Elem()
			edit(item)
			v.Set(reflect.MakeMap(kind))
			v.SetMapIndex(reflect.ValueOf("key"), item)
		})
	case kind.Kind() == reflect.Struct && kind != reflect.TypeFor[apiextensionsv1.JSON]():
		var all []leaf
		for field := range kind.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			all = append(all, below(strings.TrimSuffix("."+name, "."), field.Type, func(v reflect.Value, edit func(reflect.Value)) {
				edit(v.FieldByIndex(field.Index))
			})...)
		}
		return all
	default:
		return []leaf{parent}
	}
}
