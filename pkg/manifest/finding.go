package manifest

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/drover-capi/drover/pkg/terminal"
)

// Finding is something to tell the user about a file.
type Finding struct {
	File string
	// Line is 0 for the file as a whole.
	Line int
	// Object is "Kind/name", and Field a path within it. Either may be empty.
	Object  string
	Field   string
	Message string
	Warning bool
}

// String gives one line, in the form that editors jump to.
func (f Finding) String() string {
	parts := []string{f.File, "error"}
	if f.Line > 0 {
		parts[0] += ":" + strconv.Itoa(f.Line)
	}
	if f.Warning {
		parts[1] = "warning"
	}
	for _, part := range []string{f.Object, f.Field, f.Message} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return terminal.Escape(strings.Join(parts, ": "))
}

// Report prints findings, and returns how many of them are errors.
func Report(w io.Writer, findings []Finding) (faults int) {
	for _, finding := range findings {
		fmt.Fprintln(w, finding)
		if !finding.Warning {
			faults++
		}
	}
	return faults
}
