package manifest

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var brackets = strings.NewReplacer("[", ".", "]", "")

// flat converts the brackets in a field's path to dots.
func flat(path string) string { return brackets.Replace(path) }

// document is the text of one YAML document or JSON value, which starts on line first of its file.
type document struct {
	text        []byte
	first       int
	repeatsKeys bool

	// The nodes take far more memory than the text, so they are kept only once a finding has needed them.
	parse sync.Once
	root  *yamlv3.Node
}

// parseNode returns the positions in a document, or nil if it is empty.
func parseNode(text []byte) (*yamlv3.Node, error) {
	var first yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// kubectl stops at the end of the first value, and would lose what follows in silence.
	switch err := decoder.Decode(&yamlv3.Node{}); {
	case err == nil:
		return nil, errors.New("kubectl would read only the first object here: end each line with LF or CRLF")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return first.Content[0], nil
}

// position is where an object is in a document. An object that kustomize built has none.
type position struct {
	*document

	// path leads from the root of the document to an item of a list. It ends with a dot, or is empty.
	path string
}

func (p position) child(name string) position {
	return position{document: p.document, path: p.path + name + "."}
}

// find returns the line of a field, or of its nearest ancestor that the file has, and the value there.
func (p position) find(path string) (line int, value *yamlv3.Node) {
	if p.document == nil {
		return 0, nil
	}
	p.parse.Do(func() { p.root, _ = parseNode(p.text) })
	if p.root == nil {
		return p.first, nil
	}
	at, value := p.root, p.root
	for path = strings.TrimSuffix(p.path+flat(path), "."); path != ""; {
		key, child, rest := step(value, path)
		if key == nil {
			break
		}
		at, value, path = key, child, rest
	}
	return p.first + at.Line - 1, value
}

func (p position) lineOf(path string) int {
	line, _ := p.find(path)
	return line
}

// step follows the first element of a path. A key may itself hold dots.
func step(node *yamlv3.Node, path string) (key, value *yamlv3.Node, rest string) {
	if node.Kind == yamlv3.SequenceNode {
		index, rest, _ := strings.Cut(path, ".")
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i], rest
		}
		return nil, nil, ""
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if rest, ok := strings.CutPrefix(path+".", node.Content[i].Value+"."); ok {
			return node.Content[i], node.Content[i+1], strings.TrimSuffix(rest, ".")
		}
	}
	return nil, nil, ""
}

// repeatedKeys calls found for each key that its mapping has had before.
func repeatedKeys(node *yamlv3.Node, at *field.Path, found func(at *field.Path, key *yamlv3.Node)) {
	seen := map[string]bool{}
	for i, child := range node.Content {
		switch {
		case node.Kind == yamlv3.SequenceNode:
			repeatedKeys(child, at.Index(i), found)
		case i%2 == 1:
			repeatedKeys(child, at.Child(node.Content[i-1].Value), found)
		case seen[child.Value] && child.Value != "<<":
			found(at.Child(child.Value), child)
		default:
			seen[child.Value] = true
		}
	}
}
