//go:build validators

package render_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v2"
	"pgregory.net/rapid"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/jinja"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/userdata"
)

// judge gives data, as a file, to a program that only reads it, and returns what that prints.
func judge(t *testing.T, data []byte, program string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("%[1]s is not installed: on Debian or Ubuntu, run `apt-get install %[1]s`", program)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, append(args, tempFile(t, data))...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s\nfor:\n%s", program, err, out, &stderr, data)
	}
	return out
}

func tempFile(t *testing.T, data []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "data")
	NewWithT(t).Expect(os.WriteFile(name, data, 0o600)).To(Succeed())
	return name
}

// expand has cloud-init's own Jinja fill in a cloud-config.
func expand(t *testing.T, cloudConfig []byte) []byte {
	t.Helper()
	instance := tempFile(t, []byte(`{"v1": {"region": "north"}, "ds": {"meta_data": {"uuid": "it's: #1", "local_hostname": "edge-1"}}}`))
	return judge(t, cloudConfig, "cloud-init", "devel", "render", "--instance-data", instance)
}

func eachNode(t *testing.T, check func(*testing.T, render.Input, objects)) {
	t.Helper()
	for _, role := range append(roles, render.Restorer) {
		t.Run("minimal "+string(role), func(t *testing.T) { check(t, minimal(role), nil) })
		t.Run("full "+string(role), func(t *testing.T) {
			in, all := full(t, role)
			in.Report = &userdata.Report{URL: "https://[fd00::1]:6443/report"}
			check(t, in, all)
		})
	}
}

func TestOutsideValidatorsAcceptCloudConfig(t *testing.T) {
	eachNode(t, func(t *testing.T, in render.Input, all objects) {
		t.Helper()
		g := NewWithT(t)
		in.Spec.AgentConfig.AdditionalUserData.Config = "hostname: {{ ds.meta_data.local_hostname }}\nssh_pwauth: no\nusers: [{name: ops}]"
		cloudConfig := expand(t, mustRender(t, in, all).Data)
		g.Expect(string(judge(t, cloudConfig, "cloud-init", "schema", "--config-file"))).To(ContainSubstring("Valid"))

		var document struct {
			Hostname string
			Runcmd   []string
		}
		g.Expect(yaml.Unmarshal(cloudConfig, &document)).To(Succeed())
		g.Expect(document.Hostname).To(Equal("edge-1"))
		judge(t, []byte(strings.Join(document.Runcmd, "\n")), "shellcheck", "--shell=sh")
		if in.Report != nil {
			judge(t, []byte(filesOf(g, cloudConfig)["/etc/cluster-api/report.sh"].Content), "shellcheck")
		}
		if in.Spec.AgentConfig.CISProfile != "" {
			judge(t, []byte(filesOf(g, cloudConfig)["/opt/rke2-cis-script.sh"].Content), "shellcheck")
		}
	})
}

func TestOutsideValidatorsAcceptIgnitionScript(t *testing.T) {
	eachNode(t, func(t *testing.T, in render.Input, all objects) {
		t.Helper()
		in.Spec.AgentConfig.Format, in.Spec.PreRKE2Commands = bootstrapv1.Ignition, nil
		script, _ := readBack(NewWithT(t), mustRender(t, in, all))["/etc/rke2-install.sh"].(string)
		judge(t, []byte(script), "shellcheck")
	})
}

func TestOutsideJinjaLeavesUsersBracesAlone(t *testing.T) {
	seeded(t, 8, func(rt *rapid.T) {
		checkBraces(rt, 100, func(data []byte) []byte { return expand(t, data) }, func(b braces) string { return b.expanded })
	})
}

// One syntax error would discard the whole document. The tags are compiled and not run, since they make no sense.
func TestOutsideJinjaCompilesWhatWeTakeForTags(t *testing.T) {
	word := rapid.SampledFrom(strings.Fields(`region region v1.a v1['a'] 1 2.5 'a' "\n" true none range(2) ( ) [ ] { } , : . = | - +
		~ == < % * ** if else not and or in is defined default upper .a (1) [1:] (a=1) {'a':1} |first |join(',')`))
	seeded(t, 3, func(rt *rapid.T) {
		document, tags := "## template: jinja\n{% if false %}", 0
		for _, words := range rapid.SliceOfN(rapid.SliceOfN(word, 1, 5), 4000, 4000).Draw(rt, "words") {
			rest := strings.Join(words, " ")
			for _, text := range []string{"{{ region " + rest + " }}", "{{ " + rest + " ~ region }}", "{% if region " + rest + " %}{% endif %}"} {
				for _, part := range jinja.Parse(text) {
					if part.Tag {
						document, tags = document+part.Text, tags+1
					}
				}
			}
		}
		NewWithT(rt).Expect(tags).To(BeNumerically(">", 300))
		NewWithT(rt).Expect(string(expand(t, []byte(document+"{% endif %}compiled")))).To(HavePrefix("compiled"))
	})
}

func TestOutsideJinjaExpandsUsersTextOnly(t *testing.T) {
	g := NewWithT(t)
	in, all := full(t, render.Founder)
	cloudConfig := expand(t, mustRender(t, in, all).Data)
	files := filesOf(g, cloudConfig)
	var commands struct{ Runcmd []string }
	g.Expect(yaml.Unmarshal(cloudConfig, &commands)).To(Succeed())
	g.Expect(commands.Runcmd).To(ContainElements(`echo "edge-1" >/etc/site/name`, `docker inspect -f '{{.State}}' "${#HOME}"`))
	g.Expect(files["/etc/site/host"].Content).To(Equal("edge-1\n"))
	g.Expect(files["/etc/site/password"].Content).To(Equal("hush{{ 1 }}\n"))
	g.Expect(files["/etc/site/count.sh"].Content).To(Equal("echo \"${#HOME}\"\n"))
	g.Expect(files[configPath].Content).To(MatchYAML(strings.Replace(everyServer+"token: hush-server\n", "{{ ds.meta_data.uuid }}", "it's: #1", 1)))

	var registries struct {
		Configs map[string]struct{ Auth struct{ Password string } }
	}
	g.Expect(yaml.Unmarshal([]byte(files[registriesPath].Content), &registries)).To(Succeed())
	g.Expect(registries.Configs["a.test"].Auth.Password).To(Equal(`hush{{ ds.meta_data.uuid }}"#`))
}
