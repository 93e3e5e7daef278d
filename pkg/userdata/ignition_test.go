package userdata_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	ignition "github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_3/types"
	. "github.com/onsi/gomega"
	"github.com/vincent-petithory/dataurl"

	"github.com/drover-capi/drover/pkg/userdata"
)

const fcos = "variant: fcos\nversion: 1.4.0\n"

// validated has Ignition's own validator judge the config, warnings included.
func validated(g Gomega, node userdata.Node) (types.Config, userdata.Document) {
	document, err := userdata.Ignition(node)
	g.Expect(err).NotTo(HaveOccurred())
	config, findings, err := ignition.Parse(document.Data)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(findings.Entries).To(BeEmpty())
	return config, document
}

func file(path, content string) OmegaMatcher {
	return ContainElement(And(HaveField("Path", path), HaveField("Content", BeEquivalentTo(content))))
}

func TestButaneIsMergedOnTop(t *testing.T) {
	g := NewWithT(t)
	config, document := validated(g, userdata.Node{
		Files: []userdata.File{{Path: "/a", Content: []byte("ours")}, {Path: "/b", Owner: "1000:adm", Mode: 0o640, Content: []byte("ours")}},
		Additional: userdata.Additional{Config: fcos + `
passwd: {users: [{name: ops}]}
storage: {files: [{path: /a, contents: {inline: theirs}}, {path: /c, contents: {source: "https://files.test/c"}}]}
systemd: {units: [{name: rke2-install.service, dropins: [{name: proxy.conf, contents: "[Service]"}]}]}`},
	})
	g.Expect(document.Files).To(And(file("/a", "theirs"), file("/b", "ours")))
	g.Expect(string(document.Rest)).To(ContainSubstring("https://files.test/c"))
	g.Expect(config.Storage.Files).To(ContainElement(And(
		HaveField("Node.User.ID", HaveValue(Equal(1000))), HaveField("Node.Group.Name", HaveValue(Equal("adm"))))))
	g.Expect(config.Passwd.Users).To(ConsistOf(HaveField("Name", "ops")))
	g.Expect(config.Systemd.Units).To(ConsistOf(And(
		HaveField("Enabled", HaveValue(BeTrue())),
		HaveField("Dropins", HaveLen(1)),
		HaveField("Contents", HaveValue(And(
			ContainSubstring("ConditionPathExists=!/etc/cluster-api/bootstrap-success.complete\n"),
			ContainSubstring("ExecStart=/bin/bash /etc/rke2-install.sh\n"),
			MatchRegexp(`Wants=.* dbus.service\nAfter=.* dbus.service\n`),
		))),
	)))
}

func TestAFileThatButaneAppendsToStaysMasked(t *testing.T) {
	g := NewWithT(t)
	_, document := validated(g, userdata.Node{
		Files:      []userdata.File{{Path: "/etc/login", Content: []byte("hush"), Masked: []byte("(secret)")}},
		Additional: userdata.Additional{Config: fcos + "storage: {files: [{path: /etc/login, append: [{inline: more}]}]}"},
	})
	g.Expect(document.Files).To(ContainElement(And(HaveField("Path", "/etc/login"), HaveField("Masked", BeEquivalentTo("(secret)")))))
	g.Expect(string(document.Rest)).To(And(ContainSubstring("more"), Not(ContainSubstring("aHVzaA"))))
}

func TestButaneCannotReplaceTheConfigFile(t *testing.T) {
	const path = "/etc/rancher/rke2/config.yaml"
	for storage, replaces := range map[string]bool{
		"files: [{path: " + path + ", contents: {inline: theirs}}]":               true,
		"files: [{path: " + path + ", contents: {source: 'https://files.test'}}]": true,
		"links: [{path: " + path + ", target: /dev/null}]":                        true,
		"directories: [{path: " + path + "}]":                                     true,
		"files: [{path: " + path + ", append: [{inline: more}]}]":                 false,
	} {
		g, additional := NewWithT(t), userdata.Additional{Config: fcos + "storage: {" + storage + "}"}
		_, document := validated(g, userdata.Node{Files: []userdata.File{{Path: path, Content: []byte("ours")}}, Additional: additional})
		g.Expect(document.Files).To(file(path, "ours"), storage)
		g.Expect(additional.ReplacesConfigFile()).To(Equal(replaces), storage)
	}
}

