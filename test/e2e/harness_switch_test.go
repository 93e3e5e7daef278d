package e2e

import (
	"fmt"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/test/lab/control"
)

// This file holds what the specs share that change providers under running clusters. It asks only what every provider
// reports through Cluster API's contract.

func thisRelease() control.Providers {
	return control.Providers{Repository: must(filepath.Abs(releaseFolder))}
}

func kubectl(args ...string) string {
	GinkgoHelper()
	info := must(lab.Info(ctx))
	return run(filepath.Join(info.Tools, "kubectl"), append(args, "--kubeconfig", info.Kubeconfig)...)
}

// applyManifest tries again while the webhooks of a provider that has just been installed do not answer.
func applyManifest(path string) {
	GinkgoHelper()
	Eventually(func(Gomega) error {
		return InterceptGomegaFailure(func() { kubectl("apply", "-f", path) })
	}).Should(Succeed())
}

func inDefault(name string) *cluster {
	return &cluster{key: types.NamespacedName{Namespace: "default", Name: name}}
}

func (c *cluster) labelled(list client.ObjectList) {
	GinkgoHelper()
	Expect(management.List(ctx, list, client.InNamespace(c.key.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: c.key.Name})).To(Succeed())
}

func (c *cluster) anyControlPlane(g Gomega) *controlPlane {
	owner, plane := &clusterv1.Cluster{}, &controlPlane{}
	g.Expect(management.Get(ctx, c.key, owner)).To(Succeed())
	g.Expect(management.Get(ctx, c.named(owner.Spec.ControlPlaneRef.Name), plane)).To(Succeed())
	return plane
}

// awaitRest waits until the cluster has so many Machines, all ready and up to date.
func (c *cluster) awaitRest(servers, workers int) {
	GinkgoHelper()
	By(fmt.Sprintf("waiting for %s to rest at %d servers and %d workers", c.key.Name, servers, workers))
	Eventually(func(g Gomega) {
		plane := c.anyControlPlane(g)
		g.Expect(conditions.IsTrue(plane, clusterv1.PausedCondition)).To(BeFalse(), "paused")
		g.Expect(conditions.IsTrue(plane, clusterv1.RollingOutCondition)).To(BeFalse(), "rolling out")
		g.Expect(plane.Status.UpToDateReplicas).To(HaveValue(BeEquivalentTo(servers)), "servers that are up to date")
		g.Expect(c.servers()).To(HaveLen(servers))
		var machines clusterv1.MachineList
		c.labelled(&machines)
		g.Expect(machines.Items).To(HaveLen(servers+workers), "Machines")
		for i := range machines.Items {
			machine := &machines.Items[i]
			g.Expect(conditions.Get(machine, clusterv1.ReadyCondition)).To(HaveValue(HaveField("Status", BeEquivalentTo("True"))), machine.Name)
			g.Expect(machine.DeletionTimestamp).To(BeNil(), machine.Name)
		}
	}).WithTimeout(settleTimeout).WithPolling(time.Second).Should(Succeed())
}

// generations names the Machines, and the MachineSets and templates of which a rollout of workers would make new ones.
func (c *cluster) generations() []string {
	GinkgoHelper()
	var machines clusterv1.MachineList
	var sets clusterv1.MachineSetList
	var templates bootstrapv1.RKE2ConfigTemplateList
	c.labelled(&machines)
	c.labelled(&sets)
	c.labelled(&templates)
	var names []string
	for _, machine := range machines.Items {
		names = append(names, fmt.Sprint("Machine ", machine.Name, " deleted at ", machine.DeletionTimestamp))
	}
	for _, set := range sets.Items {
		names = append(names, "MachineSet "+set.Name)
	}
	for _, template := range templates.Items {
		names = append(names, "RKE2ConfigTemplate "+template.Name)
	}
	return names
}

// provokeTopology does what makes Cluster API compare a topology anew: a restart, and a GitOps tool's next apply.
func provokeTopology(manifests ...string) {
	GinkgoHelper()
	By("restarting Cluster API and applying the manifests again")
	Expect(lab.Manager(ctx, control.CoreProvider, control.RestartManager)).To(Succeed())
	for _, manifest := range manifests {
		applyManifest(manifest)
	}
}
