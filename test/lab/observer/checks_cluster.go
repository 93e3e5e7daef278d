package observer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

func writesStayReadable(_ *world, m moment) string {
	if m.Kind != timeline.WriteLost {
		return ""
	}
	return "acknowledged writes cannot be read back"
}

func writesKeepFlowing(w *world, m moment) string {
	if m.Kind != timeline.WritesStalled || m.Lasted-w.outageDuring(span{m.At.Add(-m.Lasted), m.At}) <= stallDeadline {
		return ""
	}
	return fmt.Sprintf("writes paused for %s, which no fault accounts for", m.Lasted.Round(time.Millisecond))
}

func oneKubeSystem(w *world, m moment) string {
	if m.Kind != timeline.Identified {
		return ""
	}
	if others := w.machinesWhere(func(other *machine) bool { return other.uid != "" && other.uid != m.Detail }); len(others) > 0 {
		return fmt.Sprintf("%s and %s serve different clusters", m.Machine, others[0].name)
	}
	if !w.initialized.IsZero() && w.uid != "" && w.uid != m.Detail {
		return m.Machine + " serves another cluster than the one that was initialized"
	}
	return ""
}

func oneEtcdCluster(w *world, m moment) string {
	if m.Kind != timeline.Viewed || m.View.ClusterID == 0 || w.clusterID == 0 || m.View.ClusterID == w.clusterID {
		return ""
	}
	return fmt.Sprintf("%s is in etcd cluster %x, not %x", m.Machine, m.View.ClusterID, w.clusterID)
}

func oneFounder(w *world, m moment) string {
	if m.Kind != timeline.Configured || !m.Host.Founder || w.machine(m.Machine).restored {
		return ""
	}
	if !w.initialized.IsZero() && w.machine(m.Machine).created.After(w.initialized) {
		return m.Machine + " was created after initialization, yet can found a cluster"
	}
	if others := w.machinesWhere(func(other *machine) bool { return other.name != m.Machine && other.exists() && other.host.Founder }); len(others) > 0 {
		return fmt.Sprintf("both %s and %s can found a cluster", others[0].name, m.Machine)
	}
	return ""
}

// atRest says whether nothing has moved for a while, and no fault keeps the provider from tidying up.
func (w *world) atRest() bool {
	servers := w.servers()
	moving := func(m *machine) bool { return m.deleting() || m.Node == "" || w.hasFault(m) && w.voterOf(m) == nil }
	sound := func(m *machine) bool { return !w.hasFault(m) }
	hindered := w.faulty() && (w.lacksQuorum() || w.disrupted() || w.split() || !slices.ContainsFunc(servers, sound))
	return inService(w) && w.now.Sub(w.stirred) > deadline && !hindered && !slices.ContainsFunc(servers, moving)
}

func pairedOffAtRest(w *world, _ moment) string {
	if !w.atRest() {
		return ""
	}
	servers := w.servers()
	if learners := w.learners(); len(learners) > 0 {
		return fmt.Sprintf("%s is left over at rest", learners[0])
	}
	for _, voter := range w.voters() {
		if !slices.Contains(servers, voter.owner) || w.voterOf(voter.owner) != voter {
			return fmt.Sprintf("voter %s has no Machine at rest", voter)
		}
	}
	for _, server := range servers {
		// A cluster with an external datastore has no members at all.
		if !w.nodes[server.Node] || len(w.members) > 0 && w.voterOf(server) == nil {
			return server.name + " lacks its voter or its Node at rest"
		}
	}
	for _, node := range slices.Sorted(maps.Keys(w.nodes)) {
		if w.nodes[node] && len(w.machinesWhere(func(m *machine) bool { return m.exists() && m.Node == node })) == 0 {
			return fmt.Sprintf("Node %s has no Machine at rest", node)
		}
	}
	return ""
}

var memberSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)

func startsOnFreeIdentity(w *world, m moment) string {
	if m.Kind != timeline.Configured || !m.Host.Server || w.initialized.IsZero() {
		return ""
	}
	for _, old := range w.membersWhere(func(old *member) bool { return old.owner != w.machine(m.Machine) }) {
		if old.Address == m.Host.Address || old.Name != "" && memberSuffix.ReplaceAllString(old.Name, "") == m.Host.Node {
			return fmt.Sprintf("%s started on the name or address that %s still holds", m.Machine, old)
		}
	}
	return ""
}

func secretsStay(w *world, m moment) string {
	if m.Kind != timeline.SecretChanged || w.initialized.IsZero() {
		return ""
	}
	switch s, digest := w.secret(m.Secret.Name), m.Secret.Digest; {
	case digest == "" && w.teardown.IsZero() && !w.recent(s.deletedByUser):
		return fmt.Sprintf("Secret %s was deleted, and not by a user", m.Secret.Name)
	case digest != "" && s.digest != "" && digest != s.digest && !w.recent(s.writtenByUser):
		return fmt.Sprintf("Secret %s was changed, and not by a user", m.Secret.Name)
	}
	return ""
}

func replacedForAReason(w *world, m moment) string {
	if m.Kind != timeline.MachineChanged || !m.MachineState.Server || m.MachineState.Stage == "" || !w.teardown.IsZero() || w.restoring {
		return ""
	}
	victim := w.machine(m.Machine)
	staying := slices.DeleteFunc(w.servers(), (*machine).deleting)
	surplus := w.replicasLowered.After(victim.created) && len(staying) > w.goal.Replicas
	if victim.deleting() || surplus || w.replaceable(victim) || m.MachineState.Unhealthy || m.MachineState.CertificatesExpiring {
		return ""
	}
	return m.Machine + " was deleted, though nothing asked for that"
}

func staysOnceReached(w *world, m moment) string {
	if !w.createsServer(m) || !w.reached() || slices.ContainsFunc(w.servers(), w.replaceable) {
		return ""
	}
	return m.Machine + " was created, though the spec had been reached"
}
