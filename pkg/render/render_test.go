package render_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
)

const everyNode = `
data-dir: /data/rke2
node-label: [zone=07]
profile: cis
container-runtime-endpoint: unix:///run/cri.sock
snapshotter: native
protect-kernel-defaults: true
selinux: true
system-default-registry: a.test
kubelet-path: /usr/bin/kubelet
runtime-image: a.test/runtime
pod-security-admission-config-file: /etc/site/psa.yaml
lb-server-port: 7444
resolv-conf: /etc/rancher/rke2/resolv.conf
image-credential-provider-config: /etc/rancher/rke2/credential-config.yaml
image-credential-provider-bin-dir: /usr/libexec/providers
kubelet-arg: ["provider-id=metal3://{{ ds.meta_data.uuid }}", max-pods=50]
kube-proxy-arg: [v=1]
kube-proxy-extra-env: [A=1, B=2]
kube-proxy-extra-mount: ["/a:/b"]
kube-proxy-image: a.test/proxy
cloud-provider-name: external
cloud-provider-config: /etc/rancher/rke2/cloud-provider-config
`

const everyServer = everyNode + `
node-taint: ["edge=yes:NoSchedule"]
agent-token: hush-agent
debug: false
cluster-cidr: 10.42.0.0/16,fd42::/56
service-cidr: 10.43.0.0/16
bind-address: "::"
advertise-address: 192.0.2.7
tls-san: [edge.test, "fd00::1"]
service-node-port-range: 31000-32000
cluster-dns: 10.43.0.2
cluster-domain: edge.local
cni: [multus, calico]
ingress-controller: [none]
pause-image: a.test/pause
embedded-registry: true
supervisor-metrics: false
audit-policy-file: /etc/rancher/rke2/audit-policy.yaml
secrets-encryption-provider: aescbc
datastore-endpoint: postgres://rke2:hush@db.test/edge
datastore-cafile: /etc/rancher/rke2/datastore-ca.crt
datastore-certfile: /etc/rancher/rke2/datastore-cert.crt
datastore-keyfile: /etc/rancher/rke2/datastore-key.crt
disable-scheduler: true
disable-kube-proxy: true
disable-cloud-controller: true
disable: [rke2-coredns]
kube-apiserver-arg: [v=2]
kube-apiserver-extra-env: [API=1]
kube-apiserver-extra-mount: ["/api:/api"]
kube-apiserver-image: a.test/api
kube-controller-manager-arg: [v=3]
kube-controller-manager-extra-env: [KCM=1]
kube-controller-manager-extra-mount: ["/kcm:/kcm"]
kube-controller-manager-image: a.test/kcm
kube-scheduler-arg: [v=4]
kube-scheduler-extra-env: [KS=1]
kube-scheduler-extra-mount: ["/ks:/ks"]
kube-scheduler-image: a.test/ks
cloud-controller-manager-extra-env: [CCM=1]
cloud-controller-manager-extra-mount: ["/ccm:/ccm"]
etcd-arg: [log-level=warn]
etcd-extra-env: [ETCD=1]
etcd-extra-mount: ["/e:/e"]
etcd-image: a.test/etcd
etcd-expose-metrics: true
etcd-disable-snapshots: false
etcd-snapshot-name: hourly
etcd-snapshot-schedule-cron: "0 * * * *"
etcd-snapshot-retention: "24"
etcd-snapshot-dir: /backup
etcd-s3: true
etcd-s3-endpoint: s3.test
etcd-s3-bucket: b
etcd-s3-region: r
etcd-s3-folder: f
etcd-s3-access-key: hush-id
etcd-s3-secret-key: "hush{%key"
etcd-s3-endpoint-ca: /etc/rancher/rke2/etcd-s3-ca.crt
etcd-s3-timeout: 5m
etcd-s3-retention: 9
`

func TestOptions(t *testing.T) {
	const joins = "server: https://[fd00::2]:9345\n"
	for role, want := range map[render.Role]string{
		render.Founder: everyServer + "token: hush-server\n",
		render.Joiner:  everyServer + joins + "token: K10ca::server:hush-server\n",
		render.Worker: everyNode + joins + "token: K10ca::hush.worker\ndebug: true\n" +
			"node-taint: [edge=yes:NoSchedule, node.cluster.x-k8s.io/uninitialized:NoSchedule]\n",
	} {
		t.Run(string(role), func(t *testing.T) {
			g := NewWithT(t)
			in, all := full(t, role)
			g.Expect(filesOf(g, mustRender(t, in, all).Data)[configPath].Content).To(MatchYAML(want))
		})
	}
}

