package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var (
	// Files that were joined with cat carry their byte-order marks along.
	lineEnds    = strings.NewReplacer("\r\n\ufeff", "\n", "\r\n", "\n", "\r", "\n", "\n\ufeff", "\n")
	marker      = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	lineInError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	variable    = regexp.MustCompile(`\$\{[A-Za-z_]\w*[^{}\n]*\}`)
)

// parser reads one file.
type parser struct {
	input

	objects  []Object
	findings []Finding
	// unfolded is what the aliases so far have added to the file.
	unfolded int
}

func (p *parser) fail(line int, message string) {
	p.findings = append(p.findings, Finding{File: p.name(), Line: line, Message: message})
}

func (p *parser) file(data []byte) {
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		p.fail(0, err.Error())
		return
	}
	var document strings.Builder
	first, number := 1, 0
	for line := range strings.Lines(lineEnds.Replace(string(data))) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			p.fail(number, "this is not UTF-8 text: save the file as UTF-8")
			return
		}
		if marker.MatchString(line) {
			p.document(document.String(), first)
			document.Reset()
			first, line = number, line[len("---"):]
		} else if strings.HasPrefix(line, "%YAML ") {
			line = "\n"
		}
		document.WriteString(line)
	}
	p.document(document.String(), first)
}

// document reads the text between two markers, which starts on the given line of the file.
func (p *parser) document(text string, first int) {
	if p.jsonValues(text, first) {
		return
	}
	node, data, err := p.yamlValue(text)
	if err != nil && variable.MatchString(text) {
		node, data, err = p.yamlWithVariables(text)
	}
	if err != nil {
		line, message := first, err.Error()
		if strings.Contains(message, "unknown anchor") {
			// The parser would quote the name, which may be a password.
			message = "not valid YAML: an alias has no anchor (put quotes around a value that starts with *)"
		}
		if match := lineInError.FindStringSubmatch(message); match != nil {
			offset, _ := strconv.Atoi(match[1])
			line, message = first+max(offset-1, 0), "not valid YAML: "+message[len(match[0]):]+hint(text, max(offset, 1))
		}
		p.fail(line, message)
		return
	}
	p.value(data, position{node: node, first: first})
}

// hint names the likely cause of a syntax error, which is often on the line before the reported one.
func hint(text string, line int) string {
	lines := strings.SplitN(text, "\n", line+1)
	for _, near := range lines[min(max(line-2, 0), len(lines)):min(line, len(lines))] {
		switch content := strings.TrimLeft(near, " "); {
		case strings.HasPrefix(content, "\t"):
			return " (indent with spaces, not tabs)"
		case strings.HasPrefix(content, "```"):
			return " (remove the Markdown fence)"
		case strings.HasPrefix(content, "//"):
			return " (// starts no comment in YAML or JSON)"
		case strings.ContainsRune(content, '\u00a0'):
			return " (there is a no-break space on or just before this line)"
		}
	}
	return ""
}

// jsonValues takes text if it is JSON, some of which YAML readers refuse.
func (p *parser) jsonValues(text string, first int) bool {
	if strings.IndexAny(strings.TrimSpace(text), "{[") != 0 {
		return false
	}
	var values []json.RawMessage
	var positions []position
	decoder, read := json.NewDecoder(strings.NewReader(text)), 0
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false
		}
		start := int(decoder.InputOffset()) - len(value)
		first, read = first+strings.Count(text[read:start], "\n"), start
		// Without a node, findings point at the start of the value.
		node, _ := parseNode(value)
		values, positions = append(values, value), append(positions, position{node: node, first: first})
	}
	for i, value := range values {
		p.value(value, positions[i])
	}
	return true
}

func parseNode(text []byte) (*yamlv3.Node, error) {
	var document yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// A reader stops at the end of the first value, and would lose what follows in silence.
	if err := decoder.Decode(&yamlv3.Node{}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return document.Content[0], nil
}

// yamlValue returns positions from one library, and values from the one that kubectl uses.
func (p *parser) yamlValue(text string) (*yamlv3.Node, []byte, error) {
	node, err := parseNode([]byte(text))
	if node == nil {
		return nil, []byte("null"), err
	}
	if p.unfolded += unfoldedSize(node, false, map[*yamlv3.Node]int{}); p.unfolded > maxUnfolded {
		p.unfolded = maxUnfolded
		return nil, nil, fmt.Errorf("its aliases expand to more than %d MiB", maxUnfolded>>20)
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	return node, data, err
}

// yamlWithVariables reads a template in which a ${VARIABLE} stands where YAML allows no braces.
func (p *parser) yamlWithVariables(text string) (*yamlv3.Node, []byte, error) {
	stem := "variable"
	for strings.Contains(text, stem) {
		stem += "x"
	}
	var pairs []string
	node, data, err := p.yamlValue(variable.ReplaceAllStringFunc(text, func(name string) string {
		quoted, _ := json.Marshal(name) // Every string has a JSON form.
		pairs = append(pairs, fmt.Sprintf("%s%d_", stem, len(pairs)), string(quoted[1:len(quoted)-1]))
		return pairs[len(pairs)-2]
	}))
	return node, []byte(strings.NewReplacer(pairs...).Replace(string(data))), err
}

func (p *parser) value(data []byte, at position) {
	var value any
	if err := utiljson.Unmarshal(data, &value); err != nil {
		p.fail(at.line(), err.Error())
		return
	}
	p.collect(value, at)
}

// collect takes an object, or the items of a list of any kind.
func (p *parser) collect(value any, at position) {
	if items, ok := value.([]any); ok {
		for i, item := range items {
			p.collect(item, at.child(strconv.Itoa(i)))
		}
		return
	}
	fields, _ := value.(map[string]any)
	object := Object{Unstructured: unstructured.Unstructured{Object: fields}, file: p.name(), position: at}
	switch kind, version := object.GetKind(), object.GetAPIVersion(); {
	case value == nil || p.found && kind == "" && version == "":
	case kind == "" || version == "":
		p.fail(at.line(), "not a Kubernetes object: it needs apiVersion and kind")
	case strings.HasSuffix(kind, "List") && (kind == "List" || object.IsList()):
		nameItems(object)
		p.collect(fields["items"], at.child("items"))
	default:
		p.objects = append(p.objects, object)
	}
}

// nameItems gives the items of a typed list the kind that the API server leaves out.
func nameItems(list Object) {
	items, _ := list.Object["items"].([]any)
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.GetKind() != "List" {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
	}
}
