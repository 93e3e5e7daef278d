package render_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v2"
	"pgregory.net/rapid"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

// braces is a user's text, and what must arrive with Jinja and, under Cluster API's Docker provider, without.
type braces struct{ written, expanded, unexpanded string }

// anyBraces mixes cloud-init's tags with other programs'.
func anyBraces() *rapid.Generator[braces] {
	text := rapid.Map(rapid.SampledFrom([]string{
		"{{request.object.metadata.name}}", "{{path.basename}}", "printf '{%s}'", "{{pod}}", "${#list[@]}", "{{ .Values.a | quote }}",
		"{{- end }}", "{% if user %}a{% endif %}", "{# note #}", "{{ ds }}", "{{ machine.metadata.name }}", `{"a":{"b":1}}`,
		"{", "}", "{{", "}}", "{%", "%}", "#}", "'", `"`, `\`, " ", "\t", "\n", "\n  ", "\r\n", ": ", " #", "é😀", "\u2028", "\x1b", "a",
	}), func(s string) braces { return braces{s, s, s} })
	tag := func(written, expanded string) braces { return braces{written, expanded, written} }
	tags := rapid.SampledFrom([]braces{
		tag("{{ ds.meta_data.uuid }}", "it's: #1"),
		tag("{{ds.meta_data['local_hostname'] | upper}}", "EDGE-1"),
		tag("\n{{- v1.region -}}\n", "\nnorth\n"),
		tag("{% if region == 'north' %}\n  up\n{% else %}down{% endif %}", "\n  up\n"),
		tag("{% for part in ds.meta_data.local_hostname.split('-') %}<{{ part }}>{% endfor %}", "<edge><1>"),
		{"{% raw %}{{ v1.region }}{% endraw %}", "{{ v1.region }}", "{{ v1.region }}"},
		// The statement forces quotes around the text, in which the tag is respelled.
		{`{% if v1["region"] != "it's" %}a{% endif %}`, "a", `{% if v1['region'] != 'it's' %}a{% endif %}`},
	})
	return rapid.Map(rapid.SliceOfN(rapid.OneOf(text, text, tags), 1, 8), func(pieces []braces) (all braces) {
		for _, p := range pieces {
			all = braces{all.written + p.written, all.expanded + p.expanded, all.unexpanded + p.unexpanded}
		}
		return all
	})
}

// checkBraces puts texts into files, manifests, commands and options. read stands for the reader's first pass.
func checkBraces(rt *rapid.T, count int, read func([]byte) []byte, want func(braces) string) {
	g, in := NewWithT(rt), minimal(render.Joiner)
	in.Manifests.Name, in.Spec.AgentConfig.Kubelet = "addons", &bootstrapv1.ComponentConfig{}
	manifests := map[string][]byte{}
	var wanted []string
	for i, text := range rapid.SliceOfN(anyBraces(), count, count).Draw(rt, "texts") {
		wanted = append(wanted, want(text))
		manifests[fmt.Sprint(i)] = []byte(text.written)
		in.Spec.Files = append(in.Spec.Files, bootstrapv1.File{Path: fmt.Sprint("/", i), Content: text.written})
		in.Spec.PostRKE2Commands = append(in.Spec.PostRKE2Commands, text.written)
	}
	in.Spec.AgentConfig.Kubelet.ExtraArgs = in.Spec.PostRKE2Commands
	result, err := render.Node(rt.Context(), in, objects{configMap("addons"): manifests}.lookup)
	g.Expect(err).NotTo(HaveOccurred())

	cloudConfig := read(result.Data)
	files := filesOf(g, cloudConfig)
	var got struct {
		Runcmd []string
		Args   []string `yaml:"kubelet-arg"`
	}
	g.Expect(yaml.Unmarshal(cloudConfig, &got)).To(Succeed())
	g.Expect(yaml.Unmarshal([]byte(files[configPath].Content), &got)).To(Succeed())
	g.Expect(got.Args).To(Equal(wanted))
	g.Expect(got.Runcmd[len(got.Runcmd)-count:]).To(Equal(wanted))
	for i, text := range wanted {
		if !strings.HasSuffix(in.Spec.Files[i].Content, "\n") {
			text += "\n"
		}
		g.Expect(files[fmt.Sprint("/", i)].Content).To(Equal(text))
		g.Expect(files[fmt.Sprint("/var/lib/rancher/rke2/server/manifests/", i)].Content).To(Equal(text))
	}
}

func TestNoEscapeShowsWithoutJinja(t *testing.T) {
	seeded(t, 200, func(rt *rapid.T) {
		checkBraces(rt, 2, func(data []byte) []byte { return data }, func(b braces) string { return b.unexpanded })
	})
}
