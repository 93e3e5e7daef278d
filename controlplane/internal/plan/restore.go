package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	// requestLifetime is how long a restore request is valid. It keeps one that was left in a manifest from taking
	// effect when the object is created anew.
	requestLifetime = time.Hour
	// quorumLossConfirmed is how long quorum must stay lost before a restore: several of RKE2's election timeouts.
	quorumLossConfirmed = 15 * time.Second
	// workersReturn is how long workers have to find the restored cluster.
	workersReturn = 2 * time.Minute
)

// refounding is beforeInitialization for a cluster whose first server starts from a snapshot.
var refounding = []rule{
	planner.adopt,
	planner.finishDeletions,
	planner.remediate,
	planner.replaceUnjoined,
	planner.foundFromSnapshot,
}

func (p planner) answerRestoreRequest() result {
	if !p.RestoreRequested() || p.Cluster.Name == "" {
		return result{}
	}
	snapshot := p.Spec.Restore.Snapshot
	if why := p.RestoreRefusal(); why != "" {
		return take(Step{Action: RefuseRestore, Snapshot: snapshot, Why: why})
	}
	if blockers := p.check(nil, beforeRestore); len(blockers) > 0 {
		return wait(blockers...)
	}
	return take(Step{
		Action: BeginRestore, Snapshot: snapshot, Phase: controlplanev1.RestoreClearing, Why: "it was requested",
	})
}

// RestoreRefusal says why a request is refused for good, or nothing. A request is refused and not kept waiting, or it
// would take effect whenever quorum is next lost.
func (v *View) RestoreRefusal() string {
	request := v.Spec.Restore
	switch {
	case !v.HasMembers():
		return "the cluster has an external datastore"
	case !v.Initialized:
		return "the cluster has never started"
	case v.Now.Sub(request.RequestedAt).Abs() > requestLifetime:
		return "spec.restore.requestedAt is more than an hour from now"
	case request.Force:
		return ""
	case v.EtcdWorks():
		return "etcd has quorum, and spec.restore.force (--force) is not set"
	case slices.ContainsFunc(v.Servers, func(s *Server) bool { return s.Etcd.Untrusted }):
		return "etcd may have quorum but rejects our credentials, and spec.restore.force (--force) is not set"
	case !request.AllowUnreachable && v.Workload.Attempted && !v.provenWithoutQuorum():
		return "too few servers can be reached, so etcd may have quorum, " +
			"and spec.restore.allowUnreachable (--allow-unreachable) is not set"
	}
	return ""
}

// EtcdWorks reports whether a member or the cluster's API has shown that etcd has a quorum.
func (v *View) EtcdWorks() bool {
	return v.Quorate() || v.Workload.ReadsEtcd
}

// provenWithoutQuorum reports whether there is evidence, beyond a lack of answers, that etcd has no quorum: no server
// is left, or most answer and cannot show one. Fewer could be the small side of a partition.
func (v *View) provenWithoutQuorum() bool {
	answering := len(v.servers(func(s *Server) bool { return s.Etcd.Member != 0 }))
	if v.Workload.Answers {
		// The API speaks for the one server that the endpoint has led to.
		answering = max(answering, 1)
	}
	return len(v.Servers) == 0 || answering >= quorum(len(v.Servers))
}

func quorumStaysLost(v *View, _ *Server) []Blocker {
	since := v.Spec.Restore.RequestedAt
	for _, s := range v.Servers {
		if s.Etcd.FailingSince.After(since) {
			since = s.Etcd.FailingSince
		}
	}
	if !v.Workload.Connected && v.Workload.LastContact.After(since) {
		since = v.Workload.LastContact
	}
	if v.Spec.Restore.Force || v.Workload.Attempted && v.Now.Sub(since) >= quorumLossConfirmed {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitRestore, Since: since,
		What:  "a restore is requested",
		Until: fmt.Sprintf("no member has confirmed a quorum for %s", quorumLossConfirmed),
	}}
}

func oldServersGone(v *View, _ *Server) []Blocker {
	return each(v.Servers, everyone, stillDeleting)
}

// nodeKnown waits for the new server's NodeRef. Without it, its Node would be mistaken for one from the snapshot, and
// deleted.
func nodeKnown(v *View, s *Server) []Blocker {
	if s.Node.Name != "" {
		return nil
	}
	return []Blocker{v.notJoined(s)}
}

