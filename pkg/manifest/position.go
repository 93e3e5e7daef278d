package manifest

import (
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxUnfolded is what aliases may add to a file. No object that an API server takes comes near it.
const maxUnfolded = 16 << 20

var brackets = strings.NewReplacer("[", ".", "]", "")

// flat spells a field's path one way, whether it came with dots or brackets.
func flat(path string) string { return brackets.Replace(path) }

// position is a place in a file. Its node, which may be nil, counts lines from first.
type position struct {
	node  *yamlv3.Node
	first int
}

func (p position) line() int {
	if p.node == nil {
		return p.first
	}
	return p.first + p.node.Line - 1
}

func (p position) child(name string) position {
	if _, value, rest := step(p.node, name); value != nil && rest == "" {
		return position{node: value, first: p.first}
	}
	return position{first: p.line()}
}

// lineOf returns the line of a field, or of its nearest ancestor that the file has.
func (p position) lineOf(path string) int {
	node := p.node
	for path = flat(path); path != ""; {
		var key *yamlv3.Node
		if key, node, path = step(node, path); key == nil {
			break
		}
		p.node = key
	}
	return p.line()
}

// step follows the first element of a path. A key may itself hold dots.
func step(node *yamlv3.Node, path string) (key, value *yamlv3.Node, rest string) {
	if node == nil {
		return nil, nil, ""
	}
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

// unfoldedSize estimates the bytes that aliases add, without unfolding them. It saturates just over maxUnfolded.
func unfoldedSize(node *yamlv3.Node, aliased bool, sizes map[*yamlv3.Node]int) int {
	const perNode = 32
	if node.Kind == yamlv3.AliasNode {
		if _, known := sizes[node.Alias]; !known {
			sizes[node.Alias] = maxUnfolded + 1 // Stands if the anchor contains itself.
			sizes[node.Alias] = unfoldedSize(node.Alias, true, sizes)
		}
		return sizes[node.Alias]
	}
	size := 0
	if aliased {
		size = perNode + len(node.Value)
	}
	for _, child := range node.Content {
		size = min(size+unfoldedSize(child, aliased, sizes), maxUnfolded+1)
	}
	return size
}
