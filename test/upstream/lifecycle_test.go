package upstream

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
)

var _ = Describe("A cluster from a shipped template", func() {
	var (
		namespace *corev1.Namespace
		cluster   *clusterv1.Cluster
	)
	change := specConfig.GetIntervals("", "wait-control-plane")

	BeforeEach(func() {
		var stopWatching context.CancelFunc
		namespace, stopWatching = framework.SetupSpecNamespace(ctx, "lifecycle", proxy, artifacts, nil)
		cluster = &clusterv1.Cluster{}
		cluster.Namespace, cluster.Name = namespace.Name, namespace.Name
		DeferCleanup(func() {
			framework.DumpSpecResourcesAndCleanup(ctx, "lifecycle", proxy, site.ClusterctlConfig, artifacts, namespace, stopWatching,
				cluster, specConfig.GetIntervals, false)
		})
	})

	generate := func(flavor string, servers, workers int64) []byte {
		return clusterctl.ConfigCluster(ctx, clusterctl.ConfigClusterInput{
			LogFolder: filepath.Join(artifacts, "clusters"), ClusterctlConfigPath: site.ClusterctlConfig, KubeconfigPath: site.Kubeconfig,
			InfrastructureProvider: *infrastructure, Flavor: *infrastructure + flavor, Namespace: namespace.Name, ClusterName: cluster.Name,
			KubernetesVersion: blueprint.Version, ControlPlaneMachineCount: &servers, WorkerMachineCount: &workers,
		})
	}
	edit := func(object client.Object, mutate func()) {
		GinkgoHelper()
		before := client.MergeFrom(object.DeepCopyObject().(client.Object))
		mutate()
		Expect(proxy.GetClient().Patch(ctx, object, before)).To(Succeed())
	}
	awaitVersions := func(servers, workers []string) {
		GinkgoHelper()
		Eventually(func(g Gomega) {
			g.Expect(controlPlaneOf(cluster)).To(Satisfy(atRest))
			g.Expect(runningVersions(cluster, true)).To(Equal(servers))
			g.Expect(runningVersions(cluster, false)).To(Equal(workers))
		}, change...).Should(Succeed())
	}
	const old, next = blueprint.Version, blueprint.NextVersion

	It("shows a GitOps tool no drift, upgrades, shrinks and is deleted", Label("lifecycle"), func() {
		manifest := generate("", 2, 0)
		applyServerSide(manifest)
		awaitVersions([]string{old, old}, nil)
		generation := must(controlPlaneOf(cluster)).Generation
		applyServerSide(manifest)
		cp := must(controlPlaneOf(cluster))
		Expect(cp.Generation).To(Equal(generation))

		edit(cp, func() { cp.Spec.Version, cp.Spec.Replicas = next, new(int32(1)) })
		awaitVersions([]string{next}, nil)
		nodes := &corev1.NodeList{}
		Expect(proxy.GetWorkloadCluster(ctx, cluster.Namespace, cluster.Name).GetClient().List(ctx, nodes)).To(Succeed())
		Expect(nodes.Items).To(ConsistOf(HaveField("Status.NodeInfo.KubeletVersion", next)))
	})

	It("boots air-gapped, under the CIS profile", Label("lifecycle"), func() {
		applyServerSide(generate("-air-gapped-cis", 1, 1))
		awaitVersions([]string{old}, []string{old})
		Expect(controlPlaneOf(cluster)).To(HaveField("Spec.AgentConfig.AirGapped", true))
	})

	It("upgrades its servers before its workers when its topology changes", Label("lifecycle", "clusterclass"), func() {
		Eventually(proxy.CreateOrUpdate, "1m", "1s").WithArguments(ctx, generate("-topology", 1, 1)).Should(Succeed())
		awaitVersions([]string{old}, []string{old})
		Expect(controlPlaneOf(cluster)).To(HaveField("Spec.ServerConfig.CNI", controlplanev1.CNI("canal")))

		edit(cluster, func() { cluster.Spec.Topology.Version = next })
		Eventually(func(g Gomega) {
			// Workers are read first, so a new one beside an old server did exist beside it.
			workers, servers := must(machinesOf(cluster, false)), must(machinesOf(cluster, true))
			atNext := HaveField("Spec.Version", next)
			if upgrading, _ := ContainElement(atNext).Match(workers); upgrading {
				Expect(servers).To(HaveEach(atNext), "a worker was upgraded before the servers")
			}
			g.Expect(workers).To(ConsistOf(atNext))
		}, change...).Should(Succeed())
		awaitVersions([]string{next}, []string{next})
	})
})

// applyServerSide does not force, so it fails if a controller has taken over a field of the manifest.
func applyServerSide(manifest []byte) {
	GinkgoHelper()
	objects := must(yaml.ToUnstructured(manifest))
	for i := range objects {
		Expect(proxy.GetClient().Apply(ctx, client.ApplyConfigurationFromUnstructured(&objects[i]), client.FieldOwner("gitops"))).To(Succeed())
	}
}

func machinesOf(cluster *clusterv1.Cluster, servers bool) ([]clusterv1.Machine, error) {
	list := &clusterv1.MachineList{}
	err := proxy.GetClient().List(ctx, list, client.InNamespace(cluster.Namespace))
	var machines []clusterv1.Machine
	for i := range list.Items {
		if util.IsControlPlaneMachine(&list.Items[i]) == servers {
			machines = append(machines, list.Items[i])
		}
	}
	return machines, err
}

// runningVersions has what each server's or worker's kubelet reports, or "" for a Machine that has no Node.
func runningVersions(cluster *clusterv1.Cluster, servers bool) ([]string, error) {
	machines, err := machinesOf(cluster, servers)
	var versions []string
	for _, machine := range machines {
		version := ""
		if machine.Status.NodeInfo != nil {
			version = machine.Status.NodeInfo.KubeletVersion
		}
		versions = append(versions, version)
	}
	return versions, err
}
