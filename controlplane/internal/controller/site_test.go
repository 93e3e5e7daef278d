package controller_test

import (
	"context"
	"errors"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/test/builder"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/controller"
	"github.com/drover-capi/drover/controlplane/internal/observe"
	"github.com/drover-capi/drover/controlplane/internal/workload"
)

const (
	oldVersion = "v1.33.7+rke2r2"
	newVersion = "v1.34.3+rke2r1"
)

// site is one control plane on a real API server, which doubles as its workload cluster. Its datastore is external:
// what needs etcd members is tested on the lab. The spec turns the loop by hand, so nothing here depends on timing.
type site struct {
	ctx        context.Context //nolint:containedctx // A site lives for one spec.
	namespace  string
	reconciler *controller.Reconciler
	// ahead is how far the controller's clock runs ahead.
	ahead time.Duration
	// intercept stands between the controller and each of its writes.
	intercept func(object client.Object, write func() error) error

	writes       int
	everCreated  map[string]bool
	mostMachines int
}

func newSite(ctx context.Context, edits ...func(*controlplanev1.RKE2ControlPlane)) *site {
	GinkgoHelper()
	namespace, err := env.Namespace(ctx)
	Expect(err).NotTo(HaveOccurred())
	s := &site{ctx: context.WithoutCancel(ctx), namespace: namespace, everCreated: map[string]bool{}}
	s.reconciler = s.newReconciler()

	cluster := &clusterv1.Cluster{ObjectMeta: s.named("prod"), Spec: clusterv1.ClusterSpec{
		ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "127.0.0.1", Port: 6443},
	}}
	s.create(cluster, builder.InfrastructureMachineTemplate(namespace, "servers").WithSpecFields(map[string]any{"spec.template.spec.size": "s"}).Build(),
		&corev1.Secret{ObjectMeta: s.named("prod-token"), StringData: map[string]string{"value": "token"}},
		&corev1.Secret{ObjectMeta: s.named("datastore"), StringData: map[string]string{"endpoint": "postgres://127.0.0.1"}})
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	Expect(env.Client.Status().Update(ctx, cluster)).To(Succeed())

	cp := &controlplanev1.RKE2ControlPlane{ObjectMeta: s.named("prod")}
	cp.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: "prod", UID: cluster.UID}}
	cp.Spec.Replicas, cp.Spec.Version = new(int32(3)), oldVersion
	cp.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{}
	cp.Spec.ServerConfig.ExternalDatastoreSecret = &corev1.ObjectReference{Name: "datastore"}
	cp.Spec.MachineTemplate.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: builder.InfrastructureGroupVersion.Group, Kind: builder.GenericInfrastructureMachineTemplateKind, Name: "servers",
	}
	for _, edit := range edits {
		edit(cp)
	}
	s.create(cp)
	return s
}

func replicas(n int32) func(*controlplanev1.RKE2ControlPlane) {
	return func(cp *controlplanev1.RKE2ControlPlane) { cp.Spec.Replicas = &n }
}

func version(v string) func(*controlplanev1.RKE2ControlPlane) {
	return func(cp *controlplanev1.RKE2ControlPlane) { cp.Spec.Version = v }
}

func maxSurge(n int32) func(*controlplanev1.RKE2ControlPlane) {
	return func(cp *controlplanev1.RKE2ControlPlane) {
		cp.Spec.RolloutStrategy.RollingUpdate = &controlplanev1.RollingUpdate{MaxSurge: new(intstr.FromInt32(n))}
	}
}

