package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/cli"
	"github.com/drover-capi/drover/controlplane/internal/webhook"
	"github.com/drover-capi/drover/pkg/validate"
)

const (
	site = `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: site-%d}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.42.0.0/16]}}
  topology:
    classRef: {name: edge}
    version: v1.33.11+rke2r1
    controlPlane: {replicas: 3}
    variables: [{name: pods, value: 100}]
    workers: {machineDeployments: [{class: worker, name: general, replicas: 2}]}
`
	plainWorkers = `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: pool}
spec:
  clusterName: prod
  replicas: 4
  template:
    spec:
      version: v1.33.6+rke2r1
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: RKE2ConfigTemplate, name: pool-1}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata: {name: pool-1}
spec: {template: {spec: {postRKE2Commands: [date]}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata: {name: servers}
spec: {template: {spec: {image: {url: server-1.img}}}}
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata: {name: dns}
spec: {version: 1.0.0}
---
apiVersion: v1
kind: Secret
metadata: {name: audit}
data: {audit-policy.yaml: "ENC[AES256_GCM,data:AAAA,type:str]"}
sops: {mac: "ENC[AES256_GCM,data:CCCC,type:str]"}
`
)

type summary = map[string]int

func fleet(t testing.TB, sites int) string {
	t.Helper()
	text, err := os.ReadFile("testdata/class.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for i := range sites {
		text = fmt.Appendf(text, site, i)
	}
	return string(text)
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	NewWithT(t).Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func compare(t testing.TB, old, next string, args ...string) result {
	t.Helper()
	return run(t, cli.Diff(), next, append(args, "-", "--from", write(t, filepath.Join(t.TempDir(), "old.yaml"), old))...)
}

type verdict struct {
	edit    []string
	summary summary
	says    string
}

// expectVerdicts applies each edit, a list of old and new texts, to a copy of the files.
func expectVerdicts(t *testing.T, old string, cases map[string]verdict) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			g, next := NewWithT(t), strings.NewReplacer(c.edit...).Replace(old)
			if c.edit != nil {
				g.Expect(next).NotTo(Equal(old), "the edit must apply")
			}
			text, got := compare(t, old, next), compare(t, old, next, "-o", "json")
			var document struct{ Summary summary }
			g.Expect(json.Unmarshal([]byte(got.out), &document)).To(Succeed(), got.err)
			g.Expect(document.Summary).To(Equal(c.summary), "%s", text.out)
			g.Expect(text.out).To(MatchRegexp(c.says))
			g.Expect(got.status).To(Equal(min(len(c.summary), 1) + min(c.summary["Refused"], 1)))
			g.Expect(text.out + got.out).NotTo(MatchRegexp(`hunter|ENC\[`))
		})
	}
}

