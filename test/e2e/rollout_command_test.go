package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

var _ = Describe("drover rollout under a ClusterClass", Label("operations", "rollout-command"), func() {
	It("holds through a GitOps apply, resumes and restarts", func() {
		o := newGitOps("rollout-class")
		rollout := func(args ...string) error { return o.drover(append([]string{"rollout"}, args...)...).Run() }
		servers, workers := o.machines()
		expectReplaced := func() {
			GinkgoHelper()
			Expect(rollout("status", "site", "--timeout", settleTimeout.String())).To(Succeed())
			now := o.staying()
			Expect(now).To(And(HaveLen(1), Not(Equal(servers))))
			servers = now
		}

		By("holding, and applying an edit that Cluster API passes on to the control plane")
		Expect(rollout("hold", "-l", "cluster.x-k8s.io/cluster-name=site")).To(Succeed())
		o.edit([]string{"servers-1", "servers-2", "spec: {}}} # image", "spec: {preloadedVersion: v1.33.11+rke2r1}}}"}, "Replaces")
		held := func(g Gomega) {
			reason := conditions.GetReason(o.anyControlPlane(g), controlplanev1.WaitingCondition)
			g.Expect(reason).To(BeEquivalentTo("RolloutHeld"))
			g.Expect(o.servers()).To(Equal(servers))
		}
		Eventually(held).Should(Succeed())
		Expect(o.kubectl("apply", o.manifest)).To(BeZero())
		Consistently(held).Should(Succeed())
		Expect(rollout("status", "site", "--timeout", "0")).NotTo(Succeed())

		Expect(rollout("resume", "site")).To(Succeed())
		expectReplaced()

		By("restarting, which neither the topology nor another apply takes back")
		Expect(rollout("restart", "site")).To(Succeed())
		Expect(o.kubectl("apply", o.manifest)).To(BeZero())
		expectReplaced()
		Eventually(o.reconciled).Should(BeTrue())
		_, workersNow := o.machines()
		Expect(workersNow).To(Equal(workers))
	})
})
