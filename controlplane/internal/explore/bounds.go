package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Start is the situation from which an exploration sets out.
type Start string

// The starts.
const (
	// Empty has no Machine yet.
	Empty Start = "empty"
	// Steady matches its spec.
	Steady Start = "steady"
	// Rollout has only outdated Machines.
	Rollout Start = "rollout"
	// Ghost is Rollout with a further voter that has no host, Node or Machine.
	Ghost Start = "ghost"
	// Split is Rollout with its oldest server restarted as a cluster of its own.
	Split Start = "split"
)

// Bounds limits one exploration.
type Bounds struct {
	Start    Start `json:"start"`
	Replicas uint8 `json:"replicas"`
	Surge    uint8 `json:"surge"`
	// Faults and Actions are the most faults and user actions in one history. They come at any time, in any order.
	Faults  uint8 `json:"faults"`
	Actions uint8 `json:"actions"`
	// Hooks gives each Machine the load-balancer hook and another controller's pre-terminate hook.
	Hooks bool `json:"hooks,omitempty"`
	// NoAddresses is an infrastructure provider that reports no address, so that only a NodeRef claims a member.
	NoAddresses bool `json:"noAddresses,omitempty"`
	// Hosts is the size of a fixed pool of hosts, or zero for as many as are wanted.
	Hosts uint8 `json:"hosts,omitempty"`
	// NoRetries forbids replacing a replacement that fails.
	NoRetries bool `json:"noRetries,omitempty"`
	// Mistakes lets the user roll out a spec from which no server starts, and go back to the first spec.
	Mistakes bool `json:"mistakes,omitempty"`
	// Gated has maintenance windows, a budget of rollouts, and a snapshot before each upgrade.
	Gated bool `json:"gated,omitempty"`
	// InPlace has a runtime extension, which may approve or decline each change.
	InPlace bool `json:"inPlace,omitempty"`
	// Updater has Drover's own updater. Required forbids it to fall back on a replacement, and APIPause lets it stop a
	// cluster of one or two servers.
	Updater  bool `json:"updater,omitempty"`
	Required bool `json:"required,omitempty"`
	APIPause bool `json:"apiPause,omitempty"`
	// Bloated starts every member in need of defragmentation.
	Bloated bool `json:"bloated,omitempty"`
	// Restores lets the user ask for a restore.
	Restores bool `json:"restores,omitempty"`
	// SafetyOnly passes over a lack of progress, in order to find the harm that lies beyond it.
	SafetyOnly bool `json:"safetyOnly,omitempty"`
}

func (b Bounds) String() string {
	words := []string{fmt.Sprintf("start=%s replicas=%d surge=%d faults=%d actions=%d",
		b.Start, b.Replicas, b.Surge, b.Faults, b.Actions)}
	if b.Hosts > 0 {
		words = append(words, fmt.Sprintf("hosts=%d", b.Hosts))
	}
	switches := b.Switches()
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		if *switches[name] {
			words = append(words, name)
		}
	}
	return strings.Join(words, " ")
}

// Switches gives each switch its name in text.
func (b *Bounds) Switches() map[string]*bool {
	return map[string]*bool{
		"hooks": &b.Hooks, "no-addresses": &b.NoAddresses, "no-retries": &b.NoRetries, "mistakes": &b.Mistakes,
		"safety-only": &b.SafetyOnly,
		"gated":       &b.Gated, "in-place": &b.InPlace, "bloated": &b.Bloated, "restores": &b.Restores,
		"updater": &b.Updater, "required": &b.Required, "api-pause": &b.APIPause,
	}
}

// origins returns the initial worlds: one for each server that could lead.
func (b Bounds) origins() []world {
	w := world{replicas: b.Replicas, surge: b.Surge, hosts: b.Hosts, faults: b.Faults, actions: b.Actions}
	w.updater, w.inPlaceOnly = b.Updater, b.Required
	if b.Start == Empty {
		return []world{w}
	}
	w.initialized = true
	for i := range b.Replicas {
		s := b.newServer(i)
		s.outdated, s.bootstrap, s.member, s.node = b.Start != Steady, joins, voter, ready
		s.bloated, s.original = b.Bloated, b.Mistakes
		w.servers[i] = s
	}
	if b.Start == Ghost {
		w.servers[b.Replicas] = server{name: b.Replicas, member: voter}
	}
	if b.Start == Split {
		w.servers[0].ailment = reset
	}
	var worlds []world
	for i := range b.Replicas {
		if led := w; led.servers[i].liveVoter() {
			led.servers[i].leads = true
			worlds = append(worlds, led)
		}
	}
	return worlds
}

func (b Bounds) newServer(name uint8) server {
	return server{name: name, machine: running, hooked: true, balancerHook: b.Hooks, foreignHook: b.Hooks}
}
