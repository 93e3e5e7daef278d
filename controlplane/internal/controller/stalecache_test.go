package controller_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

var _ = Describe("A cache that stays wrong", func() {
	cacheOneReplica := func(s *site) {
		s.reconciler.Observer.Cached = interceptor.NewClient(s.reconciler.Client.(client.WithWatch), interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
				err := c.Get(ctx, key, object)
				if cp, ok := object.(*controlplanev1.RKE2ControlPlane); ok {
					replicas(1)(cp)
				}
				return err
			},
		})
	}

	It("delays the right step by one pass, and causes no other", func(ctx SpecContext) {
		s := newSite(ctx, replicas(2)).settle()
		update(s, s.controlPlane(), replicas(3))
		cacheOneReplica(s)

		Expect(s.reconcile()).To(BeNumerically("<", time.Second))
		Expect(s.machines()).To(HaveLen(2))
		s.reconcile()
		Expect(s.machines()).To(And(HaveLen(3), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
	})

	It("does not make a control plane at rest poll any faster", func(ctx SpecContext) {
		s := newSite(ctx, replicas(3)).settle()
		atRest := s.reconcile()
		cacheOneReplica(s)

		Expect(s.reconcile()).To(Equal(atRest))
		Expect(s.machines()).To(And(HaveLen(3), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
	})
})
