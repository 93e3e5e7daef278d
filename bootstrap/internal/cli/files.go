package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/terminal"
)

// printFiles shows each file under a heading, and then what else the data does.
func printFiles(w io.Writer, result render.Result) error {
	var out strings.Builder
	for _, file := range result.Files {
		content, err := file.Unpacked()
		if err != nil {
			content = file.Content // It is decoded on the node, after Jinja.
		}
		path := strings.ReplaceAll(file.Path, "\n", `\n`)
		fmt.Fprintf(&out, "==> %s (%s %04o) <==\n%s\n",
			path, cmp.Or(file.Owner, "root:root"), uint32(file.Mode), shown(content))
	}
	fmt.Fprintf(&out, "==> the rest of the %s data <==\n%s", result.Format, result.Rest)
	_, err := io.WriteString(w, terminal.EscapeLines(out.String()))
	return err
}

func shown(content []byte) string {
	switch {
	case !utf8.Valid(content) || bytes.ContainsRune(content, 0):
		return fmt.Sprintf("(%d bytes of binary data)\n", len(content))
	case len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")):
		return string(content) + "\n(no final newline)\n"
	default:
		return string(content)
	}
}
