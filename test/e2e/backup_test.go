package e2e

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const snapshotFolder = "backups/etcd"

var _ = Describe("Snapshots", Ordered, ContinueOnFailure, Label("snapshot"), func() {
	c := sharedCluster(withBucket)

	It("are saved on demand and listed with RKE2's, and only Drover's own are pruned", func() {
		c.reach(1)
		c.edit(func(p *controlPlane) { p.Spec.Maintenance.Snapshots.Retention = 2 })
		lookalike := "drover-" + c.key.Namespace + "-" + c.key.Name + "-1"
		for _, name := range []string{"etcd-snapshot-server-1", lookalike, ".metadata/etcd-snapshot-server-1"} {
			c.putObject(name, []byte("someone else's"))
		}
		saved := make([]string, 3)
		for i := range saved {
			saved[i] = c.saveSnapshot()
			// Names and the store's times are in whole seconds.
			time.Sleep(time.Second)
		}

		list := string(must(c.drover("snapshot", "list", c.key.Name).Output()))
		Expect(list).To(And(
			MatchRegexp(`(?m)^etcd-snapshot-server-1 +RKE2 `), ContainSubstring(lookalike+" "),
			MatchRegexp(`(?m)^`+saved[1]+` +Drover .*\n`+saved[2]+` +Drover `), Not(ContainSubstring(saved[0])), Not(ContainSubstring(".metadata")),
		))
		c.expectStatus(`^Last snapshot: ` + saved[2])
	})

	It("hold an upgrade for as long as they fail, and say why", func() {
		servers := c.reach(1)
		trusted := c.secret("s3").Data["ca.pem"]
		c.trustForS3(c.secret("ca").Data[corev1.TLSCertKey])
		upgrade := func(p *controlPlane) {
			p.Spec.Version, p.Spec.Maintenance.Snapshots.BeforeUpgrade = blueprint.NextVersion, new(true)
		}
		Expect(c.foretell(upgrade)[:2]).To(Equal([]string{"SaveSnapshot", "CreateMachine"}))
		c.edit(upgrade)
		c.expectStatus(blocker(controlplanev1.WaitStepFailed, "could not save a snapshot: .*certificate cannot be verified", "another attempt"))
		Consistently(c.servers).Should(Equal(servers))

		c.trustForS3(trusted)
		Expect(c.settle()).NotTo(Equal(servers))
		Expect(c.steps()[:2]).To(Equal([]string{"SaveSnapshot", "CreateMachine"}))
		Expect(c.object(must(c.readControlPlane()).Status.LastSnapshot.Name)).NotTo(BeEmpty())
	})
})

