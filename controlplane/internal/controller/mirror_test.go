package controller_test

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/controlplane/internal/workload"
)

var _ = Describe("The mirror of a workload cluster", Serial, func() {
	const patience = time.Minute
	var wakes, started, stopped atomic.Int32
	var link workload.Link
	var pool *workload.Pool
	var name string
	key := types.NamespacedName{Name: "prod"}
	open := func(ctx context.Context) workload.Objects { return pool.Open(ctx, key, key, nil, nil).Recent }

	BeforeEach(func(ctx SpecContext) {
		var err error
		name, err = env.Namespace(ctx)
		Expect(err).NotTo(HaveOccurred())
		started.Store(0)
		stopped.Store(0)
		link = workload.Link{Config: env.Config, Live: env.Client}
		pool = &workload.Pool{
			Connect: func(context.Context, types.NamespacedName) workload.Link { return link },
			Watch: func(_ types.NamespacedName, config *rest.Config) (*workload.Mirror, error) {
				started.Add(1)
				mirror, err := workload.NewMirror(context.Background(), config, func() { wakes.Add(1) })
				stop := mirror.Stop
				mirror.Stop = func() { stop(); stopped.Add(1) }
				return mirror, err
			},
		}
		DeferCleanup(pool.Forget, key)
	})

	It("follows Nodes, and wakes us for a server's, but not for a worker's or a heartbeat", func(ctx SpecContext) {
		worker := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name + "-worker"}}
		server := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{workload.ServerNodeLabel: "true"}}}
		server.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		Expect(env.Client.Create(ctx, server)).To(Succeed())
		// Other specs would take it for a server that no Machine claims.
		DeferCleanup(func(ctx SpecContext) { Expect(client.IgnoreNotFound(env.Client.Delete(ctx, server))).To(Succeed()) })
		before := wakes.Load()
		mirror := open(ctx)
		Expect(mirror.ServerNodes(ctx)).To(ConsistOf(name))
		Eventually(wakes.Load, patience).Should(Equal(before+2), "one for each first list")

		server.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
		Expect(env.Client.Status().Update(ctx, server)).To(Succeed())
		Expect(env.Client.Create(ctx, worker)).To(Succeed())
		Eventually(mirror.Node, patience).WithArguments(ctx, worker.Name).ShouldNot(BeNil())
		Expect(wakes.Load()).To(Equal(before + 2))

		Expect(env.Client.Delete(ctx, server)).To(Succeed())
		Eventually(wakes.Load, patience).Should(Equal(before + 3))
		Expect(mirror.Node(ctx, name)).To(BeNil())
	})

	It("tells of a static pod what a live read would", func(ctx SpecContext) {
		mirror := open(ctx)
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{"tier": "control-plane"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "etcd", Image: "etcd"}}},
		}
		Expect(env.Client.Create(ctx, pod)).To(Succeed())
		for wanted, status := range map[workload.Pod]corev1.PodStatus{
			{Ready: true}: {Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
			{Waiting: "ErrImagePull"}: {ContainerStatuses: []corev1.ContainerStatus{
				{Name: "etcd", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}},
			}},
		} {
			pod.Status = status
			Expect(env.Client.Status().Update(ctx, pod)).To(Succeed())
			Eventually(mirror.StaticPod, patience).WithArguments(ctx, name).Should(Equal(&wanted))
			Expect((&workload.Cluster{Link: link}).Fresh().StaticPod(ctx, name)).To(Equal(&wanted))
		}
	})

	It("lasts as long as its link", func(ctx SpecContext) {
		counts := func() [2]int32 { return [2]int32{started.Load(), stopped.Load()} }
		Expect(open(ctx)).To(BeIdenticalTo(open(ctx)))
		link.Config = rest.CopyConfig(env.Config)
		open(ctx)
		Expect(counts()).To(Equal([2]int32{2, 1}))
		link.Config = nil
		open(ctx)
		Expect(counts()).To(Equal([2]int32{2, 2}))
		link.Config = env.Config
		open(ctx)
		pool.Forget(key)
		Expect(counts()).To(Equal([2]int32{3, 3}))
	})

	It("does not call a Node absent before it has a list", func(ctx SpecContext) {
		link.Config = rest.AnonymousClientConfig(env.Config)
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		Expect(open(ctx).Node(brief, name)).Error().To(MatchError(context.DeadlineExceeded))
	})
})
