package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/test/blueprint"
	labv1 "github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/control"
)

// Four clusters go through the same life side by side. Every write of both managers to three of them is disturbed,
// each cluster in its own way, so one run covers every point between two writes.
var _ = Describe("The crash sweep", Label("sweep"), Serial, Ordered, func() {
	paused := func(b *blueprint.Blueprint) { b.Cluster.Spec.Paused = new(true) }
	undisturbed, killed, refused, unanswered := sharedCluster(paused), sharedCluster(paused), sharedCluster(paused), sharedCluster(paused)
	all := []*cluster{undisturbed, killed, refused, unanswered}

	phase := func(name string, begin func(*cluster)) {
		By(name)
		before := disturbances()
		for _, c := range all {
			begin(c)
		}
		for _, c := range all {
			c.settle()
		}
		for _, c := range all[1:] {
			Eventually(c.remains).Should(Equal(undisturbed.remains()), "after %s of %s", name, c.key.Name)
		}
		Expect(disturbances()).To(BeNumerically(">", before))
		AddReportEntry(name, fmt.Sprintf("%d writes disturbed", disturbances()-before))
	}

	It("ends as an undisturbed run does, whether the manager dies after each write, or each fails, or each only seems to", func() {
		for _, c := range all {
			c.start(3)
		}
		for _, provider := range []string{control.ControlPlaneProvider, control.BootstrapProvider} {
			interfere(provider, control.Interference{
				KillAfterWritesIn: killed.key.Namespace, RefuseWritesIn: refused.key.Namespace, LoseRepliesIn: unanswered.key.Namespace,
			})
		}

		phase("a create", func(c *cluster) {
			Expect(edit(c.key, &clusterv1.Cluster{}, func(cl *clusterv1.Cluster) { cl.Spec.Paused = nil })).To(Succeed())
		})
		phase("a rollout", func(c *cluster) { c.rollOlderThan(c.servers()[1]) })
		phase("a remediation", func(c *cluster) {
			patient := c.servers()[0]
			c.markUnhealthy(patient)
			Eventually(c.staying).ShouldNot(ContainElement(patient))
		})
		phase("a scale-down", func(c *cluster) { c.scale(1) })
	})
})

func disturbances() (total int) {
	for _, manager := range must(lab.Info(ctx)).Managers {
		total += manager.Disturbed
	}
	return total
}

// remains describes all that the managers have left of a cluster, without the names that are random.
func (c *cluster) remains() []string {
	GinkgoHelper()
	_, created := c.census()
	found := []string{fmt.Sprintf("%d Machines created", created)}
	found = append(found, slices.Sorted(maps.Keys(must(c.readControlPlane()).Annotations))...)

	anonymous := []string{}
	for i, server := range c.servers() {
		anonymous = append(anonymous, server, fmt.Sprint("server ", i))
	}
	rename := strings.NewReplacer(append(anonymous, c.key.Name, "cluster")...)
	for _, list := range []client.ObjectList{
		&clusterv1.MachineList{}, &bootstrapv1.RKE2ConfigList{}, &labv1.LabMachineList{}, &corev1.SecretList{}, &corev1.ConfigMapList{},
	} {
		Expect(management.List(ctx, list, client.InNamespace(c.key.Namespace))).To(Succeed())
		Expect(meta.EachListItem(list, func(item runtime.Object) error {
			object, _ := item.(metav1.Object)
			found = append(found, fmt.Sprintf("%T %s %v", item, rename.Replace(object.GetName()), slices.Sorted(maps.Keys(object.GetAnnotations()))))
			return nil
		})).To(Succeed())
	}
	slices.Sort(found)
	return found
}
