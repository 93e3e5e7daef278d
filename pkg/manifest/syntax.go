package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var variableInBrackets = regexp.MustCompile(`(^|[^$])[\[{].*\$\{`)

var lineInError = regexp.MustCompile(`^(?:error converting YAML to JSON: )?yaml: (?:line (\d+): )?`)

// badSeparatorLine finds the line at which kubectl's reader has given up. Its error does not say.
func badSeparatorLine(text []byte) int {
	return 1 + slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool {
		rest, separates := bytes.CutPrefix(line, []byte("---"))
		rest = bytes.TrimSpace(rest)
		return separates && len(rest) > 0 && rest[0] != '#'
	})
}

// explain turns an error in the document that starts on line first into a line of the file and a message.
func explain(err error, text string, first int) (line int, message string) {
	message = err.Error()
	if strings.Contains(message, "unknown anchor") {
		// The parser would quote the name, which may be a password.
		return first, "not valid YAML: an alias has no anchor (put quotes around a value that starts with *)"
	}
	match := lineInError.FindStringSubmatch(message)
	if match == nil {
		return first, message
	}
	offset, _ := strconv.Atoi(match[1])
	return first + max(offset-1, 0), "not valid YAML: " + message[len(match[0]):] + hint(text, max(offset, 1))
}

// hint names the likely cause of a syntax error, which is often on a line next to the reported one.
func hint(text string, line int) string {
	lines := strings.SplitN(text, "\n", line+2)
	for _, near := range lines[min(max(line-2, 0), len(lines)):min(line+1, len(lines))] {
		switch content := strings.TrimLeft(near, " "); {
		case strings.HasPrefix(content, "\t"):
			return " (indent with spaces, not tabs)"
		case strings.HasPrefix(content, "```"):
			return " (remove the Markdown fence)"
		case strings.HasPrefix(near, "%"):
			return " (remove the directive that starts with %, which kubectl cannot read either)"
		case strings.TrimSpace(content) == "...":
			return " (put a line of --- after the line of ...)"
		case strings.HasPrefix(content, "//"):
			return " (// starts no comment in YAML or JSON)"
		case strings.ContainsRune(content, '\u00a0'):
			return " (there is a no-break space on or next to this line)"
		case strings.ContainsRune(content, '\ufeff'):
			return " (there is a byte-order mark on or next to this line)"
		case variableInBrackets.MatchString(content):
			return " (" + unfilledMessage(variable.FindString(content)) + ")"
		}
	}
	return ""
}
