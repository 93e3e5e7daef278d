package observe

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/objects"
)

func TestAComparisonIsKeptOnlyWhileNothingChanges(t *testing.T) {
	key := types.NamespacedName{Name: "plane"}
	changed := func(pick func(*objects.Inventory) metav1.Object) func(*comparisons, *objects.Inventory) {
		return func(_ *comparisons, inv *objects.Inventory) { pick(inv).SetResourceVersion("2") }
	}
	nothing := func(*comparisons, *objects.Inventory) {}
	for name, tc := range map[string]struct {
		then      func(*comparisons, *objects.Inventory)
		freshness Freshness
		kept      bool
	}{
		"at rest":            {then: nothing, kept: true},
		"a live read":        {then: nothing, freshness: Live},
		"forgotten":          {then: func(c *comparisons, _ *objects.Inventory) { c.forget(key) }},
		"the control plane":  {then: changed(func(i *objects.Inventory) metav1.Object { return i.ControlPlane })},
		"the Cluster":        {then: changed(func(i *objects.Inventory) metav1.Object { return i.Cluster })},
		"the Machine":        {then: changed(func(i *objects.Inventory) metav1.Object { return i.Servers[0].Machine })},
		"its config":         {then: changed(func(i *objects.Inventory) metav1.Object { return i.Servers[0].Config })},
		"its infrastructure": {then: changed(func(i *objects.Inventory) metav1.Object { return i.Servers[0].Infrastructure })},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			inv := &objects.Inventory{
				ControlPlane: &controlplanev1.RKE2ControlPlane{}, Cluster: &clusterv1.Cluster{},
				Servers: []*objects.Server{{Machine: &clusterv1.Machine{}, Config: &bootstrapv1.RKE2Config{}, Infrastructure: &metav1.PartialObjectMetadata{}}},
			}
			inv.ControlPlane.Spec.Version, inv.Servers[0].Machine.Spec.Version = "v1.33.6+rke2r1", "v1.33.6+rke2r1"
			var memory comparisons
			g.Expect(memory.of(key, inv, FromCache)[0].differences).To(BeEmpty())

			// No API server would leave the version as it was, so only a new comparison can find this.
			inv.ControlPlane.Spec.Version = "v1.34.3+rke2r1"
			tc.then(&memory, inv)
			want := Equal([]string{"spec.version"})
			if tc.kept {
				want = BeEmpty()
			}
			g.Expect(memory.of(key, inv, tc.freshness)[0].differences).To(want)
		})
	}
}
