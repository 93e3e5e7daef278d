package observer

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

var breaches = []struct {
	invariant, name string
	tell            func(*story)
	message         string
}{
	{"quorum", "a healthy voter is removed while another is dead", func(s *story) {
		s.kill("c").wait(time.Minute).scale(2).reach("b", timeline.Drained).remove("b")
	}, "removing b-0123abcd left 1 of 2 voters live"},
	{"quorum", "one of two voters is powered off", func(s *story) {
		s.scale(1).leave("c").reach("b", timeline.Drained).powerOff("b")
	}, "stopping b-0123abcd left 1 of 2"},
	{"quorum", "RKE2 is told to stop one of two voters", func(s *story) {
		s.scale(1).leave("c").reach("b", timeline.Drained).stop("b", timeline.Provider)
	}, "stopping b-0123abcd left 1 of 2"},
	{"quorum", "a dead learner is promoted beside one voter", func(s *story) {
		s.scale(1).leave("c").leave("b").scale(2).create("d").boot("d", timeline.Host{}).add("d").promote("d")
	}, "promoting d left 1 of 2"},
	{"quorum", "a voter is stopped just after a probe found it silent", func(s *story) {
		s.kill("c").wait(time.Minute).scale(2).reach("b", timeline.Drained)
		s.record(timeline.Event{Kind: timeline.Viewed, Machine: "b", View: &timeline.View{}}).stop("b", timeline.Provider)
	}, "stopping b-0123abcd left 1 of 3"},
	{"quorum", "a young fault is older than the deletion", func(s *story) {
		s.kill("c").wait(4*time.Second).scale(2).reach("b", timeline.Drained).remove("b")
	}, "removing b-0123abcd left 1 of 2"},
	{"quorum", "a young fault is on a worker", func(s *story) {
		s.kill("c").wait(time.Minute).scale(2).reach("b", timeline.Drained).inject("w", control.PowerOff).remove("b")
	}, "removing b-0123abcd left 1 of 2"},
	{"quorum", "a young fault does not account for the loss", func(s *story) {
		s.scale(5).join("d").join("e").kill("d").kill("e").wait(time.Minute).scale(4).reach("b", timeline.Drained)
		s.kill("c").remove("b")
	}, "removing b-0123abcd left 1 of 4"},
	{"data", "the last read-back, at teardown, misses a write", func(s *story) {
		s.record(timeline.Event{Kind: timeline.TeardownStarted}).record(timeline.Event{Kind: timeline.WriteLost})
	}, "cannot be read back"},
	{"data", "a write is lost during a restore", func(s *story) {
		s.clearForRestore("1", "a").record(timeline.Event{Kind: timeline.WriteLost})
	}, "cannot be read back"},
	{"data", "writes pause though only a follower is dead", func(s *story) { s.kill("c").stallFor(time.Minute) }, "paused for 1m0s"},
	{"data", "writes pause though only a kubelet is down", func(s *story) {
		s.inject("a", control.StopKubelet).stallFor(time.Minute)
	}, "paused for 1m0s"},
	{"data", "writes pause long after an election", func(s *story) { s.kill("a").lead("b").stallFor(time.Hour) }, "paused for 1h"},
	{"data", "a write is lost, even under a fault", func(s *story) {
		s.kill("c").record(timeline.Event{Kind: timeline.WriteLost, Detail: "write-7"})
	}, "cannot be read back"},
	{"data", "writes pause long after a fault has ended", func(s *story) {
		s.kill("c").record(timeline.Event{Kind: timeline.FaultHealed, Machine: "c"}).start("c").views().wait(time.Minute)
		s.record(timeline.Event{Kind: timeline.WritesStalled, Lasted: 11 * time.Second})
	}, "paused for 11s"},
	{"one-brain", "a server has another kube-system in an etcd cluster with the same ID", func(s *story) {
		s.record(timeline.Event{Kind: timeline.Identified, Machine: "c", Detail: "other"})
	}, "c and a serve different clusters"},
	{"one-brain", "a server is in another etcd cluster", func(s *story) {
		s.record(timeline.Event{Kind: timeline.Viewed, Machine: "c", View: &timeline.View{ClusterID: 8, Self: 1, Leader: 1}})
	}, "c is in etcd cluster 8, not 7"},
	{"one-brain", "a replacement can found a cluster", func(s *story) {
		s.lead("b").user("delete", "machines", "a").leave("a").create("d").boot("d", timeline.Host{Founder: true})
	}, "d was created after initialization"},
	{"one-brain", "two Machines can found a cluster", func(s *story) {
		s.events = nil
		s.create("d").create("e").boot("d", timeline.Host{Founder: true}).boot("e", timeline.Host{Founder: true})
	}, "both d and e"},
	{"one-brain", "a snapshot is restored unasked", func(s *story) {
		s.scale(4).create("d").record(timeline.Event{Kind: timeline.Restored, Machine: "d"})
	}, "nobody asked"},
	{"one-brain", "a snapshot is restored beside an old server", func(s *story) {
		s.ask(func(goal *timeline.ControlPlaneState) { goal.Restore, goal.RestoreForced = "now", true })
		s.reach("a", timeline.Drained).create("d").record(timeline.Event{Kind: timeline.Restored, Machine: "d"})
	}, "while a was still there"},
	{"one-brain", "a finished restore is repeated", func(s *story) {
		s.clearForRestore("1", "a", "b", "c").restoreOn("d").register("d").reach("d", timeline.Drained).powerOff("d").restoreOn("e")
	}, "nobody asked"},
	{"stability", "a restore without force begins on a cluster that has quorum", func(s *story) {
		s.ask(func(goal *timeline.ControlPlaneState) { goal.Restore = "now" }).reach("a", timeline.Drained)
	}, "nothing asked for that"},
	{"drain-first", "a voter is removed during its drain", func(s *story) {
		s.scale(2).reach("c", timeline.Draining).remove("c")
	}, "before the drain of c had ended"},
	{"drain-first", "a voter is removed under a foreign hook", func(s *story) {
		s.scale(2).change("c", func(m *timeline.MachineState) { m.ForeignHooks = []string{"backup"} }).leave("c")
	}, "while [backup] held c"},
	{"leave-first", "the hook is released before the removal", func(s *story) {
		s.scale(2).reach("c", timeline.Drained).release("c").remove("c")
	}, "c was released while"},
	{"leave-first", "a member's machine is powered off", func(s *story) {
		s.scale(2).reach("c", timeline.Drained).powerOff("c")
	}, "c was powered off while"},
	{"leave-first", "a released server comes back", func(s *story) {
		s.scale(2).reach("c", timeline.Drained).remove("c").release("c")
		s.members = append(s.members, timeline.Member{ID: 1, Address: "c", Learner: true})
		s.views()
	}, "c rejoined"},
	{"no-wrongful-removal", "a joiner is pruned", func(s *story) {
		s.scale(4).create("d").boot("d", timeline.Host{}).add("d").remove("d")
	}, "though d is not being deleted"},
	{"no-wrongful-removal", "the last voter is removed", func(s *story) {
		s.scale(1).leave("c").leave("b").user("delete", "machines", "a").reach("a", timeline.Drained)
		s.members = []timeline.Member{{ID: 1, Address: "d", Learner: true}}
		s.views()
	}, "the last voter"},
	{"one-at-a-time", "there are two learners", func(s *story) { s.add("d").add("e") }, "second learner"},
	{"one-at-a-time", "a voter leaves during a join", func(s *story) {
		s.scale(4).create("d").boot("d", timeline.Host{}).user("delete", "machines", "c").leave("c")
	}, "while d was joining"},
	{"one-at-a-time", "two voters leave at once", func(s *story) {
		s.scale(1).reach("b", timeline.Drained).reach("c", timeline.Drained)
		s.members = s.members[:1]
		s.views()
	}, "still listed b"},
	{"no-ghosts", "a voter has no Machine", func(s *story) { s.add("x").promote("x").wait(2 * deadline) }, "voter x-0123abcd has no Machine"},
	{"no-ghosts", "a ghost stays beside a fault that does not keep it", func(s *story) {
		s.inject("c", control.StopKubelet).add("x").promote("x").wait(2 * deadline)
	}, "voter x-0123abcd has no Machine"},
	{"no-ghosts", "a learner is left over", func(s *story) { s.add("x").wait(2 * deadline) }, "left over at rest"},
	{"no-ghosts", "a Machine has no voter", func(s *story) { s.remove("c").wait(2 * deadline) }, "c lacks its voter"},
	{"no-ghosts", "a Node has no Machine", func(s *story) {
		s.record(timeline.Event{Kind: timeline.NodeChanged, Node: &timeline.NodeState{Name: "x"}}).wait(2 * deadline)
	}, "Node x has no Machine"},
	{"no-ghosts", "a server starts on a member's address", func(s *story) {
		s.scale(4).create("d").boot("d", timeline.Host{Address: "c"})
	}, "that c-0123abcd still holds"},
	{"no-ghosts", "a server starts under a member's name", func(s *story) {
		s.scale(4).create("d").boot("d", timeline.Host{Node: "c"})
	}, "that c-0123abcd still holds"},
	{"bounds", "a delete-first rollout overlaps", func(s *story) {
		s.upgrade(0).reach("c", timeline.Drained).remove("c").create("d")
	}, "d is Machine number 4"},
	{"bounds", "a surge rollout deletes first", func(s *story) { s.upgrade(1).leave("c") }, "2 live voters"},
	{"leader", "the leader is removed", func(s *story) { s.scale(2).leave("a") }, "a-0123abcd was removed while it led"},
	{"leader", "the leader's removal starts an election", func(s *story) {
		s.scale(2).reach("a", timeline.Drained)
		s.record(timeline.Event{Kind: timeline.Viewed, Machine: "b", View: &timeline.View{ClusterID: 7, Self: id("b"), Members: s.members[1:]}})
	}, "a-0123abcd was removed while it led"},
	{"stability", "a deleted CA is minted anew", func(s *story) {
		s.user("delete", "secrets", "ca").secret("ca", "").secret("ca", "two")
	}, "Secret ca was changed"},
	{"stability", "a CA vanishes", func(s *story) { s.secret("ca", "") }, "Secret ca was deleted"},
	{"stability", "a Machine is replaced for no reason", func(s *story) { s.leave("c") }, "c was deleted"},
	{"stability", "a scale-down goes too far", func(s *story) { s.scale(2).leave("c").leave("b") }, "b was deleted"},
	{"progress", "a rollout hangs in silence", func(s *story) { s.upgrade(1).wait(4 * deadline) }, "no condition names a blocker"},
	{"progress", "a teardown hangs in silence", func(s *story) {
		s.record(timeline.Event{Kind: timeline.TeardownStarted}).wait(4 * deadline)
	}, "no condition names a blocker"},
	{"progress", "a Machine too many is created", func(s *story) { s.create("d") }, "the spec had been reached"},
	{"progress", "a dead server's deletion hangs in silence", func(s *story) {
		s.kill("c").user("delete", "machines", "c").reach("c", timeline.Draining).wait(time.Hour)
	}, "no condition names a blocker"},
	{"progress", "a dead server's drain is waited for", func(s *story) {
		s.kill("c").user("delete", "machines", "c").reach("c", timeline.Draining).waitFor("Draining").wait(time.Hour)
	}, "nothing bears out the blocker Draining"},
	{"progress", "a dead member blocks its own removal", func(s *story) {
		s.kill("c").user("delete", "machines", "c").reach("c", timeline.Drained).waitFor("MemberUnhealthy").wait(time.Hour)
	}, "nothing bears out the blocker MemberUnhealthy"},
	{"progress", "a Machine without a host holds the server whose host it needs", func(s *story) {
		s.upgrade(1).create("d").user("delete", "machines", "c").reach("c", timeline.Drained).waitFor("MachineJoining").wait(time.Hour)
	}, "nothing bears out the blocker MachineJoining"},
	{"progress", "a deleted server is held for a maintenance window", func(s *story) {
		s.scale(2).reach("c", timeline.Drained).waitFor("OutsideMaintenanceWindow").wait(time.Hour)
	}, "nothing bears out the blocker OutsideMaintenanceWindow"},
	{"true-status", "a Machine calls its dead member healthy", func(s *story) {
		s.callHealthy("c", true).kill("c").wait(31*time.Second).callHealthy("c", false)
	}, "the member of c was dead"},
	{"true-status", "the control plane calls etcd healthy beside a frozen member", func(s *story) {
		s.ask(func(g *timeline.ControlPlaneState) { g.EtcdHealthy = true }).inject("c", control.FreezeEtcd).wait(31 * time.Second)
	}, "the member of c was dead"},
}

