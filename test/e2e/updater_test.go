package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

const (
	rke2Config     = "/etc/rancher/rke2/config.yaml"
	rke2Registries = "/etc/rancher/rke2/registries.yaml"
	laterRevision  = "v1.34.3+rke2r2"
)

// neverStarts is an option with which RKE2 exits at once.
var neverStarts = map[string]apiextensionsv1.JSON{"cloud-provider-config": {Raw: []byte(`"/etc/nothing"`)}}

// installUpdater has the next lab start with the updater.
func installUpdater(image string) {
	GinkgoT().Setenv("EXP_RUNTIME_SDK", "true")
	GinkgoT().Setenv("EXP_IN_PLACE_UPDATES", "true")
	GinkgoT().Setenv("DROVER_UPDATER_IMAGE", image)
}

// acceptAPIPause declares what the restart of a cluster's only server breaks. It excuses no lost write.
func (c *cluster) acceptAPIPause() {
	c.provoke("quorum", "left 0 of 1 voters live")
	c.provoke("data", "writes paused")
}

func withUpdater(policy controlplanev1.InPlacePolicy) option {
	return func(b *blueprint.Blueprint) {
		b.ControlPlane.Spec.Maintenance.InPlace = controlplanev1.InPlace{
			Policy: policy, HealthTimeoutSeconds: 60, ArtifactURL: control.ReleasesURL,
		}
		// A host waits for two heartbeats, which come five times in this period.
		b.LabCluster.Spec.RKE2.NodeMonitorGracePeriod = &metav1.Duration{Duration: 25 * time.Second}
	}
}

func withLogin(b *blueprint.Blueprint) {
	b.Extra = append(b.Extra, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Cluster.Namespace, Name: "login"},
		StringData: map[string]string{"username": "site", "password": "first-password"},
	})
	b.ControlPlane.Spec.PrivateRegistriesConfig.Configs = map[string]bootstrapv1.RegistryConfig{
		"registry.example": {AuthSecret: corev1.ObjectReference{Name: "login"}},
	}
}

func withOneWorker(b *blueprint.Blueprint) {
	b.AddWorkers(1).Spec.Rollout.Strategy = blueprint.NoSpareWorker()
}

