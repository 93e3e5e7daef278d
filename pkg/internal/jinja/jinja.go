// Package jinja recognises the template syntax that cloud-init expands in a
// cloud-config before it reads the document as YAML.
package jinja

import (
	"regexp"
	"slices"
)

var (
	opener = regexp.MustCompile(`\{[{%#]`)
	// A raw block counts as one tag, whatever it holds.
	tag    = regexp.MustCompile(`(?s)\{%[-+]?\s*raw\s*-?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}`)
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	// An empty expression, a comment, a $variable or a leading dot, none of which Jinja has.
	goTemplate   = regexp.MustCompile(`(?s)^\{\{-?(\s*-?\}\}|\s*/\*|.*\$|(.*[\s(])?\.[A-Za-z\s}])`)
	instanceData = regexp.MustCompile(`\b(ds|v1)[.\[]`)
)

// Present reports whether Jinja would treat any part of text as syntax.
func Present(text string) bool {
	return opener.MatchString(text)
}

// Tags returns the expressions, statements and comments in text.
func Tags(text string) []string {
	return tag.FindAllString(text, -1)
}

// ReplaceTags returns text with each tag replaced by what replace makes of it.
func ReplaceTags(text string, replace func(tag string) string) string {
	return tag.ReplaceAllStringFunc(text, replace)
}

// Foreign reports whether text only looks like Jinja: it leaves a tag open, as the shell's
// ${#list} does, or holds a Go template. Either makes cloud-init discard the whole document.
func Foreign(text string) bool {
	for _, t := range Tags(text) {
		if goTemplate.MatchString(quoted.ReplaceAllString(t, "text")) {
			return true
		}
	}
	return Present(tag.ReplaceAllString(text, " "))
}

// ReadsInstanceData reports whether a tag in text refers to what cloud-init knows about the machine.
func ReadsInstanceData(text string) bool {
	return slices.ContainsFunc(Tags(text), instanceData.MatchString)
}
