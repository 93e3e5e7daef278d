package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/blueprint"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// cluster is a spec's handle on its workload cluster. Servers go by the names of their Machines.
type cluster struct {
	key     types.NamespacedName
	options []option
	created bool
	moved   bool
	// began is when the running spec began.
	began time.Time
	// provoked lists the invariants that the spec itself breaks, whatever Drover does.
	provoked []provocation
	// reconnecting lists the servers whose etcd has been killed since the cluster last settled.
	reconnecting []string
}

type provocation struct{ invariant, message string }

// An option edits a cluster before it is created.
type option func(*blueprint.Blueprint)

// sharedCluster gives the specs of an Ordered container one cluster, which the first call of start or reach creates.
// Every spec ends with the observer's verdict, and one that fails or deletes the cluster leaves the next a new one.
func sharedCluster(options ...option) *cluster {
	c := &cluster{options: options}
	BeforeEach(func() {
		if !c.created {
			name := "c" + rand.String(4)
			c.key, c.provoked = types.NamespacedName{Namespace: name, Name: name}, nil
		}
		c.began = time.Now()
	})
	JustAfterEach(c.expectCleanVerdict)
	AfterEach(func() {
		switch {
		case !c.created:
		case CurrentSpecReport().Failed():
			c.explain()
			c.discard()
		case len(c.provoked) > 0 || !exists(c.key, &clusterv1.Cluster{}):
			c.discard()
		}
	})
	AfterAll(c.discard)
	return c
}

// start creates the cluster, and does not wait for it.
func (c *cluster) start(servers int32, options ...option) {
	GinkgoHelper()
	Expect(c.created).To(BeFalse(), "this spec needs a cluster that does not exist yet")
	b := blueprint.New(c.key, servers)
	b.ControlPlane.Spec.MachineTemplate.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(0))
	b.LabCluster.Spec.RKE2 = labv1.RKE2Behaviour{
		// A joiner's etcd is silent for two election timeouts, which at RKE2's 5 s would be most of the suite's time.
		ElectionTimeout: &metav1.Duration{Duration: 2 * time.Second},
		// The least forgiving RKE2: a server that is marked for removal stops at once.
		EarlyStopDelay: &metav1.Duration{},
	}
	if hosts := must(lab.Info(ctx)).Hosts; hosts != nil {
		b.Cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{hosts.PodCIDR}
	}
	for _, apply := range slices.Concat(c.options, options) {
		apply(b)
	}
	c.created = true
	Expect(b.Create(ctx, management)).To(Succeed())
}

// reach creates or scales the cluster, waits until it is at rest, and returns its servers, the oldest first.
func (c *cluster) reach(servers int32) []string {
	GinkgoHelper()
	By(fmt.Sprintf("reaching %d servers", servers))
	if c.created {
		c.scale(servers)
	} else {
		c.start(servers)
	}
	settled := c.settle()
	c.began = time.Now()
	return settled
}

// settle waits until Drover says that it is done and etcd agrees, and returns the servers, the oldest first.
func (c *cluster) settle() []string {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(blueprint.Settled(ctx, management, c.key)).To(Succeed())
		g.Expect(c.members()).To(ConsistOf(c.servers()), "etcd's members")
		g.Expect(c.voters()).To(ConsistOf(c.servers()), "etcd's voters")
		// An API server takes seconds longer than its etcd to recover from a fault.
		surroundings := &labv1.LabCluster{}
		g.Expect(management.Get(ctx, c.key, surroundings)).To(Succeed())
		if surroundings.Spec.Balancer.Mode != labv1.VirtualIP {
			g.Expect(c.inLab().Backends).To(HaveLen(len(c.servers())), "the balancer's backends")
		}
	}).WithTimeout(settleTimeout).WithPolling(time.Second).Should(Succeed())
	servers := c.servers()
	for _, server := range servers {
		if slices.Contains(c.reconnecting, server) {
			c.awaitReconnected(server)
		}
	}
	c.reconnecting = nil
	return servers
}

// provoke declares that the spec's own fault breaks an invariant, with a message that holds the given text.
// Such a cluster is not handed on.
func (c *cluster) provoke(invariant, message string) {
	c.provoked = append(c.provoked, provocation{invariant, message})
}

