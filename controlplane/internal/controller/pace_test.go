package controller_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

var _ = Describe("Status in mid-change", func() {
	It("passes over a fleeting reason, but answers an edit and the end of the wait at once", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		s.reconciler.ReportEvery = time.Hour
		template := func(name string) func(*controlPlane) {
			return func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = name }
		}
		s.edit(template("absent"))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitTemplateMissing, "absent"))

		s.edit(template("missing"))
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitTemplateMissing, "missing"))

		before := s.controlPlane().Status
		updateStatus(s, s.machines()[0], func(m *clusterv1.Machine) { m.Status.Conditions = nil })
		Expect(s.settle().controlPlane().Status).To(Equal(before))
		Expect(s.machines()[0].Status.Conditions).To(BeEmpty())

		By("pausing, which others wait to see")
		s.edit(func(cp *controlPlane) { objects.Annotate(cp, clusterv1.PausedAnnotation, "") })
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitPaused, ""))

		s.edit(func(cp *controlPlane) {
			delete(cp.Annotations, clusterv1.PausedAnnotation)
			template("servers")(cp)
		})
		Expect(s.waiting()).To(beAtRest())
	})
})

var _ = Describe("A step that another writer overtakes", func() {
	It("is no failure, and is planned again as soon as one that was taken", func(ctx SpecContext) {
		s := newSite(ctx).settle()
		s.intercept = func(object client.Object, write func() error) error {
			if _, ok := object.(*clusterv1.Machine); ok {
				s.setCondition(get(s, object.GetName(), &clusterv1.Machine{}), "Inspected", metav1.ConditionTrue, "Inspected")
			}
			return write()
		}
		update(s, s.controlPlane(), replicas(1))
		afterConflict := s.reconcile()
		Expect(s.machines()).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
		Expect(s.waiting()).NotTo(waitFor(controlplanev1.WaitStepFailed, ""))

		s.intercept = nil
		afterStep := s.reconcile()
		Expect(s.machines()).To(ContainElement(HaveField("DeletionTimestamp", Not(BeNil()))))
		Expect(afterConflict).To(Equal(afterStep))
	})
})

var _ = Describe("Taking the pre-drain hook off", func() {
	const hook = controlplanev1.LoadBalancerHookAnnotation
	// overtake deletes a Machine, has another writer get in before the patch, and returns what becomes of the Machine.
	overtake := func(ctx SpecContext, first func(*site, *clusterv1.Machine)) *clusterv1.Machine {
		s := newSite(ctx, func(cp *controlPlane) { objects.Annotate(cp, controlplanev1.LoadBalancerExclusionAnnotation, "true") }).settle()
		leaver := s.machines()[0]
		Expect(leaver.Annotations).To(HaveKey(hook))
		Expect(env.Client.Delete(ctx, leaver)).To(Succeed())
		s.intercept = func(_ client.Object, write func() error) error {
			s.intercept = nil
			first(s, get(s, leaver.Name, &clusterv1.Machine{}))
			return write()
		}
		s.reconcile()
		Expect(s.intercept).To(BeNil())
		Expect(s.waiting()).NotTo(waitFor(controlplanev1.WaitStepFailed, ""))
		return get(s, leaver.Name, &clusterv1.Machine{})
	}

	It("is not held up by another write, and keeps it", func(ctx SpecContext) {
		machine := overtake(ctx, func(s *site, machine *clusterv1.Machine) {
			update(s, machine, func(m *clusterv1.Machine) { objects.Annotate(m, "note", "kept") })
		})
		Expect(machine.Annotations).To(And(HaveKey("note"), HaveKey(controlplanev1.MemberHookAnnotation), Not(HaveKey(hook))))
	})

	It("spares a new Machine of the same name", func(ctx SpecContext) {
		machine := overtake(ctx, func(s *site, machine *clusterv1.Machine) {
			update(s, machine, func(m *clusterv1.Machine) { m.Finalizers = nil })
			namesake := &clusterv1.Machine{ObjectMeta: s.named(machine.Name), Spec: machine.Spec}
			objects.Annotate(namesake, hook, "")
			s.create(namesake)
		})
		Expect(machine.Annotations).To(HaveKey(hook))
	})
})
