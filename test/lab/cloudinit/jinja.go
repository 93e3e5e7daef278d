package cloudinit

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	opener   = regexp.MustCompile(`\{[{%#]`)
	rawBlock = regexp.MustCompile(`(?s)^\{%\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}`)
	comment  = regexp.MustCompile(`(?s)^\{#.*?#\}`)
	literal  = regexp.MustCompile(`^\{\{\s*(?:'([^']*)'|"([^"]*)")\s*\}\}`)
	variable = regexp.MustCompile(`^\{\{\s*(?:(?:ds\.meta_data|v1)(?:\.(\w+)|\[['"]([\w-]+)['"]\])|(\w+))\s*\}\}`)
)

// render expands the part of Jinja that bootstrap data uses, and refuses the rest.
func render(template string, metadata map[string]string) (string, error) {
	var text strings.Builder
	for {
		at := opener.FindStringIndex(template)
		if at == nil {
			return text.String() + template, nil
		}
		text.WriteString(template[:at[0]])
		template = template[at[0]:]
		tag, value := expand(template, metadata)
		if tag == "" {
			return "", fmt.Errorf("the lab cannot expand the Jinja that starts with %.12q", template)
		}
		text.WriteString(value)
		template = template[len(tag):]
	}
}

// expand returns the tag at the start of the template, and its value.
func expand(template string, metadata map[string]string) (tag, value string) {
	for _, verbatim := range []*regexp.Regexp{rawBlock, comment, literal} {
		if match := verbatim.FindStringSubmatch(template); match != nil {
			return match[0], strings.Join(match[1:], "")
		}
	}
	match := variable.FindStringSubmatch(template)
	if match == nil {
		return "", ""
	}
	name := strings.Join(match[1:], "")
	if value, found := metadata[strings.ReplaceAll(name, "-", "_")]; found {
		return match[0], value
	}
	return match[0], "CI_MISSING_JINJA_VAR/" + name
}
