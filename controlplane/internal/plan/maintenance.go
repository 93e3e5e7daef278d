package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	// snapshotLifetime is how long a snapshot covers an upgrade that has not yet created its first server.
	snapshotLifetime = time.Hour
	// hostWait is how long a rollout keeps its slot while its extra Machine has no host.
	hostWait = 5 * time.Minute
	// minUnusedBytes is the least unused space for which a member is defragmented.
	minUnusedBytes = 8 << 20
	// fullPercent is the share of its quota at which a database counts as full.
	fullPercent = 90
)

func insideWindow(v *View, _ *Server) []Blocker {
	windows := v.Spec.Maintenance
	if !windows.Closed {
		return nil
	}
	until := "the next one opens at " + stamp(windows.Opens)
	if windows.Opens.IsZero() {
		until = "you correct spec.maintenance.windows, of which none will open"
	}
	return []Blocker{{
		Reason: controlplanev1.WaitWindow,
		What:   "servers are outdated and no maintenance window is open",
		Until:  until,
	}}
}

func notHeld(v *View, _ *Server) []Blocker {
	if !v.Spec.Maintenance.Held {
		return nil
	}
	return []Blocker{{
		Reason: controlplanev1.WaitHeld, What: "servers are outdated and the rollout is held",
		Until: "you run drover rollout resume, or remove the annotation " + controlplanev1.RolloutHoldAnnotation,
	}}
}

func (v *View) needsSlot() bool {
	return v.Fleet.Slots > 0 && !v.Fleet.Holding
}

// slotFree requires a free rollout slot. The blocker does not name the holders: they belong to other tenants, and each
// change of holder would rewrite the status of every queued control plane.
func slotFree(v *View, _ *Server) []Blocker {
	if !v.needsSlot() {
		return nil
	}
	if v.Fleet.Taken < v.Fleet.Slots {
		return v.awaitRead(state.RolloutSlots)
	}
	return []Blocker{{
		Reason: controlplanev1.WaitQueued,
		What:   fmt.Sprintf("the rollout is queued, as --max-concurrent-rollouts is %d", v.Fleet.Slots),
		Until:  "a control plane with the label " + controlplanev1.RolloutSlotLabel + " has finished",
	}}
}

// waitsForHost reports whether a rollout has long been waiting for a spare host. Such a rollout has changed nothing yet
// and may wait for ever, so it gives up its slot.
func (v *View) waitsForHost() bool {
	starved := func(s *Server) bool { return active(s) && v.hostless(s) && v.Now.Sub(s.Created) >= hostWait }
	return len(v.servers(active)) > v.Spec.Replicas && slices.ContainsFunc(v.Servers, starved)
}

// cannotBegin reports whether a rollout has changed nothing, and waits for a person. It too gives up its slot. One that
// has replaced a server, or failed to update one, keeps it, so that a bad change does not spread through the fleet.
func (d *Decision) cannotBegin() bool {
	v := d.View
	changed := func(s *Server) bool { return s.Deleting() || !isOutdated(s) || !v.Healthy(s) || updateFailed(s) }
	return d.Step.Action == "" && len(v.Servers) == v.Spec.Replicas && !slices.ContainsFunc(v.Servers, changed) &&
		slices.ContainsFunc(d.Blockers, func(b Blocker) bool { return b.Reason.NeedsOperator() })
}

// needsSlotToFinish reports whether the deletion of a server would continue a rollout that has given its slot up.
func (v *View) needsSlotToFinish(s *Server) bool {
	return v.needsSlot() && isOutdated(s) && v.joined(s) && len(v.servers(active)) == v.Spec.Replicas+1 &&
		slices.ContainsFunc(v.Servers, func(other *Server) bool { return active(other) && !isOutdated(other) })
}

func slotFreeToFinish(v *View, s *Server) []Blocker {
	if !v.needsSlotToFinish(s) || v.waitsForHost() {
		return nil
	}
	return slotFree(v, s)
}

// needsSnapshot reports whether an upgrade is due that no snapshot covers.
func (v *View) needsSnapshot() bool {
	if !v.Spec.Maintenance.SnapshotBeforeUpgrade {
		return false
	}
	staying, last := v.servers(active), v.Intent.LastSnapshot
	// The way back takes none, which could push the one from before the upgrade out of the bucket.
	wanted, _ := rke2.ParseVersion(v.Spec.Version)
	behind := filter(staying, func(s *Server) bool {
		has, err := rke2.ParseVersion(s.Version)
		return err != nil || has.Compare(wanted) < 0
	})
	expired := len(behind) == len(staying) && v.Now.Sub(last.Time) > snapshotLifetime
	return len(behind) > 0 && (last.Version != v.Spec.Version || expired || last.Time.Before(v.Intent.Restore.Since))
}

func (p planner) serveSnapshotRequest() result {
	if !p.Spec.Maintenance.SnapshotRequested {
		return result{}
	}
	return p.saveSnapshot("it was requested")
}

