package controller_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

var _ = Describe("A finished restore", Label("restore"), func() {
	It("is not begun again by a manifest that was exported in the middle of it", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		servers, then := s.machineNames(), metav1.NewTime(time.Now().Add(-time.Minute))
		record := func(phase controlplanev1.RestorePhase) {
			s.edit(func(cp *controlPlane) {
				Expect(objects.Restore.Write(cp, &controlplanev1.RestoreStatus{Snapshot: "monday", RequestedAt: then, Since: then, Phase: phase})).To(Succeed())
			})
		}
		record(controlplanev1.RestoreCompleted)
		record(controlplanev1.RestoreClearing)

		Expect(s.machineNames()).To(Equal(servers))
		Expect(objects.Restore.Lookup(s.controlPlane())).To(HaveField("Phase", controlplanev1.RestoreCompleted))
	})
})
