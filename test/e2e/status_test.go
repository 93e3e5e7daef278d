package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/lab/control"
)

func (c *cluster) drover(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "../../bin/drover", append(args, "--namespace", c.key.Namespace)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+must(lab.Info(ctx)).Kubeconfig), GinkgoWriter
	return cmd
}

// expectStatus waits until one run of `drover status` matches every pattern.
func (c *cluster) expectStatus(patterns ...string) {
	GinkgoHelper()
	var matchers []OmegaMatcher
	for _, pattern := range patterns {
		matchers = append(matchers, MatchRegexp("(?m)"+pattern))
	}
	var text string
	Eventually(func() (string, error) {
		out, err := c.drover("status", c.key.Name).Output()
		text = string(out)
		return text, err
	}).Should(And(matchers...))
	AddReportEntry("drover status", "\n"+text, ReportEntryVisibilityFailureOrVerbose)
}

// blocker matches a blocker that has a duration.
func blocker(reason controlplanev1.WaitReason, what, until string) string {
	return `^  ` + string(reason) + ` \(.*\d[smh]\)\n    what: .*` + what + `.*\n    until: .*` + until
}

func row(server, cells string) string {
	return "^" + regexp.QuoteMeta(server) + " .* " + cells
}

// foretell returns the steps that `drover diff` expects of an edit.
func (c *cluster) foretell(change func(*controlPlane)) []string {
	GinkgoHelper()
	plane := must(c.readControlPlane())
	change(plane)
	plane.SetGroupVersionKind(controlplanev1.GroupVersion.WithKind("RKE2ControlPlane"))
	path := filepath.Join(GinkgoT().TempDir(), "new.json")
	Expect(os.WriteFile(path, must(json.Marshal(plane)), 0o600)).To(Succeed())

	cmd := c.drover("diff", "-f", path, "-o", "json")
	out, _ := cmd.Output()
	Expect(cmd.ProcessState.ExitCode()).To(Equal(1))
	var diff struct {
		ControlPlanes []struct{ Steps []struct{ Action string } }
	}
	Expect(json.Unmarshal(out, &diff)).To(Succeed())
	var actions []string
	for _, step := range diff.ControlPlanes[0].Steps {
		actions = append(actions, step.Action)
	}
	return actions
}

// steps lists what the control plane's Events say that it has done in the running spec.
func (c *cluster) steps() []string {
	var list eventsv1.EventList
	Expect(management.List(ctx, &list, client.InNamespace(c.key.Namespace))).To(Succeed())
	slices.SortFunc(list.Items, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	var actions []string
	for _, event := range list.Items {
		if event.Regarding.Kind == "RKE2ControlPlane" && event.EventTime.After(c.began) {
			actions = append(actions, event.Action)
		}
	}
	return actions
}

var _ = Describe("drover status", Ordered, ContinueOnFailure, Label("status"), func() {
	c := sharedCluster()

	It("explains a joiner that never arrives", func() {
		c.reach(1)
		c.trap(control.BeforeBoot)
		c.scale(3)
		joiner := c.awaitPaused(control.BeforeBoot)
		c.expectStatus(
			row(joiner, "Joining"), `Fault tolerance: 0 more servers can fail \(1 of 1 voter`,
			blocker(controlplanev1.WaitJoining, joiner+" has no etcd member", "it has joined"),
		)
		c.heal(joiner)
		c.settle()
		c.expectStatus(`has 3: 3 ready, 3 up to date`, `Ready +leader +0 +[\d.]+Mi +36\dd +yes$`, `1 more server can fail`, `nothing is held back`)
	})

	It("goes on seeing the servers and their quorum during a pause", Label("operations"), func() {
		c.reach(3)
		c.pause(true)
		c.expectStatus(`has 3: 3 ready, 3 up to date`, `1 more server can fail`, `^  Paused`)
		c.pause(false)
		c.settle()
	})

	It("explains a missing Secret", func() {
		servers := c.reach(3)
		c.edit(func(p *controlPlane) {
			p.Spec.Files = []bootstrapv1.File{{Path: "/etc/licence", ContentFrom: &bootstrapv1.FileSource{Secret: &bootstrapv1.KeyReference{Name: "licence", Key: "key"}}}}
		})
		c.expectStatus(
			row(servers[0], "no: spec.files$"),
			blocker(controlplanev1.WaitReferenceUnusable, `files\[0\].*Secret `+c.key.Namespace+"/licence does not exist", "you create"),
		)
		c.edit(func(p *controlPlane) { p.Spec.Files = nil })
		Expect(c.settle()).To(Equal(servers))
	})

	It("explains a deleted CA", func() {
		servers := c.reach(3)
		authority := &corev1.Secret{}
		Expect(management.Get(ctx, c.named(c.key.Name+"-ca"), authority)).To(Succeed())
		Expect(management.Delete(ctx, authority)).To(Succeed())
		c.expectStatus(blocker(controlplanev1.WaitSecretUnusable, "Secret "+authority.Name+" is missing", "you restore it"), `1 more server can fail`)

		authority.ResourceVersion, authority.UID = "", ""
		Expect(management.Create(ctx, authority)).To(Succeed())
		Expect(c.settle()).To(Equal(servers))
	})

	It("explains a dead etcd", func() {
		servers := c.reach(3)
		// One reading has only the leader's count of connections to go by, which is sure only of members that joined after it.
		dead := newest(c, servers)
		c.inject(dead, control.KillEtcd)
		c.expectStatus(
			row(dead, "NotReady +down"), `Fault tolerance: 0 more servers can fail \(2 of 3 voters healthy`,
			blocker(controlplanev1.WaitMemberUnhealthy, dead+" is down", "recovers"),
		)
		c.heal(dead)
		Expect(c.settle()).To(Equal(servers))
	})

	It("explains lost quorum", func() {
		servers := c.reach(3)
		c.inject(servers[0], control.KillEtcd)
		c.inject(servers[1], control.FreezeEtcd)
		c.expectStatus(
			`Fault tolerance: unknown, as no etcd member confirmed a quorum`, `^Could not see:`,
			blocker("(NoQuorum|ClusterUnreachable)", "quorum", "a majority"),
		)
		c.heal(servers[0])
		c.heal(servers[1])
		Expect(c.settle()).To(Equal(servers))
	})

	It("explains a drain that a budget holds, in a rollout whose steps diff foretold", func() {
		servers := c.reach(3)
		a, b := servers[0], servers[1]
		_, budget := c.runGuardedPod(a)
		c.makeLeader(a)
		after := c.machine(b).CreationTimestamp
		foretold := c.foretell(func(p *controlPlane) { p.Spec.Rollout.After = after })
		Expect(foretold).To(Equal([]string{"CreateMachine", "MoveLeader", "DeleteMachine", "RemoveMember", "ReleaseMachine"}))

		c.began = time.Now()
		c.rollOlderThan(b)
		c.awaitBlocker(a, controlplanev1.WaitDrain)
		c.expectStatus(
			row(a, "Draining +voter .* no: spec.rollout.after$"), `\(4 of 4 voters healthy`,
			blocker(controlplanev1.WaitDrain, a+" is being drained.*disruption budget "+budget.Name, "its pods are evicted"),
		)
		Expect(c.workload(b).Delete(ctx, budget)).To(Succeed())
		Expect(c.settle()).NotTo(ContainElement(a))
		Expect(c.steps()).To(Equal(foretold))
	})
})