func TestFiles(t *testing.T) {
	const etc, server = "/etc/rancher/rke2/", "/data/rke2/server/"
	founder, servers := roles[:1], roles[:2]
	want := []struct {
		on                  []render.Role
		path, mode, content string
	}{
		{roles, "/etc/motd", "0640", "welcome\n"},
		{roles, "/etc/site/exact", "0644", "no newline"},
		{roles, "/etc/site/count.sh", "0755", "echo \"${#HOME}\"\n"},
		{roles, "/etc/site/password", "0600", "hush{{ 1 }}\n"},
		{roles, "/etc/site/host", "0644", "{{ ds.meta_data.local_hostname }}\n"},
		{roles, etc + "resolv.conf", "0644", "nameserver 192.0.2.53\n"},
		{roles, etc + "credential-config.yaml", "0600", "providers: []\n"},
		{roles, etc + "cloud-provider-config", "0600", "[Global]\n"},
		{roles, etc + "tls/a.test/ca.crt", "0644", "hush authority a\n"},
		{roles, etc + "tls/a.test/tls.crt", "0644", "hush certificate\n"},
		{roles, etc + "tls/a.test/tls.key", "0600", "hush key\n"},
		{roles, etc + "tls/b.test_3a5000/ca.crt", "0644", "hush authority b\n"},
		{servers, etc + "audit-policy.yaml", "0644", "rules: [] # hush\n"},
		{servers, etc + "etcd-s3-ca.crt", "0640", "hush s3 authority\n"},
		{servers, etc + "datastore-ca.crt", "0640", "hush db authority\n"},
		{servers, etc + "datastore-cert.crt", "0640", "hush db certificate\n"},
		{servers, etc + "datastore-key.crt", "0600", "hush db key\n"},
		{servers, server + "manifests/alerts.yaml", "0600", "summary: '{{ $labels.node }} is down'\n"},
		{founder, server + "tls/server-ca.crt", "0640", "certificate\n"},
		{founder, server + "tls/server-ca.key", "0600", "hush key\n"},
		{founder, server + "cred/encryption-config.json", "0400", `{"kind":"EncryptionConfiguration","apiVersion":"apiserver.config.k8s.io/v1","resources":[{"resources":["secrets"],` +
			`"providers":[{"aescbc":{"keys":[{"name":"enckey","secret":"aHVzaC0wMTIzNDU2Nzg5YWJjZGVmMDEyMzQ1Njc4OWE="}]}},{"identity":{}}]}]}` + "\n"},
	}
	for i, role := range roles {
		t.Run(string(role), func(t *testing.T) {
			g := NewWithT(t)
			in, all := full(t, role)
			files := filesOf(g, mustRender(t, in, all).Data)
			g.Expect([]string{files[configPath].Permissions, files[registriesPath].Permissions}).To(HaveEach("0600"))
			for _, file := range want {
				if i < len(file.on) {
					g.Expect([]string{files[file.path].Permissions, files[file.path].Content}).To(Equal([]string{file.mode, file.content}), file.path)
					delete(files, file.path)
				}
			}
			g.Expect(files).To(And(HaveLen(4), HaveKey("/etc/cluster-api/files.complete"), HaveKey(configPath), HaveKey(registriesPath), HaveKey("/opt/rke2-cis-script.sh")))
		})
	}
}

func TestLaterFileWins(t *testing.T) {
	g := NewWithT(t)
	in := minimal(render.Worker)
	in.Spec.Files = []bootstrapv1.File{
		{Path: registriesPath, Content: "mine"}, {Path: configPath, Content: "mine"}, {Path: "/a", Content: "first"}, {Path: "b/../a", Content: "second"},
	}
	files := filesOf(g, mustRender(t, in, nil).Data)
	g.Expect(files[registriesPath].Content).To(Equal("mine\n"))
	g.Expect(files[configPath].Content).To(ContainSubstring("server:"))
	g.Expect(files["/a"].Content).To(Equal("second\n"))
}

func TestFilesThatMayHoldCredentialsArePrivateByDefault(t *testing.T) {
	g := NewWithT(t)
	in := minimal(render.Worker)
	from := &bootstrapv1.FileSource{Secret: &bootstrapv1.KeyReference{Name: "site", Key: "key"}}
	in.Spec.Files = []bootstrapv1.File{
		{Path: "/secret", ContentFrom: from}, {Path: "/shared", ContentFrom: from, Permissions: "0644"},
		{Path: "/plain"}, {Path: registriesPath}, {Path: configPath + ".d/s3.yaml"},
	}
	files := filesOf(g, mustRender(t, in, objects{secret("site"): {"key": nil}}).Data)
	for i, want := range []string{"0600", "0644", "0644", "0600", "0600"} {
		g.Expect(files[in.Spec.Files[i].Path].Permissions).To(Equal(want), in.Spec.Files[i].Path)
	}
}

