// Package jinja tells the tags that cloud-init should expand from braces that belong to something else.
//
// cloud-init runs a whole cloud-config through Jinja before it reads it as YAML, and discards all of it for one tag
// that fails. Helm, Grafana, Kyverno and the shell use the same braces, so a tag counts only if it is valid Jinja and
// reads cloud-init's variables, and no others.
package jinja

import (
	"regexp"
	"slices"
	"strings"
)

var (
	opener   = regexp.MustCompile(`\{[{%#]`)
	rawStart = regexp.MustCompile(`^\{%[-+]?\s*raw\s*-?%\}`)
	rawEnd   = regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
	// quotedBraces is Jinja's other way to write braces as text.
	quotedBraces = regexp.MustCompile(`^\{\{ *(?:'([{}][{}%#]?|[%#]\})'|"([{}][{}%#]?|[%#]\})") *\}\}`)
	anyTag       = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	instanceData = regexp.MustCompile(`\{[{%]([^{}]*[^\w.{}])?(ds|v1)[.\[]`)
)

// Part is a tag for cloud-init, or the text between two.
type Part struct {
	Text string
	Tag  bool
}

// Template is a user's text, split into parts. No two literal parts are neighbours.
type Template []Part

// Parse splits text. What the user has escaped from Jinja, as in a raw block, becomes literal text.
func Parse(text string) Template {
	if !Present(text) {
		return Template{{Text: text}}
	}
	if template, ok := scan(text, true); ok {
		return template
	}
	// The blocks are not balanced, which would fail the whole document, so statements stay text.
	template, _ := scan(text, false)
	return template
}

// scan splits text into parts, and reports whether the statements that it took for tags form whole blocks.
func scan(text string, statements bool) (Template, bool) {
	var template Template
	var literal strings.Builder
	var s scope
	mayBeRaw := true
	for at := opener.FindStringIndex(text); at != nil; at = opener.FindStringIndex(text) {
		literal.WriteString(text[:at[0]])
		text = text[at[0]:]
		if start := rawStart.FindString(text); start != "" && mayBeRaw {
			end := rawEnd.FindStringIndex(text)
			if mayBeRaw = end != nil; mayBeRaw {
				literal.WriteString(text[len(start):end[0]])
				text = text[end[1]:]
				continue
			}
		}
		if match := quotedBraces.FindStringSubmatch(text); match != nil {
			literal.WriteString(match[1] + match[2])
			text = text[len(match[0]):]
			continue
		}
		length := s.tag(text, statements)
		if length == 0 {
			literal.WriteByte('{')
			text = text[1:]
			continue
		}
		template = append(template, Part{Text: literal.String()}, Part{Text: text[:length], Tag: true})
		literal.Reset()
		text = text[length:]
	}
	return append(template, Part{Text: literal.String() + text}), s.balanced()
}

// Expands reports whether there is a tag.
func (t Template) Expands() bool { return len(t) > 1 }

// String joins the parts.
func (t Template) String() string {
	var text strings.Builder
	for _, part := range t {
		text.WriteString(part.Text)
	}
	return text.String()
}

// Bare reports whether Jinja would expand the tags of String and touch nothing else. It would not if literal text
// looks like a tag, or if a tag takes the white space beside it, as statements and tags with a dash do.
func (t Template) Bare() bool {
	for i, part := range t {
		takesSpace := part.Tag && (part.Text[1] == '%' || part.Text[2] == '-' || strings.HasSuffix(part.Text, "-}}"))
		looksLikeTag := !part.Tag && (Present(part.Text) || i+1 < len(t) && strings.HasSuffix(part.Text, "{"))
		if takesSpace || looksLikeTag {
			return false
		}
	}
	return true
}

// Missed reports whether a tag seems to be meant for cloud-init, because it reads ds or v1, and yet stays text.
func Missed(text string) bool {
	return !rawEnd.MatchString(text) &&
		slices.ContainsFunc(Parse(text), func(part Part) bool { return !part.Tag && instanceData.MatchString(part.Text) })
}

var (
	stringOrSpace = regexp.MustCompile(stringLiteral + `|\s`)
	hexEscapes    = strings.NewReplacer(`\\`, `\x5c`, `\"`, `\x22`, `"`, `\x22`, `\'`, `\x27`, `'`, `\x27`)
)

// Quotable respells a tag so that it can stand between YAML's double quotes, whether or not Jinja runs first.
func Quotable(tag string) string {
	return stringOrSpace.ReplaceAllStringFunc(tag, func(found string) string {
		if len(found) == 1 {
			return " "
		}
		return "'" + hexEscapes.Replace(found[1:len(found)-1]) + "'"
	})
}

// Present reports whether Jinja would treat any part of text as syntax.
func Present(text string) bool {
	return opener.MatchString(text)
}

// ReplaceTags replaces all that looks like an expression or a statement, whoever it is meant for.
func ReplaceTags(text string, replace func(tag string) string) string {
	return anyTag.ReplaceAllStringFunc(text, replace)
}
