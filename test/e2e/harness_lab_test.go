package e2e

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/blueprint"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// This file holds faults, workloads, and questions to the timeline.

func (c *cluster) host(server string) control.Machine {
	GinkgoHelper()
	return must(lab.Machine(ctx, c.named(server)))
}

func (c *cluster) inject(server string, fault control.Fault) {
	GinkgoHelper()
	By(string(fault) + " on " + server)
	Expect(lab.Fault(ctx, c.named(server), fault)).To(Succeed())
	if fault == control.KillEtcd {
		c.reconnecting = append(c.reconnecting, server)
	}
}

func (c *cluster) heal(server string) {
	GinkgoHelper()
	By("healing " + server)
	Expect(lab.Heal(ctx, c.named(server))).To(Succeed())
}

// trap pauses one of the next servers at each stage. The empty stage lets one pass.
func (c *cluster) trap(stages ...control.Stage) {
	GinkgoHelper()
	for _, stage := range stages {
		Expect(lab.Trap(ctx, c.key, control.Trap{PauseAt: stage})).To(Succeed())
	}
}

// awaitPaused returns the server that has stopped at a stage, once its Machine shows that it has a host. The lab knows
// that sooner than Drover, which has other rules for a Machine without one.
func (c *cluster) awaitPaused(stage control.Stage) string {
	GinkgoHelper()
	var paused []control.Machine
	Eventually(func() ([]control.Machine, error) {
		state, err := lab.Cluster(ctx, c.key)
		return state.Machines, err
	}).WithTimeout(settleTimeout).Should(ContainElement(And(HaveField("PausedAt", stage), HaveField("Deleted", false)), &paused))
	Eventually(c.machine).WithArguments(paused[0].Name).ShouldNot(HaveField("Spec.ProviderID", ""))
	return paused[0].Name
}

// switchLab changes the cluster's surroundings for the rest of the spec.
func (c *cluster) switchLab(change func(*labv1.LabClusterSpec)) {
	GinkgoHelper()
	key := c.key
	var before *labv1.LabClusterSpec
	Expect(edit(key, &labv1.LabCluster{}, func(l *labv1.LabCluster) {
		before = l.Spec.DeepCopy()
		change(&l.Spec)
	})).To(Succeed())
	DeferCleanup(func() error {
		return client.IgnoreNotFound(edit(key, &labv1.LabCluster{}, func(l *labv1.LabCluster) { l.Spec = *before }))
	})
}

// workload is a client of one server's own API server.
func (c *cluster) workload(server string) client.Client {
	GinkgoHelper()
	return must(blueprint.NewClient(c.apiServer(server)))
}

func (c *cluster) apiServer(server string) *rest.Config {
	GinkgoHelper()
	config := c.inLab().RESTConfig(c.host(server).Address + ":6443")
	config.Timeout, config.QPS, config.WarningHandler = requestTimeout, -1, rest.NoWarnings{}
	return config
}

// awaitReconnected waits until the API server beside an etcd that was killed can read every resource again. It has a
// connection to etcd for each, which backs off on its own, and its readiness tells of none of them.
func (c *cluster) awaitReconnected(server string) {
	GinkgoHelper()
	config := c.apiServer(server)
	objects := metadata.NewForConfigOrDie(config)
	lists := must(discovery.NewDiscoveryClientForConfigOrDie(config).ServerPreferredResources())
	stored := discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists)
	for resource := range must(discovery.GroupVersionResources(stored)) {
		Eventually(func() error {
			_, err := objects.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
			return err
		}).WithTimeout(settleTimeout).Should(Succeed(), "%s on %s", resource.Resource, server)
	}
}

// runGuardedPod runs a pod on a server's Node that is slow to stop, and that its disruption budget lets nobody evict.
func (c *cluster) runGuardedPod(server string) (*corev1.Pod, *policyv1.PodDisruptionBudget) {
	GinkgoHelper()
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "on-" + server, Labels: map[string]string{"server": server}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName:   c.host(server).Node,
		Containers: []corev1.Container{{Name: "slow", Image: "slow"}},
	}}
	pod.Annotations = map[string]string{control.StopAfterAnnotation: "8s"}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)),
		Selector:     &metav1.LabelSelector{MatchLabels: meta.Labels},
	}}
	workload := c.workload(server)
	Expect(workload.Create(ctx, budget)).To(Succeed())
	Expect(workload.Create(ctx, pod)).To(Succeed())
	Eventually(func() (int32, error) {
		err := workload.Get(ctx, client.ObjectKeyFromObject(budget), budget)
		return budget.Status.CurrentHealthy, err
	}).Should(BeEquivalentTo(1))
	return pod, budget
}

// events is the timeline of the running spec, since its cluster was at rest.
func (c *cluster) events() []timeline.Event {
	GinkgoHelper()
	return slices.DeleteFunc(must(lab.Report(ctx, c.key)).Events, func(e timeline.Event) bool { return e.At.Before(c.began) })
}

// A milestone is something to find in the timeline.
type milestone struct {
	name    string
	matches func(timeline.Event) bool
}

// expectOrder requires that each milestone is reached, and first reached after the one before.
func (c *cluster) expectOrder(milestones ...milestone) {
	GinkgoHelper()
	events, previous := c.events(), -1
	for i, m := range milestones {
		at := slices.IndexFunc(events, m.matches)
		Expect(at).NotTo(Equal(-1), "the timeline lacks: %s", m.name)
		Expect(at).To(BeNumerically(">", previous), "%q came before %q", m.name, milestones[max(i-1, 0)].name)
		previous = at
	}
}

// removal must be made while the server still has its member.
func (c *cluster) removal(server string) milestone {
	GinkgoHelper()
	id := c.memberID(server)
	Expect(id).NotTo(BeZero(), "%s has no member", server)
	// A view that lacks the member and is any older may be from before it joined.
	since := time.Now()
	return milestone{server + " leaves etcd", func(e timeline.Event) bool {
		return e.Kind == timeline.Viewed && len(e.View.Members) > 0 && e.At.After(since) &&
			!slices.ContainsFunc(e.View.Members, func(m timeline.Member) bool { return m.ID == id })
	}}
}

func happening(kind timeline.Kind, server string) milestone {
	return milestone{server + " is " + string(kind), func(e timeline.Event) bool { return e.Kind == kind && e.Machine == server }}
}

// census counts the running spec's control-plane Machines: the most that there were at once, and how many were made.
func (c *cluster) census() (mostServers, created int) {
	GinkgoHelper()
	existing := map[string]bool{}
	for _, e := range must(lab.Report(ctx, c.key)).Events {
		if e.Kind != timeline.MachineChanged || !e.MachineState.Server {
			continue
		}
		isNew := !existing[e.Machine] && e.MachineState.Stage != timeline.Gone
		if existing[e.Machine] = true; e.MachineState.Stage == timeline.Gone {
			delete(existing, e.Machine)
		}
		if e.At.Before(c.began) {
			continue
		}
		if mostServers = max(mostServers, len(existing)); isNew {
			created++
		}
	}
	return mostServers, created
}