func TestOperationsDiffFollowsAClass(t *testing.T) {
	both := summary{"Replaces": 2, "ReplacesWorkers": 2}
	const external = "  patches:\n    - {name: vendor, external: {generatePatchesExtension: patch.vendor}}\n"
	expectVerdicts(t, fleet(t, 2), map[string]verdict{
		"no edit":    {nil, summary{}, `^2 clusters: 2 do not change.\n$`},
		"a variable": {[]string{"value: 100", "value: 50"}, both, `(?s)2 replace servers, 2 replace workers.*2 clusters with the same.*\+  - max-pods=50`},
		"a patch":    {[]string{"{{ .pods }}", "5"}, both, `MachineDeployment general RKE2ConfigTemplate .* replaces workers: 2 of 2`},
		"a version":  {[]string{"v1.33.11", "v1.34.3"}, both, `MachineDeployment general spec.template.spec.version +v1.33.11\S+ -> v1.34.3`},
		"the servers' image": {
			[]string{"server-1", "server-2"}, summary{"Replaces": 2},
			`(?s)Metal3MachineTemplate spec.template.spec.image.url +server-1.img -> server-2.img +replaces servers: 3 of 3.*create Machine new-3`,
		},
		"the workers' image":    {[]string{"worker-1", "worker-2"}, summary{"ReplacesWorkers": 2}, `worker-1.img -> worker-2.img`},
		"the workers' commands": {[]string{"[date]", "[uptime]"}, summary{"ReplacesWorkers": 2}, `postRKE2Commands`},
		"more workers":          {[]string{"replicas: 2", "replicas: 5"}, summary{"Scales": 2}, `general spec.replicas +2 -> 5`},
		"more servers":          {[]string{"replicas: 3", "replicas: 5"}, summary{"Scales": 2}, `create Machine new-2`},
		"workers renamed":       {[]string{"name: general", "name: other"}, summary{"Scales": 2, "DeletesWorkers": 2}, `general .* deleted, with all its workers`},
		"no workers left":       {[]string{"replicas: 2", "replicas: 0"}, summary{"DeletesWorkers": 2}, `2 -> 0 +deletes workers`},
		"a label on servers":    {[]string{"{replicas: 3}", "{replicas: 3, metadata: {labels: {a: b}}}"}, summary{"InPlace": 2}, `machineTemplate.metadata.labels`},
		"a health check":        {[]string{"1200", "600"}, summary{"Nothing": 2}, `MachineHealthCheck of the servers`},
		"a variable's schema":   {[]string{"maximum: 250", "maximum: 200"}, summary{"Nothing": 2}, `ClusterClass default/edge .* the same objects`},
		"a template renamed": {
			[]string{"RKE2ControlPlaneTemplate, name: edge", "RKE2ControlPlaneTemplate, name: edge-2", "RKE2ControlPlaneTemplate\nmetadata: {name: edge", "RKE2ControlPlaneTemplate\nmetadata: {name: edge-2"},
			summary{"Nothing": 2}, `the same objects`,
		},
		"a password":           {[]string{"hunter2", "hunter3"}, summary{"Nothing": 2}, `a masked value changes`},
		"a pod network":        {[]string{"10.42.", "10.99."}, summary{"Blocks": 2}, `10.42.0.0/16 -> 10.99.0.0/16 .*none will be replaced or repaired`},
		"only the revision":    {[]string{"rke2r1", "rke2r2"}, summary{"Replaces": 2, "Blocks": 2}, `would stop after the servers`},
		"three minors":         {[]string{"v1.33.11", "v1.36.0"}, summary{"Refused": 2}, `cannot be increased`},
		"a value out of range": {[]string{"value: 100", "value: 300"}, summary{"Refused": 2}, `less than or equal to 250`},
		"a critical setting":   {[]string{"[{name: pods", "[{name: domain, value: corp}, {name: pods"}, summary{"Refused": 2}, `cluster-domain cannot change`},
		"a faulty class":       {[]string{"variable: domain", "variable: typo"}, summary{"Refused": 2}, `ClusterClass default/edge .* refused: .*typo`},
		"a patch of no field":  {[]string{"serverConfig/clusterDomain", "serverConfig/typo"}, summary{"Refused": 2}, `typo .* unknown field`},
		"a patch that fails":   {[]string{"spec/serverConfig/clusterDomain", "spec/none/domain"}, summary{"Blocks": 2}, `could not apply`},
		"an external patch":    {[]string{"  patches:\n", external}, summary{"NotJudged": 2}, `patch "vendor" .* is external`},
		"a missing template":   {[]string{"metadata: {name: workers}", "metadata: {name: idle}"}, summary{"NotJudged": 3}, `default/workers is not in the files`},
		"the infrastructure":   {[]string{"Enabled: false", "Enabled: true"}, summary{"NotJudged": 2}, `Metal3Cluster spec.cloudProviderEnabled`},
		"a misspelt field":     {[]string{"{replicas: 3}", "{replicas: 3, replica: 5}"}, summary{"NotJudged": 2}, `unknown field "spec.topology.controlPlane.replica"`},
		"a deleted Cluster":    {[]string{fmt.Sprintf(site, 1), ""}, summary{"Deletes": 1}, `(?s)1 is deleted, 1 does not change.*default/site-1`},
		"a new Cluster":        {[]string{"site-1", "site-7"}, summary{"Deletes": 1, "Creates": 1}, `it founds the cluster`},
	})
}

