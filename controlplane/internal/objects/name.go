package objects

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	defaultNameTemplate = "{{ .controlPlane.name }}-{{ .random }}"
	randomLength        = 5
	// Many infrastructure providers make the Machine's name its host name.
	maxNameLength = validation.DNS1123LabelMaxLength
)

// MachineName generates a name from spec.machineNaming.template. A long one is shortened, and still ends in its random
// part.
func MachineName(text, cluster, controlPlane string) (string, error) {
	parsed, err := template.New("name").Option("missingkey=error").Parse(cmp.Or(text, defaultNameTemplate))
	if err != nil {
		return "", err
	}
	type named = map[string]string
	random := rand.String(randomLength)
	var out strings.Builder
	values := map[string]any{
		"cluster": named{"name": cluster}, "controlPlane": named{"name": controlPlane}, "random": random,
	}
	if err := parsed.Execute(&out, values); err != nil {
		return "", err
	}

	name := out.String()
	if !strings.Contains(name, random) {
		return "", errors.New("it must contain {{ .random }}")
	}
	if len(name) > maxNameLength {
		name = name[:maxNameLength-randomLength] + random
	}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		// With the random part masked, the message is the same each time.
		return "", fmt.Errorf("it gives names like %q: %s", strings.ReplaceAll(name, random, "xxxxx"), problems[0])
	}
	return name, nil
}
