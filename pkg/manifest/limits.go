package manifest

import (
	"bytes"
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
)

// A parsed value takes up to a hundred times the memory of its text, so a limit on bytes alone bounds nothing.
const (
	// maxValues is the most values in the whole input. MaxSize of ordinary manifests has about half as many.
	maxValues = 4_000_000
	// maxDocumentValues is the most lines and list items in one document.
	maxDocumentValues = 1_000_000
	// maxUnfolded is what aliases may add to the input. No object that an API server takes comes near it.
	maxUnfolded = 16 << 20
)

// checkDensity refuses a document, before it is parsed, that may hold too many values.
func checkDensity(text []byte) error {
	marks := 0
	for _, mark := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxDocumentValues {
		return fmt.Errorf("this document is over the limit of %d lines and list items: split it with ---", maxDocumentValues)
	}
	return nil
}

func countValues(value any) int {
	count := 1
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			count += countValues(item)
		}
	case map[string]any:
		for _, item := range value {
			count += countValues(item)
		}
	}
	return count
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
