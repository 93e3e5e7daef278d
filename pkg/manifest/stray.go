package manifest

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Strays holds the documents in a folder that have neither apiVersion nor kind, such as a chart's values. The key is
// their file's path within the folder.
type Strays map[string]Stray

// Stray is what one file holds besides objects.
type Stray struct {
	Documents []any
	// Misspelt warns of the first document that seems meant as an object, if there is one.
	Misspelt *Finding
}

// Warnings names the documents that seem meant as objects.
func (s Strays) Warnings() []Finding {
	var findings []Finding
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if finding := s[name].Misspelt; finding != nil {
			findings = append(findings, *finding)
		}
	}
	return findings
}

func (p *parser) stray(value any, at position) {
	stray := p.strays[p.source.inside]
	stray.Documents = append(stray.Documents, value)
	if fields, _ := value.(map[string]any); stray.Misspelt == nil && resemblesObject(fields) {
		stray.Misspelt = &Finding{
			File: p.source.name(), Line: at.lineOf(""), Warning: true,
			Message: "this looks like an object, but has no apiVersion and kind, so it is not checked",
		}
	}
	p.strays[p.source.inside] = stray
}

func resemblesObject(fields map[string]any) bool {
	for key := range fields {
		if strings.EqualFold(key, "apiVersion") || strings.EqualFold(key, "kind") {
			return true
		}
	}
	_, named, _ := unstructured.NestedString(fields, "metadata", "name")
	return named
}
