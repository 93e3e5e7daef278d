package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

const releaseFolder = "../../out/release"

// These specs have a management cluster of their own. CAPRKE2 itself does not run in it: Drover is installed under
// CAPRKE2's last version number, and the cluster's objects are rewritten into the form in which CAPRKE2 leaves them.
var _ = Describe("With clusterctl", Ordered, ContinueOnFailure, func() {
	var shared *control.Client

	BeforeAll(func() {
		shared = lab
		useOwnLab("second", control.Providers{Repository: releasedAs("v0.25.0")})
	})

	Context("upgrade", func() {
		c := sharedCluster(withInheritedCredentials)

		It("takes over from CAPRKE2 without replacing a Machine, and rolls out afterwards", Label("takeover", "provider-upgrade-rolls"), func() {
			servers := c.reach(3)
			c.pause(true)
			c.rewriteAsCAPRKE2()
			Expect(lab.Upgrade(ctx, control.Providers{Repository: must(filepath.Abs(releaseFolder))})).To(Succeed())
			c.pause(false)

			Expect(c.settle()).To(Equal(servers))
			Consistently(c.servers).Should(Equal(servers))
			Expect(must(c.readControlPlane()).Finalizers).To(ConsistOf(controlplanev1.Finalizer))
			Expect(run("../../bin/drover", "takeover-check", "--kubeconfig", must(lab.Info(ctx)).Kubeconfig, "--workload-timeout", "1m")).
				To(ContainSubstring(c.key.String() + ": ready"))

			c.rollOlderThan(servers[1])
			Expect(c.settle()[:2]).To(Equal(servers[1:]))
			_, created := c.census()
			Expect(created).To(Equal(1))
		})
	})

	It("moves a cluster, which then grows without rolling or starting anew", Label("move", "left-behind-by-move"), func() {
		c := &cluster{key: types.NamespacedName{Namespace: "moving", Name: "moving"}}
		founder := c.reach(1)[0]
		source, credentials := c.inLab(), c.credentials()
		Expect(clusterctl("describe", "cluster", c.key.Name, "-n", c.key.Namespace)).To(ContainSubstring("RKE2ControlPlane " + c.key.String()))
		Expect(clusterctl("get", "kubeconfig", c.key.Name, "-n", c.key.Namespace)).To(ContainSubstring("client-certificate-data"))

		// Both management clusters must be at the same release.
		Expect(lab.Upgrade(ctx, control.Providers{Repository: must(filepath.Abs(releaseFolder))})).To(Succeed())
		clusterctl("move", "-n", c.key.Namespace, "--to-kubeconfig", must(shared.Info(ctx)).Kubeconfig)
		clusterctl("delete", "--bootstrap", "rke2", "--control-plane", "rke2")
		DeferCleanup(useLab, lab)
		useLab(shared)
		c.moved = true
		DeferCleanup(c.discard)
		Expect(clusterctl("generate", "cluster", "new", "--infrastructure", "lab", "--flavor", "topology", "--kubernetes-version", blueprint.Version)).
			To(And(ContainSubstring("kind: ClusterClass"), ContainSubstring("kind: RKE2ControlPlaneTemplate"), ContainSubstring("topology:")))

		c.scale(2)
		Eventually(blueprint.Settled).WithArguments(ctx, management, c.key).WithTimeout(settleTimeout).Should(Succeed())
		Expect(c.servers()).To(HaveExactElements(founder, Not(Equal(founder))))
		Expect(c.credentials()).To(Equal(credentials))
		nodes := &corev1.NodeList{}
		Expect(must(blueprint.NewClient(source.RESTConfig(source.Machines[0].Address+":6443"))).List(ctx, nodes)).To(Succeed())
		Expect(nodes.Items).To(HaveLen(2), "the new server is not in the founder's cluster")
	})
})

// useOwnLab starts another management cluster, and uses it until the end of the container.
func useOwnLab(name string, providers control.Providers) {
	GinkgoHelper()
	own := must(control.Up(ctx, control.Options{
		Binary: must(filepath.Abs("../../bin/lab")), Dir: filepath.Join(lab.Dir(), name), Progress: GinkgoWriter, Providers: providers,
	}))
	DeferCleanup(own.Down, ctx)
	DeferCleanup(useLab, lab)
	useLab(own)
}

func useLab(other *control.Client) {
	lab = other
	management = must(blueprint.NewClient(must(must(lab.Info(ctx)).RESTConfig())))
}