// saveSnapshot takes the snapshot from a follower if it can, to spare the leader the work.
func (p planner) saveSnapshot(why string) result {
	if !p.Quorate() {
		return wait(p.NoQuorum()...)
	}
	sources := p.servers(p.live)
	slices.SortFunc(sources, func(a, b *Server) int {
		return cmp.Or(
			preferring(a.Member.HealthyVoter(), b.Member.HealthyVoter()),
			followersFirst(a, b),
			longestStayFirst(a, b),
		)
	})
	return take(Step{Action: SaveSnapshot, Via: names(sources), Why: why})
}

func followersFirst(a, b *Server) int {
	return preferring(!a.Member.Leader, !b.Member.Leader)
}

func (v *View) outOfSpace() bool {
	return slices.ContainsFunc(v.Alarms, func(a state.Alarm) bool { return a.Kind == state.NoSpace })
}

// untilSpaceIsBack says what ends a NOSPACE alarm. Replacing the server does not, since every member holds the same data.
func (v *View) untilSpaceIsBack() string {
	if v.Spec.Maintenance.MinUnusedPercent == 0 {
		return "you set spec.maintenance.defragmentation, so that etcd is compacted and defragmented"
	}
	return "every database has been defragmented to below 90% of its quota; if the space is in use, delete objects"
}

// makeRoom defragments while etcd is out of space. That cannot wait, because etcd then refuses all writes.
func (p planner) makeRoom() result {
	if !p.outOfSpace() {
		return result{}
	}
	return p.defragment()
}

// defragment picks one member to defragment. It returns no blocker, because whatever holds it back is either reported
// by converge or harmless.
func (p planner) defragment() result {
	if p.Spec.Maintenance.MinUnusedPercent == 0 {
		return result{}
	}
	full := p.outOfSpace()
	candidates := p.servers(func(s *Server) bool {
		// etcd counts freed pages only after further writes, so under the alarm only an attempt shows what can be
		// freed.
		return active(s) && p.live(s) && (p.fragmented(s) || full && lacksRoom(s) && !s.Etcd.JustDefragmented)
	})
	candidates = filter(candidates, func(s *Server) bool { return len(p.check(s, beforeDefragment)) == 0 })
	if len(candidates) == 0 {
		return result{}
	}
	s := slices.MinFunc(candidates, followersFirst)
	if handover := p.moveLeader(s, "be defragmented"); handover.acts() {
		return handover
	}
	why := fmt.Sprintf("%d of its %d MiB are unused", s.Etcd.DBUnused>>20, s.Etcd.DBSize>>20)
	if !p.fragmented(s) {
		why = "it is out of space"
	}
	// An API server records each compaction before it makes it, so under the alarm it makes none.
	return take(Step{Action: Defragment, Machine: s.Name, Member: s.Member.ID, Compact: full, Why: why})
}

// notDefragmenting holds every step while a member is defragmented. A probe cannot show this, since the member may
// answer just before it stops.
func notDefragmenting(v *View, _ *Server) []Blocker {
	return each(v.Servers, func(s *Server) bool { return s.Defragmenting }, func(s *Server) Blocker {
		return Running(Step{Action: Defragment, Machine: s.Name})
	})
}

// DefragmentationCooldown is how long a member counts as just defragmented, after a defragmentation of the given
// length.
func DefragmentationCooldown(took time.Duration) time.Duration {
	return max(10*took, 30*time.Second)
}

func lacksRoom(s *Server) bool {
	return 100*s.Etcd.DBSize >= fullPercent*s.Etcd.DBQuota
}

func (v *View) fragmented(s *Server) bool {
	return s.Etcd.DBUnused >= minUnusedBytes && 100*s.Etcd.DBUnused >= v.Spec.Maintenance.MinUnusedPercent*s.Etcd.DBSize
}

// unlessOutOfSpace waives a guard while etcd refuses all writes.
func unlessOutOfSpace(check func(*View, *Server) []Blocker) func(*View, *Server) []Blocker {
	return func(v *View, s *Server) []Blocker {
		if v.outOfSpace() {
			return nil
		}
		return check(v, s)
	}
}

// quorumUnlessLastResort lets a cluster of one or two members lose quorum while one is defragmented, if it would
// otherwise refuse all writes.
func quorumUnlessLastResort(v *View, s *Server) []Blocker {
	if v.outOfSpace() && len(v.Members) < 3 && v.allMembersLive() {
		return nil
	}
	return quorumWhilePaused(v, s)
}

// allHealthy requires that every server is in good order, and that none is coming or going.
func allHealthy(v *View, _ *Server) []Blocker {
	unsettled := func(s *Server) bool { return s.Deleting() || s.Unhealthy || !v.Healthy(s) }
	return append(each(v.Servers, unsettled, v.podsNotReady), noUnownedMember(v, nil)...)
}

func (v *View) allMembersLive() bool {
	return !slices.ContainsFunc(v.Members, func(m *Member) bool { return m.Liveness != Live })
}

// spaceIsBack reports whether every member has room. One that is still full would raise the alarm again.
func (v *View) spaceIsBack() bool {
	full := func(m *Member) bool { return lacksRoom(m.Server) }
	return v.Spec.Maintenance.MinUnusedPercent > 0 && v.allMembersLive() && !slices.ContainsFunc(v.Members, full)
}