func TestS3IsVerifiedWithACAOrOnRequest(t *testing.T) {
	skip := map[string]apiextensionsv1.JSON{"etcd-s3-skip-ssl-verify": {Raw: []byte("true")}}
	ca := &corev1.ObjectReference{Name: "ca"}
	for name, c := range map[string]struct {
		s3    controlplanev1.EtcdS3
		extra map[string]apiextensionsv1.JSON
		skips bool
	}{
		"neither":               {skips: true},
		"on request":            {s3: controlplanev1.EtcdS3{EnforceSSLVerify: true}},
		"a CA":                  {s3: controlplanev1.EtcdS3{EndpointCASecret: ca}},
		"a CA, and extraConfig": {s3: controlplanev1.EtcdS3{EndpointCASecret: ca}, extra: skip},
	} {
		g, in := NewWithT(t), minimal(render.Joiner)
		in.Server.Etcd.BackupConfig.S3, in.Server.ExtraConfig = &c.s3, c.extra
		config := filesOf(g, mustRender(t, in, objects{secret("ca"): {"ca.pem": nil}}).Data)[configPath].Content
		g.Expect(strings.Contains(config, "etcd-s3-skip-ssl-verify: true")).To(Equal(c.skips), name)
	}
}

func TestOnlyAFounderLacksAServer(t *testing.T) {
	for _, role := range roles[1:] {
		in := minimal(role)
		in.JoinHost = ""
		_, err := render.Node(t.Context(), in, objects{}.lookup)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("only a first server")))
	}
}

func TestExtraConfigKeepsTheJoinAddressesInTheCertificate(t *testing.T) {
	g := NewWithT(t)
	in := minimal(render.Founder)
	in.Server.TLSSan, in.RegistrationHost = []string{"replaced.test"}, "join.test"
	in.Server.ExtraConfig = map[string]apiextensionsv1.JSON{"tls-san": {Raw: []byte(`"other.test"`)}}
	g.Expect(filesOf(g, mustRender(t, in, nil).Data)[configPath].Content).To(HaveSuffix("tls-san:\n  - other.test\n  - fd00::1\n  - join.test\n"))
}

func TestCISProfileOfEachRelease(t *testing.T) {
	for version, want := range map[string]string{"v1.28.9+rke2r1": "profile: cis-1.23\n", "v1.34.3+rke2r1": "profile: cis\n"} {
		g := NewWithT(t)
		in := minimal(render.Worker)
		in.Version, in.Spec.AgentConfig.CISProfile = version, bootstrapv1.CIS1_23
		g.Expect(filesOf(g, mustRender(t, in, nil).Data)[configPath].Content).To(ContainSubstring(want))
	}
}

func TestMinimalFounderIsSmall(t *testing.T) {
	g := NewWithT(t)
	in := minimal(render.Founder)
	for _, purpose := range in.CAsNeeded() {
		pair, err := pki.NewCA(purpose, time.Now())
		g.Expect(err).NotTo(HaveOccurred())
		in.CAs[purpose] = pair
	}
	g.Expect(in.CAs).To(HaveLen(4))
	g.Expect(len(mustRender(t, in, nil).Data)).To(BeNumerically("<", 8000))
}

func TestGzip(t *testing.T) {
	g := NewWithT(t)
	in, all := full(t, render.Founder)
	plain := mustRender(t, in, all)
	in.Spec.GzipUserData = new(true)
	packed := mustRender(t, in, all)
	reader, err := gzip.NewReader(bytes.NewReader(packed.Data))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(io.ReadAll(reader)).To(Equal(plain.Data))
	g.Expect(packed.Format).To(Equal(bootstrapv1.CloudConfig))
}

