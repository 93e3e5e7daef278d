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
	// Words that YAML 1.1, which cloud-init and RKE2 read, takes for something other than text.
	reserved = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$|:$`)

	errUnquotableJinja = errors.New(`a Jinja tag that holds ", \ or a line break cannot be in a key, or in text that has control characters such as carriage returns`)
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
		if wantsBlock(string(v)) {
			w.block(string(v), indent)
			return
		}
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

func wantsBlock(text string) bool {
	if !Verbatim(text) || jinja.Foreign(text) || strings.TrimSpace(text) == "" {
		return false
	}
	return strings.Contains(text, "\n") || jinja.Present(text)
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
		return w.hideFromJinja(string(v))
	case Text:
		if jinja.Foreign(string(v)) {
			return w.hideFromJinja(string(v))
		}
		for _, tag := range jinja.Tags(string(v)) {
			if strings.ContainsAny(tag, "\"\\\n") {
				w.err = errUnquotableJinja
			}
		}
		return w.quote(string(v))
	case List:
		return "[]"
	case Map:
		return "{}"
	default:
		panic(fmt.Sprintf("yamldoc: %T is not a Value", value))
	}
}

func (w *writer) hideFromJinja(text string) string {
	return strings.ReplaceAll(w.quote(text), "{", `\x7b`)
}

// quote relies on Go's escapes for valid UTF-8 being a subset of YAML's.
func (w *writer) quote(text string) string {
	if !utf8.ValidString(text) {
		w.err = errors.New("a value is not valid UTF-8")
	}
	if word.MatchString(text) && !reserved.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
