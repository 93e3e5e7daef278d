package e2e

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// Specs labelled hosts run only on real hosts, with `make e2e-capd`.

// shell runs a script on a Machine's real host.
func (c *cluster) shell(machine, script string) (string, error) {
	output, err := lab.Run(ctx, c.named(machine), "sh", "-ec", script)
	return string(output), err
}

// runWebServers runs two pods that say their names behind a Service, on two Nodes. Their budget needs both.
func runWebServers(workload client.Client) *policyv1.PodDisruptionBudget {
	GinkgoHelper()
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "web", Labels: map[string]string{"app": "web"}}
	selector, port := &metav1.LabelSelector{MatchLabels: meta.Labels}, intstr.FromInt32(8080)
	pod := corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(3)),
		Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
		}},
		Containers: []corev1.Container{{
			Name: "web", Image: control.BusyboxImage,
			Command:        []string{"/busybox", "sh", "-c", "/busybox hostname >/index.html && exec /busybox httpd -f -p 8080 -h /"},
			ReadinessProbe: &corev1.Probe{PeriodSeconds: 2, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: port}}},
		}},
	}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		Selector: meta.Labels, Ports: []corev1.ServicePort{{Port: 80, TargetPort: port}},
	}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector, MinAvailable: new(intstr.FromInt32(2)),
	}}
	for _, object := range []client.Object{service, budget, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: selector, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
	}}} {
		Expect(workload.Create(ctx, object)).To(Succeed())
	}
	return budget
}

// expectWebServers waits until a pod reaches both web servers, by their Service's name, and returns their Nodes.
func (c *cluster) expectWebServers(workload client.Client) (nodes []string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		var pods corev1.PodList
		g.Expect(workload.List(ctx, &pods, client.MatchingLabels{"app": "web"})).To(Succeed())
		g.Expect(pods.Items).To(And(HaveLen(2), HaveEach(HaveField("Status.Phase", corev1.PodRunning))))
		nodes = []string{pods.Items[0].Spec.NodeName, pods.Items[1].Spec.NodeName}
		g.Expect(c.shell(c.serverOn(nodes[0]), `pod=$(pgrep -f '^/busybox httpd')
			for i in $(seq 20); do nsenter -at "$pod" /busybox timeout 2 /busybox wget -qO- web.default.svc.cluster.local || true; done`)).
			To(And(ContainSubstring(pods.Items[0].Name), ContainSubstring(pods.Items[1].Name)))
	}).WithPolling(2 * time.Second).Should(Succeed())
	return nodes
}

func (c *cluster) serverOn(node string) string {
	GinkgoHelper()
	var host control.Machine
	Expect(c.inLab().Machines).To(ContainElement(And(HaveField("Node", node), HaveField("Deleted", false)), &host))
	return host.Name
}

var _ = Describe("On real hosts that keep their names", Label("hosts"), Ordered, ContinueOnFailure, func() {
	c := sharedCluster(onHosts("alpha", "beta", "gamma"), withMaxSurge(0), func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.PreRKE2Commands = []string{"echo pre >>/etc/commands-run"}
		b.ControlPlane.Spec.PostRKE2Commands = []string{"echo post >>/etc/commands-run"}
	})

	It("a reboot runs no bootstrap command twice", func() {
		servers := c.reach(3)
		rebooted := servers[0]
		Eventually(c.file).WithArguments(rebooted, "/etc/commands-run").Should(Equal("pre\npost\n"))
		c.inject(rebooted, control.Reboot)

		Eventually(c.shell).WithArguments(rebooted, "systemctl is-active rke2-server; cloud-init status").Should(Equal("active\nstatus: done\n"))
		Expect(c.settle()).To(Equal(servers))
		Expect(c.file(rebooted, "/etc/commands-run")).To(Equal("pre\npost\n"))
	})

	DescribeTable("a silent server is named, and kept", func(fault control.Fault) {
		servers := c.reach(3)
		silent := except(servers, c.leader())[0]
		c.inject(silent, fault)
		Eventually(c.machineCondition).WithArguments(silent, controlplanev1.EtcdMemberHealthyCondition).ShouldNot(beTrue)
		c.heal(silent)

		Eventually(c.machineCondition).WithArguments(silent, controlplanev1.EtcdMemberHealthyCondition).Should(beTrue)
		Expect(c.settle()).To(Equal(servers))
	}, Entry("when it is frozen", control.Freeze), Entry("when it is cut off", control.CutOff))

	It("a rollout drains a Deployment, within its disruption budget", func() {
		servers := c.reach(3)
		workload := must(blueprint.NewClient(c.inLab().RESTConfig(c.inLab().Endpoint)))
		oldest := c.host(servers[0]).Node
		// With one of the other two Nodes closed, the oldest must get a pod.
		cordon := func(closed bool) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.host(servers[2]).Node}}
			Expect(workload.Patch(ctx, node, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, closed)))).To(Succeed())
		}
		cordon(true)
		budget := runWebServers(workload)
		Expect(c.expectWebServers(workload)).To(ContainElement(oldest))
		cordon(false)
		left := c.removal(servers[0])

		c.rollOlderThan(servers[1])
		c.awaitBlocker(servers[0], controlplanev1.WaitDrain)
		Consistently(c.voters).Should(ConsistOf(servers))
		Expect(c.expectWebServers(workload)).To(ContainElement(oldest))
		Expect(workload.Patch(ctx, budget, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"minAvailable":1}}`)))).To(Succeed())

		rolled := c.settle()
		Expect(rolled[:2]).To(Equal(servers[1:]))
		Expect(c.host(rolled[2]).Node).To(Equal(oldest))
		c.expectWebServers(workload)
		c.expectOrder(milestone{"a web server is evicted", func(e timeline.Event) bool {
			return e.Kind == timeline.Audited && e.Request.Resource == "pods/eviction" && strings.HasPrefix(e.Request.Name, "web-")
		}}, left, happening(timeline.PoweredOff, servers[0]))
	})

	It("a leader that has lost its power is replaced", func() {
		servers := c.reach(3)
		leader := c.leader()
		c.inject(leader, control.PowerOff)
		c.markUnhealthy(leader)
		c.awaitGone(leader)

		repaired := c.settle()
		Expect(repaired[:2]).To(Equal(except(servers, leader)))
		Expect(c.host(repaired[2]).Node).To(Equal(c.host(leader).Node))
	})
})

// This spec runs after all others, because every cluster has the same managers.
var _ = Describe("On real hosts, a crash of Drover's Pod", Label("hosts"), Serial, Ordered, func() {
	c := sharedCluster()

	It("does not stop a rollout", func() {
		old := c.reach(1)[0]
		c.upgrade()
		Eventually(c.staying).WithTimeout(settleTimeout).ShouldNot(ContainElement(old))
		Expect(c.servers()).To(ContainElement(old))
		Expect(lab.Manager(ctx, control.ControlPlaneProvider, control.KillManager)).To(Succeed())

		Expect(c.settle()).To(ConsistOf(Not(Equal(old))))
		Expect(controlPlaneManager().Starts).To(Equal(2))
		_, created := c.census()
		Expect(created).To(Equal(1))
	})
})
