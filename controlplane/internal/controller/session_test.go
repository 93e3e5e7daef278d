package controller_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/controller"
	"github.com/drover-capi/drover/controlplane/internal/metrics"
)

var _ = Describe("What is remembered of a control plane", func() {
	series := func(s *site, name string) int {
		return testutil.CollectAndCount(s.reconciler.Metrics, "drover_control_plane_"+name)
	}

	It("goes when it leaves the shard", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1))
		s.reconciler.Metrics = metrics.New()
		Expect(series(s.settle(), "desired_replicas")).To(Equal(1))
		request := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(s.controlPlane())}
		Expect(controller.Shard(s.reconciler, "another").Reconcile(ctx, request)).To(BeZero())
		Expect(series(s, "desired_replicas")).To(BeZero())
	})

	It("does not count a conflict as a failed step", func(ctx SpecContext) {
		s := newSite(ctx, replicas(2)).settle()
		s.reconciler.Metrics = metrics.New()
		conflicts := 0
		s.intercept = func(object client.Object, write func() error) error {
			conflicts++
			s.setCondition(get(s, object.GetName(), &clusterv1.Machine{}), "Inspected", metav1.ConditionTrue, "Inspected")
			return write()
		}
		update(s, s.controlPlane(), replicas(1))
		s.reconcile()
		Expect(conflicts).To(Equal(1))
		Expect(series(s, "step_duration_seconds")).To(BeZero())
	})
})