func (s *site) newReconciler() *controller.Reconciler {
	direct, err := client.NewWithWatch(env.Config, client.Options{Scheme: env.Client.Scheme(), Mapper: env.Client.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	write := func(object client.Object, do func() error) error {
		s.writes++
		if s.intercept == nil {
			return do()
		}
		return s.intercept(object, do)
	}
	link := workload.Link{
		Config: env.Config, Live: direct, Attempted: true,
		Dial: func(context.Context, string, int) (net.Conn, error) { return nil, errors.New("no pod runs here") },
	}
	return &controller.Reconciler{
		Client: interceptor.NewClient(direct, interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
				return write(o, func() error { return c.Create(ctx, o, opts...) })
			},
			Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
				return write(o, func() error { return c.Delete(ctx, o, opts...) })
			},
			Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
				return write(o, func() error { return c.Patch(ctx, o, p, opts...) })
			},
			SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
				s.writes++
				return c.Status().Patch(ctx, o, p, opts...)
			},
		}),
		Observer: &observe.Observer{
			Cached: direct, Live: direct, Mapper: direct.RESTMapper(),
			Now:      func() time.Time { return time.Now().Add(s.ahead) },
			Connect:  func(context.Context, types.NamespacedName) workload.Link { return link },
			Timeouts: workload.Timeouts{Dial: time.Minute, Call: time.Minute},
		},
		Limiter:  controller.NewReadLimiter(1, time.Minute),
		Recorder: &events.FakeRecorder{},
	}
}

func (s *site) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *site) create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(env.Client.Create(s.ctx, object)).To(Succeed())
	}
}

func get[T client.Object](s *site, name string, into T) T {
	GinkgoHelper()
	Expect(env.Client.Get(s.ctx, types.NamespacedName{Namespace: s.namespace, Name: name}, into)).To(Succeed())
	return into
}

func update[T client.Object](s *site, object T, edit func(T)) {
	GinkgoHelper()
	edit(object)
	Expect(env.Client.Update(s.ctx, object)).To(Succeed())
}

func updateStatus[T client.Object](s *site, object T, edit func(T)) {
	GinkgoHelper()
	edit(object)
	Expect(env.Client.Status().Update(s.ctx, object)).To(Succeed())
}

func (s *site) controlPlane() *controlplanev1.RKE2ControlPlane {
	return get(s, "prod", &controlplanev1.RKE2ControlPlane{})
}

func (s *site) cluster() *clusterv1.Cluster {
	return get(s, "prod", &clusterv1.Cluster{})
}

// edit changes the control plane and lets the controller finish.
func (s *site) edit(change func(*controlplanev1.RKE2ControlPlane)) {
	GinkgoHelper()
	update(s, s.controlPlane(), change)
	s.settle()
}

func (s *site) machines() []*clusterv1.Machine {
	var list clusterv1.MachineList
	Expect(env.Client.List(s.ctx, &list, client.InNamespace(s.namespace), client.HasLabels{clusterv1.MachineControlPlaneLabel})).To(Succeed())
	machines := make([]*clusterv1.Machine, len(list.Items))
	for i := range list.Items {
		machines[i] = &list.Items[i]
	}
	return machines
}

func (s *site) machineNames() []string {
	var names []string
	for _, machine := range s.machines() {
		names = append(names, machine.Name)
	}
	return names
}

func infrastructureMachine() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(builder.InfrastructureGroupVersion.WithKind(builder.GenericInfrastructureMachineKind))
	return object
}

// partNames lists the names of the infrastructure machines and RKE2Configs.
func (s *site) partNames() []string {
	var names []string
	for _, kind := range []*metav1.TypeMeta{
		{APIVersion: builder.InfrastructureGroupVersion.String(), Kind: builder.GenericInfrastructureMachineKind + "List"},
		{APIVersion: bootstrapv1.GroupVersion.String(), Kind: "RKE2ConfigList"},
	} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: *kind}
		Expect(env.Client.List(s.ctx, list, client.InNamespace(s.namespace))).To(Succeed())
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
	}
	return names
}

// reconcile makes one pass, and returns when the next is due.
func (s *site) reconcile() time.Duration {
	GinkgoHelper()
	result, err := s.reconciler.Reconcile(s.ctx, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: s.namespace, Name: "prod"}})
	Expect(err).NotTo(HaveOccurred())
	return result.RequeueAfter
}