func TestOperationsDiffFollowsAChainedUpgrade(t *testing.T) {
	old := strings.Replace(fleet(t, 1), "  patches:", "  kubernetesVersions: [v1.33.11+rke2r1, v1.34.3+rke2r1, v1.35.0+rke2r1]\n  patches:", 1)
	expectVerdicts(t, old, map[string]verdict{"two minors": {
		[]string{"version: v1.33.11", "version: v1.35.0"}, summary{"Replaces": 1, "ReplacesWorkers": 1}, `once for each of v1.34.3\+rke2r1, v1.35.0`,
	}})
}

func TestOperationsDiffFollowsV1beta1Templates(t *testing.T) {
	old := strings.NewReplacer(
		"controlplane.cluster.x-k8s.io/v1beta2", "controlplane.cluster.x-k8s.io/v1beta1",
		"      serverConfig:", "      nodeDrainTimeout: 9m\n      serverConfig:",
	).Replace(fleet(t, 1))
	expectVerdicts(t, old, map[string]verdict{
		"a retired field":    {[]string{"9m", "8m"}, summary{"InPlace": 1}, `540 -> 480`},
		"the servers' image": {[]string{"server-1", "server-2"}, summary{"Replaces": 1}, `server-1.img -> server-2.img`},
	})
}

func TestOperationsDiffAccountsForEveryObject(t *testing.T) {
	expectVerdicts(t, read(t, oldFile)+plainWorkers, map[string]verdict{
		"no edit":              {nil, summary{}, `1 does not change`},
		"a Secret respelled":   {[]string{"stringData:\n  username: robot\n  password: hunter2", "data: {username: cm9ib3Q=, password: aHVudGVyMg==}"}, summary{}, `1 does not`},
		"a version without v":  {[]string{"v1.33.7", "1.33.7"}, summary{}, `1 does not change`},
		"the workers' version": {[]string{"v1.33.6", "v1.33.7"}, summary{"ReplacesWorkers": 1}, `replaces workers: 4 of 4`},
		"a template renamed":   {[]string{"pool-1", "pool-2"}, summary{"ReplacesWorkers": 1}, `pool-1 -> pool-2`},
		"workers ahead":        {[]string{"v1.33.6", "v1.34.3"}, summary{"ReplacesWorkers": 1, "Blocks": 1}, `upgrade the servers first`},
		"workers in step":      {[]string{"v1.33.6", "v1.34.3", "v1.33.7", "v1.34.3"}, summary{"ReplacesWorkers": 1, "Replaces": 1}, `4 of 4`},
		"workers deleted":      {[]string{strings.Split(plainWorkers, "---\napiVersion: infra")[0], ""}, summary{"DeletesWorkers": 1}, `1 deletes workers`},
		"no workers' template": {[]string{"Template, name: pool-1", "Template, name: typo"}, summary{"ReplacesWorkers": 1, "NotJudged": 1}, `default/typo .* in no file`},
		"no servers' template": {[]string{"  name: servers", "  name: typo"}, summary{"Replaces": 1, "NotJudged": 1}, `default/typo .* in no file`},
		"no control plane":     {[]string{"    name: prod-servers", "    name: typo"}, summary{"NotJudged": 1}, `^1 cluster: 1 not judged.\n`},
		"a template edited":    {[]string{"server-1", "server-2"}, summary{"Nothing": 1}, `only later servers get it`},
		"a template removed":   {[]string{"metadata: {name: servers}", "metadata: {name: idle}"}, summary{"Blocks": 1, "NotJudged": 1}, `no new servers`},
		"a faulty template":    {[]string{"postRKE2Commands: [date]", "agentConfig: {extraConfig: {token: a}}"}, summary{"Refused": 1}, `token Secret`},
		"a label":              {[]string{"  name: prod\n", "  name: prod\n  labels: {team: a}\n"}, summary{"Nothing": 1}, `Cluster metadata.labels\[team\]`},
		"a controller's key":   {[]string{"{name: pool}", "{name: pool, annotations: {cluster.x-k8s.io/paused: ''}}"}, summary{"NotJudged": 1}, `may act on it`},
		"a finalizer":          {[]string{"  name: prod\n", "  name: prod\n  finalizers: [a/b]\n"}, summary{"NotJudged": 1}, `its owners or finalizers differ`},
		"another kind":         {[]string{"1.0.0", "2.0.0"}, summary{"NotJudged": 1}, `HelmChartProxy default/dns: it differs`},
		"an encrypted Secret":  {[]string{"AAAA", "BBBB"}, summary{"NotJudged": 1}, `Secret default/audit: it is encrypted, and differs`},
		"an unused key":        {[]string{"  username:", "  note: a\n  username:"}, summary{"NotJudged": 1}, `Secret default/registry: it differs`},
	})
	class := fleet(t, 0)
	expectVerdicts(t, class, map[string]verdict{
		"a class alone": {[]string{"{{ .pods }}", "5"}, summary{"NotJudged": 1}, `ClusterClass default/edge: it differs`},
	})
	expectVerdicts(t, fmt.Sprintf(site, 0), map[string]verdict{
		"a Cluster alone": {[]string{"value: 100", "value: 50"}, summary{"NotJudged": 1}, `ClusterClass default/edge is not in the files`},
	})
}