// restore takes the place of all other rules until the snapshot's cluster runs.
func (p planner) restore(d *Decision) {
	if blockers := p.check(nil, duringRestore); len(blockers) > 0 {
		d.add(wait(blockers...))
		return
	}
	switch p.Intent.Restore.Phase {
	case controlplanev1.RestoreClearing:
		// Only deleted Machines are unhooked, because only they also have their drain waived.
		d.Upkeep.Unhook = names(p.servers(func(s *Server) bool {
			return s.Deleting() && (s.Hooks.Member || s.Hooks.LoadBalancer)
		}))
		d.add(p.adopt())
		d.add(p.clear())
	case controlplanev1.RestoreFounding:
		// Plan as for a cluster that has not started: until the new server runs, there is no cluster to protect.
		unfounded := *p.ControlPlane
		unfounded.Initialized = false
		planner{Assess(&unfounded), p.policy}.follow(refounding, d)
	default:
		d.add(p.tidy())
	}
}

func (p planner) clear() result {
	if slices.ContainsFunc(p.Servers, active) {
		return take(Step{Action: DeleteMachines, Why: "a snapshot is restored"})
	}
	if blockers := p.check(nil, beforeRestoredMachine); len(blockers) > 0 {
		return wait(blockers...)
	}
	return p.advance(controlplanev1.RestoreFounding, "the old servers are gone")
}

func (p planner) foundFromSnapshot() result {
	restore := p.Intent.Restore
	i := slices.IndexFunc(p.Servers, func(s *Server) bool {
		return s.Bootstrapped && len(p.check(s, beforeInitialized)) == 0
	})
	if i >= 0 && p.Workload.Serving {
		if blockers := p.check(p.Servers[i], beforeDeleteOldNodes); len(blockers) > 0 {
			return wait(blockers...)
		}
		return p.advance(controlplanev1.RestoreTidying, "a new server runs from the snapshot")
	}
	if blockers := p.check(nil, beforeFirstMachine); len(blockers) > 0 {
		return wait(blockers...)
	}
	// A founder that served has taken its watchers past the copy's revision, so no two founders share a copy.
	create := p.create("it restores " + restore.Snapshot)
	if restore.NoCopy || restore.Founder != "" && restore.Founder != create.step.Machine {
		return take(Step{Action: CopySnapshot, Snapshot: restore.Snapshot, Why: "each try starts from its own"})
	}
	return create
}

// tidy deletes the Nodes whose Machines have gone since the snapshot was copied, and then waits for the workers. It
// comes before the scale-up, whose hosts may have those Nodes' names.
func (p planner) tidy() result {
	leftovers := p.Workload.Leftovers
	if leftovers == nil {
		lost := unreachable(p.View)
		lost.Until = "the new server answers again, or you request the restore anew"
		return wait(lost)
	}
	// Workers that Cluster API never knew are not ours to delete.
	managed := func(nodes []string) []string {
		return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
			return slices.Contains(leftovers.Unmanaged, node)
		})
	}
	if nodes := managed(leftovers.Nodes); len(nodes) > 0 {
		return take(Step{Action: DeleteNodes, Nodes: nodes, Why: "their Machines are gone"})
	}
	if going := managed(leftovers.Going); len(going) > 0 {
		return wait(goingNodes(going))
	}
	return p.complete()
}

// complete ends a restore once each worker has reported to the restored cluster, or is known to need replacing.
func (p planner) complete() result {
	since := p.Intent.Restore.Since
	var absent, newer, silent []string
	for _, w := range p.Workload.Workers {
		switch {
		case !w.HasNode:
			absent = append(absent, w.Machine)
		case rke2.LaterMinor(w.Version, p.Spec.Version):
			newer = append(newer, w.Machine)
		case !w.Heartbeat.After(since):
			silent = append(silent, w.Machine)
		}
	}
	if len(silent) > 0 && p.Now.Sub(since) < workersReturn {
		return wait(Blocker{
			Reason: controlplanev1.WaitRestore, Since: since,
			What:  "the workers " + some(silent) + " have not reported to the restored cluster",
			Until: "they have, or are given up at " + stamp(since.Add(workersReturn)),
		})
	}
	var causes []string
	note := func(workers []string, cause string) {
		if len(workers) > 0 {
			causes = append(causes, some(workers)+" ("+cause+")")
		}
	}
	note(absent, "joined after the snapshot")
	note(newer, "a later minor version than the servers")
	note(silent, "did not report")
	done := p.advance(controlplanev1.RestoreCompleted, "no Node is left without its Machine, and the workers work")
	if len(causes) > 0 {
		done.step.Why = "these workers must be replaced: " + strings.Join(causes, "; ")
		done.step.Workers = slices.Concat(absent, newer, silent)
	}
	return done
}

func goingNodes(nodes []string) Blocker {
	return Blocker{
		Reason: controlplanev1.WaitRestore,
		What:   "the snapshot's Nodes " + some(nodes) + " are being deleted",
		Until:  "their finalizers are removed",
	}
}

func (p planner) advance(to controlplanev1.RestorePhase, why string) result {
	return take(Step{Action: AdvanceRestore, Snapshot: p.Intent.Restore.Snapshot, Phase: to, Why: why})
}
