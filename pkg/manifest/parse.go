package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// parser turns text into objects. kubectl's library splits and decodes it; the parser keeps track of the lines.
type parser struct {
	envsubst bool
	source   source

	objects  []Object
	strays   Strays
	findings []Finding
	// values counts what has been decoded so far, and unfolded the bytes that aliases have added.
	values, unfolded int
}

func (p *parser) fail(line int, message string) {
	if p.source.kustomization {
		line = 0
	}
	p.findings = append(p.findings, Finding{File: p.source.name(), Line: line, Message: message})
}

func (p *parser) file(s source) {
	p.source = s
	text, err := p.text()
	if err != nil {
		p.fail(0, err.Error())
		return
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for first := 1; p.values <= maxValues; {
		next, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			p.fail(badSeparatorLine(text), "not valid YAML: this line starts with --- and has more than a comment after it")
			return
		}
		p.document(next, first)
		first += bytes.Count(next, []byte("\n")) + 1
	}
}

// text returns the source as UTF-8, with its variables filled if that was asked for.
func (p *parser) text() ([]byte, error) {
	if p.source.err != nil {
		return nil, p.source.err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), p.source.text)
	switch {
	case err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, 0):
		return nil, errors.New("this is not UTF-8 text: save the file as UTF-8")
	case !p.envsubst:
		return text, nil
	}
	return fillVariables(text)
}

// document reads the text between two separators, which starts on the given line: YAML, or a stream of JSON values.
func (p *parser) document(text []byte, first int) {
	if values, ok := jsonValues(text); ok {
		for _, value := range values {
			if p.values > maxValues {
				return
			}
			start := bytes.Index(text, value)
			first += bytes.Count(text[:start], []byte("\n"))
			p.decode(value, first, true)
			first, text = first+bytes.Count(value, []byte("\n")), text[start+len(value):]
		}
		return
	}
	p.decode(text, first, false)
}

func jsonValues(text []byte) (values []json.RawMessage, ok bool) {
	if bytes.IndexAny(bytes.TrimSpace(text), "{[") != 0 {
		return nil, false
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); len(values) <= maxValues; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
	return values, true
}

func (p *parser) decode(text []byte, first int, isJSON bool) {
	if err := checkDensity(text); err != nil {
		p.fail(first, err.Error())
		return
	}
	in := &document{text: text, first: first}
	// Some JSON is not YAML. It then has no node, and findings point at its start.
	node, err := parseNode(text)
	if err != nil && !isJSON {
		p.fail(explain(err, string(text), first))
		return
	}
	if node != nil && !p.inspect(node, in) {
		return
	}
	var value any
	if isJSON {
		err = utiljson.Unmarshal(text, &value)
	} else {
		err = utilyaml.Unmarshal(text, &value)
	}
	if err != nil {
		p.fail(explain(err, string(text), first))
		return
	}
	p.values += countValues(value)
	p.collect(value, position{document: in})
}

// inspect reports whether a document is safe to decode, and is one object and not two.
func (p *parser) inspect(node *yamlv3.Node, in *document) bool {
	if p.unfolded += unfoldedSize(node, false, map[*yamlv3.Node]int{}); p.unfolded > maxUnfolded {
		p.unfolded = maxUnfolded
		p.fail(in.first, fmt.Sprintf("its aliases expand to more than %d MiB", maxUnfolded>>20))
		return false
	}
	second := 0
	repeatedKeys(node, nil, func(at *field.Path, key *yamlv3.Node) {
		in.repeatsKeys = true
		if path := at.String(); second == 0 && (path == "apiVersion" || path == "kind") {
			second = in.first + key.Line - 1
		}
	})
	if second > 0 {
		p.fail(second, "a second object starts here: put a line of --- before it")
	}
	return second == 0
}

// collect takes an object, or the items of a list of any kind.
func (p *parser) collect(value any, at position) {
	if items, ok := value.([]any); ok {
		for i, item := range items {
			before := len(p.findings)
			// One finding says enough about a list of things that are not objects.
			if p.collect(item, at.child(strconv.Itoa(i))); len(p.findings) > before {
				return
			}
		}
		return
	}
	fields, _ := value.(map[string]any)
	object := Object{Unstructured: unstructured.Unstructured{Object: fields}, file: p.source.name()}
	if !p.source.kustomization {
		object.position = at
	}
	switch kind, version := object.GetKind(), object.GetAPIVersion(); {
	case value == nil:
	case p.source.found && kind == "" && version == "":
		p.stray(value, at)
	case kind == "" || version == "":
		p.fail(at.lineOf(""), "not a Kubernetes object: it needs apiVersion and kind")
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