var _ = Describe("With the updater", Ordered, ContinueOnFailure, Label("updater"), func() {
	BeforeAll(func() {
		if *image != "" {
			Skip("it needs the quick lab")
		}
		installUpdater(control.ProgramImage + must(filepath.Abs("../../bin/drover")))
		useOwnLab("updater", control.Providers{})
	})

	Context("three servers and a worker, without a spare host,", func() {
		c := sharedCluster(withUpdater(controlplanev1.PreferInPlace), withOneWorker, onHosts("a", "b", "c", "d"))

		It("take a version and an argument, each after its drain, though the manager is killed after each write", func() {
			servers := c.reach(3)
			worker := c.awaitWorker(blueprint.Version)
			pod, budget := c.runGuardedPod(servers[0])
			workload := c.workload(servers[1])
			// A pod that nothing would make again is not evicted.
			Expect(workload.Patch(ctx, pod, client.RawPatch("application/merge-patch+json",
				[]byte(`{"metadata":{"ownerReferences":[{"apiVersion":"policy/v1","kind":"PodDisruptionBudget","controller":true,"name":"`+
					budget.Name+`","uid":"`+string(budget.UID)+`"}]}}`)))).To(Succeed())

			c.edit(func(p *controlPlane) {
				p.Spec.Version = blueprint.NextVersion
				p.Spec.AgentConfig.Kubelet = &bootstrapv1.ComponentConfig{ExtraArgs: []string{"max-pods=200"}}
				p.Spec.ServerConfig.TLSSan = []string{"api.example"}
			})
			c.changeWorkers(blueprint.NextVersion, "second", bootstrapv1.AgentConfig{
				Kubelet: &bootstrapv1.ComponentConfig{ExtraArgs: []string{"max-pods=200"}},
			})
			c.expectStatus(
				row(servers[2], `Ready.*spec.version.*\(in place\)`),
				blocker(controlplanev1.WaitUpdate, servers[0]+".*being drained.*"+pod.Name+".*disruption budget", "it has been updated"),
			)
			Expect(c.host(servers[0]).Version).To(Equal(blueprint.Version))
			Eventually(c.updateMessage).WithArguments(worker).Should(ContainSubstring("the servers must be at"))

			starts := controlPlaneManager().Starts
			interfere(control.ControlPlaneProvider, control.Interference{KillAfterWritesIn: c.key.Namespace})
			Expect(workload.Delete(ctx, budget)).To(Succeed())
			Eventually(c.machine).WithArguments(servers[0]).WithTimeout(settleTimeout).Should(HaveField("Spec.Version", blueprint.NextVersion))
			Expect(lab.Interfere(ctx, control.ControlPlaneProvider, control.Interference{})).To(Succeed())
			Expect(controlPlaneManager().Starts).To(BeNumerically(">=", starts+5), "the rest of an update takes five writes")

			Expect(c.settle()).To(Equal(servers))
			Expect(c.awaitWorker(blueprint.NextVersion)).To(Equal(worker))
			for _, name := range append(servers, worker) {
				Expect(c.host(name).Version).To(Equal(blueprint.NextVersion))
				Expect(c.onDisk(name, rke2Config)).To(And(ContainSubstring("max-pods=200"), ContainSubstring("token: ")))
				Expect(c.restarts(name)).To(Equal(1), "restarts of %s", name)
			}
			Expect(c.onDisk(servers[2], rke2Config)).To(And(ContainSubstring("api.example"), ContainSubstring("server: ")))
			c.expectNoTraces(servers[0])
		})

		It("have a worker undo a bad change, and take the next", func() {
			c.reach(3)
			version := c.machine(c.servers()[0]).Spec.Version
			worker := c.awaitWorker(version)
			c.edit(func(p *controlPlane) { p.Spec.Maintenance.InPlace.HealthTimeoutSeconds = 30 })
			before := c.onDisk(worker, rke2Config)
			c.changeWorkers(version, "bad", bootstrapv1.AgentConfig{ExtraConfig: neverStarts})
			Eventually(c.updateMessage).WithArguments(worker).WithTimeout(settleTimeout).Should(MatchRegexp("it failed.*went back"))
			Expect(c.onDisk(worker, rke2Config)).To(Equal(before))

			c.changeWorkers(version, "good", bootstrapv1.AgentConfig{Kubelet: &bootstrapv1.ComponentConfig{ExtraArgs: []string{"v=2"}}})
			Eventually(c.onDisk).WithArguments(worker, rke2Config).WithTimeout(settleTimeout).Should(ContainSubstring("v=2"))
			Expect(c.awaitWorker(version)).To(Equal(worker))
			Expect(c.onDisk(worker, rke2Config)).NotTo(Or(ContainSubstring("max-pods"), ContainSubstring("cloud-provider-config")))
		})

		It("have a server replaced for a new command, with an Event that says why", func() {
			servers := c.reach(3)
			c.setMaxSurge(0)
			c.edit(func(p *controlPlane) { p.Spec.PreRKE2Commands = []string{"true"} })
			Eventually(func() ([]eventsv1.Event, error) {
				var events eventsv1.EventList
				err := management.List(ctx, &events, client.InNamespace(c.key.Namespace))
				return events.Items, err
			}).Should(ContainElement(HaveField("Note", MatchRegexp("delete Machine "+servers[0]+".*only at a host's first boot"))))
		})
	})

	Context("a cluster of one host", func() {
		c := sharedCluster(withUpdater(controlplanev1.RequireInPlace), withLogin, onHosts("solo"))

		It("waits until its spec accepts the pause, and is then upgraded, though it reboots as RKE2 restarts", func() {
			server := c.reach(1)[0]
			c.upgrade()
			c.expectStatus(blocker(controlplanev1.WaitNeedsNewHost, server+".*allowAPIPause", "you change the spec"))
			c.acceptAPIPause()
			c.edit(func(p *controlPlane) { p.Spec.Maintenance.InPlace.AllowAPIPause = new(true) })
			Eventually(c.restarts).WithArguments(server).WithTimeout(settleTimeout).WithPolling(100 * time.Millisecond).Should(Equal(1))
			c.inject(server, control.Reboot)
			Expect(c.settle()).To(ConsistOf(server))
			Expect(c.host(server).Version).To(Equal(blueprint.NextVersion))

			By("taking a changed Secret when a rollout is asked for")
			Expect(edit(c.named("login"), &corev1.Secret{}, func(s *corev1.Secret) { s.Data["password"] = []byte("second-password") })).To(Succeed())
			c.expectStatus("Secret " + c.key.Namespace + "/login")
			Expect(c.drover("rollout", "restart", c.key.Name).Run()).To(Succeed())
			Eventually(c.onDisk).WithArguments(server, rke2Registries).WithTimeout(settleTimeout).Should(ContainSubstring("second-password"))
			Expect(c.settle()).To(ConsistOf(server))
			Expect(c.drover("status", c.key.Name).Output()).NotTo(ContainSubstring("/login"))
			c.expectNoTraces(server)

			By("undoing an update with which RKE2 does not start")
			before := c.onDisk(server, rke2Config)
			c.edit(func(p *controlPlane) {
				p.Spec.Version, p.Spec.ServerConfig.ExtraConfig = laterRevision, neverStarts
				p.Spec.Maintenance.InPlace.HealthTimeoutSeconds = 30
			})
			Eventually(c.condition).WithArguments(controlplanev1.WaitingCondition).WithTimeout(settleTimeout).Should(And(
				HaveField("Reason", string(controlplanev1.WaitUpdateFailed)), HaveField("Message", MatchRegexp("has not started.*went back"))))
			Expect(c.onDisk(server, rke2Config)).To(Equal(before))
			Expect(c.host(server).Version).To(Equal(blueprint.NextVersion))
			Expect(c.machine(server).Spec.Version).To(Equal(blueprint.NextVersion))
			restarts := c.restarts(server)
			c.edit(func(p *controlPlane) { p.Spec.Version, p.Spec.ServerConfig.ExtraConfig = blueprint.NextVersion, nil })
			Expect(c.settle()).To(ConsistOf(server))
			Expect(c.restarts(server)).To(Equal(restarts))
			c.expectNoTraces(server)

			By("declining an installation that it cannot update")
			root := c.host(server).Root
			Expect(os.MkdirAll(filepath.Join(root, "usr/bin"), 0o750)).To(Succeed())
			Expect(os.Rename(filepath.Join(root, "usr/local/bin/rke2"), filepath.Join(root, "usr/bin/rke2"))).To(Succeed())
			c.edit(func(p *controlPlane) { p.Spec.Version = laterRevision })
			c.expectStatus(blocker(controlplanev1.WaitNeedsNewHost, "installed as a package", "you change the spec"))
			Expect(c.restarts(server)).To(Equal(restarts))
		})
	})
})

