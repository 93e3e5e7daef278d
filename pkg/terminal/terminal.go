// Package terminal prints text that came from a cluster or a file so that it stays text: it can neither move the
// cursor, nor start a line of its own, nor turn the reading direction round.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// APIVersion is that of every JSON document that the commands write. Within it, fields are added and never changed.
const APIVersion = "cli.drover.cluster.x-k8s.io/v1"

// Style is an ANSI graphic rendition.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is text in one style.
type Span struct {
	Style Style
	Text  string
}

// Text formats a span in this style.
func (s Style) Text(format string, args ...any) Span {
	return Span{Style: s, Text: fmt.Sprintf(format, args...)}
}

// Page collects lines, to be written at once.
type Page struct {
	Colour bool

	text bytes.Buffer
}

// Interactive reports whether a person watches the writer on a terminal that understands escape sequences.
func Interactive(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// NewPage starts a page for a writer, in colour if that is a terminal and NO_COLOR is not set.
func NewPage(out io.Writer) *Page {
	return &Page{Colour: Interactive(out) && os.Getenv("NO_COLOR") == ""}
}

// Clear makes the page replace what is on the screen.
func (p *Page) Clear() {
	p.text.WriteString("\x1b[H\x1b[2J")
}

// Line adds one line.
func (p *Page) Line(spans ...Span) {
	for _, span := range spans {
		if p.Colour && span.Style != Plain {
			fmt.Fprintf(&p.text, "\x1b[%sm%s\x1b[0m", span.Style, Escape(span.Text))
		} else {
			p.text.WriteString(Escape(span.Text))
		}
	}
	p.text.WriteByte('\n')
}

// Section adds a heading and its items, or nothing if there are none.
func (p *Page) Section(heading string, items []string) {
	if len(items) == 0 {
		return
	}
	p.Line()
	p.Line(Bold.Text("%s", heading))
	for _, item := range items {
		p.Line(Plain.Text("  %s", item))
	}
}

// Table adds aligned columns. An empty cell shows a dash.
func (p *Page) Table(header []string, rows [][]Span) {
	all := [][]Span{nil}
	for _, title := range header {
		all[0] = append(all[0], Span{Style: Bold, Text: title})
	}
	all = append(all, rows...)

	width := func(cell Span) int { return max(1, utf8.RuneCountInString(Escape(cell.Text))) }
	widths := make([]int, len(header))
	for _, row := range all {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range all {
		var line []Span
		for i, cell := range row {
			if cell.Text == "" {
				cell = Span{Text: "-"}
			}
			line = append(line, cell, Span{Text: strings.Repeat(" ", widths[i]-width(cell)+2)})
		}
		p.Line(line[:len(line)-1]...)
	}
}

// WriteTo writes the page.
func (p *Page) WriteTo(out io.Writer) (int64, error) {
	return p.text.WriteTo(out)
}

func (p *Page) String() string {
	return p.text.String()
}

// Escape spells out every character that a terminal would obey or hide, as Go would quote it.
func Escape(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if r == '\t' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}

// EscapeLines is Escape for text whose line breaks are meant.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// WriteJSON writes an indented document. It also escapes the control characters that JSON lets through.
func WriteJSON(out io.Writer, document any) error {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(out)
	return err
}

// Count puts a number before a noun that forms its plural with an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
