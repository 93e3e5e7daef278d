package controller_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/cli"
	"github.com/drover-capi/drover/controlplane/internal/metrics"
	"github.com/drover-capi/drover/pkg/render"
)

func (o *operator) status(args ...string) string {
	GinkgoHelper()
	text, status := o.run(cli.Status(), args...)
	Expect(status).To(BeZero(), text)
	return text
}

// fleetRow is the table of a fleet that has only this cluster. All that other specs have left would share one API
// server with it, and use up the time that status allows for an answer.
func (o *operator) fleetRow() string {
	GinkgoHelper()
	update(o.site, o.cluster(), func(c *clusterv1.Cluster) { c.Labels = map[string]string{"fleet": o.namespace} })
	return o.status("-A", "-l", "fleet="+o.namespace)
}

func (o *operator) replaceKubeconfig(text []byte) {
	update(o.site, get(o.site, "prod-kubeconfig", &corev1.Secret{}), func(s *corev1.Secret) { s.Data["value"] = text })
}

var _ = Describe("drover status", Label("status"), func() {
	It("saves what it saw without secrets, and replays it to the same words", func(ctx SpecContext) {
		o := newOperator(ctx)
		Expect(o.status()).To(And(ContainSubstring("has 3: 3 ready, 3 up to date"), ContainSubstring("nothing is held back")))
		o.edit(func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "typo" })

		saved := filepath.Join(GinkgoT().TempDir(), "saved.json")
		live := o.status("prod", "--save", saved)
		Expect(live).To(And(MatchRegexp(`TemplateMissing \(up to \d+s\)`), ContainSubstring("no: spec.machineTemplate.spec.infrastructureRef")))
		Expect(o.status("--from", saved)).To(Equal(live))
		Expect(os.ReadFile(saved)).NotTo(Or(ContainSubstring("postgres"), ContainSubstring("BEGIN"), ContainSubstring("LS0tLS1")))

		Expect(o.fleetRow()).To(MatchRegexp(o.namespace + ` +prod +Trouble +v1.33.7\S+ +v1.33.7\S+ +3/3 +0 .* TemplateMissing`))
		Expect(o.status("-A")).To(ContainSubstring(o.namespace))
		text, status := o.run(cli.Status(), "staging")
		Expect(status).To(Equal(1))
		Expect(text).To(ContainSubstring(`is named "staging"`))
	})

	It("lists a fleet by its Clusters' labels, with trouble first, and fails on request", Label("operations"), func(ctx SpecContext) {
		well, troubled, other := newOperator(ctx, replicas(1)), newOperator(ctx, replicas(1)), newOperator(ctx, replicas(1))
		for _, o := range []*operator{well, troubled} {
			update(o.site, o.cluster(), func(c *clusterv1.Cluster) { c.Labels = map[string]string{"fleet": well.namespace} })
		}
		selector := "fleet=" + well.namespace
		Expect(well.status("-A", "-l", selector, "--fail-on", "change")).To(HaveSuffix("2 clusters: 2 Healthy. Ready: 2 of 2 servers, 0 of 0 workers.\n"))

		updateStatus(well.site, well.cluster(), func(c *clusterv1.Cluster) {
			c.Status.Workers = &clusterv1.WorkersStatus{DesiredReplicas: new(int32(5)), ReadyReplicas: new(int32(4))}
		})
		well.status("-A", "-l", selector, "--fail-on", "trouble")
		_, status := well.run(cli.Status(), "-A", "-l", selector, "--fail-on", "change")
		Expect(status).To(Equal(2))

		troubled.edit(func(cp *controlPlane) {
			cp.Spec.Version, cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = newVersion, "typo"
		})
		text, status := well.run(cli.Status(), "-A", "-l", selector, "--fail-on", "trouble")
		Expect(status).To(Equal(2))
		Expect(text).To(And(Not(ContainSubstring(other.namespace)), MatchRegexp(
			troubled.namespace+` +prod +Trouble +v1.33.7\S+ +v1.34.3.*\n`+well.namespace+` +prod +Progressing .* 4/5 .*\n\n2 clusters: 1 Trouble, 1 Progressing`)))
		_, status = well.run(cli.Status(), "-A", "-l", "fleet=typo", "--fail-on", "trouble")
		Expect(status).To(Equal(1))
	})

	It("agrees with the conditions about a server that runs an older image", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		updateStatus(o.site, o.machines()[0], func(m *clusterv1.Machine) {
			m.Status.NodeInfo = &corev1.NodeSystemInfo{KubeletVersion: "v1.33.6+rke2r1"}
		})
		Expect(o.settle().controlPlane().Status.UpToDateReplicas).To(HaveValue(BeZero()))
		Expect(o.status()).To(And(
			ContainSubstring("1 ready, 0 up to date"), ContainSubstring("no: its kubelet reports v1.33.6+rke2r1"),
			ContainSubstring("makes and upgrades no workers"),
		))
		Expect(o.fleetRow()).To(MatchRegexp(o.namespace + ` +prod +Trouble +v1.33.6\S+ +v1.33.7`))
	})

	It("shows a topology that Cluster API cannot apply", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		updateStatus(o.site, o.cluster(), func(c *clusterv1.Cluster) {
			conditions.Set(c, metav1.Condition{
				Type: clusterv1.ClusterTopologyReconciledCondition, Status: metav1.ConditionFalse,
				Reason: clusterv1.ClusterTopologyReconciledFailedReason, Message: "the webhook denied the request",
			})
		})
		text, status := o.run(cli.Status(), "--fail-on", "trouble")
		Expect(text).To(And(ContainSubstring("the webhook denied the request"), Not(ContainSubstring("nothing is held back"))))
		Expect(status).To(Equal(2))
	})

	It("still sees the servers of a paused cluster", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		update(o.site, o.cluster(), func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })
		o.settle()
		Expect(o.fleetRow()).To(MatchRegexp(o.namespace + ` +prod +Paused .* 1/1 `))
	})

	It("completes the names of clusters, Machines and namespaces", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		complete := func(command string, words ...string) string {
			var out strings.Builder
			root := &cobra.Command{}
			root.AddCommand(cli.Status(), cli.Logs())
			root.SetArgs(append([]string{cobra.ShellCompRequestCmd, command, "--kubeconfig", o.kubeconfig}, words...))
			root.SetOut(&out)
			Expect(root.ExecuteContext(ctx)).To(Succeed())
			return out.String()
		}
		Expect(complete("status", "-n", o.namespace, "p")).To(Equal("prod\n:4\n"))
		Expect(complete("status", "-n", o.namespace, "x")).To(Equal(":4\n"))
		Expect(complete("status", "-n", "")).To(ContainSubstring(o.namespace + "\n"))
		Expect(complete("status", "--context", "")).To(Equal("test\n:4\n"))
		Expect(complete("logs", "-n", o.namespace, "")).To(Equal(o.machineNames()[0] + "\n:4\n"))
	})

	It("shows a failed write, which only the controller knows of", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		update(o.site, o.controlPlane(), replicas(3))
		o.intercept = func(object client.Object, write func() error) error {
			if object.GetUID() == "" {
				return errors.New("over quota")
			}
			return write()
		}
		o.reconcile()
		Expect(o.status()).To(And(ContainSubstring("Next step: create a Machine"), ContainSubstring("StepFailed"), ContainSubstring("over quota")))
		Expect(o.controlPlane().Status.Blockers).To(ConsistOf(And(
			HaveField("Reason", controlplanev1.WaitStepFailed), HaveField("Action", "CreateMachine"), HaveField("What", ContainSubstring("over quota")),
		)))
	})

	It("notices a Secret that has changed since a server or a worker was rendered, for which the controller replaces nothing", Label("operations"), func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		name, spec := o.machineNames()[0], o.controlPlane().Spec
		node, err := render.Node(ctx, render.Input{Role: render.Joiner, JoinHost: "a", Version: oldVersion, Namespace: o.namespace, Server: spec.ServerConfig},
			render.FromAPI(env.Client))
		Expect(err).NotTo(HaveOccurred())
		sources, err := node.Sources()
		Expect(err).NotTo(HaveOccurred())
		data := &corev1.Secret{ObjectMeta: o.named(name), Data: map[string][]byte{render.DataKey: node.Data}}
		data.Annotations = map[string]string{render.SourcesAnnotation: sources}
		o.create(data)
		worker := &clusterv1.Machine{ObjectMeta: o.named("worker"), Spec: o.machines()[0].Spec}
		worker.Labels = map[string]string{clusterv1.ClusterNameLabel: "prod"}
		o.create(worker)
		updateStatus(o.site, o.cluster(), func(c *clusterv1.Cluster) { c.Status.Workers = &clusterv1.WorkersStatus{Replicas: new(int32(1))} })
		pooled := &clusterv1.Machine{ObjectMeta: o.named("pooled"), Spec: *worker.Spec.DeepCopy()}
		pooled.Labels, pooled.Spec.Bootstrap.DataSecretName = worker.Labels, new("")
		o.create(pooled)
		Expect(o.status()).NotTo(Or(ContainSubstring("Changed since"), ContainSubstring("pooled")))
		o.reconciler.Metrics = metrics.New()
		expectCounted := func(servers, workers int) {
			GinkgoHelper()
			o.ahead += time.Minute
			o.reconcile()
			text, err := testutil.CollectAndFormat(o.reconciler.Metrics, expfmt.TypeTextPlain, "drover_control_plane_machines_with_outdated_secrets")
			Expect(string(text), err).To(And(ContainSubstring(`role="server"} %d`, servers), ContainSubstring(`role="worker"} %d`, workers)))
		}
		expectCounted(0, 0)

		update(o.site, get(o.site, "datastore", &corev1.Secret{}), func(s *corev1.Secret) { s.Data["endpoint"] = []byte("postgres://127.0.0.2") })
		changed := ": Secret " + o.namespace + "/datastore"
		Expect(o.status()).To(And(ContainSubstring(name+changed), ContainSubstring("worker"+changed)))
		expectCounted(1, 1)
		Expect(env.Client.Delete(ctx, worker)).To(Succeed())
		By("counting on from memory, without reading the bootstrap data again")
		Expect(env.Client.Delete(ctx, data)).To(Succeed())
		expectCounted(1, 0)
		Expect(o.settle().machineNames()).To(ConsistOf(name))
	})

	It("gives up on a workload cluster that never answers, and says so", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		config := rest.CopyConfig(env.Config)
		config.Host = "https://" + silent.Addr().String()
		o.replaceKubeconfig(kubeconfigOf(config))
		Expect(o.status("--workload-timeout", "400ms")).To(And(
			ContainSubstring("ClusterUnreachable"), ContainSubstring(config.Host+" did not answer within 200ms"),
			ContainSubstring("it reaches what this command cannot"),
		))
	})

	DescribeTable("does not let a kubeconfig from a Secret use the operator's computer", func(ctx SpecContext, edit func(*clientcmdapi.AuthInfo), why string) {
		o := newOperator(ctx, replicas(1))
		o.replaceKubeconfig(kubeconfigOf(env.Config, edit))
		Expect(o.status()).To(ContainSubstring("cannot be used: it would " + why))
	},
		Entry("to run a plugin", func(u *clientcmdapi.AuthInfo) { u.Exec = &clientcmdapi.ExecConfig{Command: "no-such-plugin"} }, "run a credential plugin"),
		Entry("to read a token", func(u *clientcmdapi.AuthInfo) { u.TokenFile = file([]byte("token")) }, "read a local file"),
	)

	It("needs no right to write, and tells what it can without the right to read Secrets", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		o.edit(func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "typo" })
		groups := []string{"cluster.x-k8s.io", "bootstrap.cluster.x-k8s.io", "controlplane.cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io"}
		o.create(
			&rbacv1.Role{ObjectMeta: o.named("view"), Rules: []rbacv1.PolicyRule{{APIGroups: groups, Resources: []string{"*"}, Verbs: []string{"get", "list"}}}},
			&rbacv1.RoleBinding{ObjectMeta: o.named("view"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "viewer"}}},
		)
		Eventually(func() string { text, _ := o.run(cli.Status(), "--as", "viewer"); return text }).WithContext(ctx).Should(And(
			ContainSubstring("TemplateMissing"), ContainSubstring("you may not read them"), Not(ContainSubstring("SecretUnusable")),
		))
	}, SpecTimeout(time.Minute))

	It("watches, and gives a pipe each change", func(ctx SpecContext) {
		o := newOperator(ctx, replicas(1))
		out, done, cmd := gbytes.NewBuffer(), make(chan error), cli.Status()
		cmd.SetArgs([]string{"--kubeconfig", o.kubeconfig, "-n", o.namespace, "--watch"})
		cmd.SetOut(out)
		watching, stop := context.WithCancel(ctx)
		go func() { done <- cmd.ExecuteContext(watching) }()

		Eventually(ctx, out).Should(gbytes.Say("nothing is held back"))
		o.edit(func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "typo" })
		Eventually(ctx, out).Should(gbytes.Say("TemplateMissing"))
		stop()
		Eventually(ctx, done).Should(Receive(Succeed()))
		Expect(string(out.Contents())).NotTo(ContainSubstring("\x1b"))
	}, SpecTimeout(time.Minute))
})

var _ = Describe("A control plane's metrics", func() {
	It("follow each pass, and go with it", func(ctx SpecContext) {
		s, registry := newSite(ctx, replicas(1)), prometheus.NewPedanticRegistry()
		s.reconciler.Metrics = metrics.New()
		Expect(registry.Register(s.reconciler.Metrics)).To(Succeed())
		named := func(name string) OmegaMatcher { return HaveField("GetName()", "drover_control_plane_"+name) }

		s.settle().edit(func(cp *controlPlane) { cp.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "typo" })
		Expect(registry.Gather()).To(ContainElements(named("waiting_seconds"), named("outdated_machines"), named("step_duration_seconds")))
		Expect(env.Client.Delete(ctx, s.controlPlane())).To(Succeed())
		s.settle()
		Expect(registry.Gather()).To(ConsistOf(named("step_duration_seconds")))
	})
})
