// Package yamldoc writes YAML that means the same before and after Jinja has run over it.
//
// YAML libraries choose their own quoting, which corrupts the quotes inside a user's Jinja
// expression and lets Jinja expand a password. Here the type of a value decides.
package yamldoc

import (
	"maps"
	"slices"
	"strconv"
)

// Value is a Text, Secret, Plain, List or Map.
type Value interface{ isValue() }

type (
	// Text is a string in which cloud-init expands its own tags. Other braces are hidden from Jinja.
	Text string
	// Secret is a string that Jinja leaves alone and that MarshalMasked hides.
	Secret string
	// Plain is YAML source for one scalar, such as true or 0644, left for the reader to type.
	Plain string
	// List is a sequence.
	List []Value
	// Map is a mapping that keeps its order.
	Map []Entry
)

// Entry is one key of a Map. The key is a scalar.
type Entry struct{ Key, Value Value }

func (Text) isValue()   {}
func (Secret) isValue() {}
func (Plain) isValue()  {}
func (List) isValue()   {}
func (Map) isValue()    {}

// Bool returns a boolean scalar.
func Bool(b bool) Value { return Plain(strconv.FormatBool(b)) }

// Texts returns a List of Text.
func Texts(texts []string) List {
	list := make(List, len(texts))
	for i, text := range texts {
		list[i] = Text(text)
	}
	return list
}

// Sorted returns the entries of m in the order of their keys.
func Sorted[V any](m map[string]V, value func(V) Value) Map {
	sorted := make(Map, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		sorted = append(sorted, Entry{Text(key), value(m[key])})
	}
	return sorted
}

// Name returns the entry's key as a string.
func (e Entry) Name() string {
	switch key := e.Key.(type) {
	case Text:
		return string(key)
	case Plain:
		return string(key)
	default:
		return ""
	}
}

// Get returns the value of key, or nil.
func (m Map) Get(key string) Value {
	if i := m.index(key); i >= 0 {
		return m[i].Value
	}
	return nil
}

// Set gives key its value, in place if the key is there already.
func (m *Map) Set(key string, value Value) {
	if i := m.index(key); i >= 0 {
		(*m)[i].Value = value
		return
	}
	*m = append(*m, Entry{Text(key), value})
}

// Add is Set, except that it leaves out an empty value.
func (m *Map) Add(key string, value Value) {
	if !empty(value) {
		m.Set(key, value)
	}
}

func (m Map) index(key string) int {
	return slices.IndexFunc(m, func(e Entry) bool { return e.Name() == key })
}

func empty(value Value) bool {
	switch v := value.(type) {
	case Text:
		return v == ""
	case Secret:
		return v == ""
	case List:
		return len(v) == 0
	case Map:
		return len(v) == 0
	default:
		return value == nil
	}
}
