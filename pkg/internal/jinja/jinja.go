// Package jinja recognises the template syntax that cloud-init expands in a
// cloud-config before it reads the document as YAML.
package jinja

import (
	"regexp"
	"slices"
	"strings"
)

const rawBlock = `\{%[-+]?\s*raw\s*-?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}`

var (
	opener = regexp.MustCompile(`\{[{%#]`)
	raw    = regexp.MustCompile(`(?s)` + rawBlock)
	// A raw block counts as one tag, whatever it holds.
	tag    = regexp.MustCompile(`(?s)` + rawBlock + `|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}`)
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	// An empty expression, a comment, a $variable, a leading dot or one of Go's actions, none of which Jinja has.
	goTemplate = regexp.MustCompile(`(?s)^\{\{-?(\s*-?\}\}|\s*/\*|.*\$|(.*[\s(])?\.[A-Za-z\s}]|` +
		`\s*(template|include|define|range|with|if|printf|toYaml)\s+\w|\s*(end|else)\s*-?\}\})`)
	// cloud-init offers the keys of v1 at the top level too.
	instanceData = regexp.MustCompile(`\b((ds|v1)[.\[]|(local_hostname|instance_id|region|availability_zone|cloud_name)\b)`)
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
	return Present(tag.ReplaceAllString(text, " ")) || strings.Contains(raw.ReplaceAllString(text, " "), "${#")
}

// ReadsInstanceData reports whether a tag in text refers to what cloud-init knows about the machine.
func ReadsInstanceData(text string) bool {
	return slices.ContainsFunc(Tags(text), instanceData.MatchString)
}

// Intended reports whether text that may be a password was clearly written for Jinja.
func Intended(text string) bool {
	return ReadsInstanceData(text) || raw.MatchString(text)
}

// KeepLines stops the tags of a document from eating its line breaks. cloud-init drops the break after a statement or
// a comment, and a tag with a dash drops the indentation beside it too. In YAML either would pull the next key into
// the user's text. An empty expression between the tag and the break prevents that.
func KeepLines(document string) string {
	const nothing = "{{ '' }}"
	var kept strings.Builder
	done := 0
	for _, at := range tag.FindAllStringIndex(document, -1) {
		before, t, after := document[done:at[0]], document[at[0]:at[1]], document[at[1]:]
		kept.WriteString(before)
		if t[2] == '-' && strings.HasSuffix(strings.TrimRight(before, " \t"), "\n") {
			kept.WriteString(nothing)
		}
		kept.WriteString(t)
		eatsBreak := !strings.HasSuffix(t, "}}") || strings.HasSuffix(t, "-}}")
		if eatsBreak && strings.HasPrefix(strings.TrimLeft(after, " \t"), "\n") {
			kept.WriteString(nothing)
		}
		done = at[1]
	}
	return kept.String() + document[done:]
}
