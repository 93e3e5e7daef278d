package observer

import (
	"slices"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// story writes the timeline that the lab would record. A server's name is one letter, which is also its
// address, its Node's name and its member's ID.
type story struct {
	now      time.Time
	events   []timeline.Event
	goal     timeline.ControlPlaneState
	machines map[string]timeline.MachineState
	members  []timeline.Member
	running  []string
	leader   string
}

func id(name string) uint64 { return uint64(name[0]) }

// healthyCluster has the servers a, b and c, and a leads.
func healthyCluster() *story {
	s := &story{now: time.Unix(1e9, 0), machines: map[string]timeline.MachineState{}, leader: "a"}
	s.ask(func(g *timeline.ControlPlaneState) {
		*g = timeline.ControlPlaneState{Replicas: 3, MaxSurge: 1, Version: "v1", Template: "1"}
	})
	s.secret("ca", "one")
	s.create("a").boot("a", timeline.Host{Founder: true}).add("a").start("a").promote("a").register("a")
	s.ask(func(g *timeline.ControlPlaneState) { g.Initialized = true })
	return s.join("b").join("c").wait(time.Minute)
}

func (s *story) record(e timeline.Event) *story {
	s.now = s.now.Add(10 * time.Millisecond)
	e.At = s.now
	s.events = append(s.events, e)
	return s
}

func (s *story) wait(d time.Duration) *story {
	s.now = s.now.Add(d)
	return s
}

func (s *story) ask(change func(*timeline.ControlPlaneState)) *story {
	change(&s.goal)
	return s.record(timeline.Event{Kind: timeline.ControlPlaneChanged, ControlPlane: new(s.goal)})
}

func (s *story) upgrade(maxSurge int) *story {
	return s.ask(func(g *timeline.ControlPlaneState) { g.Version, g.Template, g.MaxSurge = "v2", "2", maxSurge }).wait(2 * time.Second)
}

func (s *story) scale(replicas int) *story {
	return s.ask(func(g *timeline.ControlPlaneState) { g.Replicas = replicas })
}

func (s *story) secret(name, digest string) *story {
	return s.record(timeline.Event{Kind: timeline.SecretChanged, Secret: &timeline.SecretState{Name: name, Digest: digest}})
}

func (s *story) user(verb, resource, name string) *story {
	return s.record(timeline.Event{Kind: timeline.Audited, Request: &timeline.Request{User: "admin", Verb: verb, Resource: resource, Name: name}})
}

func (s *story) change(name string, change func(*timeline.MachineState)) *story {
	state := s.machines[name]
	change(&state)
	s.machines[name] = state
	return s.record(timeline.Event{Kind: timeline.MachineChanged, Machine: name, MachineState: &state})
}

func (s *story) create(name string) *story {
	return s.change(name, func(m *timeline.MachineState) { m.Server, m.Held, m.Version = true, true, s.goal.Version })
}

func (s *story) reach(name string, stage timeline.Stage) *story {
	return s.change(name, func(m *timeline.MachineState) { m.Stage = stage })
}

func (s *story) boot(name string, host timeline.Host) *story {
	if host.Address == "" {
		host.Address = name
	}
	if host.Node == "" {
		host.Node = name
	}
	host.Server = true
	s.record(timeline.Event{Kind: timeline.PoweredOn, Machine: name, Host: &host})
	return s.record(timeline.Event{Kind: timeline.Configured, Machine: name, Host: &host})
}

func (s *story) view(name string) *timeline.View {
	return &timeline.View{ClusterID: 7, Self: id(name), Leader: id(s.leader), Members: slices.Clone(s.members)}
}

func (s *story) views() *story {
	for _, name := range s.running {
		s.record(timeline.Event{Kind: timeline.Viewed, Machine: name, View: s.view(name)})
	}
	return s
}

func (s *story) add(name string) *story {
	s.members = append(s.members, timeline.Member{ID: id(name), Name: name + "-0123abcd", Address: name, Learner: true})
	return s.views()
}

func (s *story) start(name string) *story {
	s.running = append(s.running, name)
	return s.record(timeline.Event{Kind: timeline.ProcessStarted, Machine: name, Process: timeline.Etcd})
}

func (s *story) promote(name string) *story {
	s.members[slices.IndexFunc(s.members, func(m timeline.Member) bool { return m.ID == id(name) })].Learner = false
	return s.views()
}

func (s *story) register(name string) *story {
	s.record(timeline.Event{Kind: timeline.Identified, Machine: name, Detail: "uid"})
	s.record(timeline.Event{Kind: timeline.NodeChanged, Node: &timeline.NodeState{Name: name, Ready: true}})
	return s.change(name, func(m *timeline.MachineState) { m.Node = name })
}

func (s *story) join(name string) *story {
	return s.create(name).boot(name, timeline.Host{}).add(name).start(name).promote(name).register(name)
}

func (s *story) lead(name string) *story {
	s.leader = name
	return s.views()
}

func (s *story) stop(name string, by timeline.Actor) *story {
	s.running = slices.DeleteFunc(s.running, func(other string) bool { return other == name })
	return s.record(timeline.Event{Kind: timeline.ProcessStopped, Machine: name, Process: timeline.Etcd, Actor: by})
}

func (s *story) inject(name string, fault control.Fault) *story {
	return s.record(timeline.Event{Kind: timeline.FaultInjected, Machine: name, Detail: string(fault)})
}

func (s *story) kill(name string) *story {
	return s.inject(name, control.KillEtcd).stop(name, timeline.User)
}

func (s *story) revive(name string) *story {
	return s.record(timeline.Event{Kind: timeline.FaultHealed, Machine: name}).start(name).views()
}

func (s *story) stallFor(d time.Duration) *story {
	return s.wait(d).record(timeline.Event{Kind: timeline.WritesStalled, Lasted: d})
}

func (s *story) sendTo(names ...string) *story {
	for _, name := range names {
		s.record(timeline.Event{Kind: timeline.BackendAdded, Host: &timeline.Host{Address: name}})
	}
	return s
}

func (s *story) waitFor(reason string) *story {
	return s.ask(func(g *timeline.ControlPlaneState) { g.Blocker = reason })
}

func (s *story) callHealthy(name string, healthy bool) *story {
	return s.change(name, func(m *timeline.MachineState) { m.MemberHealthy = healthy })
}

// clearForRestore asks for a restore by force, and deletes the servers.
func (s *story) clearForRestore(request string, names ...string) *story {
	s.ask(func(g *timeline.ControlPlaneState) { g.Restore, g.RestoreForced = request, true })
	for _, name := range names {
		s.reach(name, timeline.Drained).powerOff(name)
	}
	return s
}

func (s *story) restoreOn(name string) *story {
	s.members, s.running, s.leader = nil, nil, name
	s.create(name).record(timeline.Event{Kind: timeline.Restored, Machine: name})
	return s.boot(name, timeline.Host{Founder: true}).add(name).start(name).promote(name)
}

// remove lets the member stop before any view shows its removal, as usually happens.
func (s *story) remove(name string) *story {
	s.members = slices.DeleteFunc(s.members, func(m timeline.Member) bool { return m.ID == id(name) })
	return s.stop(name, "").views()
}

func (s *story) release(name string) *story {
	s.change(name, func(m *timeline.MachineState) { m.Held = false })
	return s.record(timeline.Event{Kind: timeline.Listed, Machine: name, View: s.view(s.leader)})
}

func (s *story) powerOff(name string) *story {
	s.record(timeline.Event{Kind: timeline.PoweredOff, Machine: name, Actor: timeline.Provider})
	s.record(timeline.Event{Kind: timeline.NodeChanged, Node: &timeline.NodeState{Name: name, Gone: true}})
	return s.reach(name, timeline.Gone)
}

func (s *story) leave(name string) *story {
	return s.reach(name, timeline.Drained).remove(name).release(name).powerOff(name)
}
