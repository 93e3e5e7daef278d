package cli_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/cli"
)

const oldFile = "testdata/cluster.yaml"

// diff compares the sample with a copy in which each old text is replaced by the new one after it.
func diff(t *testing.T, replacements []string, args ...string) result {
	t.Helper()
	edited := strings.NewReplacer(replacements...).Replace(read(t, oldFile))
	return run(t, cli.Diff(), edited, append([]string{"-f", "-", "--from", oldFile}, args...)...)
}

func TestDiffOutput(t *testing.T) {
	edit := []string{"v1.33.7+rke2r2", "v1.34.3+rke2r1", "maxSurge: 1", "maxSurge: 0"}
	// The files are the renderer's to pin.
	text := diff(t, edit).out
	before, _, _ := strings.Cut(text, "On a new server")
	_, after, _ := strings.Cut(text, "\nSTEP")
	expectGolden(t, "upgrade.txt", before+"STEP"+after)
	expectGolden(t, "scale.json", diff(t, []string{"replicas: 3", "replicas: 2"}, "-o", "json").out)
}

func TestDiffEffects(t *testing.T) {
	const version = "  version: v1.33.7+rke2r2"
	add := func(lines string) []string { return []string{version, version + "\n  " + lines} }
	for name, c := range map[string]struct {
		edit   []string
		status int
		want   string
	}{
		"no edit":                    {nil, 0, "does not change"},
		"a default, spelled":         {add("agentConfig: {format: cloud-config}"), 0, "does not change"},
		"RKE2's default, spelled":    {[]string{"cni: calico", "cni: calico\n    clusterDomain: cluster.local"}, 1, `replaces servers`},
		"an inline credential":       {add("agentConfig: {extraConfig: {etcd-s3-secret-key: hunter4, etcd-s3-proxy: 'http://a:hunter5@b'}}"), 1, `\+etcd-s3-secret-key: \(secret\)`},
		"a credential of two lines":  {add(`agentConfig: {extraConfig: {etcd-s3-session-token: "hunter4\nhunter5", snapshotter: a}}`), 1, `token: \(secret\)\n +\+snapshotter: a`},
		"a credential in a variable": {add("agentConfig: {kubeProxy: {extraEnv: {AWS_SECRET_ACCESS_KEY: hunter4}}}"), 1, `_KEY=\(secret\)`},
		"a credential in a command":  {add("preRKE2Commands: ['login --password=hunter4']"), 1, `password=\(secret\)`},
		"an empty struct":            {add("agentConfig: {kubelet: {}}"), 1, `spec.agentConfig.kubelet .* nothing: no server differs`},
		"a surge":                    {add("preRKE2Commands: [date]"), 1, `(?s)replaces servers: 3 of 3.*\+  - date.*on the way: 1 server can fail`},
		"a later rollout":            {add("rollout: {after: '2999-01-01T00:00:00Z'}"), 1, `(?s)replaces servers.*create Machine new-3.*the time of spec.rollout.after has come`},
		"a skipped minor":            {[]string{"v1.33.7", "v1.35.0"}, 2, `spec.version .* refused: .*skips v1.34`},
		"too many replicas":          {[]string{"replicas: 3", "replicas: 99"}, 2, `spec.replicas +3 -> 99 +refused: .*at most 15`},
		"the most replicas":          {[]string{"replicas: 3", "replicas: 15", "rke2r2", "rke2r3"}, 1, `create Machine new-15`},
		"another network":            {[]string{"10.42.", "10.99.", "rke2r2", "rke2r3"}, 1, `(?s)Cluster spec.clusterNetwork.pods.*left waiting for:\n  CriticalSettingChanged`},
		"a lost key":                 {[]string{"  password: hunter2", ""}, 1, `no new server can be rendered: .*has no key "password"`},
		"a retired profile":          {add("agentConfig: {cisProfile: cis-1.6}"), 1, `left waiting for:\n  ReferenceUnusable`},
		"a new password":             {[]string{"hunter2", "hunter3"}, 1, `(?s)Secret default/registry .* nothing.*registries.yaml\n  a masked value changes`},
		"a new name":                 {[]string{"prod-servers", "other"}, 1, `(?s)default/prod-servers.*deletes: it is not in the new files.*creates the control plane.*it founds the cluster`},
		"load balancers": {
			[]string{"  name: prod-servers\nspec:\n  replicas: 3", "  name: prod-servers\n  annotations: {rke2.controlplane.cluster.x-k8s.io/load-balancer-exclusion: 'true'}\nspec:\n  replicas: 2"},
			1, `(?s)updated in place.*take old-1 out of load balancers`,
		},
		"an escape sequence": {add(`files: [{path: /etc/motd, content: "\e[2Jgone\u202e"}]`), 1, `\+\\x1b\[2Jgone\\u202e`},
	} {
		t.Run(name, func(t *testing.T) {
			g, got := NewWithT(t), diff(t, c.edit)
			g.Expect(got.out).To(MatchRegexp(c.want), got.err)
			g.Expect(got.status).To(Equal(c.status))
			g.Expect(got.out + got.err + diff(t, c.edit, "-o", "json").out).NotTo(MatchRegexp("hunter|robot|\x1b|\u202e"))
		})
	}
}

func TestDiffDoesNotCallADeletionNoChange(t *testing.T) {
	got := run(t, cli.Diff(), "{apiVersion: v1, kind: Namespace, metadata: {name: default}}", "-f", "-", "--from", oldFile)
	NewWithT(t).Expect(got.out).To(ContainSubstring("would delete it and its servers"))
	NewWithT(t).Expect(got.status).To(Equal(1))
}

func TestDiffFailsWithTwo(t *testing.T) {
	sample := read(t, oldFile)
	for want, c := range map[string]struct {
		stdin string
		args  []string
	}{
		"name the manifests":           {"", []string{"--from", oldFile}},
		"unknown flag: --form":         {"", []string{"--form", oldFile}},
		"is b.yaml old or new?":        {"", []string{"-f", oldFile, "--from", "a.yaml", "b.yaml"}},
		"not text, json or markdown":   {"", []string{"-f", oldFile, "--from", oldFile, "-o", "yaml"}},
		"only one of -f and --from":    {"", []string{"-f", "-", "--from", "-"}},
		"no such file":                 {"", []string{"-f", "absent.yaml", "--from", oldFile}},
		"spec.replica: unknown field":  {strings.Replace(sample, "replicas", "replica", 1), []string{"-f", "-", "--from", oldFile}},
		"the new files hold no object": {"", []string{"-f", "-", "--from", oldFile}},
	} {
		t.Run(want, func(t *testing.T) {
			g, got := NewWithT(t), run(t, cli.Diff(), c.stdin, c.args...)
			g.Expect(got.status).To(Equal(2))
			g.Expect(got.err).To(ContainSubstring(want))
		})
	}
}