func TestMaskedFilesHoldNoSecret(t *testing.T) {
	for _, format := range []bootstrapv1.Format{bootstrapv1.CloudConfig, bootstrapv1.Ignition} {
		g := NewWithT(t)
		in, all := full(t, render.Founder)
		in.Spec.AgentConfig.Format = format
		result := mustRender(t, in, all)
		var shown strings.Builder
		shown.WriteString(string(result.Rest))
		for _, file := range result.Files {
			if file.Masked != nil {
				file.Content = file.Masked
			}
			shown.WriteString(string(file.Content))
		}
		g.Expect(shown.String()).NotTo(Or(ContainSubstring("hush"), ContainSubstring("aHVzaC")))
		g.Expect(shown.String()).To(And(ContainSubstring("etcd-s3-secret-key: (secret)\n"), ContainSubstring("etcd-s3-bucket: b\n"), ContainSubstring("welcome")))
	}
}

func TestFaults(t *testing.T) {
	type in = render.Input
	for want, spoil := range map[string]func(*in, objects){
		`manifestsConfigMapReference: ConfigMap shop/addons does not exist`:   func(_ *in, o objects) { delete(o, configMap("addons")) },
		`configs[a.test].authSecret: Secret shop/login has no key "password"`: func(_ *in, o objects) { delete(o[secret("login")], "password") },
		`tlsConfigSecret: Secret shop/mutual has no key "tls.key"`:            func(_ *in, o objects) { delete(o[secret("mutual")], "tls.key") },
		`Secret shop/authority has no key "ca.crt"`:                           func(_ *in, o objects) { clear(o[secret("authority")]) },
		`Secret shop/login does not hold UTF-8 text in key "password"`:        func(_ *in, o objects) { o[secret("login")]["password"] = []byte("hush\xff") },
		`Secret shop/datastore has an empty key "endpoint"`:                   func(_ *in, o objects) { o[secret("datastore")]["endpoint"] = nil },
		`holds 5 bytes in key "encryptionKey"`:                                func(_ *in, o objects) { o[secret("site")]["encryptionKey"] = []byte("hush\n") },
		`files[3].contentFrom.secret: Secret shop/site cannot be used`:        func(i *in, _ objects) { i.Spec.Files[3].Encoding = bootstrapv1.Base64 },
		`files[0].content: the content is not valid gzip`:                     func(i *in, _ objects) { i.Spec.Files[0].Encoding = bootstrapv1.Gzip },
		`files[0]: it empties RKE2's option server`: func(i *in, _ objects) {
			i.Spec.Files[0] = bootstrapv1.File{Path: "/etc/rancher/rke2/config.yaml.d/a.yaml", Content: `server: ""`}
		},
		`files[0].permissions: "rw" is not an octal mode`:                func(i *in, _ objects) { i.Spec.Files[0].Permissions = "rw" },
		`files[0].path: "/" does not name a file`:                        func(i *in, _ objects) { i.Spec.Files[0].Path = "/" },
		`auditPolicySecret: Secret other/site is outside namespace shop`: func(i *in, _ objects) { i.Server.AuditPolicySecret.Namespace = "other" },
		`auditPolicySecret: no Secret can be named "../site"`:            func(i *in, _ objects) { i.Server.AuditPolicySecret.Name = "../site" },
		`cisProfile: cis-1.6 needs a release before v1.25`:               func(i *in, _ objects) { i.Spec.AgentConfig.CISProfile = bootstrapv1.CIS1_6 },
		`cisProfile: cis needs v1.25 or later`:                           func(i *in, _ objects) { i.Version = "v1.24.9+rke2r1" },
		`registrationAddress: must be a name or an IP address`:           func(i *in, _ objects) { i.Role, i.JoinHost = render.Joiner, "join.test:9346" },
		`version: `: func(i *in, _ objects) { i.Version = "v1.34.3+rke2r1; reboot" },
		`airGappedChecksum: is not a hexadecimal SHA-256`:                      func(i *in, _ objects) { i.Spec.AgentConfig.AirGappedChecksum = "a.*a" },
		`additionalUserData.config: a cloud-config is a YAML mapping`:          func(i *in, _ objects) { i.Spec.AgentConfig.AdditionalUserData.Config = "- a" },
		`additionalUserData.config: it expands to more than 1 MiB`:             func(i *in, _ objects) { i.Spec.AgentConfig.AdditionalUserData.Config = "a: &a [*a]" },
		`serverConfig.extraConfig[server]: Drover decides which cluster`:       func(i *in, _ objects) { i.Server.ExtraConfig["server"] = i.Server.ExtraConfig["debug"] },
		`at most 1048576 (1 MiB): shrink the files or set gzipUserData; Confi`: func(_ *in, o objects) { o[configMap("addons")]["big"] = bytes.Repeat([]byte("line\n"), 1<<17) },
	} {
		t.Run(want, func(t *testing.T) {
			g := NewWithT(t)
			input, all := full(t, render.Founder)
			spoil(&input, all)
			_, err := render.Node(t.Context(), input, all.lookup)
			g.Expect(err).To(BeAssignableToTypeOf(render.Faults{}))
			g.Expect(err.Error()).To(And(ContainSubstring(want), Not(ContainSubstring("hush"))))
		})
	}
}