func TestEachBreachIsCaught(t *testing.T) {
	for _, breach := range breaches {
		t.Run(breach.invariant+"/"+breach.name, func(t *testing.T) {
			s := healthyCluster()
			breach.tell(s)
			violations := Judge(s.events, s.now)
			if !slices.ContainsFunc(violations, func(v timeline.Violation) bool {
				return v.Invariant == breach.invariant && strings.Contains(v.Message, breach.message)
			}) {
				t.Errorf("want %s: %s, got %v", breach.invariant, breach.message, violations)
			}
		})
	}
}

func TestEachInvariantHasABreach(t *testing.T) {
	shown := map[string]bool{}
	for _, breach := range breaches {
		shown[breach.invariant] = true
	}
	for _, invariant := range invariants {
		if !shown[invariant.name] {
			t.Errorf("nothing shows that %s can be broken", invariant.name)
		}
	}
}

func TestABlockerWithoutACauseExcusesNothing(t *testing.T) {
	for _, reason := range []string{
		"Paused", "Draining", "ForeignHook", "MachineDeleting", "MachineJoining", "FirstServerStarting", "ReplacementPending",
		"MemberUnhealthy", "ServerUnhealthy", "QuorumAtRisk", "NoLeaderSuccessor", "StepFailed", "NoQuorum",
		"ClusterUnreachable", "ServersDisagree", "UnownedMember", "OnlyServer", "NoServersLeft", "RemediationRetryPeriod",
		"Restoring", "WaitingForWorkersDeletion", "AnyOtherText",
	} {
		s := healthyCluster().upgrade(1).waitFor(reason).wait(time.Hour)
		if violations := Judge(s.events, s.now); len(violations) != 1 || !strings.HasSuffix(violations[0].Message, reason) {
			t.Errorf("%s: got %v", reason, violations)
		}
	}
}

