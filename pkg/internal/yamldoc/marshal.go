package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drover-capi/drover/pkg/internal/jinja"
)

// Mask stands for a secret value in what is shown to people.
const Mask = "(secret)"

// Readers refuse a longer key unless it is introduced by a question mark.
const maxImplicitKey = 1000

var (
	word = regexp.MustCompile(`^(--)?[A-Za-z/][A-Za-z0-9_./:=,@+-]*$`)
	// opening matches the braces that start a tag, or would together with a tag that follows.
	opening = regexp.MustCompile(`\{+([{%#]|$)`)
	// Words that YAML 1.1, which cloud-init and RKE2 read, takes for something other than text.
	reserved = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$|:$`)
)

// Marshal writes a document in block style.
func Marshal(document Map) ([]byte, error) {
	return (&writer{}).document(document)
}

// MarshalMasked is Marshal with Mask in place of every Secret.
func MarshalMasked(document Map) ([]byte, error) {
	return (&writer{masked: true}).document(document)
}

// Verbatim reports whether text can stand in a document with no character escaped.
func Verbatim(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		control := r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r <= 0x9f
		return control || slices.Contains([]rune{0x2028, 0x2029, 0xfeff, 0xfffe, 0xffff}, r)
	})
}

type writer struct {
	out    bytes.Buffer
	masked bool
	err    error
}

func (w *writer) document(document Map) ([]byte, error) {
	if len(document) == 0 {
		return []byte("{}\n"), nil
	}
	w.entries(document, "", "")
	return w.out.Bytes(), w.err
}

// entries writes a mapping whose first line starts with first and whose others start with indent.
func (w *writer) entries(m Map, first, indent string) {
	for _, entry := range m {
		key := w.inline(entry.Key)
		if len(key) > maxImplicitKey {
			key = "? " + key + "\n" + indent
		}
		w.out.WriteString(first + key + ":")
		w.value(entry.Value, indent+"  ")
		first = indent
	}
}

// value continues the line of a key or a dash.
func (w *writer) value(value Value, indent string) {
	switch v := value.(type) {
	case Map:
		if len(v) > 0 {
			w.entries(v, "\n"+indent, indent)
			return
		}
	case List:
		if len(v) > 0 {
			w.items(v, indent)
			return
		}
	case Text:
		if template := jinja.Parse(string(v)); wantsBlock(template) {
			w.block(template.String(), indent)
		} else {
			w.out.WriteString(" " + w.quote(template, "\\\n"+indent) + "\n")
		}
		return
	}
	w.out.WriteString(" " + w.inline(value) + "\n")
}

func (w *writer) items(list List, indent string) {
	w.out.WriteString("\n")
	for _, item := range list {
		w.out.WriteString(indent + "-")
		if m, ok := item.(Map); ok && len(m) > 0 {
			w.entries(m, " ", indent+"  ")
		} else {
			w.value(item, indent+"  ")
		}
	}
}

func wantsBlock(template jinja.Template) bool {
	text := template.String()
	if !Verbatim(text) || !template.Bare() || strings.TrimSpace(text) == "" {
		return false
	}
	return strings.Contains(text, "\n") || template.Expands()
}

// block writes a literal block, the one style in which neither a tag nor what it expands to needs escaping.
func (w *writer) block(text, indent string) {
	w.out.WriteString(" |")
	if strings.ContainsAny(text[:1], " \t\n") {
		w.out.WriteString("2")
	}
	switch {
	case !strings.HasSuffix(text, "\n"):
		w.out.WriteString("-")
	case strings.HasSuffix(text, "\n\n"):
		w.out.WriteString("+")
	}
	w.out.WriteString("\n")
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			w.out.WriteString(indent + line)
		}
		w.out.WriteString("\n")
	}
}

func (w *writer) inline(value Value) string {
	switch v := value.(type) {
	case Plain:
		return string(v)
	case Secret:
		if w.masked {
			return Mask
		}
		return w.quote(jinja.Template{{Text: string(v)}}, "")
	case Text:
		return w.quote(jinja.Parse(string(v)), "")
	case List:
		return "[]"
	case Map:
		return "{}"
	default:
		panic(fmt.Sprintf("yamldoc: %T is not a Value", value))
	}
}

// quote writes a word or a double-quoted scalar, with fold before each line break of the text.
func (w *writer) quote(template jinja.Template, fold string) string {
	text := template.String()
	if !utf8.ValidString(text) {
		w.err = errors.New("a value is not valid UTF-8")
	}
	if word.MatchString(text) && !reserved.MatchString(text) {
		return text
	}
	var quoted strings.Builder
	for _, part := range template {
		if part.Tag {
			quoted.WriteString(jinja.Quotable(part.Text))
			continue
		}
		lines := strings.Split(part.Text, "\n")
		for i, line := range lines {
			lines[i] = escape(line)
		}
		quoted.WriteString(strings.Join(lines, fold+`\n`))
	}
	return `"` + quoted.String() + `"`
}

// escape escapes text for a double-quoted scalar. It relies on Go's escapes for valid UTF-8 being a subset of YAML's.
// Braces are hidden from Jinja by a YAML escape and not by one of Jinja's, so that a reader that runs no Jinja gets the
// same text.
func escape(text string) string {
	quoted := strconv.Quote(text)
	return opening.ReplaceAllStringFunc(quoted[1:len(quoted)-1], func(braces string) string {
		return strings.ReplaceAll(braces, "{", `\x7b`)
	})
}
