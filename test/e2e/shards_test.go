package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

// The lab runs one manager of each kind, so the two shards take turns, while the other's cluster has work to do.
var _ = Describe("Shards", Ordered, Label("shards"), func() {
	BeforeAll(func() { useOwnLab("shards", control.Providers{}) })

	It("never touch each other's clusters, whether parted by --watch-filter or by --namespace", func() {
		labelled, apart := &cluster{key: types.NamespacedName{Namespace: "labelled", Name: "a"}}, &cluster{key: types.NamespacedName{Namespace: "apart", Name: "b"}}
		settled := func(c *cluster) {
			Eventually(blueprint.Settled).WithArguments(ctx, management, c.key).WithTimeout(settleTimeout).Should(Succeed())
		}
		Expect(lab.SetFlags(ctx, "--watch-filter=a")).To(Succeed())
		apart.start(1, simulated)
		labelled.start(1, simulated, func(b *blueprint.Blueprint) {
			b.Cluster.Labels = map[string]string{clusterv1.WatchLabel: "a"}
			b.ControlPlane.Labels = b.Cluster.Labels
		})
		settled(labelled)
		written := providerWrites()
		Expect(written).To(And(Not(BeEmpty()), HaveEach(labelled.key.Namespace)))

		Expect(lab.SetFlags(ctx, "--namespace="+apart.key.Namespace)).To(Succeed())
		before := len(providerWrites())
		labelled.upgrade()
		settled(apart)
		Expect(providerWrites()[before:]).To(And(Not(BeEmpty()), HaveEach(apart.key.Namespace)))
	})
})

func simulated(b *blueprint.Blueprint) { b.LabCluster.Spec.Simulated = true }

// providerWrites gives the namespace of each write that the managers have made outside their own.
func providerWrites() (namespaces []string) {
	for line := range bytes.Lines(must(os.ReadFile(must(lab.Info(ctx)).AuditLog))) {
		var e auditv1.Event
		if json.Unmarshal(line, &e) != nil || !strings.HasPrefix(e.User.Username, "system:serviceaccount:rke2-") || slices.Contains([]string{"get", "list"}, e.Verb) {
			continue
		}
		if namespace := e.ObjectRef.Namespace; namespace != "" && !strings.HasPrefix(namespace, "rke2-") {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