var _ = Describe("A restore", Ordered, ContinueOnFailure, Label("restore"), func() {
	c := sharedCluster(withBucket, func(b *blueprint.Blueprint) { b.AddWorkers(1) })

	It("changes nothing while there is quorum, or if the snapshot is missing, corrupt or not for this token", func() {
		servers := c.reach(3)
		good := c.saveSnapshot()
		Expect(c.refusedRestore("--snapshot", good)).To(ContainSubstring("etcd has quorum, and spec.restore.force (--force) is not set"))
		Expect(c.refusedRestore("--snapshot", "absent", "--force")).To(ContainSubstring(`holds no snapshot "absent"`))

		By("giving the command no time to see the cluster")
		Expect(c.refusedRestore("--snapshot", good, "--workload-timeout", "1us")).To(ContainSubstring("(--allow-unreachable) is not set"))
		Expect(c.refusedRestore("--snapshot", good, "--workload-timeout", "1us", "--allow-unreachable")).To(ContainSubstring("etcd has quorum, and spec.restore.force (--force) is not set"))
		Expect(must(c.readControlPlane()).Status.Restore).To(HaveField("Phase", controlplanev1.RestoreRefused), "the controller is the one that refuses")

		By("asking the controller directly")
		Expect(c.answerTo(controlplanev1.RestoreRequest{Snapshot: good})).To(ContainSubstring("etcd has quorum"))
		Expect(c.answerTo(controlplanev1.RestoreRequest{Snapshot: "absent", Force: true})).To(ContainSubstring("holds no " + snapshotFolder + "/absent"))
		damaged := c.object(good)
		damaged[len(damaged)/2] ^= 1
		c.putObject("damaged", damaged)
		Expect(c.refusedRestore("--snapshot", "damaged", "--force")).To(ContainSubstring("corrupt"))

		token := c.secret("token")
		setToken := func(value []byte) {
			Expect(edit(c.named(token.Name), &corev1.Secret{}, func(s *corev1.Secret) { s.Data["value"] = value })).To(Succeed())
		}
		setToken([]byte("another"))
		Expect(c.refusedRestore("--snapshot", good, "--force")).To(ContainSubstring("token"))
		setToken(token.Data["value"])
		Expect(c.settle()).To(Equal(servers))
	})

	It("is refused by the command on the API's word, or warned of if forced, when no member can be asked", func() {
		servers := c.reach(3)
		good := c.saveSnapshot()
		for _, server := range servers {
			c.inject(server, control.StopKubelet)
		}
		// The snapshot is looked for only after the check of quorum, so the controller cannot be the one that refuses.
		complaint := c.refusedRestore("--snapshot", "absent", "--workload-timeout", "1m")
		warning, unconfirmed := c.drover("restore", c.key.Name, "--snapshot", good, "--force", "--workload-timeout", "1m").Output()
		for _, server := range servers {
			c.heal(server)
		}
		Expect(complaint).To(ContainSubstring("etcd has quorum, and spec.restore.force (--force) is not set"))
		Expect(string(warning)).To(ContainSubstring("etcd has quorum: the cluster works"))
		Expect(unconfirmed).To(HaveOccurred())
		Expect(c.settle()).To(Equal(servers))
	})

	It("brings back three servers with one command after two are destroyed, and only once", func() {
		old := c.reach(3)
		c.writeMark(old[0], "before")
		snapshot := c.saveSnapshot()
		c.writeMark(old[0], "after")
		c.inject(old[0], control.PowerOff)
		c.inject(old[1], control.PowerOff)
		c.awaitBlocker("quorum", controlplanev1.WaitNoQuorum, controlplanev1.WaitUnreachable)

		restore := c.drover("restore", c.key.Name, "--snapshot", snapshot, "--allow-unreachable")
		restore.Stdin = strings.NewReader(c.key.Name + "\n")
		told := string(must(restore.Output()))
		AddReportEntry("drover restore", "\n"+told, ReportEntryVisibilityFailureOrVerbose)
		Expect(told).To(And(ContainSubstring("This is lost:"), ContainSubstring("Machine "+old[2]), HaveSuffix("Restored, with 3 servers ready.\n")))

		servers := c.settle()
		Expect(servers).To(And(HaveLen(3), Not(ContainElement(BeElementOf(old)))))
		Expect(c.marks(servers[2])).To(ConsistOf("before"))
		c.expectNodesReport(servers[2], 4)

		By("applying the request again, with the status gone as after a move")
		plane := must(c.readControlPlane())
		request := plane.Spec.Restore
		Expect(management.Status().Patch(ctx, plane, client.RawPatch(types.MergePatchType, []byte(`{"status":{"restore":null}}`)))).To(Succeed())
		c.edit(func(p *controlPlane) { p.Spec.Restore = controlplanev1.RestoreRequest{} })
		request.Force = true
		c.edit(func(p *controlPlane) { p.Spec.Restore = request })
		Consistently(c.staying).Should(Equal(servers))
		c.expectStatus(`^Restore: Completed .* from `+snapshot, `nothing is held back`)
		Expect(c.events()).To(WithTransform(countOf(timeline.Restored), Equal(1)))
	})
})

func withBucket(b *blueprint.Blueprint) {
	b.UseBucket(must(lab.Bucket(ctx, client.ObjectKeyFromObject(b.Cluster))), snapshotFolder)
}

func (c *cluster) trustForS3(ca []byte) {
	GinkgoHelper()
	Expect(edit(c.named(c.key.Name+"-s3"), &corev1.Secret{}, func(s *corev1.Secret) { s.Data["ca.pem"] = ca })).To(Succeed())
}

