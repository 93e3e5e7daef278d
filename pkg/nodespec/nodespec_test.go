package nodespec_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/nodespec"
)

type spec struct {
	bootstrapv1.RKE2ConfigSpec

	Server controlplanev1.ServerConfig `json:"serverConfig"`
}

func parse(g Gomega, text string) (s spec) {
	g.Expect(yaml.UnmarshalStrict([]byte(text), &s)).To(Succeed())
	return s
}

func check(g Gomega, text string) ([]string, field.ErrorList) {
	s := parse(g, text)
	warnings, errs := nodespec.Validate(&s.RKE2ConfigSpec, "shop", nil)
	serverWarnings, serverErrs := nodespec.ValidateServer(&s.Server, "shop", field.NewPath("serverConfig"))
	return append(warnings, serverWarnings...), append(errs, serverErrs...)
}

func butane(config string, more string) string {
	return "agentConfig: {format: ignition, additionalUserData: {config: '" + config + "', " + more + "}}"
}

func TestRefused(t *testing.T) {
	for text, want := range map[string]string{
		"privateRegistriesConfig: {configs: {a.test: {}}}":                              "configs[a.test]: Required value",
		"{agentConfig: {format: ignition}, files: [{path: /a, encoding: gzip+base64}]}": "files[0].encoding: Forbidden",
		butane("{variant: fcos, version: 1.4.0, storage: {files: [{path: a}]}}", ""):    "path not absolute",
		butane("{variant: fcos, version: 1.4.0, colour: red}", "strict: true"):          "colour",
		"serverConfig: {cniMultusEnable: true}":                                         "serverConfig.cni: Required value",
		"serverConfig: {extraConfig: {token: hush}}":                                    "extraConfig[token]: Forbidden",
		"agentConfig: {extraConfig: {server+: hush}}":                                   "extraConfig[server+]: Forbidden",
		"agentConfig: {extraConfig: {t: hush}}":                                         "long name",
		"agentConfig: {extraConfig: {--token: hush}}":                                   "long name",
		"agentConfig: {extraConfig: {server=https: hush}}":                              "long name",
		"agentConfig: {extraConfig: {node-label: {a: hush}}}":                           "must be a string",
		"agentConfig: {extraConfig: {node-label: [[hush]]}}":                            "must be a string",
		"agentConfig: {extraConfig: {debug: null}}":                                     "must be a string",
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			_, errs := check(g, text)
			g.Expect(errs).To(ConsistOf(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hush"))))))
		})
	}
}

func TestAdmittedWithAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"{agentConfig: {format: ignition}, files: [{path: /opt/a}]}":                      "as SUSE's images lay it out",
		`agentConfig: {additionalUserData: {config: "a: b\n---\nc: d"}}`:                  "a second YAML document",
		butane("PLACEHOLDER", "strict: true"):                                             "config: no bootstrap data can be rendered: not a Butane config",
		butane("{variant: fcos, version: 1.4.0, colour: red}", ""):                        "colour",
		"agentConfig: {additionalUserData: {config: 'runcmd: [a]'}}":                      "its key runcmd has no effect",
		"agentConfig: {additionalUserData: {config: 'a: [b'}}":                            "config: no bootstrap data can be rendered",
		"agentConfig: {additionalUserData: {data: {ntp: a}}}":                             "data[ntp]: has no effect",
		"agentConfig: {ntp: {enabled: false, servers: [a]}}":                              "ntp.enabled: has no effect",
		"agentConfig: {airGapped: true, airGappedChecksum: abc}":                          "not 64 hexadecimal digits",
		"agentConfig: {cisProfile: cis-1.23}":                                             "retired",
		"agentConfig: {resolvConf: {namespace: shop}}":                                    "it has no name",
		"files: [{path: /a, permissions: rw}]":                                            "not an octal mode",
		"files: [{path: /a, encoding: base64, content: '?'}]":                             "not valid base64",
		"files: [{path: /etc/rancher/rke2/config.yaml}]":                                  "Drover writes this file",
		"files: [{path: /a, content: a, contentFrom: {secret: {name: a, key: a}}}]":       "contentFrom is set",
		"files: [{path: /a, contentFrom: {secret: {name: a, key: a, namespace: other}}}]": `secret.namespace: "other" is another namespace`,
		"agentConfig: {extraConfig: {kubelet-args: [a]}}":                                 "[kubelet-args]: is not an option",
		"serverConfig: {pauseImage: a}":                                                   "new servers get it",
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			warnings, errs := check(g, text)
			g.Expect(errs).To(BeEmpty())
			g.Expect(warnings).To(ConsistOf(ContainSubstring(want)))
		})
	}
}

