package controller_test

import (
	"context"
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/test/builder"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/controller"
	"github.com/drover-capi/drover/pkg/pki"
)

type controlPlane = controlplanev1.RKE2ControlPlane

var _ = Describe("A control plane", func() {
	It("reaches its spec, reports what the contract asks for, and then writes nothing", func(ctx SpecContext) {
		s := newSite(ctx).settle()

		cp := s.controlPlane()
		Expect(cp.Finalizers).To(ConsistOf(controlplanev1.Finalizer))
		Expect(cp.Annotations).To(Equal(map[string]string{controlplanev1.InitializedAnnotation: "true"}))
		Expect(cp.Status.Initialization.ControlPlaneInitialized).To(HaveValue(BeTrue()))
		Expect(cp.Status.Replicas).To(HaveValue(BeEquivalentTo(3)))
		Expect(cp.Status.UpToDateReplicas).To(HaveValue(BeEquivalentTo(3)))
		Expect(cp.Status.Versions).To(ConsistOf(clusterv1.StatusVersion{Version: oldVersion, Replicas: 3}))
		Expect(cp.Status.Selector).To(Equal("cluster.x-k8s.io/cluster-name=prod,cluster.x-k8s.io/control-plane"))
		for _, kind := range []string{"Available", "Initialized", "CertificatesAvailable", "ControlPlaneComponentsHealthy", "MachinesUpToDate"} {
			Expect(conditions.IsTrue(cp, kind)).To(BeTrue(), kind)
		}
		for _, kind := range []string{"RollingOut", "ScalingUp", "ScalingDown", "Remediating", "Deleting", "Paused", "Waiting"} {
			Expect(conditions.IsFalse(cp, kind)).To(BeTrue(), kind)
		}
		template := builder.InfrastructureMachineTemplate(s.namespace, "servers").Build()
		Expect(get(s, "servers", template).GetOwnerReferences()).To(ConsistOf(HaveField("Kind", "Cluster")))

		before := s.writes
		s.reconcile()
		Expect(s.writes).To(Equal(before))
	})

	It("does nothing while paused", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		update(s, s.cluster(), func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })
		s.edit(replicas(3))
		Expect(s.machines()).To(HaveLen(1))
		Expect(conditions.IsTrue(s.controlPlane(), clusterv1.PausedCondition)).To(BeTrue())
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitPaused, "spec.paused"))

		update(s, s.cluster(), func(c *clusterv1.Cluster) { c.Spec.Paused = nil })
		Expect(s.settle().machines()).To(HaveLen(3))
	})

	It("names Machines by its template", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1), func(cp *controlPlane) { cp.Spec.MachineNaming.Template = "{{ .cluster.name }}-server-{{ .random }}" })
		Expect(s.settle().machineNames()).To(ConsistOf(MatchRegexp(`^prod-server-[a-z0-9]{5}$`)))
	})

	It("adopts a Machine without a controller, and stops at one that another controls", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		update(s, s.machines()[0], func(m *clusterv1.Machine) { m.OwnerReferences[0].Kind = "OtherControlPlane" })
		s.edit(replicas(2))
		Expect(s.machines()).To(HaveLen(1))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitForeignMachine, "OtherControlPlane prod controls it"))

		update(s, s.machines()[0], func(m *clusterv1.Machine) { m.OwnerReferences = nil })
		update(s, get(s, "prod-ca", &corev1.Secret{}), func(ca *corev1.Secret) {
			ca.OwnerReferences[0].APIVersion, ca.OwnerReferences[0].Kind = bootstrapv1.GroupVersion.String(), "RKE2Config"
		})
		ownedByUs := HaveField("OwnerReferences", ConsistOf(HaveField("UID", s.controlPlane().UID)))
		Expect(s.settle().machines()).To(HaveExactElements(ownedByUs, ownedByUs))
		Expect(get(s, "prod-ca", &corev1.Secret{})).To(ownedByUs)
	})

	It("deletes its servers only after the workers, and then goes", func(ctx SpecContext) {
		s := newSite(ctx).settle()
		pool := builder.MachinePool(s.namespace, "pool").WithClusterName("prod").WithLabels(map[string]string{clusterv1.ClusterNameLabel: "prod"}).
			WithBootstrap(infrastructureMachineNamed("pool")).WithInfrastructure(infrastructureMachineNamed("pool")).Build()
		s.create(pool)
		update(s, s.controlPlane(), func(cp *controlPlane) { cp.Finalizers = append(cp.Finalizers, controlplanev1.LegacyFinalizer) })
		Expect(env.Client.Delete(ctx, s.controlPlane())).To(Succeed())

		Expect(s.settle().machines()).To(HaveLen(3))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitWorkersDeletion, "MachinePool pool"))

		Expect(env.Client.Delete(ctx, pool)).To(Succeed())
		Expect(s.settle().machines()).To(BeEmpty())
		Expect(env.Client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: "prod"}, &controlPlane{})).To(Satisfy(apierrors.IsNotFound))
	})

	It("takes its hooks off the Machines that its deletion orphans", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		Expect(env.Client.Delete(ctx, s.controlPlane())).To(Succeed())
		update(s, s.machines()[0], func(m *clusterv1.Machine) { m.OwnerReferences = nil })
		Expect(s.settle().machines()).To(ConsistOf(HaveField("Annotations", Not(HaveKey(controlplanev1.MemberHookAnnotation)))))
	})

	DescribeTable("publishes where to join", func(ctx SpecContext, method controlplanev1.RegistrationMethod, address string) {
		s := newSite(ctx, replicas(1), func(cp *controlPlane) { cp.Spec.RegistrationMethod, cp.Spec.RegistrationAddress = method, "given" })
		Expect(s.settle().controlPlane().Status.AvailableServerIPs).To(ConsistOf(HavePrefix(address)))
	},
		Entry(nil, controlplanev1.RegistrationMethod(""), "127.0.0.1"),
		Entry(nil, controlplanev1.RegistrationAddress, "given"),
		Entry(nil, controlplanev1.RegistrationInternalFirst, "internal."),
		Entry(nil, controlplanev1.RegistrationInternalOnly, "internal."),
		Entry(nil, controlplanev1.RegistrationExternalOnly, "external."),
	)
})

