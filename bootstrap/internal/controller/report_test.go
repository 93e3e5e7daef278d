package controller_test

import (
	"context"
	"crypto/tls"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// reporter returns the name in the host's certificate, and a client that acts as that user.
func (n *node) reporter() (string, kubernetes.Interface) {
	GinkgoHelper()
	pem := []byte(n.host().file("/etc/cluster-api/report.pem"))
	credential, err := tls.X509KeyPair(pem, pem)
	Expect(err).NotTo(HaveOccurred())
	Expect(credential.Leaf.Subject.Organization).To(BeEmpty())
	Expect(credential.Leaf.NotAfter).To(BeTemporally("~", time.Now().Add(24*time.Hour), time.Minute))
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = credential.Leaf.Subject.CommonName
	return config.Impersonate.UserName, kubernetes.NewForConfigOrDie(config)
}

func (n *node) report(cause, log string) {
	GinkgoHelper()
	name, host := n.reporter()
	patch, err := client.MergeFrom(&corev1.Secret{}).Data(&corev1.Secret{Data: map[string][]byte{"cause": []byte(cause), "log": []byte(log)}})
	Expect(err).NotTo(HaveOccurred())
	Eventually(host.CoreV1().Secrets("kube-system").Patch).
		WithArguments(context.Background(), name, client.Merge.Type(), patch, metav1.PatchOptions{}).ShouldNot(BeNil())
	n.wake()
}

// causes returns what a host has reported as it booted.
func (h *host) causes() []string {
	const command = "sh /etc/cluster-api/report.sh "
	causes := h.steps(command)
	for i := range causes {
		causes[i] = strings.TrimPrefix(causes[i], command)
	}
	return causes
}

var _ = Describe("A host's report", Label("nodes"), func() {
	var c *cluster
	BeforeEach(func() { c = runningCluster() })

	DescribeTable("names its cause, and keeps the log out of the conditions", func(cause, log, want string) {
		server := c.server("b")
		server.report(cause, "hush\n"+log)
		Eventually(server.condition(bootstrapv1.ReadyCondition)).Should(And(
			HaveField("Reason", bootstrapv1.BootstrapFailedReason), HaveField("Message", want+"; see `drover logs b -n "+c.namespace+"`")))
		Expect(c.secret("b-config-boot-log")).To(HaveField("Data", HaveKeyWithValue("value", And(
			WithTransform(func(log []byte) int { return len(log) }, BeNumerically("<=", 8<<10)), HaveSuffix(log[max(0, len(log)-99):])))))
	},
		Entry("a command", "preRKE2Commands[1] exited with 1", "failed to get CA certs", "preRKE2Commands[1] exited with 1"),
		Entry("RKE2", "rke2-server keeps failing", "", "rke2-server keeps failing"),
		Entry("an option", "rke2-server keeps failing", `Incorrect Usage: invalid value "hush" for flag -etcd-snapshot-retention`,
			"rke2-server keeps failing: it refuses one of its options"),
		Entry("a token, by the log alone", "", "https://127.0.0.1:6444/v1-rke2/config: 401 Unauthorized",
			"rke2-server keeps failing: the cluster refuses its token"),
		Entry("anything else", "\x1b[2J\n"+strings.Repeat("a", 9000), strings.Repeat("b", 100_000), "?[2J?"+strings.Repeat("a", 195)),
	)

	It("shows no failure for a start that is only slow, and keeps its log only until there is a Node", func() {
		worker := c.worker("w", "")
		worker.report("", "pulling an image: 401 Unauthorized\n")
		Eventually(c.secret).WithArguments("w-config-boot-log").ShouldNot(BeNil())
		Expect(worker.condition(bootstrapv1.BootstrapFailedCondition)(Default)).To(HaveField("Status", metav1.ConditionUnknown))

		editStatus(worker.machine, func() { worker.machine.Status.NodeRef.Name = "w" })
		Eventually(func() error {
			_, err := c.secret("w-config-boot-log")
			return err
		}).Should(MatchError(ContainSubstring("not found")))
	})

	It("has a credential for itself alone, which goes once there is a Node", func(ctx SpecContext) {
		worker := c.worker("w", "")
		name, host := worker.reporter()
		worker.report("could not install RKE2", "")
		other, _ := c.worker("x", "").reporter()
		secrets := host.CoreV1().Secrets("kube-system")
		_, patchErr := secrets.Patch(ctx, other, client.Merge.Type(), []byte("{}"), metav1.PatchOptions{})
		_, listErr := secrets.List(ctx, metav1.ListOptions{})
		Expect([]error{patchErr, listErr}).To(HaveEach(MatchError(ContainSubstring("forbidden"))))
		Eventually(worker.condition(bootstrapv1.ReadyCondition)).Should(HaveField("Status", metav1.ConditionFalse))

		editStatus(worker.machine, func() { worker.machine.Status.NodeRef.Name = "w" })
		Expect(worker.data().Data).NotTo(HaveKey("report"))
		Expect(worker.config.Status.Conditions).NotTo(ContainElement(HaveField("Type", bootstrapv1.BootstrapFailedCondition)))
		for _, object := range []client.Object{&corev1.Secret{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}} {
			Expect(env.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: name}, object)).To(MatchError(ContainSubstring("not found")))
		}
	})

	It("cannot come from a founder, whose config says where to look", func() {
		founder := newCluster().server("a")
		Expect(founder.host().file("/etc/cluster-api/report.sh")).To(BeEmpty())
		Expect(founder.condition(bootstrapv1.BootstrapFailedCondition)(Default)).To(And(HaveField("Reason", bootstrapv1.NoReportReason),
			HaveField("Message", MatchRegexp(`since \d{4}-.*journalctl -u rke2-install -u rke2-server`))))
	})

	It("is left out where it would take the data past EC2's limit", func() {
		room := 16<<10 - len(c.worker("w", "").data().Data["value"])
		worker := c.worker("x", "preRKE2Commands: ["+strings.Repeat("a", room+500)+"]")
		Expect(len(worker.data().Data["value"])).To(BeNumerically("<", 16<<10))
		Expect(worker.data().Data).NotTo(HaveKey("report"))
	})

	DescribeTable("is sent for what ends the script or keeps failing, and changes no command", func(format, commands, failing string, want ...string) {
		h := c.worker("w", "{agentConfig: {format: "+format+"}, preRKE2Commands: "+commands+"}").host()
		h.failing, h.failures = failing, 2
		err := h.boot()
		Expect(h.causes()).To(HaveExactElements(want))
		Expect(err == nil).To(Equal(len(want) == 0 || failing == "systemctl start"), h.stderr.String())
	},
		Entry(nil, "cloud-config", `[note, exit 3]`, "", "preRKE2Commands[1] exited with 3"),
		Entry(nil, "ignition", `[note, "false", note]`, "", "preRKE2Commands[1] exited with 1"),
		Entry(nil, "cloud-config", `["false", note]`, ""),
		Entry(nil, "cloud-config", `[note, "if true", "then exit 2", fi, note]`, "", "preRKE2Commands[1] to [3] exited with 2"),
		Entry(nil, "cloud-config", `["false", "exit $?"]`, "", "preRKE2Commands[0] to [1] exited with 1"),
		Entry(nil, "ignition", `['note \', more, "note <<END", text, END, "note &&", note]`, ""),
		Entry(nil, "ignition", `[note]`, "install", "could not install RKE2"),
		Entry(nil, "cloud-config", `[note]`, "systemctl start", "rke2-agent keeps failing"),
	)
})
