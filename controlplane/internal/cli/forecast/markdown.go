package forecast

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/drover-capi/drover/pkg/terminal"
)

var backticks = regexp.MustCompile("`+")

// WriteMarkdown writes the forecast as a comment for a pull request. All text from the files stands in code spans or
// blocks, where it can neither link, mention anyone nor become HTML.
func (d *Diff) WriteMarkdown(out io.Writer) error {
	var page strings.Builder
	fmt.Fprintf(&page, "**%s**\n", d.headline())
	for _, g := range d.groups() {
		g.writeMarkdown(&page)
	}
	for _, section := range d.sections() {
		if len(section.items) > 0 {
			fmt.Fprintf(&page, "\n### %s\n\n", strings.TrimSuffix(section.heading, ":"))
		}
		for _, item := range section.items {
			fmt.Fprintf(&page, "- %s\n", code(item))
		}
	}
	_, err := io.WriteString(out, page.String())
	return err
}

func (g group) writeMarkdown(page *strings.Builder) {
	if len(g) == 1 {
		fmt.Fprintf(page, "\n### Cluster %s\n\n", code(g.names()[0]))
	} else {
		fmt.Fprintf(page, "\n### %s\n\n%s\n\n", g.title(), code(strings.Join(g.names(), ", ")))
	}
	page.WriteString("| Field | Change | Effect | Why |\n|---|---|---|---|\n")
	cell := func(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }
	for _, change := range g[0].Changes {
		fmt.Fprintf(page, "| %s | %s | %s | %s |\n",
			cell(change.Field), cell(change.values()), wordings[change.Effect].change, cell(change.Why))
	}

	var details terminal.Page
	g.printDetails(&details)
	if text := strings.TrimPrefix(details.String(), "\n"); text != "" {
		fence := "``" + fenceFor(text)
		fmt.Fprintf(page, "\n<details><summary>Details</summary>\n\n%stext\n%s%s\n\n</details>\n", fence, text, fence)
	}
}

// code returns text as a code span on one line.
func code(text string) string {
	if text == "" {
		return ""
	}
	text, fence := terminal.Escape(text), fenceFor(text)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// fenceFor returns more backticks in a row than text has.
func fenceFor(text string) string {
	longest := 0
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", longest+1)
}
