package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/cli"
)

const workersOfProd = `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: pool}
spec:
  clusterName: prod
  replicas: 2
  template:
    spec:
      clusterName: prod
      version: "v1.33.6+rke2r1"
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: RKE2ConfigTemplate, name: pool-1}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: pool-hosts}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata: {name: pool-1}
spec: {template: {spec: {gzipUserData: false}}}
`

func TestDiffShowsWhatGoesInPlace(t *testing.T) {
	const replicas = "  replicas: 3\n"
	old := strings.Replace(read(t, oldFile), replicas, replicas+"  maintenance: {inPlace: {policy: Prefer}}\n", 1) + workersOfProd
	from := write(t, filepath.Join(t.TempDir(), "old.yaml"), old)
	add := func(lines string) []string { return []string{replicas, replicas + "  " + lines + "\n"} }
	for name, c := range map[string]struct {
		edit []string
		want string
	}{
		"a version":    {[]string{"rke2r2", "rke2r3"}, `(?s)restarts servers in place: 3 of 3.*restart RKE2 on old-3.*on the way: 0 servers can fail`},
		"serverConfig": {[]string{"cni: calico", "cni: calico\n    tlsSan: [api.example]"}, `tlsSan .*restarts servers in place`},
		"a restart":    {add("rollout: {after: '2999-01-01T00:00:00Z'}"), `(?s)restarts servers in place.*restart RKE2 on old-3`},
		"a command":    {add("preRKE2Commands: [date]"), `replaces servers: 3 of 3, as a change of preRKE2Commands`},
		"a forbidden replacement": {
			append(add("preRKE2Commands: [date]"), "Prefer", "Require"), `(?s)blocks: no server may be replaced.*ReplacementForbidden`,
		},
		"the workers' version": {[]string{"v1.33.6", "v1.33.7"}, `pool spec.template.spec.version .*restarts workers in place: 2 of 2`},
		"the workers' argument": {
			[]string{"pool-1", "pool-2", "gzipUserData: false", "agentConfig: {kubelet: {extraArgs: [v=2]}}"}, `restarts workers in place`,
		},
		"the workers' labels": {
			[]string{"pool-1", "pool-2", "gzipUserData: false", "agentConfig: {nodeLabels: [a=b]}"}, `replaces workers: 2 of 2, as .* node-label`,
		},
		"the workers' image": {[]string{"v1.33.6", "v1.33.7", "pool-hosts", "other"}, `version .*replaces workers: 2 of 2, as the updater covers only`},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, cli.Diff(), strings.NewReplacer(c.edit...).Replace(old), "-f", "-", "--from", from)
			NewWithT(t).Expect(got.out).To(MatchRegexp(c.want), got.err)
		})
	}
}
