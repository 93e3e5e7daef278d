package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drover-capi/drover/pkg/internal/jinja"
)

// maxExpansion bounds what aliases may unfold to: no bootstrap data can be larger.
const maxExpansion = 1 << 20

var errTooLarge = errors.New("it expands to more than 1 MiB")

// Parse reads YAML that a user wrote, unfolding aliases. It returns nil for an empty document.
// An unquoted Jinja expression, which YAML would take for a mapping, is read as text.
func Parse(source string) (Value, error) {
	value, err := (&parser{restore: strings.NewReplacer()}).parse(source)
	if err == nil || !jinja.Present(source) {
		return value, err
	}
	stem := "jinja"
	for strings.Contains(source, stem) {
		stem += "x"
	}
	var pairs []string
	hidden := jinja.ReplaceTags(source, func(tag string) string {
		pairs = append(pairs, fmt.Sprintf("%s%d_", stem, len(pairs)), tag)
		return pairs[len(pairs)-2]
	})
	return (&parser{restore: strings.NewReplacer(pairs...)}).parse(hidden)
}

type parser struct {
	restore *strings.Replacer
	size    int
}

func (p *parser) parse(source string) (Value, error) {
	var only *yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(source)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && only == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return p.value(only, 0)
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null" && document.Content[0].Value == "":
		case only != nil:
			return nil, fmt.Errorf("line %d: a second YAML document begins; merge the two", document.Line)
		default:
			only = document.Content[0]
		}
	}
}

func (p *parser) value(node *yaml.Node, depth int) (Value, error) {
	if p.size += 1 + depth + len(node.Value); p.size > maxExpansion {
		return nil, errTooLarge
	}
	if node.Kind == yaml.AliasNode {
		return p.value(node.Alias, depth)
	}
	if node.Kind == yaml.ScalarNode {
		return p.scalar(node), nil
	}
	children := make(List, len(node.Content))
	for i, child := range node.Content {
		var err error
		if children[i], err = p.value(child, depth+1); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return children, nil
	}
	return pairUp(children, node.Line)
}

func pairUp(children List, line int) (Value, error) {
	m := make(Map, 0, len(children)/2)
	for i := 0; i < len(children); i += 2 {
		switch children[i].(type) {
		case Map, List:
			return nil, fmt.Errorf("line %d: a key is not a scalar", line)
		}
		m = append(m, Entry{children[i], children[i+1]})
	}
	return m, nil
}

func (p *parser) scalar(node *yaml.Node) Value {
	text := p.restore.Replace(node.Value)
	switch {
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return Plain(node.Tag + ` "` + escape(text) + `"`)
	case node.Style != 0 || jinja.Present(text) || strings.ContainsAny(text, " \t\n") && node.Tag == "!!str":
		return Text(text)
	case text == "":
		return Plain("null")
	case node.Tag == "!!str" && (strings.ContainsAny(text[:1], "-?:") && len(text) == 1 || strings.HasSuffix(text, ":")):
		return Text(text) // Plain only inside the brackets it came from.
	default:
		return Plain(text)
	}
}
