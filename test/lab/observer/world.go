package observer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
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
	// restoring lasts from the first deletion for a restore until the snapshot is restored. restoreServed is its request.
	restoring     bool
	restoreServed string
	// uid is that of kube-system in the cluster that was initialized.
	uid     string
	secrets map[string]*secret

	faults []*fault
	// stirred is when a Machine, the goal or a fault last changed, or a user last acted.
	stirred time.Time
	// owedSince is when the provider could begin the work that is still to do.
	owedSince time.Time
	// explained is when a condition last named a blocker.
	explained time.Time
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

type fault struct {
	machine, kind string
	start, end    time.Time
}

// severs says whether the fault parts a member from its leader.
func (f *fault) severs() bool {
	return slices.Contains([]string{
		string(control.PowerOff), string(control.KillEtcd), string(control.FreezeEtcd), string(control.CutPeers),
		string(control.RestartService), string(control.Reboot), string(control.ForceNewCluster), string(control.LaggingLearner),
	}, f.kind)
}

func (m *machine) exists() bool   { return !m.created.IsZero() && m.Stage != timeline.Gone }
func (m *machine) deleting() bool { return m.Stage != "" }

func (w *world) machine(name string) *machine {
	if w.machines[name] == nil {
		w.machines[name] = &machine{name: name}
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

func (w *world) faulty() bool {
	return slices.ContainsFunc(w.faults, func(f *fault) bool { return f.end.IsZero() })
}

func (w *world) severed(m *machine) bool {
	return slices.ContainsFunc(w.faults, func(f *fault) bool { return f.machine == m.name && f.end.IsZero() && f.severs() })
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