func infrastructureMachineNamed(name string) *unstructured.Unstructured {
	object := infrastructureMachine()
	object.SetName(name)
	return object
}

var _ = Describe("Credentials", func() {
	It("are never minted again for a running cluster", Label("ca-regenerated"), func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		ca := get(s, "prod-ca", &corev1.Secret{})
		Expect(env.Client.Delete(ctx, ca)).To(Succeed())
		s.edit(replicas(2))
		Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(ca), &corev1.Secret{})).To(Satisfy(apierrors.IsNotFound))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitSecretUnusable, "prod-ca is missing"))
		Expect(s.machines()).To(HaveLen(1))

		s.create(&corev1.Secret{ObjectMeta: s.named(ca.Name), Data: ca.Data})
		Expect(s.settle().machines()).To(HaveLen(2))
	})

	It("include a kubeconfig that is renewed in place at half its life", Label("kubeconfig-renewal"), func(ctx SpecContext) {
		const day = 24 * time.Hour
		s := newSite(ctx, replicas(1)).settle()
		first := get(s, "prod-kubeconfig", &corev1.Secret{})
		s.ahead = 180 * day
		Expect(get(s.settle(), first.Name, &corev1.Secret{})).To(Equal(first))

		s.ahead = 185 * day
		renewed := get(s.settle(), first.Name, &corev1.Secret{})
		Expect(renewed.UID).To(Equal(first.UID))
		Expect(pki.KubeconfigExpiry(renewed.Data["value"])).To(BeTemporally("~", time.Now().Add(550*day), time.Hour))
	})
})

var _ = Describe("Remediation", func() {
	It("replaces a Machine, waits out the retry period, and stops at the retry limit", func(ctx SpecContext) {
		s := newSite(ctx, func(cp *controlPlane) {
			cp.Spec.RemediationStrategy = &controlplanev1.RemediationStrategy{MaxRetry: new(int32(1)), RetryPeriod: metav1.Duration{Duration: 10 * time.Minute}}
		}).settle()
		replacement := func() *clusterv1.Machine {
			machines := s.machines()
			return machines[slices.IndexFunc(machines, func(m *clusterv1.Machine) bool { return m.Annotations[controlplanev1.RemediationForAnnotation] != "" })]
		}
		first := s.machines()[0]
		s.failHealthCheck(first)
		Expect(s.settle().machineNames()).To(And(HaveLen(3), Not(ContainElement(first.Name))))
		Expect(s.controlPlane().Status.LastRemediation).To(And(HaveField("Machine", first.Name), HaveField("RetryCount", 0)))

		second := replacement()
		s.failHealthCheck(second)
		Expect(s.settle().waiting()).To(waitFor(controlplanev1.WaitRemediationRetry, second.Name))
		s.ahead = 11 * time.Minute
		Expect(s.settle().controlPlane().Status.LastRemediation).To(And(HaveField("Machine", second.Name), HaveField("RetryCount", 1)))

		s.failHealthCheck(replacement())
		s.ahead = 30 * time.Minute
		Expect(s.settle().waiting()).To(waitFor(controlplanev1.WaitRemediationLimit, "maxRetry is 1"))
		Expect(conditions.GetReason(replacement(), clusterv1.MachineOwnerRemediatedCondition)).To(Equal(controlplanev1.CannotBeRemediatedReason))

		s.setCondition(replacement(), clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionTrue, "Succeeded")
		Expect(s.settle().waiting()).To(beAtRest())
		Expect(conditions.Has(replacement(), clusterv1.MachineOwnerRemediatedCondition)).To(BeFalse())
		Expect(s.everCreated).To(HaveLen(5))
	})
})

