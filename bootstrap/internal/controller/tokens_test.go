package controller_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
)

// joinToken returns the Secret by which the workload cluster accepts the token in a worker's data.
func (n *node) joinToken() (*corev1.Secret, error) {
	GinkgoHelper()
	_, token, _ := strings.Cut(fmt.Sprint(n.host().options()["token"]), "::")
	Expect(token).To(MatchRegexp(`^[a-z0-9]{6}\.[a-z0-9]{16}$`))
	secret := &corev1.Secret{}
	err := env.Client.Get(context.Background(), client.ObjectKey{Namespace: "kube-system", Name: "bootstrap-token-" + token[:6]}, secret)
	if err == nil {
		Expect(secret.Data).To(HaveKeyWithValue("token-secret", BeEquivalentTo(token[7:])))
	}
	return secret, err
}

// wake stands for the time that passes until the next renewal.
func (n *node) wake() {
	GinkgoHelper()
	edit(n.config, func() { n.config.Annotations = map[string]string{"woken": time.Now().String()} })
}

func expiresIn(token *corev1.Secret) (time.Duration, error) {
	expiry, err := time.Parse(time.RFC3339, string(token.Data["expiration"]))
	return time.Until(expiry), err
}

func (c *cluster) caFile() string {
	GinkgoHelper()
	secret, err := c.secret("prod-ca")
	Expect(err).NotTo(HaveOccurred())
	return string(secret.Data["tls.crt"])
}

func pinned(caFile, credentials string) string {
	return fmt.Sprintf("K10%x::%s", sha256.Sum256([]byte(caFile)), credentials)
}

var _ = Describe("A join token", Label("nodes"), func() {
	var c *cluster
	BeforeEach(func() { c = runningCluster() })

	It("is a worker's own, and is kept alive until its Node exists", func() {
		worker := c.worker("w", "")
		Expect(string(worker.data().Data["value"])).NotTo(Or(ContainSubstring("server-token"), ContainSubstring("agent-token")))
		Expect(worker.host().options()).To(HaveKeyWithValue("token", HavePrefix(pinned(c.caFile(), ""))))
		token, err := worker.joinToken()
		Expect(err).NotTo(HaveOccurred())
		Expect(c.worker("other", "").joinToken()).NotTo(HaveField("Name", token.Name))
		fresh := WithTransform(expiresIn, BeNumerically("~", 14*time.Minute, time.Minute))
		Expect(token).To(fresh)

		By("extending it")
		edit(token, func() { token.Data["expiration"] = []byte(time.Now().Add(10 * time.Minute).Format(time.RFC3339)) })
		worker.wake()
		Eventually(worker.joinToken).Should(fresh)

		By("making it again")
		remove(token)
		worker.wake()
		Eventually(worker.joinToken).Should(fresh)

		By("letting it go for good, even if a move drops the NodeRef")
		editStatus(worker.machine, func() { worker.machine.Status.NodeRef.Name = "w" })
		Eventually(worker.data).Should(HaveField("Data", Not(HaveKey("join-token"))))
		remove(token)
		editStatus(worker.machine, func() { worker.machine.Status.NodeRef.Name = "" })
		Consistently(func() error { _, err := worker.joinToken(); return err }).Should(MatchError(ContainSubstring("not found")))
	})

	It("says so while the cluster cannot store it", func() {
		kubeconfig, err := c.secret("prod-kubeconfig")
		Expect(err).NotTo(HaveOccurred())
		remove(kubeconfig)
		worker := c.worker("w", "")
		Eventually(worker.condition(bootstrapv1.ReadyCondition)).Should(And(
			HaveField("Status", metav1.ConditionFalse), HaveField("Message", ContainSubstring("to store the join token"))))
		c.addKubeconfig()
		Expect(worker.joinToken()).NotTo(BeNil())
	})

	It("is not stored through a kubeconfig that reads a file of the manager's", func() {
		file := filepath.Join(GinkgoT().TempDir(), "token")
		Expect(os.WriteFile(file, []byte("sample"), 0o600)).To(Succeed())
		kubeconfig, err := c.secret("prod-kubeconfig")
		Expect(err).NotTo(HaveOccurred())
		edit(kubeconfig, func() {
			kubeconfig.Data["value"] = bytes.Replace(kubeconfig.Data["value"], []byte("  user:\n"), []byte("  user:\n    tokenFile: "+file+"\n"), 1)
		})
		Eventually(c.worker("w", "").condition(bootstrapv1.JoinTokenAvailableCondition)).Should(HaveField("Status", metav1.ConditionFalse))
	})

	// All clusters of the suite share one kube-system.
	It("pins the CA as the servers have it, where the Secret leaves that open", Serial, func() {
		served := c.caFile()
		Expect(c.server("a").host().options()).To(HaveKeyWithValue("token", pinned(served, "server:server-token")))

		secret, err := c.secret("prod-ca")
		Expect(err).NotTo(HaveOccurred())
		edit(secret, func() { secret.Data["tls.crt"] = []byte(strings.TrimSpace(served)) })
		joiner := c.server("b")
		joiner.expectWaiting(bootstrapv1.WaitingForCertificatesReason, "kube-root-ca.crt")

		published := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": served + "\n"},
		}
		create(published)
		DeferCleanup(func() { remove(published) })
		joiner.wake()
		Expect(joiner.host().options()).To(HaveKeyWithValue("token", pinned(served+"\n", "server:server-token")))
	})
})
