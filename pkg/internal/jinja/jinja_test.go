package jinja_test

import (
	"strings"
	"testing"

	"github.com/drover-capi/drover/pkg/internal/jinja"
)

// In each case, the tags that cloud-init is to expand stand between « and ».
func TestOnlyCloudInitsTagsCount(t *testing.T) {
	for _, want := range []string{
		`plain {"json": {"a": 1}}`,
		`{"a":«{{ ds.meta_data.local_hostname }}»}`,
		`{«{{v1.region}}»}`,
		`«{{ ds.meta_data["a"] | replace(" .x", "}}") }}» «{{- local_hostname.split('.')[0] -}}» ${HOME}`,
		`«{{ 'a' ~ v1.region if v1.region is not none else 'b' }}»`,
		`«{{ {'a': {'b': 1}}[region] | default(1, boolean=true) }}» «{{ instance_id[2:] }}»`,
		`«{% if v1.distro in ['a', 'b'] %}»a«{% elif true %}»b«{% else %}»c«{% endif %}»`,
		`«{% for k, v in ds.meta_data.items() if v %}»«{{ k }}»«{{ loop.index }}»{{ pod }}«{% endfor %}»{{ k }}`,
		`«{% set host = ds.meta_data.name %}»«{{ host | upper }}»`,
		`«{% if v1.region %}»{% if user %}{% else %}{% endif %}«{% endif %}»`,
		`{% if v1.region %} never ends «{{ v1.region }}»`,
		`{% if v1.region %}{% elif user %}{% endif %}`,
		`{% if v1.region %}{% else %}{% else %}{% endif %}`,
		`{% if user %}{% endif %} {% for a in b %}{{ a }}{% endfor %} {% set a = 1 %}{{ a }} {# note #}`,
		`{{request.object.metadata.name}} {{path.basename}} {{pod}} printf '{%s}' ${#list[@]} {{ 1 }} {{}}`,
		`{{.State.Pid}} {{ $labels.node }} {{- range .Items }} {{ template "a" . }} {{/* note */}}`,
		`{{ ds }} {{ machine.metadata.name }} {{ region | quote }} {{ region "a" }} {{ a.ds.b }}`,
		`{{ ds.meta_data.local-hostname }} {{ ds.meta_data.a + }} {{ v1.a[] }} {{ v1.a | first.b }} {{ ds.meta_data.a`,
		"{{ " + strings.Repeat("(", 100) + "region" + strings.Repeat(")", 100) + " }}",
	} {
		var got strings.Builder
		for _, part := range jinja.Parse(strings.NewReplacer("«", "", "»", "").Replace(want)) {
			if part.Tag {
				part.Text = "«" + part.Text + "»"
			}
			got.WriteString(part.Text)
		}
		if got.String() != want {
			t.Errorf("got  %s\nwant %s", &got, want)
		}
	}
}

func TestUsersEscapesBecomeText(t *testing.T) {
	for text, want := range map[string]string{
		`a{% raw %}{{ v1.region }} ${#a}{% endraw %}b`: `a{{ v1.region }} ${#a}b`,
		`{{ '{{' }} v1.region {{ "}}" }}`:              `{{ v1.region }}`,
		`{% raw %} never ends`:                         `{% raw %} never ends`,
	} {
		if got := jinja.Parse(text); got.Expands() || got.String() != want {
			t.Errorf("Parse(%q) = %v", text, got)
		}
	}
}

func TestMissed(t *testing.T) {
	for text, want := range map[string]bool{
		`{{ ds.meta_data.local-hostname }}`:               true,
		`{% if v1.region %}`:                              true,
		`{{ ds.meta_data.a }} {{ pod }}`:                  false,
		`ds.meta_data {{ words.a }} {{ a.v1.b }}`:         false,
		`{% raw %}{{ ds.meta_data.a }}{% endraw %} {{a}}`: false,
	} {
		if got := jinja.Missed(text); got != want {
			t.Errorf("Missed(%q) = %t", text, got)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, piece := range []string{"{", "{{ pod }}", "{% raw %}", "{% if v1.a %}", "{{ v1.a ~ '"} {
		text := strings.Repeat(piece, 1<<20/len(piece))
		b.Run(piece, func(b *testing.B) {
			for b.Loop() {
				jinja.Parse(text)
			}
		})
	}
}