func TestHarmIsNamed(t *testing.T) {
	backup := func(text string) string { return "serverConfig: {etcd: {backupConfig: {" + text + "}}}" }
	for text, want := range map[string]string{
		"postRKE2Commands: ['echo {{ ds.meta_data.local-hostname }}']":       "postRKE2Commands[0]: has a tag that is sent unexpanded",
		"agentConfig: {nodeLabels: [node-role.kubernetes.io/worker=true]}":   "nodeLabels[0]: the kubelet will not start",
		"agentConfig: {nodeLabels: [a=b, 'team: storage']}":                  "nodeLabels[1]: the kubelet will not start",
		"files: [{path: /etc/rancher/rke2}]":                                 "is a folder that",
		"files: [{path: etc/}]":                                              "is a folder that",
		"{files: [{path: /data/server}], agentConfig: {dataDir: /data}}":     "is a folder that",
		"agentConfig: {nodeTaints: [dedicated]}":                             "a taint ends in",
		"agentConfig: {nodeTaints: ['a b:NoSchedule']}":                      "it is not key=value",
		"serverConfig: {cloudProviderConfigMap: {name: a}}":                  "needs cloudProviderName",
		backup("scheduleCron: every day"):                                    "is not a cron expression",
		backup("scheduleCron: TZ=UTC"):                                       "is not a cron expression",
		backup("retention: five"):                                            "is not a number",
		backup("s3: {endpoint: a}"):                                          "without verifying",
		backup("s3: {endpoint: 'https://u:hush@a', enforceSslVerify: true}"): "no scheme or path",
		backup("s3: {bucket: 's3://snaps', enforceSslVerify: true}"):         "is not a bucket's name",
		butane("{variant: fcos, version: 1.4.0, storage: {links: [{path: /etc/rancher/rke2/config.yaml, target: /a}]}}", ""): "Drover writes this file",
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			warnings, errs := check(g, text)
			g.Expect(errs).To(BeEmpty())
			g.Expect(warnings).To(ConsistOf(And(ContainSubstring(want), Not(ContainSubstring("hush")))))
			s := parse(g, text)
			g.Expect(nodespec.Harms(&s.RKE2ConfigSpec, &s.Server)).To(ConsistOf("spec." + warnings[0]))
		})
	}
}

func TestARegistrationAddressIsAHostAlone(t *testing.T) {
	for address, valid := range map[string]bool{
		"join.test": true, "192.0.2.1": true, "fd00::1": true, "[fd00::1]": true, "TO_BE_REPLACED": true, "${VIP:-a}": true,
		"join.test:9346": false, "https://join.test": false, "[fd00::1]:9345": false, "192.0.2.1/24": false,
	} {
		NewWithT(t).Expect(nodespec.ValidateRegistrationAddress(address, nil) == nil).To(Equal(valid), address)
	}
}

func TestAnAddressThatNamesNoHost(t *testing.T) {
	for address, faulty := range map[string]bool{
		"join.test.": false, "[fd00::1]": false, "TO_BE_REPLACED": false, "${VIP:-a b}": false,
		"a b": true, "a,b": true, "a..b": true, "join.test\n": true,
	} {
		NewWithT(t).Expect(nodespec.NamesNoHost(address)).To(Equal(faulty), address)
	}
}

func TestFoundingDefaultsYieldToTheSpec(t *testing.T) {
	g := NewWithT(t)
	founded := nodespec.FoundingDefaults(clusterv1.ClusterNetwork{ServiceDomain: "corp.test"})
	const s3 = "etcd: {backupConfig: {s3: {endpoint: a}}}"
	plain := parse(g, "serverConfig: {"+s3+"}").Server
	g.Expect(nodespec.InEffect(plain, founded)).To(And(
		HaveField("ClusterDomain", "corp.test"), HaveField("Etcd.BackupConfig.S3.EnforceSSLVerify", true)))
	g.Expect(nodespec.InEffect(plain, nil)).To(Equal(parse(g, "serverConfig: {"+s3+"}").Server))
	own := parse(g, "serverConfig: {clusterDomain: own.test, extraConfig: {etcd-s3-skip-ssl-verify: true}, "+s3+"}").Server
	g.Expect(nodespec.InEffect(own, founded)).To(Equal(own))
}

