package report

import (
	"encoding"
	"os"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// leaves lists a type's JSON paths, each with the kind of its value.
func leaves(path string, kind reflect.Type) []string {
	switch k := kind.Kind(); {
	case k == reflect.Pointer || k == reflect.Slice || k == reflect.Map:
		return leaves(path+map[reflect.Kind]string{reflect.Slice: "[]", reflect.Map: "{}"}[k], kind.Elem())
	case kind.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{path + " string"}
	case k != reflect.Struct:
		return []string{path + " " + k.String()}
	}
	var all []string
	for field := range kind.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			all = append(all, leaves(strings.Trim(path+"."+name, "."), field.Type)...)
		}
	}
	return all
}

// A saved file holds the planner's own snapshot, so a refactoring there could break the files of earlier releases.
func TestSavedFieldsAreNeverLost(t *testing.T) {
	g := NewWithT(t)
	released, err := os.ReadFile("testdata/saved-fields.txt")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(leaves("", reflect.TypeFor[saved]())).To(ContainElements(strings.Split(strings.TrimSpace(string(released)), "\n")))
}
