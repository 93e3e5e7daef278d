package cloudinit_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/test/lab/cloudinit"
	"github.com/drover-capi/drover/test/lab/disk"
)

const header = "## template: jinja\n#cloud-config\n"

func pack(g Gomega, text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	g.Expect(writer.Write([]byte(text))).To(Equal(len(text)))
	g.Expect(writer.Close()).To(Succeed())
	return packed.Bytes()
}

func TestCommands(t *testing.T) {
	for entry, want := range map[string]string{
		`echo {{ ds.meta_data.local_hostname }}`:     "echo cp-1\n",
		`echo {{ds.meta_data['local-hostname']}}`:    "echo cp-1\n",
		`echo {{ ds.meta_data.nope }}`:               "echo CI_MISSING_JINJA_VAR/nope\n",
		`echo {% raw %}{{ .Name }}{% endraw %}{# #}`: "echo {{ .Name }}\n",
		`echo {{ '{{' }}`:                            "echo {{\n",
		`[echo, "a b"]`:                              "echo 'a b' \n",
	} {
		g := NewWithT(t)
		config, err := cloudinit.Parse(pack(g, header+"runcmd:\n- "+entry), map[string]string{"local_hostname": "cp-1"})
		g.Expect(err).NotTo(HaveOccurred(), entry)
		g.Expect(config.Commands).To(BeEquivalentTo(want))
	}
}

func TestRefusals(t *testing.T) {
	for data, want := range map[string]string{
		`{"ignition": {}}`:                      "does not start with #cloud-config",
		header + "runcmd:\n- echo ${#list}":     "cannot expand the Jinja",
		header + "runcmd:\n- echo {{ .Name }}":  "cannot expand the Jinja",
		header + "runcmd:\n- echo key: value":   "command 1 is neither",
		header + "write_files:\n- content: [1]": "cloud-config",
		"\x1f\x8b":                              "user data",
	} {
		_, err := cloudinit.Parse([]byte(data), nil)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), data)
	}
}

func TestFiles(t *testing.T) {
	g := NewWithT(t)
	config, err := cloudinit.Parse([]byte(`#cloud-config
write_files:
- {path: /a/b, content: "{{ text }}", permissions: "0750"}
- {path: /a/b, content: "IG9u\nZQ==", encoding: base64, append: true, permissions: 0750}
- {path: /c, encoding: gzip+base64, content: `+base64.StdEncoding.EncodeToString(pack(g, "packed"))+`}
`), nil)
	g.Expect(err).NotTo(HaveOccurred())
	d := disk.Disk(t.TempDir())
	for _, file := range config.Files {
		g.Expect(file.Write(d)).To(Succeed())
	}
	g.Expect(d.Text("/a/b")).To(Equal("{{ text }} one"))
	g.Expect(os.Stat(d.Path("/a/b"))).To(HaveField("Mode()", BeEquivalentTo(0o750)))
	g.Expect(d.Text("/c")).To(Equal("packed"))
}
