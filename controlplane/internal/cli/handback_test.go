package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
	"github.com/drover-capi/drover/pkg/testenv"
)

// returning is a management cluster with a cluster of two pinned servers in each of the namespaces a and b.
type returning struct {
	client.Client

	t *testing.T
}

func newReturning(t *testing.T, bootstrapCommand, controlPlaneCommand string) returning {
	t.Helper()
	g := NewWithT(t)
	env, err := testenv.Start(testenv.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })
	create := func(all ...client.Object) {
		for _, object := range all {
			g.Expect(env.Client.Create(t.Context(), object)).To(Succeed())
		}
	}
	for provider, command := range map[string]string{"bootstrap": bootstrapCommand, "control-plane": controlPlaneCommand} {
		hooks, manager := &admissionv1.MutatingWebhookConfiguration{}, &appsv1.Deployment{}
		hooks.Name, manager.Name, manager.Namespace = "rke2-"+provider+"-mutating-webhook-configuration", provider, "default"
		manager.Labels = map[string]string{clusterv1.ProviderNameLabel: provider + "-rke2"}
		manager.Spec.Selector, manager.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: manager.Labels}, manager.Labels
		manager.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: "none", Command: []string{command}}}
		create(hooks, manager)
	}
	for _, namespace := range []string{"a", "b"} {
		named := metav1.ObjectMeta{Namespace: namespace, Name: "prod"}
		cluster, cp := &clusterv1.Cluster{ObjectMeta: named}, &controlplanev1.RKE2ControlPlane{ObjectMeta: named}
		cluster.Spec.ClusterNetwork.APIServerPort = 6443
		create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, cluster)
		cp.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, clusterv1.GroupVersion.WithKind("Cluster"))}
		cp.Spec.Version, cp.Spec.ServerConfig.CloudProviderName = "v1.36.1+rke2r1", "external"
		cp.Spec.RolloutStrategy = &controlplanev1.RolloutStrategy{}
		create(cp)
		conditions.Set(cp, metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionTrue, Reason: "Paused"})
		g.Expect(env.Client.Status().Update(t.Context(), cp)).To(Succeed())
		for _, named.Name = range []string{"one", "two"} {
			machine := &clusterv1.Machine{ObjectMeta: named, Spec: clusterv1.MachineSpec{
				ClusterName: "prod",
				Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
					APIGroup: bootstrapv1.GroupVersion.Group, Kind: "RKE2Config", Name: named.Name,
				}},
				InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: "example.com", Kind: "Host", Name: named.Name},
				ReadinessGates:    []clusterv1.MachineReadinessGate{{ConditionType: "Gate"}},
			}}
			machine.Labels = map[string]string{clusterv1.ClusterNameLabel: "prod", clusterv1.MachineControlPlaneLabel: ""}
			machine.Annotations = map[string]string{controlplanev1.ServerConfigAnnotation: `{
				"cloudProviderName": "external", "disableComponents": {"kubernetesComponents": ["cloudController"]}}`}
			create(machine, &bootstrapv1.RKE2Config{ObjectMeta: named})
		}
	}
	return returning{env.Client, t}
}

func (r returning) handBack(namespace string, h *handBackCommand) (string, error) {
	var told strings.Builder
	h.kubectl.Context.Namespace = namespace
	err := h.runOn(r.t.Context(), &management{Reader: r, writer: r, access: &h.access}, &told, &told)
	return told.String(), err
}

func (r returning) state(g Gomega) (cluster clusterv1.Cluster, server clusterv1.Machine) {
	g.Expect(r.Get(r.t.Context(), client.ObjectKey{Namespace: "a", Name: "prod"}, &cluster)).To(Succeed())
	g.Expect(r.Get(r.t.Context(), client.ObjectKey{Namespace: "a", Name: "one"}, &server)).To(Succeed())
	return cluster, server
}

func TestHandBackSaysToGoAheadOnlyWhenEveryNamespaceIsPrepared(t *testing.T) {
	g, r := NewWithT(t), newReturning(t, droverCommand, droverCommand)
	g.Expect(r.handBack("a", &handBackCommand{force: true})).To(And(
		ContainSubstring("do not install CAPRKE2 yet: it would also get b/prod,"), Not(ContainSubstring("--finish"))))
	g.Expect(r.handBack("b", &handBackCommand{force: true})).To(ContainSubstring("Install CAPRKE2 v0.25.0"))
}

func TestHandBackEndsOnlyUnderTheProvidersThatItIsMeantFor(t *testing.T) {
	for name, tc := range map[string]struct {
		bootstrap, controlPlane string
		finish                  bool
		refusal                 string
	}{
		"finish":               {caprke2Command, caprke2Command, true, ""},
		"finish under Drover":  {droverCommand, droverCommand, true, "install CAPRKE2 first"},
		"finish half-way":      {caprke2Command, droverCommand, true, "the control-plane provider is another"},
		"cancel":               {droverCommand, droverCommand, false, ""},
		"cancel under CAPRKE2": {caprke2Command, caprke2Command, false, "install Drover first"},
	} {
		t.Run(name, func(t *testing.T) {
			g, r := NewWithT(t), newReturning(t, tc.bootstrap, tc.controlPlane)
			g.Expect(r.handBack("", &handBackCommand{force: true})).To(ContainSubstring("Implied"))
			_, before := r.state(g)

			_, err := r.handBack("", &handBackCommand{finish: tc.finish, cancel: !tc.finish})
			cluster, server := r.state(g)
			if tc.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(tc.refusal)))
				g.Expect(cluster.Spec.Paused).To(HaveValue(BeTrue()))
			} else {
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(cluster.Spec.Paused).To(BeNil())
			}
			if tc.refusal != "" || !tc.finish {
				g.Expect(server).To(Equal(before))
				return
			}
			var cp controlplanev1.RKE2ControlPlane
			g.Expect(r.Get(t.Context(), client.ObjectKeyFromObject(&cluster), &cp)).To(Succeed())
			g.Expect(server.Spec.ReadinessGates).To(BeEmpty())
			g.Expect(objects.ServerConfig.Read(&server)).To(And(
				Equal(objects.ServerConfig.Lookup(&before)), Equal(&cp.Spec.ServerConfig)))
		})
	}
}