func TestOperationsDiffReadsFolders(t *testing.T) {
	g, sample, root := NewWithT(t), read(t, oldFile), t.TempDir()
	at := func(path string) string { return filepath.Join(root, path) }
	for side, version := range map[string]string{"old": "v1.33.7+rke2r2", "new": "v1.34.3+rke2r1"} {
		write(t, at(side+"/base/cluster.yaml"), sample)
		write(t, at(side+"/base/kustomization.yaml"), "resources: [cluster.yaml]")
		write(t, at(side+"/site/kustomization.yaml"), "resources: [../base]\npatches:\n- target: {kind: RKE2ControlPlane}\n"+
			"  patch: |\n    - {op: replace, path: /spec/version, value: "+version+"}")
		write(t, at("twice-"+side+"/a.yaml"), strings.Replace(sample, "v1.33.7+rke2r2", version, 1))
		write(t, at("twice-"+side+"/b.yaml"), sample)
	}
	for _, args := range [][]string{{at("new"), "--from", at("old")}, {"-k", at("new/site"), "--from", at("old/site")}} {
		got := run(t, cli.Diff(), "", args...)
		g.Expect(got.out).To(HavePrefix("1 cluster: 1 replaces servers.\n"), got.err)
	}
	got := run(t, cli.Diff(), "", at("twice-new"), "--from", at("twice-old"))
	g.Expect(got.err).To(MatchRegexp(`b.yaml:14: error: RKE2ControlPlane/prod-servers: \S+a.yaml:14 holds another object of this name`))
	g.Expect(got.status).To(Equal(2))

	t.Setenv("SERVERS", "5")
	template := strings.Replace(sample, "replicas: 3", "replicas: ${SERVERS}", 1)
	g.Expect(compare(t, sample, template, "--envsubst").out).To(ContainSubstring("3 -> 5"))
	g.Expect(compare(t, sample, template).err).To(ContainSubstring("${SERVERS} is an unfilled variable"))
	topology := strings.Replace(fleet(t, 1), "replicas: 3}", "replicas: '${SERVERS}'}", 1)
	g.Expect(compare(t, fleet(t, 1), topology).err).To(ContainSubstring("${SERVERS} is an unfilled variable"))
}

func TestOperationsDiffHidesInlineCredentials(t *testing.T) {
	old := strings.ReplaceAll(fleet(t, 1), "kubelet: {extraArgs: [max-pods={{ .pods }}]}", "extraConfig: {etcd-s3-secret-key: hunter4}")
	expectVerdicts(t, old, map[string]verdict{
		"of workers": {[]string{"hunter4", "hunter5"}, summary{"Replaces": 1, "ReplacesWorkers": 1}, `extraConfig.etcd-s3-secret-key`},
	})
	old = strings.Replace(read(t, oldFile), "cni: calico", "extraConfig: {etcd-s3-secret-key: hunter4}", 1)
	expectVerdicts(t, old, map[string]verdict{
		"of servers": {[]string{"hunter4", "hunter5"}, summary{"Replaces": 1}, `config.yaml\n +a masked value changes`},
	})
}

