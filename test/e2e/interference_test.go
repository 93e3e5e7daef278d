package e2e

import (
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
)

var _ = Describe("What others do to a running cluster", Ordered, ContinueOnFailure, Label("promise", "interference"), func() {
	c := sharedCluster()

	It("a deletion that would power servers off unasked is refused", func() {
		a := c.reach(1)[0]
		foreground := client.PropagationPolicy(metav1.DeletePropagationForeground)
		Expect(management.Delete(ctx, c.machine(a), foreground)).To(MatchError(ContainSubstring("--cascade=foreground")))
		plane := &controlPlane{ObjectMeta: c.meta(c.key.Name)}
		Expect(management.Delete(ctx, plane)).To(MatchError(ContainSubstring("delete the Cluster instead")))
		Expect(management.Delete(ctx, plane, foreground)).To(MatchError(ContainSubstring("delete the Cluster instead")))
		Expect(management.Delete(ctx, plane, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.DryRunAll)).To(Succeed())
		Expect(c.settle()).To(ConsistOf(a))
	})

	It("a paused Machine is left alone, and named", func() {
		a := c.reach(1)[0]
		c.annotate(a, map[string]*string{clusterv1.PausedAnnotation: new("")})
		c.setCommands("true")
		c.awaitBlocker(a, controlplanev1.WaitMachinePaused)
		Consistently(c.servers).Should(ConsistOf(a))
		c.setCommands()
		c.annotate(a, map[string]*string{clusterv1.PausedAnnotation: nil})
		Expect(c.settle()).To(ConsistOf(a))
	})

	It("a Node that still asks for a removal is deleted, and another stray Node is not", func() {
		workload := c.workload(c.reach(1)[0])
		server := map[string]string{"node-role.kubernetes.io/control-plane": "true"}
		stale := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: "stale", Labels: server, Annotations: map[string]string{"etcd.rke2.cattle.io/remove": "true"},
		}}
		other := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: server}}
		Expect(workload.Create(ctx, other)).To(Succeed())
		Expect(workload.Create(ctx, stale)).To(Succeed())
		Eventually(workload.Get).WithArguments(ctx, client.ObjectKeyFromObject(stale), stale).Should(Satisfy(apierrors.IsNotFound))
		Expect(workload.Delete(ctx, other)).To(Succeed())
		c.settle()
	})

	It("a server is not added while a finalizer holds an old server's Node", func() {
		a := c.reach(1)[0]
		workload := c.workload(a)
		held := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: "held", Labels: map[string]string{"node-role.kubernetes.io/control-plane": "true"}, Finalizers: []string{"example.com/hold"},
		}}
		Expect(workload.Create(ctx, held)).To(Succeed())
		Expect(workload.Delete(ctx, held)).To(Succeed())
		c.setCommands("true")
		c.awaitBlocker("held", controlplanev1.WaitNodeDeletion)
		Consistently(c.servers).Should(ConsistOf(a))
		c.setCommands()
		Expect(workload.Patch(ctx, held, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
		Expect(c.settle()).To(ConsistOf(a))
	})

	It("a control plane is not orphaned while a server leaves", func() {
		servers := c.reach(2)
		const hook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/other"
		c.annotate(servers[1], map[string]*string{hook: new("")})
		Expect(management.Delete(ctx, c.machine(servers[1]))).To(Succeed())
		Expect(management.Delete(ctx, &controlPlane{ObjectMeta: c.meta(c.key.Name)}, client.PropagationPolicy(metav1.DeletePropagationOrphan))).
			To(MatchError(ContainSubstring(servers[1] + " is being deleted")))
		c.annotate(servers[1], map[string]*string{hook: nil})
		c.settle()
	})

	It("a Machine that loses its label keeps its member, and gets the label back", func() {
		b := c.reach(2)[1]
		id := c.memberID(b)
		Expect(edit(c.named(b), &clusterv1.Machine{}, func(m *clusterv1.Machine) {
			delete(m.Labels, clusterv1.MachineControlPlaneLabel)
		})).To(Succeed())
		Eventually(c.servers).Should(ContainElement(b))
		Consistently(c.memberID).WithArguments(b).Should(Equal(id))
	})

	It("a drain's timeout is given as a deadline, and an Event says that it ran out", func() {
		b := c.reach(2)[1]
		c.runGuardedPod(b)
		c.edit(func(p *controlPlane) { p.Spec.MachineTemplate.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(15)) })
		c.scaleDown(b)
		c.awaitBlocker("its timeout ends at", controlplanev1.WaitDrain)
		Expect(c.settle()).NotTo(ContainElement(b))
		var events eventsv1.EventList
		Expect(management.List(ctx, &events, client.InNamespace(c.key.Namespace))).To(Succeed())
		Expect(events.Items).To(ContainElement(HaveField("Note", ContainSubstring("drain ran out of time"))))
	})

	It("a server that has left stops listening, though its host stays on", func() {
		a := c.reach(3)[0]
		address := c.host(a).Address + ":6443"
		c.switchLab(func(l *labv1.LabClusterSpec) { l.PowerOffDelay = metav1.Duration{Duration: 10 * time.Minute} })
		c.scaleDown(a)
		Eventually(c.members).ShouldNot(ContainElement(a))
		Eventually(func() error {
			conn, err := net.DialTimeout("tcp", address, time.Second)
			if err == nil {
				return conn.Close()
			}
			return err
		}).WithTimeout(35 * time.Second).Should(MatchError(ContainSubstring("connection refused")))
		Expect(c.servers()).To(ContainElement(a))
		c.switchLab(func(l *labv1.LabClusterSpec) { l.PowerOffDelay = metav1.Duration{} })
		Expect(edit(c.named(a), &labv1.LabMachine{}, func(m *labv1.LabMachine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, "e2e.cluster.x-k8s.io/look-again", "")
		})).To(Succeed())
		c.settle()
	})

	It("the Cluster's own deletion is never refused, even in the foreground", func() {
		c.reach(2)
		foreground := client.PropagationPolicy(metav1.DeletePropagationForeground)
		Expect(management.Delete(ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.key.Name)}, foreground)).To(Succeed())
		Eventually(exists).WithArguments(c.key, &clusterv1.Cluster{}).Should(BeFalse())
	})
})
