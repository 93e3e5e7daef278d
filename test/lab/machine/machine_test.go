package machine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/cloudinit"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/disk"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/machine"
	"github.com/drover-capi/drover/test/lab/timeline"
	"github.com/drover-capi/drover/test/lab/tools"
)

const (
	version = "v1.34.3+rke2r1"
	marker  = "/run/done"
)

var (
	binaries = sync.OnceValues(func() (tools.Set, error) { return tools.Ensure(context.Background(), "../..", io.Discard) })
	grounds  atomic.Int32
)

// ground stands for a cluster's surroundings, on addresses that no lab uses.
type ground struct {
	*WithT

	t       *testing.T
	tools   tools.Set
	network netip.Prefix
	last    netip.Addr
	admins  sync.Map
}

func newGround(t *testing.T) *ground {
	t.Parallel()
	g := &ground{WithT: NewWithT(t), t: t}
	g.SetDefaultEventuallyTimeout(3 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	var err error
	g.tools, err = binaries()
	g.Expect(err).NotTo(HaveOccurred())
	g.network = netip.MustParsePrefix(fmt.Sprintf("127.%d.%d.0/24", 201+grounds.Add(1)%50, os.Getpid()%256))
	g.last = g.network.Addr()
	return g
}

func (g *ground) Behaviour() v1alpha1.RKE2Behaviour {
	return v1alpha1.RKE2Behaviour{ElectionTimeout: &metav1.Duration{Duration: 2 * time.Second}, RejoinAfterRemoval: true}
}
func (g *ground) Network() netip.Prefix        { return g.network }
func (g *ground) FaultsAt(string) *fault.State { return nil }
func (g *ground) Serving()                     {}
func (g *ground) Restored()                    {}
func (g *ground) Look(context.Context)         {}
func (g *ground) Admit(api, etcd control.Credentials) {
	g.admins.LoadOrStore("first", control.Cluster{API: api, Etcd: etcd})
}

func (g *ground) admin() control.Cluster {
	admin, _ := g.admins.Load("first")
	return admin.(control.Cluster)
}

func (g *ground) api(m *machine.Machine) kubernetes.Interface {
	client, err := kube.Clientset(g.t.Context(), m.Address(), g.admin().API)
	g.Expect(err).NotTo(HaveOccurred())
	return client
}

func (g *ground) address() string {
	g.last = g.last.Next()
	return g.last.String()
}

func (g *ground) boot(spec machine.Spec, role, config string, files ...cloudinit.File) *machine.Machine {
	data, err := json.Marshal(map[string]any{
		"write_files": append(files, cloudinit.File{Path: "/etc/rancher/rke2/config.yaml", Content: config}),
		"runcmd": []string{
			"set -e",
			"curl -sfL https://get.rke2.io | INSTALL_RKE2_VERSION=" + version + " sh -s - " + role,
			"systemctl enable --now rke2-" + role + ".service",
			"echo success > " + marker,
		},
	})
	g.Expect(err).NotTo(HaveOccurred())
	spec.UserData, spec.Address = append([]byte("#cloud-config\n"), data...), g.address()
	spec.Dir, spec.Tools, spec.Recorder, spec.Cluster = g.t.TempDir(), g.tools, &timeline.Recorder{}, g
	m, err := machine.New(g.t.Context(), spec)
	g.Expect(err).NotTo(HaveOccurred())
	g.t.Cleanup(func() { g.Expect(m.Delete(context.Background())).To(Succeed()) })
	return m
}

func named(hostname string) machine.Spec { return machine.Spec{Name: hostname, Hostname: hostname} }

func joining(m *machine.Machine) string { return "server: https://" + m.Address() + ":9345\n" }

func diskOf(m *machine.Machine) disk.Disk { return disk.Disk(m.State().Root) }

func (g *ground) comesUp(m *machine.Machine) *machine.Machine {
	g.THelper()
	g.Eventually(m.State).Should(HaveField("BootstrapEnded", true))
	g.Expect(m.State()).To(And(HaveField("BootstrapError", ""), HaveField("ServiceError", "")))
	return m
}

func (g *ground) isRefused(m *machine.Machine, why string) {
	g.THelper()
	g.Eventually(m.State).Should(HaveField("ServiceError", ContainSubstring(why)))
	g.Expect(diskOf(m).Exists(marker)).To(BeFalse())
	g.Expect(m.Delete(g.t.Context())).To(Succeed())
}

func TestJoinsAreRefusedAsByRKE2(t *testing.T) {
	g := newGround(t)
	const tokens = "token: servers\nagent-token: agents\n"
	founder := g.comesUp(g.boot(named("cp-1"), "server", tokens))
	join := joining(founder)

	g.isRefused(g.boot(named("a"), "server", join+"token: wrong"), "401")
	g.isRefused(g.boot(named("b"), "server", join+"token: agents"), "401")
	g.isRefused(g.boot(named("c"), "server", join+"token: K10abc::server:servers"), "CA hash does not match")
	g.isRefused(g.boot(named("d"), "server", join+tokens+"cluster-domain: other"), "critical configuration value mismatch")
	g.isRefused(g.boot(named("e"), "server", join+tokens, cloudinit.File{Path: "/var/lib/rancher/rke2/server/tls/server-ca.crt", Content: "other"}),
		"newer than datastore")
	g.isRefused(g.boot(named("f"), "server", join+tokens+"profile: cis"), "user and group etcd")
	g.isRefused(g.boot(named("cp-1"), "server", join+tokens), "duplicate node name")
	g.isRefused(g.boot(named("g"), "agent", join+"token: wrong"), "401")
	g.isRefused(g.boot(named("g"), "agent", join+"token: servers"), "401")
	g.isRefused(g.boot(named("h"), "agent", "token: agents\nserver: https://"+g.network.Addr().Prev().String()+":9345"), "no route")

	worker := g.comesUp(g.boot(named("worker"), "agent", join+"token: agents\nnode-label: [tier=web]"))
	node, err := g.api(founder).CoreV1().Nodes().Get(t.Context(), "worker", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(node.Labels).To(HaveKeyWithValue("tier", "web"))
	g.Expect(node.Status.NodeInfo.KubeletVersion).To(Equal(version))

	g.Expect(worker.Delete(t.Context())).To(Succeed())
	heir := g.boot(named("worker"), "agent", join+"token: agents")
	g.Eventually(heir.State).Should(HaveField("ServiceError", ContainSubstring("node password rejected")))
	g.Expect(g.api(founder).CoreV1().Nodes().Delete(t.Context(), "worker", metav1.DeleteOptions{})).To(Succeed())
	g.comesUp(heir)
}

func TestAnAgentOutlivesItsBootstrapTokenButNotItsNode(t *testing.T) {
	g := newGround(t)
	founder := g.comesUp(g.boot(named("cp-1"), "server", "token: t"))
	config := joining(founder) + "token: abcdef.0123456789abcdef"
	worker := g.boot(named("worker"), "agent", config)
	g.Eventually(worker.State).Should(HaveField("ServiceError", ContainSubstring("401")))

	api := g.api(founder).CoreV1()
	token, err := api.Secrets("kube-system").Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-abcdef"}, Type: corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": "abcdef", "token-secret": "0123456789abcdef", "usage-bootstrap-authentication": "true"},
	}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.comesUp(worker)
	g.isRefused(g.boot(named("cp-2"), "server", config), "401")

	g.Expect(api.Secrets("kube-system").Delete(t.Context(), token.Name, metav1.DeleteOptions{})).To(Succeed())
	// The API server remembers a token for some seconds.
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: "abcdef.0123456789abcdef"}}
	g.Eventually(g.api(founder).AuthenticationV1().TokenReviews().Create).WithArguments(t.Context(), review, metav1.CreateOptions{}).
		WithPolling(time.Second).Should(HaveField("Status.Authenticated", false))
	const certificate = "/var/lib/rancher/rke2/agent/client-kubelet.pem"
	old := diskOf(worker).Text(certificate)
	g.Expect(worker.Inject(control.RestartService)).To(Succeed())
	g.Eventually(diskOf(worker).Text).WithArguments(certificate).ShouldNot(Equal(old))

	g.Expect(worker.Inject(control.PowerOff)).To(Succeed())
	g.Expect(api.Nodes().Delete(t.Context(), "worker", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(worker.Heal()).To(Succeed())
	g.Eventually(worker.State).Should(HaveField("ServiceError", ContainSubstring("401")))
}

func TestCommandsRunAfterAFileHasFailed(t *testing.T) {
	g := newGround(t)
	spec := named("cp-1")
	spec.Trap.FailInstaller = true
	m := g.boot(spec, "server", "token: t", cloudinit.File{Path: "/a", Owner: "nobody"})
	g.Eventually(m.State).Should(And(HaveField("BootstrapError", ContainSubstring("unknown user")), HaveField("Commands", Not(BeEmpty()))))
	g.Expect(diskOf(m).Exists("/etc/rancher/rke2/config.yaml")).To(BeFalse())
}

func TestARemovedServerRejoinsUnderANewName(t *testing.T) {
	g := newGround(t)
	founder := g.comesUp(g.boot(named("cp-1"), "server", "token: t"))
	joiner := g.comesUp(g.boot(named("cp-2"), "server", joining(founder)+"token: t"))
	etcd, err := kube.EtcdClient(g.admin().Etcd, founder.State().EtcdEndpoint())
	g.Expect(err).NotTo(HaveOccurred())
	defer etcd.Close()
	voters := func() (map[string]uint64, error) {
		list, err := etcd.MemberList(t.Context())
		if err != nil {
			return nil, err
		}
		ids := map[string]uint64{}
		for _, member := range list.Members {
			if !member.IsLearner {
				ids[member.Name] = member.ID
			}
		}
		return ids, nil
	}
	oldName := joiner.State().Member
	before, err := voters()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(before).To(HaveKey(oldName))

	g.Eventually(func() error { _, err := etcd.MemberRemove(t.Context(), before[oldName]); return err }).Should(Succeed())
	g.Eventually(joiner.State).Should(HaveField("EtcdRunning", false))
	g.Expect(joiner.Inject(control.RestartService)).To(Succeed())

	g.Eventually(voters).Should(And(HaveLen(2), HaveKey(HavePrefix("cp-2-")), Not(HaveKey(oldName))))
}

func TestServersShareAnExternalDatastore(t *testing.T) {
	g := newGround(t)
	dir := t.TempDir()
	store, err := kube.StartStore(t.Context(), g.tools, g.address(), dir, dir+"/log")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(store.Process.Kill)
	config := "datastore-endpoint: " + store.Endpoint + "\ndatastore-cafile: /ca\ndatastore-certfile: /cert\ndatastore-keyfile: /key\n"
	files := []cloudinit.File{
		{Path: "/ca", Content: string(store.Credentials.CA)},
		{Path: "/cert", Content: string(store.Credentials.Cert)},
		{Path: "/key", Content: string(store.Credentials.Key)},
	}

	first := g.comesUp(g.boot(named("cp-1"), "server", config+"token: t", files...))
	g.isRefused(g.boot(named("cp-3"), "server", config+"token: other", files...), "different token")
	second := g.comesUp(g.boot(named("cp-2"), "server", config+joining(first)+"token: t", files...))

	g.Expect(second.State().EtcdRunning).To(BeFalse())
	g.Expect(g.api(second).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", HaveLen(2)))
}

func TestBootstrapDataRunsOnce(t *testing.T) {
	g := newGround(t)
	spec := named("cp-1")
	spec.Trap.FailInstaller = true
	m := g.boot(spec, "server", "")
	g.Eventually(m.State).Should(HaveField("BootstrapError", Not(BeEmpty())))
	g.Expect(m.State().Version).To(BeEmpty())
	commands := m.State().Commands
	g.Expect(diskOf(m).Write("/run/volatile", nil, 0o600)).To(Succeed())

	g.Expect(m.Inject(control.Reboot)).To(Succeed())

	g.Eventually(diskOf(m).Exists).WithArguments("/run/volatile").Should(BeFalse())
	g.Consistently(m.State).Should(HaveField("Commands", Equal(commands)))
	g.Expect(m.Inject(control.KillEtcd)).To(MatchError(ContainSubstring("has no etcd")))
}