func TestEveryMissingObjectIsNamedAtOnce(t *testing.T) {
	g := NewWithT(t)
	in, all := full(t, render.Founder)
	_, err := render.Node(t.Context(), in, objects{}.lookup)
	for ref := range all {
		g.Expect(err).To(ContainElement(And(HaveField("Object", &ref), HaveField("Missing", true))))
	}
}

func TestAnotherNamespaceIsReadOnlyIfAllowed(t *testing.T) {
	g := NewWithT(t)
	in := minimal(render.Worker)
	in.Spec.AgentConfig.ResolvConf = &corev1.ObjectReference{Namespace: "other", Name: "dns"}
	errRead := errors.New("it was read")
	lookup := func(context.Context, render.Ref) (map[string][]byte, bool, error) { return nil, false, errRead }
	_, err := render.Node(t.Context(), in, lookup)
	g.Expect(err).To(BeAssignableToTypeOf(render.Faults{}))
	in.AnyNamespace = true
	_, err = render.Node(t.Context(), in, lookup)
	g.Expect(err).To(MatchError(errRead))
}

func TestNoLineIsTooLongForTheDockerProvider(t *testing.T) {
	g := NewWithT(t)
	in := minimal(render.Worker)
	in.Spec.Files = []bootstrapv1.File{{Path: "/long", Content: strings.Repeat("x", 100_000) + "\n"}}
	data := mustRender(t, in, nil).Data
	for line := range bytes.Lines(data) {
		g.Expect(len(line)).To(BeNumerically("<", 64<<10))
	}
	g.Expect(filesOf(g, data)["/long"].Content).To(Equal(in.Spec.Files[0].Content))
}

func TestChanged(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(objects)
		want []render.Ref
	}{
		"nothing":              {func(objects) {}, nil},
		"a key that is unused": {func(o objects) { o[secret("site")]["other"] = []byte("x") }, nil},
		"a password":           {func(o objects) { o[secret("login")]["password"] = []byte("x") }, []render.Ref{secret("login")}},
		"an optional key":      {func(o objects) { o[secret("authority")]["tls.crt"] = nil }, []render.Ref{secret("authority")}},
		"another manifest":     {func(o objects) { o[configMap("addons")]["new.yaml"] = nil }, []render.Ref{configMap("addons")}},
		"a deleted object":     {func(o objects) { delete(o, secret("bearer")) }, []render.Ref{secret("bearer")}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			in, all := full(t, render.Joiner)
			result := mustRender(t, in, all)
			record, err := result.Sources()
			g.Expect(err).NotTo(HaveOccurred())
			stored := &corev1.Secret{Data: map[string][]byte{render.DataKey: result.Data}}
			_, known, err := render.Changed(t.Context(), stored, all.lookup)
			g.Expect(known, err).To(BeFalse())

			stored.Annotations = map[string]string{render.SourcesAnnotation: record}
			c.edit(all)
			changed, known, err := render.Changed(t.Context(), stored, all.lookup)
			g.Expect(known, err).To(BeTrue())
			g.Expect(changed).To(Equal(c.want))
		})
	}
}

func TestARestorerJoinsNobodyAndRestoresBeforeItCanStart(t *testing.T) {
	g := NewWithT(t)
	in, all := full(t, render.Restorer)
	data := mustRender(t, in, all).Data
	files := filesOf(g, data)
	g.Expect(files[configPath].Content).To(And(ContainSubstring("hush-server"), ContainSubstring("etcd-s3-endpoint"), Not(MatchRegexp(`(?m)^"?server"?:`))))
	g.Expect(files).NotTo(HaveKey(Or(ContainSubstring("/server/tls/"), ContainSubstring("encryption-config"))), "the snapshot holds these")
	g.Expect(string(data)).To(MatchRegexp(`(?s)mkdir -p -- .*\. /etc/default/rke2-server.*--cluster-reset --cluster-reset-restore-path=monday-1767225600 --etcd-s3-timeout=6h \|\| fail` +
		`.*/server/db/reset-flag \] \|\| fail.*grep -qF \S+ \S+/server/tls/server-ca.crt \|\| fail.*systemctl enable`))
}
