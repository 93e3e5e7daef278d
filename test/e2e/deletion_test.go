package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

var _ = Describe("Deleting", Ordered, ContinueOnFailure, func() {
	c := sharedCluster()

	DescribeTable("Machines by hand lets members leave singly, and keeps the data", Label("user-deletes-too-many"),
		func(count int) {
			servers := c.reach(3)
			c.delete(servers[:count]...)
			Expect(c.settle()).To(And(HaveLen(3), ContainElements(servers[count:]), Not(ContainElement(BeElementOf(servers[:count])))))
		},
		Entry("two of three", 2),
		Entry("all three", 3),
	)

	It("every server by scaling to zero is refused", Label("user-deletes-too-many"), func() {
		servers := c.reach(3)
		Expect(c.tryScale(0)).To(MatchError(ContainSubstring("replicas")))
		Expect(c.tryEdit(func(p *controlPlane) { p.Spec.Replicas = new(int32(0)) })).To(MatchError(ContainSubstring("replicas")))
		Expect(c.settle()).To(Equal(servers))
	})

	It("the Cluster during a scale-down frees every Machine, and waits for no drain", Label("core", "teardown-during-scale-down"), func() {
		servers := c.reach(3)
		a, b, last := servers[0], servers[1], servers[2]
		c.makeLeader(last)
		c.runGuardedPod(last)

		By("bringing a removal to a halt in our hook")
		c.hold(a, preTerminateHook)
		c.scaleDown(a)
		c.awaitHook(a, preTerminateHook)
		c.inject(b, control.KillEtcd)
		c.release(a, preTerminateHook)
		c.awaitBlocker(b, controlplanev1.WaitQuorumAtRisk, controlplanev1.WaitMemberUnhealthy)
		Expect(c.machine(a).Annotations).To(HaveKey(controlplanev1.MemberHookAnnotation))
		c.expectCleanVerdict()

		Expect(management.Delete(ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.key.Name)})).To(Succeed())
		c.expectNothingLeft()
	})
})

func (c *cluster) expectNothingLeft() {
	GinkgoHelper()
	for _, list := range []client.ObjectList{
		&clusterv1.ClusterList{}, &controlplanev1.RKE2ControlPlaneList{}, &clusterv1.MachineList{}, &bootstrapv1.RKE2ConfigList{},
		&labv1.LabMachineList{}, &labv1.LabMachineTemplateList{}, &labv1.LabClusterList{}, &corev1.SecretList{},
	} {
		Eventually(func() (int, error) {
			err := management.List(ctx, list, client.InNamespace(c.key.Namespace))
			return meta.LenList(list), err
		}).Should(BeZero(), "objects are left in the %T", list)
	}
	Eventually(exists).WithArguments(c.named(c.key.Name+"-lock"), &corev1.ConfigMap{}).Should(BeFalse())
	Expect(c.inLab().Machines).To(HaveEach(HaveField("PoweredOn", false)))
}

var _ = Describe("A cluster with workers", Ordered, func() {
	c := sharedCluster()

	It("keeps its servers until the slowest kind of worker is gone", Label("servers-before-workers"), func() {
		const slow = "e2e.cluster.x-k8s.io/slow"
		pool := &clusterv1.MachinePool{ObjectMeta: c.meta("pool"), Spec: clusterv1.MachinePoolSpec{
			ClusterName: c.key.Name,
			Template: clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
				ClusterName:       c.key.Name,
				Bootstrap:         clusterv1.Bootstrap{DataSecretName: new("none")},
				InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: labv1.GroupVersion.Group, Kind: "LabMachine", Name: "none"},
			}},
		}}
		pool.Finalizers = []string{slow}
		letGo := func() error {
			return client.IgnoreNotFound(edit(c.named(pool.Name), pool, func(p *clusterv1.MachinePool) { controllerutil.RemoveFinalizer(p, slow) }))
		}
		c.start(1, func(b *blueprint.Blueprint) { b.AddWorkers(1) })
		servers := c.settle()
		Expect(management.Create(ctx, pool)).To(Succeed())
		defer func() { Expect(letGo()).To(Succeed()) }()
		Eventually(func() bool { return exists(c.named(pool.Name), pool) && len(pool.OwnerReferences) > 0 }).Should(BeTrue())

		By("deleting the control plane too, as foreground deletion does, so that only Drover holds the servers")
		Expect(management.Delete(ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.key.Name)})).To(Succeed())
		Expect(management.Delete(ctx, &controlPlane{ObjectMeta: c.meta(c.key.Name)})).To(Succeed())
		c.awaitBlocker(pool.Name, controlplanev1.WaitWorkersDeletion)
		Consistently(c.staying).WithTimeout(2 * aWhile).Should(Equal(servers))

		Expect(letGo()).To(Succeed())
		c.expectNothingLeft()
	})
})