var _ = Describe("A failed write", func() {
	refuseMachines := func(object client.Object, write func() error) error {
		if machine, ok := object.(*clusterv1.Machine); ok && machine.UID == "" {
			return errors.New("quota exceeded")
		}
		return write()
	}

	It("is named in the Waiting condition, and the half-created Machine is swept once it is not wanted", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		only := s.machineNames()[0]
		s.intercept = refuseMachines
		update(s, s.controlPlane(), replicas(2))
		for range 3 {
			s.reconcile()
		}
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitStepFailed, "could not create a Machine: quota exceeded"))
		Expect(s.partNames()).To(HaveLen(4), "each attempt uses the same two parts")

		s.edit(replicas(1))
		Expect(s.partNames()).To(ConsistOf(only, only))
		Expect(s.controlPlane().Annotations).NotTo(HaveKey(controlplanev1.NextMachineAnnotation))
	})

	It("of the user's settings to a Machine holds back a rollout, but no repair", func(ctx SpecContext) {
		s := newSite(ctx, maxSurge(0)).settle()
		s.intercept = func(object client.Object, write func() error) error {
			if machine, ok := object.(*clusterv1.Machine); ok && machine.Labels["rack"] != "" {
				return errors.New("that label is not allowed")
			}
			return write()
		}
		update(s, s.controlPlane(), func(cp *controlPlane) {
			cp.Spec.Version, cp.Spec.MachineTemplate.ObjectMeta.Labels = newVersion, map[string]string{"rack": "7"}
		})
		s.reconcile()
		Expect(s.machines()).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
		Expect(s.controlPlane()).To(HaveField("Status.ObservedGeneration", BeEquivalentTo(1)))

		s.failHealthCheck(s.machines()[0])
		s.reconcile()
		Expect(s.machines()[0].DeletionTimestamp).NotTo(BeNil())
	})

	It("is not the only failure that is named: so is a read", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		s.reconciler.Observer.Cached = interceptor.NewClient(s.reconciler.Client.(client.WithWatch), interceptor.Funcs{
			List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
				return errors.New("forbidden")
			},
		})
		Expect(s.reconciler.Reconcile(ctx, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(s.controlPlane())})).Error().To(HaveOccurred())
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitStepFailed, "listing Machines: forbidden"))
	})

	It("is told apart from a step that gets no turn", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		s.reconciler.Limiter = controller.NewReadLimiter(1, 100*time.Millisecond)
		update(s, s.controlPlane(), replicas(2))
		Expect(s.reconciler.Limiter.Do(ctx, func(context.Context) { s.reconcile() })).To(BeTrue())
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitStepQueued, "its turn to create a Machine"))
		Expect(s.machines()).To(HaveLen(1))

		s.reconciler.Limiter = controller.NewReadLimiter(1, time.Minute)
		Expect(s.settle().machines()).To(HaveLen(2))
	})

	DescribeTable("changes nothing in the outcome of a create, a rollout, a remediation and a scale-down", func(ctx SpecContext, commits bool) {
		s := newSite(ctx)
		// Every fifth write fails. No step has five, so the failures fall on different writes of each.
		attempts := 0
		s.intercept = func(_ client.Object, write func() error) error {
			if attempts++; attempts%5 != 0 {
				return write()
			}
			if commits {
				_ = write()
			}
			return errors.New("connection reset")
		}
		s.settle().edit(version(newVersion))
		s.failHealthCheck(s.machines()[0])
		s.settle().edit(replicas(1))

		Expect(s.machines()).To(ConsistOf(HaveField("Spec.Version", newVersion)))
		Expect(s.partNames()).To(ConsistOf(s.machineNames()[0], s.machineNames()[0]))
		Expect(s.everCreated).To(HaveLen(3 + 3 + 1))
		Expect(s.mostMachines).To(Equal(4))
	},
		Entry("if it is lost", false),
		Entry("if it succeeds all the same", true),
	)
})
