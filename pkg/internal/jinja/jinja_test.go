package jinja_test

import (
	"testing"

	"github.com/drover-capi/drover/pkg/internal/jinja"
)

func TestForeign(t *testing.T) {
	for text, want := range map[string]bool{
		`plain {"json": {"a": 1}}`:                      false,
		`{{ ds.meta_data.local_hostname }}`:             false,
		`{{ ds.meta_data["a"] | replace(" .x", "$") }}`: false,
		`{{ v1.region.split('.')[0] }} ${HOME}`:         false,
		`{% if a %}b{% endif %} {# note #}`:             false,
		`{% raw %}{{ .State }} ${#a}{% endraw %}`:       false,
		`echo ${#list[@]}`:                              true,
		`{{ ds.meta_data.a`:                             true,
		`docker inspect -f '{{.State.Pid}}'`:            true,
		`{{ $labels.node }}`:                            true,
		`{{- range .Items }}`:                           true,
		`{{ template "base" . }}`:                       true,
		`{{ toYaml . }}`:                                true,
		`{{ template "slack.title" }}`:                  true,
		`{{ end }}`:                                     true,
		`n=${#args[@]}; echo ${#}`:                      true,
		`{{ range(3) | list }} {{ a if b else c }}`:     false,
		`{{/* note */}}`:                                true,
	} {
		if got := jinja.Foreign(text); got != want {
			t.Errorf("Foreign(%q) = %t", text, got)
		}
	}
}

func TestReadsInstanceData(t *testing.T) {
	for text, want := range map[string]bool{
		`{{ ds.meta_data.a }}`:    true,
		`{% if v1.region %}`:      true,
		`{{ ds['meta_data'] }}`:   true,
		`ds.meta_data {{ pass }}`: false,
		`{{ words.a }}`:           false,
	} {
		if got := jinja.ReadsInstanceData(text); got != want {
			t.Errorf("ReadsInstanceData(%q) = %t", text, got)
		}
	}
}
