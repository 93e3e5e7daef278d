package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
)

// gitOps is a cluster of a ClusterClass whose manifest is applied as Flux would.
type gitOps struct {
	*cluster

	manifest string
}

func manifestFile(text string) string {
	path := filepath.Join(GinkgoT().TempDir(), "fleet.yaml")
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

// kubectl runs apply or diff on a manifest, and returns the exit status.
func (o *gitOps) kubectl(verb, manifest string) int {
	info := must(lab.Info(ctx))
	cmd := exec.CommandContext(ctx, filepath.Join(info.Tools, "kubectl"), verb, "--server-side", "--field-manager=kustomize-controller",
		"--force-conflicts", "-f", manifestFile(manifest), "--namespace", o.key.Namespace, "--kubeconfig", info.Kubeconfig)
	cmd.Stdout, cmd.Stderr = GinkgoWriter, GinkgoWriter
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

// effects returns what `drover diff` says of a manifest.
func (o *gitOps) effects(manifest string, args ...string) []string {
	GinkgoHelper()
	out, _ := o.drover(append(args, "diff", manifestFile(manifest), "-o", "json")...).Output()
	var diff struct{ Summary map[string]int }
	Expect(json.Unmarshal(out, &diff)).To(Succeed())
	AddReportEntry("drover diff", string(out), ReportEntryVisibilityFailureOrVerbose)
	return slices.Sorted(maps.Keys(diff.Summary))
}

// edit replaces each old text with the new one after it, and applies that once `drover diff` has foretold its effects, both live and offline.
func (o *gitOps) edit(edit []string, effects ...string) {
	GinkgoHelper()
	By("editing " + strings.Join(edit, " -> "))
	next := strings.NewReplacer(edit...).Replace(o.manifest)
	Expect(o.effects(next)).To(ConsistOf(effects), "live")
	Expect(o.effects(next, "--from", manifestFile(o.manifest))).To(ConsistOf(effects), "offline")
	Expect(o.kubectl("diff", next)).To(Equal(1))
	Expect(o.kubectl("apply", next)).To(BeZero())
	o.manifest = next
}

// machines returns the names of the servers and of the workers.
func (o *gitOps) machines() (servers, workers []string) {
	var machines clusterv1.MachineList
	o.labelled(&machines)
	for _, machine := range machines.Items {
		if _, server := machine.Labels[clusterv1.MachineControlPlaneLabel]; server {
			servers = append(servers, machine.Name)
		} else {
			workers = append(workers, machine.Name)
		}
	}
	return servers, workers
}

// expectReplaced makes an edit, and checks that just the Machines that diff named are replaced.
func (o *gitOps) expectReplaced(edit []string, effects ...string) {
	GinkgoHelper()
	servers, workers := o.machines()
	fate := func(old []string, effect string) OmegaMatcher {
		if slices.Contains(effects, effect) {
			return And(HaveLen(len(old)), Not(ContainElement(BeElementOf(old))))
		}
		return Equal(old)
	}
	o.edit(edit, effects...)
	done := func(g Gomega) {
		nowServers, nowWorkers := o.machines()
		g.Expect(nowServers).To(fate(servers, "Replaces"))
		g.Expect(nowWorkers).To(fate(workers, "ReplacesWorkers"))
	}
	Eventually(done).WithTimeout(settleTimeout).Should(Succeed())
	o.awaitRest(len(servers), len(workers))
	Consistently(done).WithTimeout(3 * time.Second).Should(Succeed())
	Eventually(o.reconciled).Should(BeTrue())
}

func (o *gitOps) reconciled() bool {
	owner := &clusterv1.Cluster{}
	Expect(management.Get(ctx, o.key, owner)).To(Succeed())
	return conditions.IsTrue(owner, clusterv1.ClusterTopologyReconciledCondition)
}

func newGitOps(namespace string) *gitOps {
	GinkgoHelper()
	o := &gitOps{cluster: &cluster{key: types.NamespacedName{Namespace: namespace, Name: "site"}}}
	o.manifest = string(must(os.ReadFile("testdata/fleet.yaml")))
	kubectl("create", "namespace", namespace)
	Expect(o.effects(o.manifest)).To(ConsistOf("Creates"))
	Expect(o.kubectl("apply", o.manifest)).To(BeZero())
	DeferCleanup(func() { kubectl("delete", "cluster", "site", "--namespace", namespace, "--wait=false") })
	o.awaitRest(1, 1)
	Eventually(o.reconciled).Should(BeTrue())
	// kubectl reads an object and then dry-runs it, so a write of status in between shows as a difference.
	Eventually(o.kubectl).WithArguments("diff", o.manifest).WithTimeout(30 * time.Second).Should(BeZero())
	Expect(o.effects(o.manifest)).To(BeEmpty())
	return o
}

var _ = Describe("drover diff of a ClusterClass", Label("operations"), func() {
	It("foretells what a variable and a patch replace", func() {
		o := newGitOps("diff-variable")
		o.expectReplaced([]string{"maximum: 250", "maximum: 200"}, "Nothing")
		o.expectReplaced([]string{"value: 100", "value: 50"}, "Replaces", "ReplacesWorkers")
		o.expectReplaced([]string{"echo worker", "echo agent"}, "ReplacesWorkers")
	})

	It("foretells what a machine template and a version replace", func() {
		o := newGitOps("diff-version")
		o.expectReplaced([]string{"servers-1", "servers-2", "spec: {}}} # image", "spec: {preloadedVersion: v1.33.11+rke2r1}}}"}, "Replaces")
		o.expectReplaced([]string{"v1.33.11+rke2r1", "v1.34.3+rke2r1"}, "Replaces", "ReplacesWorkers")
	})

	It("foretells what is updated in place, scaled, refused and blocked", func() {
		o := newGitOps("diff-blocked")
		o.expectReplaced([]string{"{tier: a}", "{tier: b}"}, "InPlace")
		Eventually(func() map[string]string { return o.machine(o.servers()[0]).Labels }).Should(HaveKeyWithValue("tier", "b"))
		o.edit([]string{"name: general, replicas: 1", "name: general, replicas: 2"}, "Scales")
		o.awaitRest(1, 2)

		jump := strings.ReplaceAll(o.manifest, "v1.33.11", "v1.36.0")
		Expect(o.effects(jump)).To(ConsistOf("Refused"))
		Expect(o.kubectl("apply", jump)).NotTo(BeZero())

		o.edit([]string{"10.42.0.0/16", "10.99.0.0/16"}, "Blocks")
		By("asking for a server, as a repair would")
		Expect(o.kubectl("apply", strings.Replace(o.manifest, "controlPlane: {replicas: 1", "controlPlane: {replicas: 3", 1))).To(BeZero())
		Eventually(func(g Gomega) string {
			return conditions.GetReason(o.anyControlPlane(g), controlplanev1.WaitingCondition)
		}).Should(BeEquivalentTo(controlplanev1.WaitCriticalSettingChange))
		Expect(o.servers()).To(HaveLen(1))
	})

	It("foretells that Cluster API strands the workers if only RKE2's revision changes", func() {
		o := newGitOps("diff-revision")
		servers, workers := o.machines()
		o.edit([]string{"rke2r1", "rke2r2"}, "Replaces", "Blocks")
		Eventually(o.servers).WithTimeout(settleTimeout).Should(And(HaveLen(1), Not(Equal(servers))))
		Consistently(func() []string { _, now := o.machines(); return now }).Should(Equal(workers))
		Expect(o.reconciled()).To(BeFalse())
	})
})
