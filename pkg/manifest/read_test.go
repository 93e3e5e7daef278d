package manifest_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover-capi/drover/pkg/manifest"
)

const (
	first  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    é😀/\n    ---\n"
	second = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
	clean  = first + "---\n" + second

	firstJSON  = `"metadata": {"name": "a"}, "data": {"text": "\u00e9\ud83d\ude00\/\n---\n"}}`
	secondJSON = `"metadata": {"name": "b"}}`
	typeJSON   = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", "
)

func read(text string) ([]manifest.Object, []manifest.Finding) {
	return (&manifest.Input{Paths: []string{"-"}}).Read(strings.NewReader(text))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	both := typeJSON + firstJSON + ", " + typeJSON + secondJSON
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"comments":        "# a\n--- # b\n" + first + "...\n---\n# c\n---\n\n---\n" + second + "---",
		"JSON values":     typeJSON + firstJSON + "\n" + typeJSON + secondJSON,
		"JSON and YAML":   typeJSON + firstJSON + "\n---\n" + second,
		"JSON array":      "[" + both + "]",
		"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + both + "]}",
		"typed list":      `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{` + firstJSON + ", {" + secondJSON + "]}",
		"merge key":       first + "---\n<<: {apiVersion: v1, kind: Secret}\nkind: ConfigMap\nmetadata: {name: b}",
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			objects, findings := read(text)
			g.Expect(findings).To(BeEmpty())
			g.Expect(objects).To(HaveExactElements(
				HaveField("Unstructured.Object", HaveKeyWithValue("data", HaveKeyWithValue("text", "é😀/\n---\n"))),
				HaveField("Unstructured.Object", HaveKeyWithValue("metadata", HaveKeyWithValue("name", "b"))),
			))
			for _, object := range objects {
				g.Expect(object.Is("", "ConfigMap")).To(BeTrue())
				g.Expect(object.RepeatedKeys()).To(BeEmpty())
			}
		})
	}
}

func TestUnreadableDocuments(t *testing.T) {
	var laughs strings.Builder
	laughs.WriteString("a0: &a0 [x, x]\n")
	for i := 1; i < 80; i++ {
		fmt.Fprintf(&laughs, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: b\n c: d\n":                  ":6: error: not valid YAML",
		"a: b\n\ufeff---\nc: d\n":        "byte-order mark",
		"a: b\r---\rc: d\r":              "kubectl would read only the first object",
		"a: b\n--- c\n":                  ":6: error: not valid YAML: this line starts with --- and has more than a comment",
		"%YAML 1.1\n---\n":               "(remove the directive that starts with %",
		"a: b\n...\nc: d\n":              "(put a line of --- after the line of ...)",
		"a: [${B}]\n":                    "${B} is an unfilled variable",
		"kind: A\nkind: B\n":             ":6: error: a second object starts here",
		strings.Repeat("- a\n", 600_000): ":5: error: this document is over the limit of 1000000 lines and list items",
		"a:\n\tb: c\n":                   "(indent with spaces, not tabs)",
		"```yaml\na: b\n":                "(remove the Markdown fence)",
		"a:\u00a0b\nc: d\n":              "no-break space",
		"// note\n{\n\"a\": 1}\n":        "error: not valid YAML",
		"a: *hush\n":                     "error: not valid YAML: an alias has no anchor",
		"just words\n":                   ":5: error: not a Kubernetes object",
		"kind: Secret\n":                 ":5: error: not a Kubernetes object",
		"{kind: Secret} {kind: b}\n":     "error: not valid YAML",
		laughs.String():                  "error: its aliases expand to more than 16 MiB",
		"a: &a [*a]\n":                   "error: its aliases expand to more than 16 MiB",
	} {
		g := NewWithT(t)
		objects, findings := read(second + "---\n" + text)
		g.Expect(objects).To(HaveLen(1))
		g.Expect(findings).To(ConsistOf(HaveField("String()", ContainSubstring(want))))
	}
}

func TestTextThatIsNotUTF8(t *testing.T) {
	_, findings := read(second + "data: {a: \xe9}\n")
	NewWithT(t).Expect(findings).To(ConsistOf(HaveField("Message", ContainSubstring("save the file as UTF-8"))))
}

func TestFindingsNameTheLine(t *testing.T) {
	g := NewWithT(t)
	list := "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  data: {}\n"
	objects, _ := read("---\n# a\n---\n---\n" + first + "--- # b\r\n" + list + "---\n" + typeJSON + secondJSON + "\n" + typeJSON + "\n" + firstJSON)
	var lines []int
	for _, object := range objects {
		lines = append(lines, object.Fault("data", "").Line)
	}
	g.Expect(lines).To(Equal([]int{8, 18, 20, 22}))
}

func TestOperationsTooManyValues(t *testing.T) {
	document := `{"apiVersion": "v1", "kind": "A", "items": [` + strings.Repeat("0,", 900_000) + "0]}\n"
	objects, findings := read(strings.Repeat(document, 5))
	NewWithT(t).Expect(objects).To(BeEmpty())
	NewWithT(t).Expect(findings).To(ConsistOf(HaveField("Message", "the input is over the limit of 4000000 values")))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestInputOverTheLimit(t *testing.T) {
	g := NewWithT(t)
	large := filepath.Join(t.TempDir(), "large.yaml")
	g.Expect(os.WriteFile(large, nil, 0o600)).To(Succeed())
	g.Expect(os.Truncate(large, manifest.MaxSize/2+1)).To(Succeed())
	for _, paths := range [][]string{{"-"}, {large, large}} {
		objects, findings := (&manifest.Input{Paths: paths}).Read(io.MultiReader(strings.NewReader(clean), endless{}))
		g.Expect(objects).To(BeEmpty())
		g.Expect(findings).To(ConsistOf(HaveField("Message", "the input is over the limit of 64 MiB")))
	}
}

func TestOperationsLinkedFolders(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	at := func(path string) string { return filepath.Join(root, path) }
	for folder, text := range map[string]string{"fleet": first, "site": second} {
		g.Expect(os.Mkdir(at(folder), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(at(folder+"/a.yaml"), []byte(text), 0o600)).To(Succeed())
	}
	for link, target := range map[string]string{
		"fleet/site": "../site", "fleet/again": "../site", "site/back": "../fleet", "fleet/self": ".", "fleet/broken": "absent",
	} {
		g.Expect(os.Symlink(target, at(link))).To(Succeed())
	}
	objects, findings := (&manifest.Input{Paths: []string{at("fleet")}}).Read(nil)
	g.Expect(objects).To(HaveLen(2))
	g.Expect(findings).To(ConsistOf(HaveField("File", at("fleet/broken"))))
}