// releasedAs copies this release into a repository under another version.
func releasedAs(version string) string {
	repository := filepath.Join(lab.Dir(), "repository-"+version)
	for _, release := range must(filepath.Glob(filepath.Join(releaseFolder, "*-rke2", "v1.*"))) {
		Expect(os.CopyFS(filepath.Join(repository, filepath.Base(filepath.Dir(release)), version), os.DirFS(release))).To(Succeed())
	}
	return repository
}

func clusterctl(args ...string) string {
	GinkgoHelper()
	info := must(lab.Info(ctx))
	return run(filepath.Join(info.Tools, "clusterctl"), append(args, "--config", info.ClusterctlConfig, "--kubeconfig", info.Kubeconfig)...)
}

func run(program string, args ...string) string {
	GinkgoHelper()
	var out, complaints strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "HOME="+lab.Dir(), "XDG_CONFIG_HOME="+lab.Dir(), "GOPROXY=off")
	cmd.Stdout, cmd.Stderr = &out, &complaints
	Expect(cmd.Run()).To(Succeed(), "%s\n%s", &out, &complaints)
	return out.String()
}

func (c *cluster) credentials() map[string]map[string][]byte {
	GinkgoHelper()
	all := map[string]map[string][]byte{}
	for _, suffix := range []string{"-ca", "-cca", "-etcd", "-peer-etcd", "-token"} {
		secret := &corev1.Secret{}
		Expect(management.Get(ctx, c.named(c.key.Name+suffix), secret)).To(Succeed())
		all[suffix] = secret.Data
	}
	return all
}

// withInheritedCredentials supplies what CAPRKE2 makes: RSA authorities, and one token for servers and agents.
func withInheritedCredentials(b *blueprint.Blueprint) {
	add := func(suffix string, data map[string][]byte) {
		b.Extra = append(b.Extra, &corev1.Secret{Type: clusterv1.ClusterSecretType, Data: data, ObjectMeta: metav1.ObjectMeta{
			Namespace: b.Cluster.Namespace, Name: b.Cluster.Name + suffix, Labels: map[string]string{clusterv1.ClusterNameLabel: b.Cluster.Name},
		}})
	}
	add("-token", map[string][]byte{"value": []byte("00112233445566778899aabbccddeeff")})
	for _, suffix := range []string{"-ca", "-cca", "-etcd", "-peer-etcd"} {
		key := must(rsa.GenerateKey(rand.Reader, 2048))
		add(suffix, map[string][]byte{
			corev1.TLSCertKey:       must(cert.EncodeCertificates(must(cert.NewSelfSignedCACert(cert.Config{CommonName: suffix[1:]}, key)))),
			corev1.TLSPrivateKeyKey: must(keyutil.MarshalPrivateKeyToPEM(key)),
		})
	}
}

// rewriteAsCAPRKE2 takes away all that only Drover writes, and adds what CAPRKE2, its older releases and Turtles leave.
func (c *cluster) rewriteAsCAPRKE2() {
	GinkgoHelper()
	forget := func(object client.Object) {
		maps.DeleteFunc(object.GetAnnotations(), func(key, _ string) bool { return strings.HasPrefix(key, "rke2.") })
	}
	c.edit(func(p *controlPlane) {
		forget(p)
		p.Finalizers = []string{controlplanev1.LegacyFinalizer}
		p.Annotations[controlplanev1.RemediationInProgressAnnotation] = `{"machine":"long-gone","timestamp":"2025-01-01T00:00:00Z","retryCount":0}`
	})
	for _, server := range c.servers() {
		Expect(edit(c.named(server), &clusterv1.Machine{}, func(m *clusterv1.Machine) {
			forget(m)
			m.Spec.ReadinessGates = nil
			m.Annotations[controlplanev1.ServerConfigAnnotation] = `{"disableComponents":{},"etcd":{"backupConfig":{}}}`
		})).To(Succeed())
		Expect(edit(c.named(server), &bootstrapv1.RKE2Config{}, func(config *bootstrapv1.RKE2Config) {
			config.Annotations = map[string]string{"cluster-api.cattle.io/turtles-system-agent": "true"}
			config.Spec.Files = []bootstrapv1.File{{Path: "/opt/system-agent-install.sh", Content: "true"}}
			config.Spec.PostRKE2Commands = []string{"sh /opt/system-agent-install.sh"}
		})).To(Succeed())
	}
}