func TestAdmittedInSilence(t *testing.T) {
	for _, text := range []string{
		"{}",
		"files: [{path: /etc/rancher/rke}, {path: /etc/rancher/rke2/config.yaml.d/a.yaml}]",
		butane("{variant: flatcar, version: 1.0.0}", "strict: true"),
		"agentConfig: {ntp: {enabled: true, servers: [a]}, resolvConf: {name: a, namespace: shop, kind: ConfigMap, apiVersion: v1}}",
		"{preRKE2Commands: ['echo {{ ds.meta_data.a }} ${HOME}', 'echo ${#HOME}'], agentConfig: {extraConfig: {node-name: a, kubelet-arg+: [b, 1]}}}",
		"agentConfig: {nodeLabels: ['a=b,c', 'node.kubernetes.io/a=b', 'topology.kubernetes.io/zone={{ v1.region }}'], nodeTaints: ['a:NoExecute']}",
		"serverConfig: {etcd: {backupConfig: {scheduleCron: 'CRON_TZ=Asia/Tokyo @daily', retention: '${N}', s3: {endpointCAsecret: {name: a}}}}}",
		"preRKE2Commands: ['echo {{ v1.region }} ${#HOME} {{pod}}']",
		"privateRegistriesConfig: {configs: {a.test: {tls: {insecureSkipVerify: true}}}}",
	} {
		g := NewWithT(t)
		warnings, errs := check(g, text)
		g.Expect(errs).To(BeEmpty(), text)
		g.Expect(warnings).To(BeEmpty(), text)
	}
}

func TestOnlyANewFaultRefusesAnUpdate(t *testing.T) {
	g := NewWithT(t)
	_, before := check(g, "privateRegistriesConfig: {configs: {old.test: {}}}")
	_, after := check(g, "privateRegistriesConfig: {configs: {old.test: {}, new.test: {}}}")
	g.Expect(nodespec.Introduced(before, after)).To(ConsistOf(HaveField("Field", HaveSuffix("[new.test]"))))
}

func TestComparisonByMeaning(t *testing.T) {
	data := func(entries string) string { return "agentConfig: {additionalUserData: {data: {" + entries + "}}}" }
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"{}", "{files: [], gzipUserData: false, agentConfig: {format: cloud-config, kubelet: {extraArgs: []}, ntp: {enabled: false}, resolvConf: {}}}", true},
		{"{}", "serverConfig: {tlsSan: [], supervisorMetrics: false, secretsEncryption: {}, etcd: {customConfig: {extraEnv: {}}}}", true},
		{"privateRegistriesConfig: {mirrors: {a: {}}}", "privateRegistriesConfig: {mirrors: {a: {endpoint: []}}}", true},
		{data(`users: "{b: 1, a: [x]}", runcmd: "[a]"`), data(`users: "\n  a:\n    - x\n  b: 1\n"`), true},
		{data(`users: "[a]"`), data(`users: "[b]"`), false},
		{data(`a: "1"`), data(`a: "'1'"`), false},
		{"{}", "privateRegistriesConfig: {mirrors: {a: {}}}", false},
		{"{}", "agentConfig: {kubeProxy: {extraEnv: {A: ''}}}", false},
		{"{}", "agentConfig: {extraConfig: {debug: false}}", false},
		{"{}", "gzipUserData: true", false},
		{"preRKE2Commands: [a, b]", "preRKE2Commands: [b, a]", false},
	} {
		g := NewWithT(t)
		normal := func(text string) spec {
			s := parse(g, text)
			out := spec{RKE2ConfigSpec: nodespec.Normalize(s.RKE2ConfigSpec), Server: nodespec.NormalizeServer(s.Server)}
			g.Expect(s).To(Equal(parse(g, text)), "the original changed")
			g.Expect(nodespec.Normalize(out.RKE2ConfigSpec)).To(Equal(out.RKE2ConfigSpec), "normalizing twice")
			return out
		}
		g.Expect(Equal(normal(c.a)).Match(normal(c.b))).To(Equal(c.same), "%s and %s", c.a, c.b)
	}
}
