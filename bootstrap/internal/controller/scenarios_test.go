package controller_test

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/render"
)

// everyRole takes a cluster from nothing to a founder, a joiner and a worker with one spec.
func everyRole(c *cluster, spec string) map[render.Role]*host {
	GinkgoHelper()
	hosts := map[render.Role]*host{render.Founder: c.planned("a", true, spec).create().host()}
	c.start()
	hosts[render.Joiner] = c.planned("b", true, spec).create().host()
	hosts[render.Worker] = c.worker("w", spec).host()
	return hosts
}

var _ = Describe("Bootstrap data", func() {
	DescribeTable("carries additional user data to every role unchanged", Label("user-text-breaks-yaml"), func(additional string) {
		for role, h := range everyRole(newCluster(), "agentConfig:\n  additionalUserData:\n"+additional) {
			delete(h.document, "write_files")
			delete(h.document, "runcmd")
			Expect(yaml.Marshal(h.document)).To(MatchYAML(`
bootcmd: ["echo 'a: b' # \"c\"", [sh, -c, "a\tb"]]
users: [{name: ops, lock_passwd: true, sudo: "ALL=(ALL) NOPASSWD:ALL"}]
power_state: {mode: reboot, timeout: 30}
final_message: "first\n\tsecond # not a comment\n"
hostname: "{{ ds.meta_data.name }}"
package_update: false`), string(role))
		}
	},
		Entry("as config", `
    config: |
      #cloud-config
      bootcmd:
      - "echo 'a: b' # \"c\""
      - [sh, -c, "a\tb"]
      users: [{name: ops, lock_passwd: yes, sudo: 'ALL=(ALL) NOPASSWD:ALL'}]
      power_state:
        mode: reboot
        timeout: 30
      final_message: "first\n\tsecond # not a comment\n"
      hostname: {{ ds.meta_data.name }}
      package_update: false`),
		Entry("as data", `
    data:
      bootcmd: |
        - "echo 'a: b' # \"c\""
        - [sh, -c, "a\tb"]
      users: "\n- name: ops\n  lock_passwd: true\n  sudo: ALL=(ALL) NOPASSWD:ALL\n"
      power_state: "\n  mode: reboot\n  timeout: 30\n"
      final_message: "first\n\tsecond # not a comment\n"
      hostname: "{{ ds.meta_data.name }}"
      package_update: "false"`),
	)

	It("puts each setting under a key and type that RKE2 takes", Label("setting-never-arrives"), func() {
		c := newCluster()
		edit(c.cluster, func() {
			c.cluster.Spec.ControlPlaneEndpoint.Host = "2001:db8::1"
			c.cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"10.42.0.0/16", "fd42::/56"}
			c.cluster.Spec.ClusterNetwork.Services.CIDRBlocks = []string{"10.43.0.0/16", "fd43::/112"}
		})
		edit(c.controlPlane, func() {
			c.controlPlane.Spec.ServerConfig.Etcd.CustomConfig = &bootstrapv1.ComponentConfig{
				ExtraArgs: []string{"heartbeat-interval=250"}, ExtraEnv: map[string]string{"GOGC": "50"}, ExtraMounts: map[string]string{"/a": "/b"},
			}
		})
		founder := c.server("a").host().options()
		editStatus(c.controlPlane, func() {
			c.controlPlane.Status.Initialization.ControlPlaneInitialized = new(true)
			c.controlPlane.Status.AvailableServerIPs = []string{"2001:db8::1"}
		})
		joiner, worker := c.server("b").host().options(), c.worker("w", "").host().options()
		Expect([]map[string]any{founder, joiner}).To(HaveEach(And(
			HaveKeyWithValue("etcd-arg", ConsistOf("heartbeat-interval=250")),
			HaveKeyWithValue("etcd-extra-env", ConsistOf("GOGC=50")),
			HaveKeyWithValue("etcd-extra-mount", ConsistOf("/a:/b")),
			HaveKeyWithValue("cluster-cidr", "10.42.0.0/16,fd42::/56"),
			HaveKeyWithValue("service-cidr", "10.43.0.0/16,fd43::/112"),
			HaveKeyWithValue("tls-san", ConsistOf("2001:db8::1")),
		)))
		for _, options := range []map[string]any{joiner, worker} {
			Expect(url.Parse(fmt.Sprint(options["server"]))).To(And(HaveField("Hostname()", "2001:db8::1"), HaveField("Port()", "9345")))
		}
	})

	It("writes registries as RKE2 reads them", Label("registry-config-wrong"), func() {
		c := newCluster()
		c.addSecret("authority", map[string]string{"ca.crt": "authority\n"})
		c.addSecret("bearer", map[string]string{"identity-token": "a: b #{{c"})
		for _, h := range everyRole(c, `privateRegistriesConfig: {mirrors: {"*": {}}, configs: {
				skip.test: {tls: {insecureSkipVerify: true}},
				ca.test: {tls: {tlsConfigSecret: {name: authority}}},
				token.test: {authSecret: {name: bearer}}}}`) {
			// These are the keys of rancher/wharfie, with which RKE2 parses the file.
			Expect(h.file("/etc/rancher/rke2/registries.yaml")).To(MatchYAML(`{mirrors: {"*": {}}, configs: {
				skip.test: {tls: {insecure_skip_verify: true}},
				ca.test: {tls: {ca_file: /etc/rancher/rke2/tls/ca.crt}},
				token.test: {auth: {identity_token: "a: b #{{c"}}}}`))
			Expect(h.file("/etc/rancher/rke2/tls/ca.crt")).To(Equal("authority\n"))
		}
	})

	It("hardens an Ignition host between install and start", Label("ignition-cis-broken"), func() {
		spec := `{agentConfig: {format: ignition, cisProfile: cis}, files: [{path: /etc/hosts, content: "\t127.0.0.1 localhost", permissions: "644"}]}`
		for _, h := range everyRole(newCluster(), spec) {
			Expect(h.disk["etc/hosts"]).To(And(HaveField("Data", BeEquivalentTo("\t127.0.0.1 localhost\n")), HaveField("Mode", BeEquivalentTo(0o644))))
			Expect(h.boot()).To(Succeed(), h.stderr.String())
			Expect(h.steps("install", "groupadd", "useradd", "sysctl", "systemctl start")).To(HaveExactElements(
				HavePrefix("install"), HaveSuffix(" etcd"), HaveSuffix(" etcd"), "sysctl -p /etc/sysctl.d/90-rke2-cis.conf", HavePrefix("systemctl start")))
			Expect(h.file("/etc/sysctl.d/90-rke2-cis.conf")).To(Equal(h.file(cisSettings)))
			Expect(h.options()).To(HaveKeyWithValue("profile", "cis"))
		}
	})

	It("installs a worker's own version after the servers have moved on", Label("worker-gets-server-version"), func() {
		c := runningCluster()
		edit(c.controlPlane, func() { c.controlPlane.Spec.Version = newVersion })
		editStatus(c.controlPlane, func() { c.controlPlane.Status.Version = newVersion })
		h := c.worker("w", "").host()
		Expect(h.bootInSeparateShells()).To(Succeed())
		Expect(h.steps("install", "systemctl")).To(HaveExactElements("install agent "+version,
			"systemctl mask rke2-server.service", "systemctl enable rke2-agent.service", "systemctl start rke2-agent.service"))
		Expect(h.file(successMarker)).To(Equal("success\n"))
	})

	It("runs nothing if cloud-init has stopped at a file", Label("nodes"), func() {
		h := runningCluster().worker("w", "preRKE2Commands: [note]").host()
		delete(h.disk, "etc/cluster-api/files.complete")
		Expect(h.boot()).NotTo(Succeed())
		Expect(h.stderr.String()).To(Equal("RKE2 bootstrap failed: could not write all files\n"))
		Expect(h.ran).To(ConsistOf("sh /etc/cluster-api/report.sh could not write all files"))
	})

	It("gives files to owners that are made later, or says that it cannot", Label("nodes"), func() {
		c := runningCluster()
		const files = "files: [{path: /home/ops/.kube/config, owner: ops}]\n"
		h := c.worker("w", files+"preRKE2Commands: [useradd ops]").host()
		Expect(h.document["write_files"]).To(HaveEach(HaveKeyWithValue("owner", "root:root")))
		Expect(h.bootInSeparateShells()).To(Succeed())
		const chown = "chown -- ops /home/ops/.kube/config /home/ops/.kube /home/ops"
		Expect(h.steps("chown", "useradd")).To(HaveExactElements(chown, "useradd ops", chown))

		h = c.worker("x", files).host()
		Expect(h.boot()).NotTo(Succeed())
		Expect(h.stderr.String()).To(ContainSubstring("could not give /home/ops/.kube/config to ops"))
	})

	It("follows the Cluster's serviceDomain and verifies S3 only in a cluster that began so", Label("nodes"), func() {
		fresh, stored := newCluster(), runningCluster()
		for _, c := range []*cluster{fresh, stored} {
			edit(c.cluster, func() { c.cluster.Spec.ClusterNetwork.ServiceDomain = "corp.test" })
			edit(c.controlPlane, func() {
				c.controlPlane.Spec.ServerConfig.Etcd.BackupConfig.S3 = &controlplanev1.EtcdS3{Endpoint: "s3.test"}
			})
		}
		safe := And(HaveKeyWithValue("cluster-domain", "corp.test"), Not(HaveKey("etcd-s3-skip-ssl-verify")))
		Expect(fresh.server("a").host().options()).To(safe)
		fresh.start()
		edit(fresh.cluster, func() { fresh.cluster.Spec.ClusterNetwork.ServiceDomain = "too-late.test" })
		Expect(fresh.server("b").host().options()).To(safe)
		Expect(stored.server("b").host().options()).To(And(Not(HaveKey("cluster-domain")), HaveKey("etcd-s3-skip-ssl-verify")))
	})

	for _, format := range []string{"cloud-config", "ignition"} {
		Context("as "+format, func() {
			server := func(agentConfig string) *host {
				GinkgoHelper()
				return newCluster().planned("a", true, `{preRKE2Commands: ["export https_proxy=proxy.test", "word=kept", note before], postRKE2Commands: [note $word],
					agentConfig: {format: `+format+", "+agentConfig+"}}").create().host()
			}

			It("runs users' commands in one shell around ours", func() {
				h := server("")
				Expect(h.boot()).To(Succeed())
				Expect(h.steps("note", "install", "systemctl start")).To(HaveExactElements(
					"note before", "install server "+version+" proxy.test", "systemctl start rke2-server.service", "note kept"))
			})

			It("carries on after a user's failed command only under cloud-init", func() {
				h := server("")
				h.failing = "note before"
				if format == "cloud-config" {
					Expect(h.boot()).To(Succeed())
					Expect(h.file(successMarker)).To(Equal("success\n"))
				} else {
					Expect(h.boot()).NotTo(Succeed())
					Expect(h.ran).To(HaveExactElements("/bin/bash /etc/rke2-install.sh", "note before"))
				}
			})

			DescribeTable("stops at a failed step, says which, and leaves no marker", Label("success-marker-lies"), func(failing, message string) {
				h := server("cisProfile: cis")
				h.failing, h.selinux = failing, "Enforcing"
				Expect(h.boot()).NotTo(Succeed())
				Expect(h.stderr.String()).To(Equal("RKE2 bootstrap failed: could not " + message + "\n"))
				Expect(h.steps("curl", "install", "sysctl", "systemctl", "note")).To(WithTransform(func(ran []string) string { return ran[len(ran)-1] }, HavePrefix(failing)))
				Expect(h.disk).NotTo(HaveKey(HaveSuffix("bootstrap-success.complete")))
				Expect(h.selinux).To(Equal("Enforcing"))
			},
				Entry(nil, "curl", "download the installer"),
				Entry(nil, "install", "install RKE2"),
				Entry(nil, "sysctl", "prepare the host for the CIS profile"),
				Entry(nil, "systemctl enable", "enable rke2-server.service"),
			)

			It("outlasts failed starts, with SELinux enforcing", Label("nodes"), func() {
				h := server("")
				h.failing, h.failures, h.selinux = "systemctl start", 3, "Enforcing"
				Expect(h.boot()).To(Succeed())
				Expect(h.steps("systemctl start")).To(HaveLen(4))
				Expect(h.ran).To(ContainElement("note kept"))
				Expect(strings.Join(h.steps("setenforce", "sleep"), ";")).To(MatchRegexp(`^(setenforce 0;setenforce 1;)?sleep`))
				Expect(h.file(successMarker)).To(Equal("success\n"))
			})

			It("does not start a joiner that has lost its server", Label("nodes"), func() {
				h := runningCluster().planned("b", true, `{agentConfig: {format: `+format+`},
					preRKE2Commands: ["echo 'token: mine' >/etc/rancher/rke2/config.yaml"]}`).create().host()
				Expect(h.boot()).NotTo(Succeed())
				Expect(h.stderr.String()).To(ContainSubstring("could not find server in /etc/rancher/rke2/config.yaml"))
				Expect(h.steps("install", "systemctl")).To(BeEmpty())
			})

			It("puts air-gapped images where RKE2 looks", Label("nodes"), func() {
				h := server("airGapped: true, dataDir: /data/rke2")
				h.write("/opt/install.sh", installer, 0o644)
				Expect(h.boot()).To(Succeed())
				Expect(h.steps("install")).To(ConsistOf(ContainSubstring(" /data/rke2/agent/images ")))
			})

			It("does not install again if it is run after a reboot", Label("success-marker-lies"), func() {
				h := server("")
				Expect(h.boot()).To(Succeed())
				Expect(h.reboot()).To(Succeed())
				Expect(h.steps("curl", "install")).To(BeEmpty())
				Expect(h.file(successMarker)).To(Equal("success\n"))
			})

			DescribeTable("leaves SELinux as it was", func(mode string) {
				h := server("")
				h.selinux, h.failing = mode, "systemctl mask"
				h.write("/etc/systemd/system/rke2-server.service", "[Unit]", 0o644)
				Expect(h.boot()).To(Succeed())
				Expect(h.selinux).To(Equal(mode))
				if format == "ignition" && mode != "Disabled" {
					Expect(h.steps("restorecon")).To(HaveLen(1))
				} else {
					Expect(h.steps("restorecon", "setenforce")).To(BeEmpty())
				}
			}, Entry(nil, "Enforcing"), Entry(nil, "Permissive"), Entry(nil, "Disabled"))

			DescribeTable("installs from the image only if the checksum matches", func(list string, installs []string) {
				h := server(fmt.Sprintf("airGapped: true, airGappedChecksum: '%X'", sha256.Sum256([]byte("the list"))))
				h.write("/opt/install.sh", installer, 0o644)
				h.write("/opt/rke2-artifacts/sha256sum-amd64.txt", list, 0o644)
				Expect(h.boot() == nil).To(Equal(installs != nil), h.stderr.String())
				Expect(h.steps("curl", "install")).To(HaveExactElements(installs))
			},
				Entry("it does", "the list", []string{"install server /opt/rke2-artifacts proxy.test"}),
				Entry("it does not", "another list", nil),
			)
		})
	}
})