func TestIgnitionCompressesEachFile(t *testing.T) {
	g := NewWithT(t)
	text := strings.Repeat("key: value # and a note\n", 500)
	config, document := validated(g, userdata.Node{
		Files: []userdata.File{{Path: "/a", Content: []byte(text)}, {Path: "/b", Content: []byte(text)}},
		Additional: userdata.Additional{Config: fcos + "storage: {files: [{path: /b, contents: {source: 'https://files.test'}}, " +
			"{path: /c, contents: {inline: '" + text + "'}}]}"},
	})
	g.Expect(len(document.Data)).To(BeNumerically("<", 3000))
	g.Expect(document.Files).To(file("/a", text))
	g.Expect(config.Storage.Files).To(ContainElement(And(HaveField("Path", "/b"), HaveField("Contents.Compression", BeNil()))))
}

func TestOptIsMountedOnlyForWritingThere(t *testing.T) {
	inOpt := []userdata.File{{Path: "/opt/tool"}}
	const suse = "/dev/disk/by-partlabel/p.lxroot"
	for name, c := range map[string]struct {
		files  []userdata.File
		butane string
		want   []string
	}{
		"nothing, even with CIS":  {},
		"a file":                  {files: inOpt, want: []string{suse}},
		"a directory of Butane's": {butane: fcos + "storage: {directories: [{path: /opt/bin}]}", want: []string{suse}},
		"Flatcar":                 {files: inOpt, butane: "variant: 'flatcar'\nversion: 1.0.0"},
		"the user's own mount":    {files: inOpt, butane: fcos + "storage: {filesystems: [{path: /opt, device: /dev/sdb, format: xfs}]}", want: []string{"/dev/sdb"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			config, _ := validated(g, userdata.Node{Files: c.files, Install: userdata.Install{CIS: true}, Additional: userdata.Additional{Config: c.butane}})
			var devices []string
			for _, filesystem := range config.Storage.Filesystems {
				devices = append(devices, filesystem.Device)
			}
			g.Expect(devices).To(Equal(c.want))
		})
	}
}

func TestNTPServersReachEitherDaemon(t *testing.T) {
	g := NewWithT(t)
	config, document := validated(g, userdata.Node{NTPServers: []string{"a.test", "b.test\niburst"}})
	g.Expect(document.Files).To(And(
		file("/etc/chrony.conf", "server a.test\nserver b.test iburst\ndriftfile /var/lib/chrony/drift\nmakestep 1.0 3\nrtcsync\n"),
		file("/etc/systemd/timesyncd.conf.d/rke2.conf", "[Time]\nNTP=a.test b.test\n"),
	))
	g.Expect(config.Systemd.Units).To(ContainElement(HaveField("Name", "chronyd.service")))
}

func TestGzippedIgnitionReplacesItself(t *testing.T) {
	g := NewWithT(t)
	_, plain := validated(g, userdata.Node{})
	stub, _ := validated(g, userdata.Node{Gzip: true})
	g.Expect(stub.Ignition.Config.Replace.Compression).To(HaveValue(Equal("gzip")))
	url, err := dataurl.DecodeString(*stub.Ignition.Config.Replace.Source)
	g.Expect(err).NotTo(HaveOccurred())
	reader, err := gzip.NewReader(bytes.NewReader(url.Data))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(io.ReadAll(reader)).To(Equal(plain.Data))
}

func TestIgnitionRefusesWhatWouldFailTheBoot(t *testing.T) {
	for want, node := range map[string]userdata.Node{
		"not a Butane config": {Additional: userdata.Additional{Config: "PLACEHOLDER"}},
		"unused key colour":   {Additional: userdata.Additional{Config: fcos + "colour: red", Strict: true}},
		"path not absolute":   {Additional: userdata.Additional{Config: fcos + "storage: {files: [{path: a}]}"}},
	} {
		_, err := userdata.Ignition(node)
		NewWithT(t).Expect(err).To(MatchError(MatchRegexp("(?i)" + want)))
	}
}
