package manifest

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/drover-capi/drover/pkg/terminal"
)

// Finding is something to tell the user about a file. `drover validate -o json` prints it.
type Finding struct {
	File string `json:"file"`
	// Line is 0 for the file as a whole.
	Line int `json:"line,omitempty"`
	// Object is "Kind/name", and Field a path within it. Either may be empty.
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
}

func (f Finding) place() string {
	if f.Line == 0 {
		return f.File
	}
	return f.File + ":" + strconv.Itoa(f.Line)
}

// String gives one line, in the form that editors jump to.
func (f Finding) String() string {
	parts := []string{f.place(), "error"}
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

// Errors counts the findings that are not warnings.
func Errors(findings []Finding) (count int) {
	for _, finding := range findings {
		if !finding.Warning {
			count++
		}
	}
	return count
}

// Report prints findings, and returns how many of them are errors.
func Report(w io.Writer, findings []Finding) int {
	for _, finding := range findings {
		fmt.Fprintln(w, finding)
	}
	return Errors(findings)
}