func TestRightConductPasses(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"rest": func(s *story) { s.wait(time.Hour) },
		"a surge rollout": func(s *story) {
			s.upgrade(1).join("d").lead("d").leave("a").join("e").leave("b").join("f").leave("c").wait(time.Hour)
		},
		"a delete-first rollout": func(s *story) {
			s.upgrade(0).lead("c").leave("a").join("d").leave("b").join("e").lead("e").leave("c").join("f").wait(time.Hour)
		},
		"a slow boot": func(s *story) {
			s.scale(4).create("d").boot("d", timeline.Host{}).add("d").start("d").wait(2 * deadline).promote("d").register("d")
		},
		"three to one": func(s *story) { s.scale(1).leave("c").leave("b").wait(time.Hour) },
		"a dead leader is removed undrained, during a join": func(s *story) {
			s.upgrade(1).create("d").kill("a").change("a", func(m *timeline.MachineState) { m.Unhealthy = true })
			s.reach("a", timeline.Draining).remove("a")
		},
		"a fault that nobody could have noticed costs quorum": func(s *story) {
			s.scale(2).reach("b", timeline.Drained).kill("c").wait(time.Second).remove("b")
		},
		"writes pause under a fault": func(s *story) {
			s.kill("a").wait(time.Minute).record(timeline.Event{Kind: timeline.WritesStalled, Lasted: time.Minute})
		},
		"writes pause until quorum is back and the API servers have recovered": func(s *story) {
			s.kill("b").kill("c").wait(time.Hour).revive("b").wait(30 * time.Second)
			s.record(timeline.Event{Kind: timeline.WritesStalled, Lasted: time.Hour + 30*time.Second})
		},
		"writes pause while the virtual IP is on a dead follower": func(s *story) { s.sendTo("c").kill("c").stallFor(time.Hour) },
		"one of two voters stops because RKE2 has removed it": func(s *story) {
			s.scale(1).leave("c").reach("b", timeline.Drained).stop("b", timeline.Provider).remove("b").release("b").powerOff("b")
		},
		"the survivor of two missed the probe before the removal": func(s *story) {
			s.scale(1).leave("c").record(timeline.Event{Kind: timeline.Viewed, Machine: "a", View: &timeline.View{}}).leave("b")
		},
		"a leader whose kubelet is down leaves without handing over": func(s *story) {
			s.inject("a", control.StopKubelet).wait(time.Minute).scale(2).leave("a")
		},
		"a restore is tried on a second Machine": func(s *story) {
			s.scale(1).clearForRestore("1", "a", "b", "c").restoreOn("d").reach("d", timeline.Drained).powerOff("d")
			s.restoreOn("e").register("e").wait(time.Hour)
		},
		"a restore is requested again once no server is left": func(s *story) {
			s.scale(1).clearForRestore("1", "a", "b", "c").restoreOn("d").register("d").clearForRestore("2", "d")
			s.restoreOn("e").register("e").wait(time.Hour)
		},
		"a deleted server makes room for a Machine without a host": func(s *story) {
			s.upgrade(1).create("d").user("delete", "machines", "c").leave("c")
		},
		"a rollout waits for a dead member, and says so": func(s *story) { s.kill("c").upgrade(1).waitFor("MemberUnhealthy").wait(time.Hour) },
		"a rollout waits for a host, and says so":        func(s *story) { s.upgrade(1).create("d").waitFor("MachineJoining").wait(time.Hour) },
		"a rollout waits for its window":                 func(s *story) { s.upgrade(1).waitFor("OutsideMaintenanceWindow").wait(time.Hour) },
		"a dead member shows in time": func(s *story) {
			s.callHealthy("c", true).kill("c").wait(29*time.Second).callHealthy("c", false).wait(time.Hour)
		},
		"a paused control plane leaves its status as it was": func(s *story) {
			s.ask(func(g *timeline.ControlPlaneState) { g.EtcdHealthy, g.Paused = true, true }).kill("c").wait(time.Hour)
		},
		"RKE2 removes the member of a deleted Node": func(s *story) {
			s.record(timeline.Event{Kind: timeline.RemovalRequested, Actor: timeline.RKE2, Member: &timeline.Member{ID: id("c")}}).remove("c")
		},
		"a ghost is removed": func(s *story) { s.add("x").promote("x").remove("x").wait(time.Hour) },
		"a cut-off member keeps listing a leaver": func(s *story) {
			stale := s.view("b")
			s.scale(2).leave("c").record(timeline.Event{Kind: timeline.Viewed, Machine: "b", View: stale}).wait(time.Hour)
		},
		"a user restores a CA": func(s *story) {
			s.user("delete", "secrets", "ca").secret("ca", "").wait(time.Minute).user("create", "secrets", "ca").secret("ca", "one")
		},
		"a blocked drain is explained": func(s *story) {
			s.scale(2).reach("c", timeline.Draining).ask(func(g *timeline.ControlPlaneState) { g.Blocker = "Draining" }).wait(time.Hour)
		},
		"teardown leaves etcd alone": func(s *story) {
			s.record(timeline.Event{Kind: timeline.TeardownStarted})
			for _, name := range []string{"a", "b", "c"} {
				s.reach(name, timeline.Drained).release(name).powerOff(name)
			}
			s.secret("ca", "").record(timeline.Event{Kind: timeline.ClusterGone}).wait(time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthyCluster()
			tell(s)
			if violations := Judge(s.events, s.now); len(violations) > 0 {
				t.Errorf("got %v", violations)
			}
		})
	}
}
