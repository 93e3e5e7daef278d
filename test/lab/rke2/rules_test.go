package rke2

import (
	"testing"

	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/drover-capi/drover/test/lab/disk"
)

func TestConfigurationFilesMerge(t *testing.T) {
	g := NewWithT(t)
	d := disk.Disk(t.TempDir())
	g.Expect(d.Write(configFile, []byte("tls-san: [a]\nnode-label: [x=1]\ntoken: 123\nservice-cidr: 10.96.0.0/12"), 0o600)).To(Succeed())
	g.Expect(d.Write(configFile+".d/50.yaml", []byte("tls-san+: b,c\nnode-label: [y=2]\nenable-servicelb: true"), 0o600)).To(Succeed())
	g.Expect(d.Write(configFile+".d/notes.txt", []byte("token: other"), 0o600)).To(Succeed())

	c, err := readConfig(d)

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.list("tls-san")).To(Equal([]string{"a", "b", "c"}))
	g.Expect(c.labels()).To(Equal(map[string]string{"y": "2"}))
	g.Expect(c.text("token")).To(Equal("123"))
	g.Expect(c.critical()).To(And(HaveKeyWithValue("cluster-dns", "10.96.0.10"), HaveKeyWithValue("enable-servicelb", "true")))
}

func TestACloudProviderImpliesACriticalKey(t *testing.T) {
	for _, c := range []struct{ release, provider, disabled string }{
		{"v1.35.7+rke2r1", "", "false"},
		{"v1.35.7+rke2r1", "external", "true"},
		{"v1.36.0-rc1+rke2r1", "external", "false"},
		{"v1.36.3+rke2r1", "harvester", "true"},
	} {
		keys := config{"cloud-provider-name": {c.provider}}
		keys.imply(c.release)
		NewWithT(t).Expect(keys.critical()).To(HaveKeyWithValue("disable-cloud-controller", c.disabled), "%v", c)
	}
}

func TestFindPlace(t *testing.T) {
	member := func(name, address string) *etcdserverpb.Member {
		return &etcdserverpb.Member{Name: name, PeerURLs: []string{peerURL(address)}}
	}
	for name, c := range map[string]struct {
		existing       *etcdserverpb.Member
		added, refused bool
	}{
		"a longer node name is another":              {existing: member("cp-10-aaaaaaaa", "127.0.0.2")},
		"its node name with another suffix is taken": {existing: member("cp-1-aaaaaaaa", "127.0.0.2"), refused: true},
		"a nameless member on its address is its":    {existing: member("", "127.0.0.3"), added: true},
		"a nameless member elsewhere is not":         {existing: member("", "127.0.0.2")},
		"a named member on its address is not":       {existing: member("cp-2-aaaaaaaa", "127.0.0.3")},
	} {
		added, err := findPlace([]*etcdserverpb.Member{c.existing}, "cp-1-bbbbbbbb", "127.0.0.3")
		g := NewWithT(t)
		g.Expect(added).To(Equal(c.added), name)
		g.Expect(err != nil).To(Equal(c.refused), name)
	}
}