func (c *cluster) putObject(name string, content []byte) {
	GinkgoHelper()
	bucket := must(lab.Bucket(ctx, c.key))
	must(must(bucket.Client()).PutObject(ctx, bucket.Name, path.Join(snapshotFolder, name), bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{}))
}

func (c *cluster) object(name string) []byte {
	GinkgoHelper()
	bucket := must(lab.Bucket(ctx, c.key))
	return must(io.ReadAll(must(must(bucket.Client()).GetObject(ctx, bucket.Name, path.Join(snapshotFolder, name), minio.GetObjectOptions{}))))
}

func (c *cluster) saveSnapshot() string {
	GinkgoHelper()
	return strings.TrimSpace(string(must(c.drover("snapshot", "save", c.key.Name, "--timeout", stepTimeout.String()).Output())))
}

// asRKE2Compresses stores a snapshot again in the form of RKE2's etcd-snapshot-compress, and returns its new name.
func (c *cluster) asRKE2Compresses(snapshot string) string {
	GinkgoHelper()
	name := "etcd-snapshot-server" + snapshot[strings.LastIndex(snapshot, "-"):]
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(must(archive.Create(name)).Write(c.object(snapshot)))
	Expect(archive.Close()).To(Succeed())
	c.putObject(name+".zip", packed.Bytes())
	return name + ".zip"
}

// refusedRestore returns the complaint of a `drover restore` that must fail.
func (c *cluster) refusedRestore(args ...string) string {
	GinkgoHelper()
	var complaint strings.Builder
	cmd := c.drover(append([]string{"restore", c.key.Name, "--yes"}, args...)...)
	cmd.Stderr = &complaint
	Expect(cmd.Run()).NotTo(Succeed())
	Expect(complaint.String()).To(ContainSubstring("nothing was changed"))
	return complaint.String()
}

// answerTo makes a request that must be refused, and returns why.
func (c *cluster) answerTo(request controlplanev1.RestoreRequest) string {
	GinkgoHelper()
	time.Sleep(time.Second)
	request.RequestedAt = metav1.Now().Rfc3339Copy()
	c.edit(func(p *controlPlane) { p.Spec.Restore = request })
	answer := func() *controlplanev1.RestoreStatus { return must(c.readControlPlane()).Status.Restore }
	Eventually(answer).Should(And(Not(BeNil()), HaveField("RequestedAt.Time", BeTemporally("==", request.RequestedAt.Time))))
	Expect(answer().Phase).To(Equal(controlplanev1.RestoreRefused))
	return answer().Message
}

func (c *cluster) writeMark(server, name string) {
	GinkgoHelper()
	Expect(c.workload(server).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: name}})).To(Succeed())
}

func (c *cluster) marks(server string) []string {
	GinkgoHelper()
	var list corev1.ConfigMapList
	Expect(c.workload(server).List(ctx, &list, client.InNamespace(metav1.NamespacePublic))).To(Succeed())
	var names []string
	for _, item := range list.Items {
		// Kubernetes publishes its CA in every namespace.
		if item.Name != "kube-root-ca.crt" {
			names = append(names, item.Name)
		}
	}
	return names
}

// expectNodesReport requires that the cluster has just so many Nodes, and that each one's kubelet is heard from again.
func (c *cluster) expectNodesReport(server string, count int) {
	GinkgoHelper()
	workload, since := c.workload(server), time.Now()
	var nodes corev1.NodeList
	Expect(workload.List(ctx, &nodes)).To(Succeed())
	Expect(nodes.Items).To(HaveLen(count))
	for _, node := range nodes.Items {
		Eventually(func() (*coordinationv1.Lease, error) {
			lease := &coordinationv1.Lease{}
			return lease, workload.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: node.Name}, lease)
		}).Should(HaveField("Spec.RenewTime.Time", BeTemporally(">", since)), node.Name)
	}
}

func countOf(kind timeline.Kind) func([]timeline.Event) int {
	return func(events []timeline.Event) (count int) {
		for _, e := range events {
			if e.Kind == kind {
				count++
			}
		}
		return count
	}
}
