package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// These specs start first, because they take longest. The lab removes the cluster, which cannot delete itself.
var _ = Describe("A cluster on CAPD that manages itself", Label("hosts", "self-hosted", "promise"), Ordered, SpecPriority(1), func() {
	const changeTimeout = 15 * time.Minute
	c := &cluster{key: types.NamespacedName{Namespace: "own", Name: "own"}}
	var own client.Client

	// Its API may fail a request at any time, so each is tried again.
	settle := func() {
		GinkgoHelper()
		Eventually(blueprint.Settled).WithArguments(ctx, own, c.key).WithTimeout(changeTimeout).WithPolling(2 * time.Second).Should(Succeed())
	}
	change := func(patch string) {
		GinkgoHelper()
		Eventually(func() error {
			return own.Patch(ctx, &controlPlane{ObjectMeta: c.meta(c.key.Name)}, client.RawPatch(types.MergePatchType, []byte(patch)))
		}).Should(Succeed())
		settle()
	}

	BeforeAll(func() {
		Expect(blueprint.OnDocker{Release: releaseFolder, Name: c.key, Servers: 3}.Create(ctx, management, must(lab.Info(ctx)))).To(Succeed())
		own = management
		settle()
		kubeconfig := must(lab.Install(ctx, c.key))
		clusterctl("move", "-n", c.key.Namespace, "--to-kubeconfig", kubeconfig)
		config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))
		config.Timeout = requestTimeout
		own = must(blueprint.NewClient(config))
		settle()
		Expect(lab.Observe(ctx, c.key, kubeconfig)).To(Succeed())
		Eventually(c.events).Should(ContainElement(HaveField("Kind", timeline.NodeChanged)))
	})
	JustAfterEach(func() {
		if report, err := lab.Report(ctx, c.key); err == nil {
			Expect(report.Print(GinkgoWriter)).To(Succeed())
		}
		c.created = true
		c.expectCleanVerdict()
	})

	It("upgrades itself at three servers", func() {
		old := c.voters()
		change(`{"spec": {"version": "` + blueprint.NextVersion + `"}}`)
		Expect(c.members()).To(And(HaveLen(3), HaveEach(Not(BeElementOf(old)))))
	})

	It("shrinks, and upgrades itself at one server", func() {
		change(`{"spec": {"replicas": 1}}`)
		old := c.voters()
		Expect(old).To(HaveLen(1))
		change(`{"spec": {"version": "` + control.LastRelease + `"}}`)
		Expect(c.members()).To(ConsistOf(Not(BeElementOf(old))))
	})
})