func (c *cluster) unprovoked(report timeline.Report) []timeline.Violation {
	return slices.DeleteFunc(slices.Clone(report.Violations), func(v timeline.Violation) bool {
		return slices.ContainsFunc(c.provoked, func(p provocation) bool {
			return p.invariant == v.Invariant && strings.Contains(v.Message, p.message)
		})
	})
}

func (c *cluster) expectCleanVerdict() {
	if !c.created || CurrentSpecReport().Failed() {
		return
	}
	report := must(lab.Report(ctx, c.key))
	Expect(c.unprovoked(report)).To(BeEmpty(), report.Verdict())
	Expect(report.Writes.Acknowledged).To(BeNumerically(">", 0), "the writer never got through")
	Expect(report.Writes.Unchecked).To(BeZero(), "writes could not be read back")
}

func (c *cluster) explain() {
	GinkgoWriter.Printf("\nTimeline of %s (logs are in %s):\n", c.key, lab.Dir())
	if report, err := lab.Report(ctx, c.key); err == nil {
		Expect(report.Print(GinkgoWriter)).To(Succeed())
	}
	GinkgoWriter.Println("\nConditions of the control plane:")
	plane, _ := c.readControlPlane()
	for _, condition := range plane.Status.Conditions {
		GinkgoWriter.Printf("  %s=%s %s %s\n", condition.Type, condition.Status, condition.Reason, condition.Message)
	}
}

// discard deletes the cluster, whatever a failed spec has left holding it.
func (c *cluster) discard() {
	if !c.created {
		return
	}
	c.created = false
	Expect(client.IgnoreNotFound(management.Delete(ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.key.Name)}))).To(Succeed())
	if exists(c.key, &clusterv1.Cluster{}) {
		c.pause(false)
	}
	for _, server := range c.servers() {
		c.annotate(server, map[string]*string{preDrainHook: nil, preTerminateHook: nil})
	}
	Eventually(exists).WithArguments(c.key, &clusterv1.Cluster{}).Should(BeFalse(), "the Cluster still exists")
	// The last writes are read back as the teardown begins. A cluster that was moved here has no report in this lab.
	if !c.moved && !CurrentSpecReport().Failed() {
		report := must(lab.Report(ctx, c.key))
		Expect(c.unprovoked(report)).NotTo(ContainElement(HaveField("Invariant", "data")), report.Verdict())
	}
}

func (c *cluster) named(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: c.key.Namespace, Name: name}
}

func (c *cluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.key.Namespace, Name: name}
}

func (c *cluster) inLab() control.Cluster {
	GinkgoHelper()
	return must(lab.Cluster(ctx, c.key))
}

func exists(key types.NamespacedName, object client.Object) bool {
	GinkgoHelper()
	err := management.Get(ctx, key, object)
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

// edit patches only what change changes.
func edit[T client.Object](key types.NamespacedName, object T, change func(T)) error {
	if err := management.Get(ctx, key, object); err != nil {
		return err
	}
	before, _ := object.DeepCopyObject().(T)
	change(object)
	return onceAdmitted(func() error { return management.Patch(ctx, object, client.MergeFrom(before)) })
}

// onceAdmitted waits, as a user would, for the webhook of a manager that a spec has killed. Any other answer is final.
func onceAdmitted(write func() error) (err error) {
	GinkgoHelper()
	Eventually(func() error {
		err = write()
		return err
	}).Should(Or(Succeed(), Not(MatchError(ContainSubstring("failed calling webhook")))))
	return err
}

// hostNames holds the name of every host in the suite's pools.
var hostNames = map[string]bool{}

// onHosts gives the cluster a fixed pool of named hosts, as on bare metal. No two pools may share a name: Cluster API
// takes a new Node for its namesake in another cluster, and leaves its Machine without a NodeRef until the next resync.
func onHosts(names ...string) option {
	for _, name := range names {
		if name != "" && hostNames[name] {
			panic("another pool has a host named " + name)
		}
		hostNames[name] = true
	}
	return func(b *blueprint.Blueprint) {
		for _, name := range names {
			b.LabCluster.Spec.Hosts = append(b.LabCluster.Spec.Hosts, labv1.Host{Name: name})
		}
	}
}