func TestOperationsDocumentsWithoutAKind(t *testing.T) {
	for name, c := range map[string]struct {
		old, next      string
		diff, validate int
	}{
		"the same values": {"a: 1", "{a: 1} # one", 0, 0},
		"other values":    {"a: 1", "a: 2", 1, 0},
		"values removed":  {"a: 1", "", 1, 0},
		"a misspelt key":  {"", "apiversion: v1", 1, 1},
		"a lost header":   {"", "metadata: {name: a}", 1, 1},
	} {
		g, old, next := NewWithT(t), t.TempDir(), t.TempDir()
		for folder, text := range map[string]string{old: c.old, next: c.next} {
			write(t, filepath.Join(folder, "cluster.yaml"), read(t, oldFile))
			write(t, filepath.Join(folder, "chart", "a.yaml"), text)
		}
		got := run(t, cli.Diff(), "", next, "--from", old)
		g.Expect(got.status).To(Equal(c.diff), name)
		g.Expect(strings.Count(got.out, "chart/a.yaml: it differs")).To(Equal(c.diff), name)
		got = run(t, validate.Command(), "", next, "--strict")
		g.Expect(got.status).To(Equal(c.validate), name)
		g.Expect(strings.Count(got.out, "a.yaml:1: warning: this looks like an object")).To(Equal(c.validate), name)
	}
}

func TestOperationsValidateNamesAnUnusableAddress(t *testing.T) {
	sample := strings.Replace(read(t, oldFile), "  replicas: 3", "  registrationMethod: address\n  registrationAddress: a b", 1)
	got := run(t, validate.Command(webhook.Kinds()...), sample, "-", "--strict")
	NewWithT(t).Expect(got.out).To(ContainSubstring("spec.registrationAddress: is not a host's name"))
	NewWithT(t).Expect(got.status).To(Equal(1))
}

func TestOperationsDiffInMarkdown(t *testing.T) {
	old := fleet(t, 3)
	next := strings.NewReplacer("worker-1.img", "'a|b`@all<b>'", "{{ .pods }}", "5").Replace(old)
	next = strings.Replace(next, "v1.33.11", "v1.36.0", 1) + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: spare}}"
	before, _, _ := strings.Cut(compare(t, old, next, "-o", "markdown").out, "\nSTEP")
	expectGolden(t, "fleet.md", before)
}

func TestOperationsValidateAppliesDefaultsBeforeTheSchema(t *testing.T) {
	sample := strings.Replace(read(t, oldFile), "v1.33.7", "1.33.7", 1)
	got := run(t, validate.Command(webhook.Kinds()...), sample, "-")
	NewWithT(t).Expect(got.out).To(Equal("1 RKE2 object checked: 0 errors, 0 warnings\n"))
}

func TestOperationsValidateRefusesWhatEtcdWould(t *testing.T) {
	got := run(t, validate.Command(), "{apiVersion: v1, kind: ConfigMap, data: {a: "+strings.Repeat("a", 5<<20)+"}}", "-")
	NewWithT(t).Expect(got.out).To(ContainSubstring("it takes 5120 KiB, and etcd stores no object over 1536 KiB"))
	NewWithT(t).Expect(got.status).To(Equal(1))
}

func BenchmarkDiffOfAClass(b *testing.B) {
	for _, sites := range []int{100, 1000} {
		old := fleet(b, sites)
		b.Run(fmt.Sprint(sites), func(b *testing.B) {
			for b.Loop() {
				got := compare(b, old, strings.ReplaceAll(old, "{{ .pods }}", "5"))
				NewWithT(b).Expect(got.out).To(ContainSubstring("%d replace servers", sites))
			}
		})
	}
}
