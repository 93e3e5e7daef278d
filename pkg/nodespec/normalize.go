// Package nodespec defaults, checks and compares the parts of the API that describe a node.
package nodespec

import (
	"encoding/json"
	"reflect"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/userdata"
)

// MaxRunningSpec is the largest spec, as JSON, that an RKE2Config keeps in its RunningSpecAnnotation.
const MaxRunningSpec = 192 << 10

// Default fills in what admission adds to a spec.
func Default(spec *bootstrapv1.RKE2ConfigSpec) {
	if spec.AgentConfig.Format == "" {
		spec.AgentConfig.Format = bootstrapv1.CloudConfig
	}
}

// Normalize returns a copy in which unset, empty and default are the same, for comparison by meaning.
func Normalize(spec bootstrapv1.RKE2ConfigSpec) bootstrapv1.RKE2ConfigSpec {
	out := spec.DeepCopy()
	Default(out)
	normalizeData(out.AgentConfig.AdditionalUserData.Data)
	normalizeJSON(out.AgentConfig.ExtraConfig)
	clearEmpty(reflect.ValueOf(out).Elem())
	return *out
}

// NormalizeServer is Normalize for a serverConfig.
func NormalizeServer(server controlplanev1.ServerConfig) controlplanev1.ServerConfig {
	out := server.DeepCopy()
	normalizeJSON(out.ExtraConfig)
	clearEmpty(reflect.ValueOf(out).Elem())
	return *out
}

// normalizeData undoes the differences between what a user wrote and what CAPRKE2 stored for it:
// it dropped the keys that have no effect, and laid out lists and mappings anew.
func normalizeData(data map[string]string) {
	for key, text := range data {
		written, err := userdata.Additional{Data: map[string]string{key: text}}.Modules()
		var modules map[string]any
		if err != nil || yaml.Unmarshal(written, &modules) != nil {
			continue
		}
		if value, kept := modules[key]; !kept {
			delete(data, key)
		} else if canonical, err := json.Marshal(value); err == nil {
			data[key] = string(canonical)
		}
	}
}

func normalizeJSON(values map[string]apiextensionsv1.JSON) {
	for key, value := range values {
		var decoded any
		if json.Unmarshal(value.Raw, &decoded) != nil {
			continue
		}
		if canonical, err := json.Marshal(decoded); err == nil {
			values[key] = apiextensionsv1.JSON{Raw: canonical}
		}
	}
}

// clearEmpty sets every empty list, empty map and pointer to nothing to nil.
// Items stay, even empty ones: a mirror without endpoints still means something.
func clearEmpty(v reflect.Value) {
	switch v.Kind() { // Scalars have one form.
	case reflect.Struct:
		for _, field := range v.Fields() {
			clearEmpty(field)
		}
	case reflect.Pointer:
		if clearEmpty(v.Elem()); !v.IsNil() && v.Elem().IsZero() {
			v.SetZero()
		}
	case reflect.Slice:
		for i := range v.Len() {
			clearEmpty(v.Index(i))
		}
		if v.Len() == 0 {
			v.SetZero()
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			item := reflect.New(v.Type().Elem()).Elem()
			item.Set(v.MapIndex(key))
			clearEmpty(item)
			v.SetMapIndex(key, item)
		}
		if v.Len() == 0 {
			v.SetZero()
		}
	}
}
