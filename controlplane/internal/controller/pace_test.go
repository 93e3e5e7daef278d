package controller_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/inventory"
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

		By("pausing, after which no pass would come to make up for it")
		s.edit(func(cp *controlPlane) { inventory.Annotate(cp, clusterv1.PausedAnnotation, "") })
		Expect(s.waiting()).To(waitFor(controlplanev1.WaitPaused, ""))

		s.edit(func(cp *controlPlane) {
			delete(cp.Annotations, clusterv1.PausedAnnotation)
			template("servers")(cp)
		})
		Expect(s.waiting()).To(beAtRest())
	})
})
