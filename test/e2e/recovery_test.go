package e2e

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

// No two of these clusters share a host's name: Cluster API takes a new Node's event for the Machine that has a Node of
// that name, in whichever cluster.

var _ = Describe("A restore onto hosts that keep their names", Ordered, Label("recovery", "fixed-hosts"), func() {
	c := sharedCluster(onHosts("h1", "h2", "h3", "h4", "h5"), withMaxSurge(0), withBucket, func(b *blueprint.Blueprint) {
		b.AddWorkers(1)
		b.ControlPlane.Spec.ServerConfig.Etcd.BackupConfig.S3.Folder = "/" + snapshotFolder
	})

	It("completes unaided, has every watch list again, and names the worker that must be replaced", func() {
		old := c.reach(3)
		founding, early := c.host(old[0]).Node, c.workers()
		c.writeMark(old[0], "before")
		snapshot := c.saveSnapshot()
		c.writeMark(old[0], "after")
		c.scaleWorkers(2)
		c.awaitRest(3, 2)
		late := except(c.workers(), early...)
		watched := c.watchMarks()
		Eventually(watched).Should(ConsistOf("before", "after"))

		By("moving the snapshot to where an older server, which keeps the folder's slash, would have put it")
		scheduled := "etcd-snapshot-h1" + snapshot[strings.LastIndex(snapshot, "-"):]
		bucket, content := must(lab.Bucket(ctx, c.key)), c.object(snapshot)
		must(must(bucket.Client()).PutObject(ctx, bucket.Name, "/"+snapshotFolder+"/"+scheduled,
			bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{}))
		Expect(c.listSnapshots()).To(MatchRegexp(`(?m)^` + scheduled + ` +RKE2 .*\(\d+s ago\)`))

		c.inject(old[0], control.PowerOff)
		c.inject(old[1], control.PowerOff)
		c.awaitBlocker("quorum", controlplanev1.WaitNoQuorum, controlplanev1.WaitUnreachable)
		Expect(lab.Trap(ctx, c.key, control.Trap{SlowDownload: true})).To(Succeed())
		Expect(c.restore(scheduled, "--allow-unreachable")).To(And(
			ContainSubstring("Restored, with 3 servers ready."), ContainSubstring(late[0]+" (joined after the snapshot)"),
			HaveSuffix("kubectl delete machine -n "+c.key.Namespace+" "+late[0]+"\n"),
		))
		Expect(must(c.readControlPlane()).Status.Restore).To(And(HaveField("Snapshot", scheduled), HaveField("WorkersToReplace", late)))
		Expect(c.host(c.servers()[0]).Node).To(Equal(founding))
		Eventually(watched).Should(ConsistOf("before"))
		Expect(c.listSnapshots()).NotTo(ContainSubstring("(copy)"))

		By("doing as it says")
		c.delete(late...)
		Eventually(c.workers).Should(And(HaveLen(2), Not(ContainElement(late[0]))))
		servers := c.settle()
		Expect(servers).To(And(HaveLen(3), Not(ContainElement(BeElementOf(old)))))
		c.expectNodesReport(servers[2], 5)
	})
})

var _ = Describe("A restore onto the only host", Ordered, Label("recovery", "second-try"), func() {
	c := sharedCluster(onHosts("only"), withBucket)

	It("starts no server after a reset that only exited with 0, and succeeds after one that had served is deleted", func() {
		old := c.reach(1)[0]
		c.writeMark(old, "before")
		snapshot := c.saveSnapshot()
		watched := c.watchMarks()
		Expect(lab.Trap(ctx, c.key, control.Trap{FailReset: true})).To(Succeed())
		c.trap(control.VoterWithoutNode)
		c.restore(snapshot, "--force", "--wait=false")

		Eventually(c.events).Should(ContainElement(HaveField("Detail", ContainSubstring("exits with 0"))))
		failed := c.servers()[0]
		Eventually(c.console).WithArguments(failed).Should(ContainSubstring("could not confirm that RKE2 restored the cluster's CA"))
		Consistently(c.host).WithArguments(failed).Should(HaveField("Node", BeEmpty()))
		c.delete(failed)

		By("letting the next one serve, but never register")
		served := c.awaitPaused(control.VoterWithoutNode)
		c.inject(served, control.StopKubelet)
		Expect(lab.Advance(ctx, c.named(served), control.NodeWithoutRole)).To(Succeed())
		c.awaitBlocker(served+" has no Node yet", controlplanev1.WaitJoining)
		c.writeMark(served, "given-up")
		Eventually(watched).Should(ConsistOf("before", "given-up"))
		c.delete(served)

		c.awaitGone(served)
		server := c.settle()[0]
		Expect(must(c.readControlPlane()).Status.Restore).To(HaveField("Phase", controlplanev1.RestoreCompleted))
		Expect(c.marks(server)).To(ConsistOf("before"))
		Eventually(watched).Should(ConsistOf("before"))
	})
})

