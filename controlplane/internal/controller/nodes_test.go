package controller_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/workload"
)

type unreadable struct{ client.Reader }

func (unreadable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("no answer")
}

var _ = Describe("Nodes", func() {
	It("are deleted by UID, so that a successor of the same name stays", func(ctx SpecContext) {
		name, err := env.Namespace(ctx)
		Expect(err).NotTo(HaveOccurred())
		old := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		successor := old.DeepCopy()
		cluster := &workload.Cluster{Link: workload.Link{Config: env.Config}, Timeouts: workload.Timeouts{Call: time.Minute}}

		Expect(env.Client.Create(ctx, old)).To(Succeed())
		Expect(cluster.DeleteNode(ctx, name, old.UID)).To(Succeed())
		Expect(cluster.DeleteNode(ctx, name, old.UID)).To(Succeed(), "it is gone already")
		Expect(env.Client.Create(ctx, successor)).To(Succeed())
		Expect(cluster.DeleteNode(ctx, name, old.UID)).To(Succeed())
		Expect(env.Client.Get(ctx, client.ObjectKey{Name: name}, successor)).To(Succeed())
	})

	It("justify no step from the cache while they cannot be read live", func(ctx SpecContext) {
		s := newSite(ctx, replicas(1)).settle()
		before := s.machineNames()
		connect := s.reconciler.Observer.Connect
		s.reconciler.Observer.Connect = func(ctx context.Context, cluster types.NamespacedName) workload.Link {
			link := connect(ctx, cluster)
			link.Cached, link.Live = link.Live, unreadable{link.Live}
			return link
		}
		s.edit(replicas(3))
		Expect(s.machineNames()).To(Equal(before))
		Expect(s.waiting().Message).To(ContainSubstring("its Node cannot be read"))

		s.reconciler.Observer.Connect = connect
		Expect(s.settle().machineNames()).To(HaveLen(3))
	})
})
