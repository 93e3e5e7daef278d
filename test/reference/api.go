package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/drover-capi/drover/config"
)

type schema = apiextensionsv1.JSONSchemaProps

const apiIntroduction = `# API reference

These are the fields of v1beta2, the stored version. [Install](install.md#api-versions) lists how v1beta1 differs.

Of a *reference*, only ` + "`name` and `namespace`" + ` are read. A *component* has the fields of
` + "`agentConfig.kubeProxy`" + `. *Metadata* has labels and annotations. Conditions, readiness gates and taints have the
fields that Cluster API gives them.
`

func apiPage() (string, error) {
	crds, err := config.CRDs()
	if err != nil {
		return "", err
	}
	kinds := map[string]schema{}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if version.Storage {
				kinds[crd.Spec.Names.Kind] = *version.Schema.OpenAPIV3Schema
			}
		}
	}
	nodeSpec, planeSpec := kinds["RKE2Config"].Properties["spec"], kinds["RKE2ControlPlane"].Properties["spec"]
	for name := range nodeSpec.Properties {
		delete(planeSpec.Properties, name)
	}

	page := &strings.Builder{}
	page.WriteString(apiIntroduction)
	for _, section := range []struct{ kind, note string }{
		{"RKE2Config", ""},
		{"RKE2ControlPlane", "Its spec has every field of an RKE2Config's, and those below."},
		{"RKE2ConfigTemplate", "`spec.template.spec` is the spec of an RKE2Config."},
		{"RKE2ControlPlaneTemplate", "`spec.template.spec` is the spec of an RKE2ControlPlane without `replicas` and `version`, " +
			"and `spec.template.metadata` holds its labels and annotations."},
	} {
		kind := kinds[section.kind]
		fmt.Fprintf(page, "\n## %s\n\n%s\n", section.kind, oneLine(kind.Description+" "+section.note))
		if strings.HasSuffix(section.kind, "Template") {
			continue
		}
		for _, part := range []string{"spec", "status"} {
			fmt.Fprintf(page, "\n### %s %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", section.kind, part)
			writeFields(page, "", kind.Properties[part])
		}
	}
	return page.String(), nil
}

func writeFields(page *strings.Builder, prefix string, parent schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field := parent.Properties[name]
		element, container, suffix := elementOf(field)
		kind, named := typeName(element)
		if slices.Contains(parent.Required, name) {
			kind += ", required"
		}
		meaning := strings.TrimPrefix(oneLine(field.Description), name+" ")
		fmt.Fprintf(page, "| `%s%s` | %s%s | %s |\n", prefix, name, container, kind, strings.ReplaceAll(meaning, "|", `\|`))
		if !named || name == "kubeProxy" {
			writeFields(page, prefix+name+suffix+".", element)
		}
	}
}

// elementOf looks inside a list or a map.
func elementOf(field schema) (element schema, container, pathSuffix string) {
	switch {
	case field.Items != nil:
		return *field.Items.Schema, "list of ", "[]"
	case field.AdditionalProperties != nil:
		return *field.AdditionalProperties.Schema, "map of ", ".*"
	}
	return field, "", ""
}

// namedTypes recognizes, each by one of its fields, the types that the introduction explains.
var namedTypes = map[string]string{
	"fieldPath":          "reference",
	"extraArgs":          "component",
	"annotations":        "metadata",
	"lastTransitionTime": "condition",
	"conditionType":      "readiness gate",
	"propagation":        "taint",
	"apiGroup":           "`apiGroup`, `kind` and `name`",
}

func typeName(field schema) (name string, named bool) {
	for property := range field.Properties {
		if name, ok := namedTypes[property]; ok {
			return name, true
		}
	}
	switch {
	case len(field.Enum) > 0:
		values := make([]string, len(field.Enum))
		for i, value := range field.Enum {
			values[i] = "`" + string(value.Raw) + "`"
		}
		return strings.Join(values, " or "), false
	case field.XIntOrString:
		return "integer or string", false
	case field.Format == "date-time":
		return "time", false
	case field.Type == "":
		return "scalar or list", false
	}
	return field.Type, false
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
