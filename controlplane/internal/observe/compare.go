package observe

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/controlplane/internal/objects"
)

// comparison is how one server differs from the spec.
type comparison struct {
	differences, conflicts []string
}

// compare gives a comparison for each server, in order.
func compare(inv *objects.Inventory) []comparison {
	compared := make([]comparison, len(inv.Servers))
	for i, server := range inv.Servers {
		compared[i].differences = objects.Differences(inv.ControlPlane, server)
		if inv.Cluster != nil {
			compared[i].conflicts = objects.Conflicts(inv, server)
		}
	}
	return compared
}

// comparisons spares a control plane at rest from being compared with its spec at every poll of its etcd.
type comparisons struct {
	// last maps a control plane's name to its lastCompared.
	last sync.Map
}

type lastCompared struct {
	versions []string
	servers  []comparison
}

// of compares anew after a live read, so that no step rests on what was remembered.
func (c *comparisons) of(key types.NamespacedName, inv *objects.Inventory, freshness Freshness) []comparison {
	versions := inv.Versions()
	if last, ok := c.last.Load(key); ok && freshness == FromCache && slices.Equal(last.(lastCompared).versions, versions) {
		return last.(lastCompared).servers
	}
	servers := compare(inv)
	c.last.Store(key, lastCompared{versions, servers})
	return servers
}

func (c *comparisons) forget(key types.NamespacedName) {
	c.last.Delete(key)
}