func (c *cluster) onDisk(machine, path string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(filepath.Join(c.host(machine).Root, path))))
}

func (c *cluster) restarts(machine string) int {
	GinkgoHelper()
	return len(slices.DeleteFunc(c.events(), func(e timeline.Event) bool {
		return e.Kind != timeline.ProcessStopped || e.Process != timeline.Kubelet || e.Machine != machine
	}))
}

func (c *cluster) updateMessage(machine string) string {
	return conditions.GetMessage(c.machine(machine), clusterv1.MachineUpdatingCondition)
}

func (c *cluster) changeWorkers(version, template string, agent bootstrapv1.AgentConfig) {
	GinkgoHelper()
	Expect(onceAdmitted(func() error { return blueprint.ChangeWorkers(ctx, management, c.key, version, template, agent) })).To(Succeed())
}

// awaitWorker returns the only worker once it is at rest at a version.
func (c *cluster) awaitWorker(version string) (name string) {
	GinkgoHelper()
	Eventually(func() (err error) {
		name, err = blueprint.SettledWorker(ctx, management, c.key, version)
		return err
	}).WithTimeout(settleTimeout).WithPolling(time.Second).Should(Succeed())
	return name
}

// expectNoTraces requires that the updater has left no pod, Secret or cordon, and on a server no file but its record.
func (c *cluster) expectNoTraces(server string) {
	GinkgoHelper()
	Eventually(blueprint.NoTracesOfUpdates).WithArguments(ctx, c.workload(server)).Should(Succeed())
	root := c.host(server).Root
	Eventually(os.ReadDir).WithArguments(filepath.Join(root, "var/lib/rancher/drover")).Should(ConsistOf(HaveField("Name()", "update.json")))
	Expect(filepath.Glob(filepath.Join(root, "etc/rancher/rke2/.*drover*"))).To(BeEmpty())
}