// settle turns the loop until neither the controller nor the world does anything.
func (s *site) settle() *site {
	GinkgoHelper()
	for range 200 {
		before := s.writes
		s.reconcile()
		if moved := s.playClusterAPI(); !moved && s.writes == before {
			return s
		}
	}
	Fail("the control plane never came to rest")
	return s
}

func (s *site) waiting() *metav1.Condition {
	return conditions.Get(s.controlPlane(), controlplanev1.WaitingCondition)
}

func waitFor(reason controlplanev1.WaitReason, mentioning string) OmegaMatcher {
	return And(HaveField("Reason", string(reason)), HaveField("Message", ContainSubstring(mentioning)))
}

func beAtRest() OmegaMatcher {
	return HaveField("Reason", controlplanev1.NotWaitingReason)
}

// playClusterAPI moves each Machine one stage on, as Cluster API and a host would.
func (s *site) playClusterAPI() (moved bool) {
	machines := s.machines()
	s.mostMachines = max(s.mostMachines, len(machines))
	for _, machine := range machines {
		s.everCreated[machine.Name] = true
		switch {
		case machine.DeletionTimestamp.IsZero() && machine.Status.NodeRef.IsDefined():
			continue
		case machine.DeletionTimestamp.IsZero():
			s.boot(machine)
		case !metav1.HasAnnotation(machine.ObjectMeta, controlplanev1.MemberHookAnnotation):
			s.destroy(machine)
		case conditions.IsTrue(machine, clusterv1.MachineDeletingCondition):
			continue
		default:
			s.setCondition(machine, clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
		}
		moved = true
	}
	return moved
}

func (s *site) boot(machine *clusterv1.Machine) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Name + "." + s.namespace}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	Expect(client.IgnoreAlreadyExists(env.Client.Create(s.ctx, node))).To(Succeed())
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: component + "-" + node.Name, Labels: map[string]string{"tier": "control-plane"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: component, Image: component}}},
		}
		Expect(client.IgnoreAlreadyExists(env.Client.Create(s.ctx, pod))).To(Succeed())
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		Expect(env.Client.Status().Update(s.ctx, pod)).To(Succeed())
	}
	update(s, machine, func(m *clusterv1.Machine) {
		m.Spec.Bootstrap.DataSecretName, m.Spec.ProviderID = new(m.Name), "test://"+m.Name
	})
	updateStatus(s, machine, func(m *clusterv1.Machine) {
		m.Status.NodeRef.Name = node.Name
		m.Status.Addresses = clusterv1.MachineAddresses{
			{Type: clusterv1.MachineExternalIP, Address: "external." + m.Name}, {Type: clusterv1.MachineInternalIP, Address: "internal." + m.Name},
		}
	})
}

func (s *site) destroy(machine *clusterv1.Machine) {
	Expect(env.Client.Delete(s.ctx, get(s, machine.Spec.InfrastructureRef.Name, infrastructureMachine()))).To(Succeed())
	Expect(env.Client.Delete(s.ctx, get(s, machine.Spec.Bootstrap.ConfigRef.Name, &bootstrapv1.RKE2Config{}))).To(Succeed())
	update(s, machine, func(m *clusterv1.Machine) { m.Finalizers = nil })
}

func (s *site) setCondition(machine *clusterv1.Machine, kind string, status metav1.ConditionStatus, reason string) {
	updateStatus(s, machine, func(m *clusterv1.Machine) {
		conditions.Set(m, metav1.Condition{Type: kind, Status: status, Reason: reason})
	})
}

// failHealthCheck does to a Machine what a MachineHealthCheck would.
func (s *site) failHealthCheck(machine *clusterv1.Machine) {
	s.setCondition(machine, clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, "UnhealthyNode")
	s.setCondition(machine, clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse, "WaitingForRemediation")
}