var _ = Describe("A bad upgrade", Ordered, Label("recovery", "roll-back"), func() {
	c := sharedCluster(onHosts("blue", "green"), withBucket, func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.Maintenance.Snapshots.BeforeUpgrade = new(true)
	})

	It("is rolled back, version and all, by a restore of the snapshot from before it", func() {
		c.writeMark(c.reach(1)[0], "before")
		c.upgrade()
		upgraded := c.settle()
		c.writeMark(upgraded[0], "after")
		before := must(c.readControlPlane()).Status.LastSnapshot.Name
		after := c.asRKE2Compresses(c.saveSnapshot())
		c.putObject("drover-unpacked-etcd-snapshot-h1-1", []byte("left over"))
		listed := func(name, by, version string) OmegaMatcher {
			return MatchRegexp(`(?m)^%s +%s .* %s$`, regexp.QuoteMeta(name), regexp.QuoteMeta(by), regexp.QuoteMeta(version))
		}
		Expect(c.listSnapshots()).To(And(
			listed(before, "Drover", blueprint.Version), listed(after, "RKE2", "unknown"),
			listed("drover-unpacked-etcd-snapshot-h1-1", "Drover (copy)", "unknown"),
		))
		Expect(c.listSnapshots("--inspect")).To(listed(after, "RKE2", blueprint.NextVersion))
		Expect(c.tryEdit(func(p *controlPlane) { p.Spec.Version = blueprint.Version })).To(MatchError(ContainSubstring("lowers the minor version")))

		By("asking for a version that cannot read the snapshot")
		request := controlplanev1.RestoreRequest{Snapshot: after, Force: true, RequestedAt: metav1.Now().Rfc3339Copy()}
		c.edit(func(p *controlPlane) { p.Spec.Restore, p.Spec.Version = request, blueprint.Version })
		Eventually(c.readControlPlane).Should(HaveField("Status.Restore", HaveValue(HaveField("Message", ContainSubstring("the snapshot is of "+blueprint.NextVersion)))))
		c.awaitBlocker("lowers the minor version", controlplanev1.WaitUnsupportedVersion)
		c.edit(func(p *controlPlane) { p.Spec.Version = blueprint.NextVersion })
		Expect(c.settle()).To(Equal(upgraded))

		Expect(c.restore(before, "--force", "--roll-back")).To(ContainSubstring("on 1 new server at " + blueprint.Version))
		server := c.settle()[0]
		Expect(c.host(server).Version).To(Equal(blueprint.Version))
		Expect(c.marks(server)).To(ConsistOf("before"))
	})
})

// restore returns what a `drover restore` that must succeed has printed.
func (c *cluster) restore(snapshot string, flags ...string) string {
	GinkgoHelper()
	var told strings.Builder
	cmd := c.drover(append([]string{"restore", c.key.Name, "--snapshot", snapshot, "--yes"}, flags...)...)
	cmd.Stdout = &told
	Expect(cmd.Start()).To(Succeed())
	hung := time.AfterFunc(settleTimeout, func() { _ = cmd.Process.Kill() })
	defer hung.Stop()
	err := cmd.Wait()
	AddReportEntry("drover restore", "\n"+told.String(), ReportEntryVisibilityFailureOrVerbose)
	Expect(err).NotTo(HaveOccurred())
	return told.String()
}

func (c *cluster) listSnapshots(flags ...string) string {
	GinkgoHelper()
	list := string(must(c.drover(append([]string{"snapshot", "list", c.key.Name}, flags...)...).Output()))
	AddReportEntry("drover snapshot list", "\n"+list, ReportEntryVisibilityFailureOrVerbose)
	return list
}

func (c *cluster) console(machine string) (string, error) {
	text, err := os.ReadFile(filepath.Join(c.host(machine).Logs, "console.log"))
	return string(text), err
}

// watchMarks runs an informer through the endpoint until the spec ends, as a controller on a worker does, and returns
// the function that lists what it believes.
func (c *cluster) watchMarks() func() []string {
	GinkgoHelper()
	state := c.inLab()
	informer := coreinformers.NewConfigMapInformer(must(kubernetes.NewForConfig(state.RESTConfig(state.Endpoint))), metav1.NamespacePublic, 0, nil)
	running, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	go informer.RunWithContext(running)
	Eventually(informer.HasSynced).Should(BeTrue())
	return func() (names []string) {
		for _, item := range informer.GetStore().List() {
			if mark, ok := item.(*corev1.ConfigMap); ok {
				names = append(names, mark.Name)
			}
		}
		return except(names, "kube-root-ca.crt")
	}
}

func (c *cluster) workers() (names []string) {
	GinkgoHelper()
	var machines clusterv1.MachineList
	Expect(management.List(ctx, &machines, client.InNamespace(c.key.Namespace), client.HasLabels{clusterv1.MachineDeploymentNameLabel})).To(Succeed())
	for i := range machines.Items {
		names = append(names, machines.Items[i].Name)
	}
	return names
}

func (c *cluster) scaleWorkers(replicas int32) {
	GinkgoHelper()
	Expect(edit(c.named(c.key.Name+"-worker"), &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) { d.Spec.Replicas = &replicas })).To(Succeed())
}
