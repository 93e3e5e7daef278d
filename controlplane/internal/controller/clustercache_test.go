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
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/controller"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/workload"
	"github.com/drover-capi/drover/pkg/manager"
)

// wakeCounter stands for the controller, and counts the requests for one control plane.
type wakeCounter struct {
	ctrlcontroller.Controller
	workqueue.TypedRateLimitingInterface[ctrl.Request]

	ctx   context.Context //nolint:containedctx // It lives for one spec.
	key   types.NamespacedName
	wakes atomic.Int32
}

func (w *wakeCounter) Watch(events source.Source) error { return events.Start(w.ctx, w) }

func (w *wakeCounter) Add(request ctrl.Request) {
	if request.NamespacedName == w.key {
		w.wakes.Add(1)
	}
}

// The API server of the suite doubles as the workload cluster.
var _ = Describe("The cache of a workload cluster", Serial, Ordered, func() {
	const patience = time.Minute
	var woken *wakeCounter
	var link workload.Link
	var name string

	BeforeAll(func(ctx SpecContext) {
		var err error
		name, err = env.Namespace(ctx)
		Expect(err).NotTo(HaveOccurred())
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "prod"}}
		cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{
			APIGroup: controlplanev1.GroupVersion.Group, Kind: "RKE2ControlPlane", Name: "servers",
		}
		Expect(env.Client.Create(ctx, cluster)).To(Succeed())
		Expect(env.Client.Create(ctx, kubeconfig.GenerateSecret(cluster, kubeconfig.FromEnvTestConfig(env.Config, cluster)))).To(Succeed())
		cluster.Status.Initialization.InfrastructureProvisioned = new(true)
		Expect(env.Client.Status().Update(ctx, cluster)).To(Succeed())

		options := manager.ClientOptions(name, nil)
		options.Metrics.BindAddress = "0"
		mgr, err := ctrl.NewManager(env.Config, options)
		Expect(err).NotTo(HaveOccurred())
		life, stop := context.WithCancel(context.Background())
		DeferCleanup(stop)
		woken = &wakeCounter{ctx: life, key: types.NamespacedName{Namespace: name, Name: "servers"}}
		observer := &observe.Observer{}
		reconciler := &controller.Reconciler{Client: mgr.GetClient(), Observer: observer}
		Expect(reconciler.ConnectThroughClusterCache(life, mgr, woken, controller.ClusterCacheOptions{})).To(Succeed())
		go func() { _ = mgr.Start(life) }()

		Eventually(woken.wakes.Load, patience).Should(BeEquivalentTo(1), "the connection wakes us")
		link = observer.Connect(ctx, client.ObjectKeyFromObject(cluster))
		Expect(link.Cached).NotTo(BeNil())
	})

	It("wakes us for a server's Node, but not for a worker's or a heartbeat", func(ctx SpecContext) {
		worker := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name + "-worker"}}
		server := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{workload.ServerNodeLabel: "true"}}}
		server.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		// The pods of other specs wake us once each.
		pods, err := workload.StaticPods(ctx, link.Live)
		Expect(err).NotTo(HaveOccurred())
		before := int32(1 + len(pods))
		Expect(env.Client.Create(ctx, server)).To(Succeed())
		// Other specs would take it for a server that no Machine claims.
		DeferCleanup(func(ctx SpecContext) { Expect(client.IgnoreNotFound(env.Client.Delete(ctx, server))).To(Succeed()) })
		Eventually(woken.wakes.Load, patience).Should(Equal(before + 1))

		server.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
		Expect(env.Client.Status().Update(ctx, server)).To(Succeed())
		Expect(env.Client.Create(ctx, worker)).To(Succeed())
		Eventually(link.Cached.Get, patience).WithArguments(ctx, client.ObjectKeyFromObject(worker), &corev1.Node{}).Should(Succeed())
		Consistently(woken.wakes.Load).Should(Equal(before + 1))

		server.Status.Conditions[0].Status = corev1.ConditionFalse
		Expect(env.Client.Status().Update(ctx, server)).To(Succeed())
		Eventually(woken.wakes.Load, patience).Should(Equal(before + 2))
		Expect(env.Client.Delete(ctx, server)).To(Succeed())
		Eventually(woken.wakes.Load, patience).Should(Equal(before + 3))
	})

	It("holds the state of static pods, and no other pod", func(ctx SpecContext) {
		other := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name + "-other"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "etcd", Image: "etcd"}}},
		}
		static := other.DeepCopy()
		static.Name, static.Labels = name, map[string]string{"tier": "control-plane"}
		before := woken.wakes.Load()
		Expect(env.Client.Create(ctx, other)).To(Succeed())
		Expect(env.Client.Create(ctx, static)).To(Succeed())
		static.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
		static.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "etcd", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}},
		}
		Expect(env.Client.Status().Update(ctx, static)).To(Succeed())

		Eventually(woken.wakes.Load, patience).Should(Equal(before + 2))
		Expect(workload.StaticPods(ctx, link.Cached)).To(ContainElement(And(
			HaveField("Name", name), HaveField("Spec", BeZero()),
			HaveField("Status.Conditions", static.Status.Conditions),
			HaveField("Status.ContainerStatuses", static.Status.ContainerStatuses),
		)))
		Expect(link.Cached.Get(ctx, client.ObjectKeyFromObject(other), other)).To(MatchError(ContainSubstring("not found")))
	})
})
