package observer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// world is what the timeline says of the cluster at one instant.
type world struct {
	now      time.Time
	machines map[string]*machine
	nodes    map[string]bool

	clusterID uint64
	members   map[uint64]*member
	// left holds the members that have been removed. etcd never uses an ID twice.
	left map[uint64]*member
	// removers holds who announced the removal of a member.
	removers map[uint64]timeline.Actor

	goal timeline.ControlPlaneState
	// initialized is when the cluster started. Until then, there is no data to protect.
	initialized, teardown, templateChanged, replicasLowered time.Time
	gone                                                    bool
	// rollout is set from a change of template at full strength, until anything disturbs it.
	rollout bool
	// restoring lasts from the first deletion for a restore until a server that runs from the snapshot has its Node.
	// restoreServed is its request.
	restoring     bool
	restoreServed string
	restoredBy    *machine
	// uid is that of kube-system in the cluster that was initialized.
	uid     string
	secrets map[string]*secret

	faults []*fault
	// outages are the times, in order, at which faults kept the cluster from taking writes.
	outages []span
	// backends holds the addresses to which the endpoint sends.
	backends map[string]bool
	// stirred is when a Machine, the goal or a fault last changed, or a user last acted.
	stirred time.Time
	// owedSince is when the provider could begin the work that is still to do.
	owedSince time.Time
	// explained is when a condition last named a blocker.
	explained time.Time
	// justified is when the spec was last reached or changed, or a blocker last had a real cause.
	justified time.Time
}

// machine is a Machine together with its host.
type machine struct {
	timeline.MachineState
	name          string
	created       time.Time
	deletedByUser bool
	released      bool
	hasVoted      bool
	restored      bool
	// staged is when it reached its Stage, and reportedTruly when status last did not misreport its member.
	staged, reportedTruly time.Time

	host        timeline.Host
	on          bool
	etcdRunning bool
	uid         string
	view        timeline.View
	hasAnswered bool
	// list is the latest member list that the running etcd gave.
	list []timeline.Member
	// led is when its view last had a leader, and lived when it was last live.
	led, lived time.Time
}

type member struct {
	timeline.Member
	owner *machine
}

type secret struct {
	// digest is the content that is to stay.
	digest                       string
	writtenByUser, deletedByUser time.Time
}

func (m *machine) exists() bool    { return !m.created.IsZero() && m.Stage != timeline.Gone }
func (m *machine) deleting() bool  { return m.Stage != "" }
func (m *machine) hasBooted() bool { return m.host.Address != "" }

func (w *world) machine(name string) *machine {
	if w.machines[name] == nil {
		w.machines[name] = &machine{name: name, reportedTruly: w.now}
	}
	return w.machines[name]
}

func (w *world) secret(name string) *secret {
	if w.secrets[name] == nil {
		w.secrets[name] = &secret{}
	}
	return w.secrets[name]
}

func (w *world) machinesWhere(keep func(*machine) bool) []*machine {
	found := slices.DeleteFunc(slices.Collect(maps.Values(w.machines)), func(m *machine) bool { return !keep(m) })
	slices.SortFunc(found, func(a, b *machine) int { return strings.Compare(a.name, b.name) })
	return found
}

func (w *world) membersWhere(keep func(*member) bool) []*member {
	var found []*member
	for _, id := range slices.Sorted(maps.Keys(w.members)) {
		if keep(w.members[id]) {
			found = append(found, w.members[id])
		}
	}
	return found
}

// servers returns the control-plane Machines, deleting ones included.
func (w *world) servers() []*machine {
	return w.machinesWhere(func(m *machine) bool { return m.Server && m.exists() })
}

func (w *world) voters() []*member {
	return w.membersWhere(func(m *member) bool { return !m.Learner })
}

func (w *world) learners() []*member {
	return w.membersWhere(func(m *member) bool { return m.Learner })
}

func (w *world) voterOf(owner *machine) *member {
	for _, voter := range w.voters() {
		if voter.owner == owner {
			return voter
		}
	}
	return nil
}

// dead says whether a member is stopped, or cut off from the other voters.
func (w *world) dead(m *member) bool {
	return m.owner == nil || !m.owner.etcdRunning || w.severed(m.owner) && len(w.voters()) > 1
}

// live means running and connected to the leader.
func (w *world) live(m *member) bool {
	owner := m.owner
	switch {
	case owner == nil || !owner.etcdRunning || w.severed(owner):
		return false
	case !owner.hasAnswered:
		// A joiner follows the leader, and may vote, for seconds before it serves its first client.
		return true
	default:
		return owner.view.Self == m.ID && w.now.Sub(owner.led) <= handover
	}
}

// leavesLive says whether a member was live when its removal committed. A removed member stops by itself,
// often before any survivor's view shows why.
func (w *world) leavesLive(m *member) bool {
	return !m.Learner && m.owner != nil && !w.severed(m.owner) && w.now.Sub(m.owner.lived) <= probeRound
}

func (w *world) countLive(members []*member) int {
	count := 0
	for _, m := range members {
		if w.live(m) {
			count++
		}
	}
	return count
}

func (w *world) hasQuorum() bool {
	return w.countLive(w.voters()) >= majority(len(w.voters()))
}

// lacksQuorum is false of a cluster with an external datastore, which has no members.
func (w *world) lacksQuorum() bool { return len(w.members) > 0 && !w.hasQuorum() }

func majority(voters int) int { return voters/2 + 1 }

// reached says whether the cluster is what the spec asks for, as far as an outsider can tell.
func (w *world) reached() bool {
	if !w.teardown.IsZero() {
		return w.gone
	}
	servers := w.servers()
	return len(servers) == w.goal.Replicas && !slices.ContainsFunc(servers, func(m *machine) bool {
		return m.deleting() || m.Node == "" || m.Version != w.goal.Version || len(w.members) > 0 && w.voterOf(m) == nil
	})
}

// replaceable says whether anything asks for a Machine's replacement.
func (w *world) replaceable(m *machine) bool {
	// A Machine that is first seen just after a change may have been made just before it.
	outdated := w.templateChanged.After(m.created.Add(-time.Second))
	return outdated || m.deletedByUser || m.Unhealthy || m.CertificatesExpiring
}

func without(members []*member, m *member) []*member {
	return slices.DeleteFunc(members, func(other *member) bool { return other == m })
}

// missing returns the members of before that after lacks.
func missing(before, after []timeline.Member) []timeline.Member {
	return slices.DeleteFunc(slices.Clone(before), func(m timeline.Member) bool { return lists(after, m.ID) })
}

func lists(members []timeline.Member, id uint64) bool {
	return slices.ContainsFunc(members, func(m timeline.Member) bool { return m.ID == id })
}
