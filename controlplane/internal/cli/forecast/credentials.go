package forecast

import (
	"regexp"
	"strings"
)

const (
	mask = "(secret)"
	// credentialKey matches the end of a name under which a credential is kept.
	credentialKey = `(?i)(?:(?:secret|access|api|private)[-_]?key|client[-_]?secret|passw(?:or)?d|token)`
)

var (
	credentialField = regexp.MustCompile(credentialKey + `[+\]]?$`)
	// credentialLine matches a line up to where a credential's value begins.
	credentialLine = regexp.MustCompile(`^([ -]*)(.*?)` + credentialKey + `\+?["']? *[:=]`)
	urlPassword    = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+@`)
)

// maskCredentials hides the credentials that users write inline, since a diff is posted to pull requests. It goes by
// the names of keys, flags and variables.
func maskCredentials(text string) string {
	var out strings.Builder
	// hiddenBelow is the column of a masked YAML key, whose value may go on in deeper lines.
	hiddenBelow := -1
	for line := range strings.Lines(text) {
		depth := len(line) - len(strings.TrimLeft(line, " "))
		if hiddenBelow >= 0 && (depth > hiddenBelow || strings.TrimSpace(line) == "") {
			continue
		}
		hiddenBelow = -1
		if match := credentialLine.FindStringSubmatch(line); match != nil {
			line = match[0]
			if strings.HasSuffix(line, ":") {
				line += " "
				if !strings.Contains(match[2], " ") {
					hiddenBelow = len(match[1])
				}
			}
			line += mask + "\n"
		}
		out.WriteString(urlPassword.ReplaceAllString(line, "${1}"+mask+"@"))
	}
	return out.String()
}

// maskedDiff compares two texts as they may be printed. differ says whether what they stand for differs.
func maskedDiff(before, after string, differ bool) string {
	lines := unified(maskCredentials(before), maskCredentials(after))
	if lines == "" && differ {
		return "a masked value changes\n"
	}
	return lines
}
