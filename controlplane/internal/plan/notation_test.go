package plan_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// A scenario is a list of entries, parted by "|" or by lines. The entry "cp" describes the control plane, which is
// otherwise initialized and wants three replicas with a surge of one. Every other entry is a server, oldest first: its
// name, then words for how it differs from a healthy, up-to-date voter. The first server that can leads by default.

var scenarioTime = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

const runningVersion = "v1.34.3+rke2r1"

type scene struct {
	state.ControlPlane
	servers  []*sketch
	noQuorum bool
	// alarms are those of members that are gone.
	alarms []state.Alarm
}

type sketch struct {
	state.Machine
	member                                              state.Member
	unlisted, stray, down, silent, leader, alarm, reset bool
	resting                                             bool
	used, size                                          int64
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

func duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		panic(err)
	}
	return d
}

// remediation reads MACHINE/RETRIES/AGE.
func remediation(text string) *state.Remediation {
	parts := strings.Split(text, "/")
	return &state.Remediation{Machine: parts[0], RetryCount: number(parts[1]), Timestamp: scenarioTime.Add(-duration(parts[2]))}
}

var controlPlaneWords = map[string]func(c *scene, value string){
	"replicas":      func(c *scene, v string) { c.Spec.Replicas = number(v) },
	"surge":         func(c *scene, v string) { c.Spec.MaxSurge = number(v) },
	"version":       func(c *scene, v string) { c.Spec.Version = v },
	"zones":         func(c *scene, v string) { c.Cluster.FailureDomains = strings.Split(v, ",") },
	"rollout-after": func(c *scene, v string) { c.Spec.RolloutAfter = scenarioTime.Add(duration(v)) },
	"before-expiry": func(c *scene, v string) { c.Spec.RolloutBeforeExpiry = duration(v) },
	"max-retry":     func(c *scene, v string) { c.Spec.Retries.Max = new(number(v)) },
	"retry-period":  func(c *scene, v string) { c.Spec.Retries.Period = duration(v) },
	"external":      func(c *scene, _ string) { c.Spec.Datastore = state.External },
	"legacy":        func(c *scene, _ string) { c.Spec.Datastore = state.EtcdWithoutCredentials },
	"exclude":       func(c *scene, _ string) { c.Spec.ExcludeFromLoadBalancers = true },
	"no-template":   func(c *scene, _ string) { c.Spec.TemplateMissing = true },
	"unrenderable":  func(c *scene, _ string) { c.Spec.Unrenderable = "Secret registry-login is missing" },

	"paused":            func(c *scene, _ string) { c.Paused = true },
	"deleted":           func(c *scene, _ string) { c.Deleting = true },
	"new":               func(c *scene, _ string) { c.Initialized, c.Intent.Initialized = false, false },
	"unrecorded":        func(c *scene, _ string) { c.Intent.Initialized = false },
	"serving":           func(c *scene, _ string) { c.Workload.Serving = true },
	"api-reads":         func(c *scene, _ string) { c.Workload.ReadsEtcd = true },
	"disconnected":      func(c *scene, _ string) { c.Workload, c.noQuorum = state.Workload{Attempted: true}, true },
	"no-quorum":         func(c *scene, _ string) { c.noQuorum = true },
	"old-alarm":         func(c *scene, _ string) { c.alarms = []state.Alarm{{Member: 0xdead, Kind: "NOSPACE"}} },
	"corrupt":           func(c *scene, _ string) { c.alarms = []state.Alarm{{Kind: "CORRUPT"}} },
	"orphaning":         func(c *scene, _ string) { c.Orphaning = true },
	"finalized":         func(c *scene, _ string) { c.Finalized = true },
	"next":              func(c *scene, v string) { c.Intent.NextMachine = v },
	"next-outdated":     func(c *scene, _ string) { c.Intent.NextMachineOutdated = true },
	"remediating":       func(c *scene, v string) { c.Intent.Remediation = remediation(v) },
	"no-cluster":        func(c *scene, _ string) { c.Cluster = state.Cluster{} },
	"cluster-deleted":   func(c *scene, _ string) { c.Cluster.Deleting = true },
	"no-infrastructure": func(c *scene, _ string) { c.Cluster.InfrastructureReady = false },
	"no-endpoint":       func(c *scene, _ string) { c.Cluster.HasEndpoint = false },
	"topology":          func(c *scene, v string) { c.Cluster.PendingVersion = v },
	"workers":           func(c *scene, v string) { c.Cluster.Workers = strings.Split(v, ",") },

	"closed": func(c *scene, v string) {
		if c.Spec.Maintenance.Closed = true; v != "" {
			c.Spec.Maintenance.Opens = scenarioTime.Add(duration(v))
		}
	},
	"slots":           func(c *scene, v string) { c.Fleet.Slots = number(v) },
	"taken":           func(c *scene, v string) { c.Fleet.Taken = number(v) },
	"held":            func(c *scene, _ string) { c.Spec.Maintenance.Held = true },
	"in-place":        func(c *scene, v string) { c.Spec.Maintenance.InPlace = controlplanev1.InPlacePolicy(v) },
	"api-pause":       func(c *scene, _ string) { c.Spec.Maintenance.AllowAPIPause = true },
	"holding":         func(c *scene, _ string) { c.Fleet.Holding = true },
	"snapshot-first":  func(c *scene, _ string) { c.Spec.Maintenance.SnapshotBeforeUpgrade = true },
	"snapshot-wanted": func(c *scene, _ string) { c.Spec.Maintenance.SnapshotRequested = true },
	"saved": func(c *scene, v string) {
		c.Intent.LastSnapshot = state.SavedSnapshot{Time: scenarioTime.Add(-duration(v)), Version: c.Spec.Version}
	},
	"defragment": func(c *scene, v string) { c.Spec.Maintenance.MinUnusedPercent = int64(number(v)) },
	"restore": func(c *scene, v string) {
		c.Spec.Restore = state.RestoreRequest{Snapshot: "monday", RequestedAt: scenarioTime.Add(-duration(v))}
	},
	"force":    func(c *scene, _ string) { c.Spec.Restore.Force = true },
	"answered": func(c *scene, v string) { c.Intent.RestoreAnswered = scenarioTime.Add(-duration(v)) },
	"restoring": func(c *scene, v string) {
		phase, age, _ := strings.Cut(v, "/")
		c.Intent.Restore = state.Restore{Snapshot: "monday", Phase: controlplanev1.RestorePhase(phase), Since: scenarioTime.Add(-duration(age))}
	},
	"no-copy": func(c *scene, _ string) { c.Intent.Restore.NoCopy = true },
	"founder": func(c *scene, v string) { c.Intent.Restore.Founder = v },
	// MACHINE/AGE OF ITS HEARTBEAT/VERSION. One without a heartbeat has no Node.
	"worker": func(c *scene, v string) {
		parts := strings.Split(v+"//", "/")
		worker := state.Worker{Machine: parts[0], HasNode: parts[1] != "", Version: parts[2]}
		if worker.HasNode {
			worker.Heartbeat = scenarioTime.Add(-duration(parts[1]))
		}
		c.Workload.Workers = append(c.Workload.Workers, worker)
	},
	"leftovers":         func(c *scene, v string) { c.Workload.Leftovers = &state.Leftovers{Nodes: strings.Fields(v)} },
	"allow-unreachable": func(c *scene, _ string) { c.Spec.Restore.AllowUnreachable = true },
	"cut-off":           func(c *scene, _ string) { c.Workload.Answers, c.noQuorum = false, true },
	"unclaimed-node":    func(c *scene, v string) { c.Workload.UnclaimedNodes = strings.Fields(v) },
	"deleted-node":      func(c *scene, v string) { c.Workload.DeletedNodes = strings.Fields(v) },
	"removed-node":      func(c *scene, v string) { c.Workload.RemovedNodes = strings.Fields(v) },
	"unmanaged":         func(c *scene, v string) { c.Workload.Leftovers.Unmanaged = strings.Fields(v) },
	"unread":            func(c *scene, _ string) { c.Skipped = state.References | state.RolloutSlots },
	"going":             func(c *scene, v string) { c.Workload.Leftovers = &state.Leftovers{Going: strings.Fields(v)} },

	"wrong-token":     func(c *scene, _ string) { c.Workload.Mismatches.Token = true },
	"wrong-ca":        func(c *scene, v string) { c.Workload.Mismatches.CAs = []string{v} },
	"uncovered":       func(c *scene, v string) { c.Workload.Mismatches.Hosts = []string{v} },
	"endpoint-serves": func(c *scene, _ string) { c.Workload.ServingEndpoint = "api.example.com:6443" },

	"no-ca":    func(c *scene, _ string) { c.Secrets.CAs = []state.SecretFault{{Name: "demo-ca"}} },
	"no-token": func(c *scene, _ string) { c.Secrets.Token = &state.SecretFault{Name: "demo-token"} },
	"kubeconfig-expires": func(c *scene, v string) {
		c.Secrets.Kubeconfig = state.Kubeconfig{Ours: true, Signable: true, Expires: scenarioTime.Add(duration(v))}
	},
	"users-kubeconfig": func(c *scene, _ string) { c.Secrets.Kubeconfig.Ours = false },
}

var serverWords = map[string]func(s *sketch, value string){
	"outdated":        func(s *sketch, _ string) { s.Differences = []string{"spec.version"} },
	"conflict":        func(s *sketch, _ string) { s.Conflicts = []string{"cluster-dns differs"} },
	"kubelet":         func(s *sketch, v string) { s.KubeletVersion = v },
	"zone":            func(s *sketch, v string) { s.FailureDomain = v },
	"age":             func(s *sketch, v string) { s.Created = scenarioTime.Add(-duration(v)) },
	"expires":         func(s *sketch, v string) { s.CertificatesExpire = scenarioTime.Add(duration(v)) },
	"orphan":          func(s *sketch, _ string) { s.Orphan = true },
	"foreign":         func(s *sketch, _ string) { s.Foreign = "another control plane controls it" },
	"unhealthy":       func(s *sketch, _ string) { s.Unhealthy = true },
	"remediate-first": func(s *sketch, _ string) { s.RemediateFirst = true },
	"delete-first":    func(s *sketch, _ string) { s.DeleteFirst = true },
	"replaces":        func(s *sketch, v string) { s.Replaces = remediation(v) },

	"behind":      func(s *sketch, _ string) { s.Differences, s.Version = []string{"spec.version"}, "v1.34.2+rke2r1" },
	"update":      func(s *sketch, v string) { s.Update.Stage = state.UpdateStage(v) },
	"updated":     func(s *sketch, v string) { s.Update.Last = scenarioTime.Add(-duration(v)) },
	"declined":    func(s *sketch, _ string) { s.Update.Detail = "the extension declines" },
	"paused":      func(s *sketch, _ string) { s.Paused = true },
	"host-gone":   func(s *sketch, _ string) { s.Deletion.HostGone = true },
	"at":          func(s *sketch, v string) { s.Addresses, s.member.PeerHosts = []string{v}, []string{v} },
	"join-target": func(s *sketch, _ string) { s.JoinAddress = s.Addresses[0] },
	"node-age":    func(s *sketch, v string) { s.Node.Created = scenarioTime.Add(-duration(v)) },
	"deadline":    func(s *sketch, v string) { s.Deletion.Deadline = scenarioTime.Add(duration(v)) },
	"timed-out":   func(s *sketch, _ string) { s.Deletion.TimedOut = "drain" },
	"placeholder": func(s *sketch, _ string) {
		s.stray, s.Node = true, state.Node{}
		s.member = state.Member{ID: s.member.ID, Learner: true, PeerHosts: []string{state.PlaceholderHost}}
	},
	"defragmenting":     func(s *sketch, _ string) { s.Defragmenting = true },
	"removal-requested": func(s *sketch, _ string) { s.Node.RemovalRequested = true },
	"asked-for":         func(s *sketch, v string) { s.Version = v },
	"resting":           func(s *sketch, _ string) { s.resting = true },
	// USED/SIZE in MiB, of a quota of 1000.
	"db": func(s *sketch, v string) {
		used, size, _ := strings.Cut(v, "/")
		s.used, s.size = int64(number(used))<<20, int64(number(size))<<20
	},

	"no-data": func(s *sketch, _ string) {
		s.Bootstrapped, s.Provisioned, s.unlisted, s.Node = false, false, true, state.Node{}
	},
	"no-host":    func(s *sketch, _ string) { s.Provisioned, s.unlisted, s.Node = false, true, state.Node{} },
	"booting":    func(s *sketch, _ string) { s.unlisted, s.Node = true, state.Node{} },
	"learner":    func(s *sketch, _ string) { s.member.Learner, s.member.Name, s.Node = true, "", state.Node{} },
	"no-node":    func(s *sketch, _ string) { s.Node = state.Node{} },
	"no-address": func(s *sketch, _ string) { s.Addresses = nil },
	"removed":    func(s *sketch, _ string) { s.unlisted = true },
	"stray":      func(s *sketch, _ string) { s.stray, s.Node = true, state.Node{} },
	"node":       func(s *sketch, v string) { s.Node.Name, s.member.Name = v, v+"-0a1b2c3d" },

	"leader":     func(s *sketch, _ string) { s.leader = true },
	"down":       func(s *sketch, _ string) { s.down = true },
	"silent":     func(s *sketch, _ string) { s.silent = true },
	"alarm":      func(s *sketch, _ string) { s.alarm = true },
	"reset":      func(s *sketch, _ string) { s.reset = true },
	"leaderless": func(s *sketch, _ string) { s.silent, s.Etcd.Member, s.Etcd.Cluster = true, s.member.ID, 0xc1 },
	"untrusted":  func(s *sketch, _ string) { s.silent, s.Etcd.Untrusted = true, true },
	"no-forward": func(s *sketch, _ string) { s.silent, s.Etcd.PortForwardFailed = true, true },
	"unreachable": func(s *sketch, _ string) {
		s.Node.Ready = state.Unknown
		s.setPods("", state.Unknown, "its Node is unreachable")
	},
	"failing": func(s *sketch, v string) { s.setPods(v, state.No, v+" is not ready") },

	"pre-drain": func(s *sketch, _ string) { s.Deletion.Phase = state.PreDrain },
	"draining":  func(s *sketch, _ string) { s.Deletion.Phase = state.Draining },
	"drained":   func(s *sketch, _ string) { s.Deletion.Phase = state.PreTerminate },
	"released": func(s *sketch, _ string) {
		s.Deletion.Phase, s.Hooks.Member, s.unlisted = state.Terminating, false, true
	},
	"rejoined":   func(s *sketch, _ string) { s.unlisted = false },
	"for":        func(s *sketch, v string) { s.Deletion.Since = scenarioTime.Add(-duration(v)) },
	"balanced":   func(s *sketch, _ string) { s.Hooks.LoadBalancer = true },
	"other-hook": func(s *sketch, _ string) { s.Hooks.ForeignPreTerminate = []string{"backup"} },
}

// setPods changes one pod, or all if none is named.
func (s *sketch) setPods(component string, ready state.Truth, problem string) {
	for i, pod := range s.Node.Pods {
		if component == "" || string(pod.Component) == component {
			s.Node.Pods[i].Ready, s.Node.Pods[i].Problem = ready, problem
		}
	}
}

func parseSnapshot(t *testing.T, text string) *state.ControlPlane {
	t.Helper()
	c := &scene{ControlPlane: state.ControlPlane{
		Now: scenarioTime, Initialized: true, Intent: state.Intent{Initialized: true},
		Spec: state.Spec{
			Replicas: 3, MaxSurge: 1, Version: runningVersion, Template: "MetalMachineTemplate servers",
			Retries: state.Retries{MinHealthy: time.Hour},
		},
		Cluster:  state.Cluster{Name: "demo", InfrastructureReady: true, HasEndpoint: true},
		Workload: state.Workload{Connected: true, Attempted: true, Answers: true},
	}}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '|' || r == '\n' }) {
		if words := strings.Fields(entry); words[0] == "cp" {
			apply(t, controlPlaneWords, c, words[1:])
		} else {
			apply(t, serverWords, c.addServer(words[0]), words[1:])
		}
	}
	if c.Spec.Datastore != state.External {
		c.probe()
	}
	for _, s := range c.servers {
		if !s.stray {
			c.Machines = append(c.Machines, s.Machine)
		}
	}
	return &c.ControlPlane
}

func apply[T any](t *testing.T, vocabulary map[string]func(T, string), to T, words []string) {
	t.Helper()
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		if vocabulary[key] == nil {
			t.Fatalf("unknown word %q", word)
		}
		vocabulary[key](to, value)
	}
}

func (c *scene) addServer(name string) *sketch {
	n := len(c.servers) + 1
	addresses := []string{"192.0.2." + strconv.Itoa(n)}
	s := &sketch{
		Machine: state.Machine{
			Name: name, Created: scenarioTime.Add(time.Duration(n-100) * time.Hour), Version: runningVersion,
			Bootstrapped: true, Provisioned: true, Addresses: addresses,
			Hooks: state.Hooks{Member: true}, Deletion: state.Deletion{Since: scenarioTime},
			Node: state.Node{Name: name, Exists: state.Yes, Ready: state.Yes},
		},
		member: state.Member{ID: state.ID(n), Name: name + "-0a1b2c3d", PeerHosts: addresses},
	}
	for _, component := range []state.Component{state.Etcd, state.APIServer, state.ControllerManager, state.Scheduler} {
		s.Node.Pods = append(s.Node.Pods, state.Pod{Component: component, Ready: state.Yes})
	}
	c.servers = append(c.servers, s)
	return s
}

func (s *sketch) answers() bool {
	return s.Node.Name != "" && !s.unlisted && !s.down && !s.silent
}

// probe gives each server its etcd's answer.
func (c *scene) probe() {
	shared := state.MemberStatus{Cluster: 0xc1, Term: 1, Alarms: c.alarms}
	for _, s := range slices.Backward(c.servers) {
		if s.answers() && !s.reset && !slices.ContainsFunc(c.servers, func(o *sketch) bool { return o.leader }) || s.leader {
			shared.Leader = s.member.ID
		}
	}
	var down []state.ID
	for _, s := range c.servers {
		if !s.unlisted {
			shared.Members = append(shared.Members, s.member)
		}
		if s.down {
			down = append(down, s.member.ID)
		}
		if s.alarm {
			shared.Alarms = append(shared.Alarms, state.Alarm{Member: s.member.ID, Kind: "NOSPACE"})
		}
	}
	for _, s := range c.servers {
		switch id := s.member.ID; {
		case s.Etcd.PortForwardFailed:
			s.Etcd.Problem = "cannot be asked"
		case !s.answers() || c.noQuorum:
			s.Etcd.Problem = "does not answer"
		case s.reset:
			s.Etcd = state.MemberStatus{Member: id, Cluster: shared.Cluster, Leader: id, Term: 2, Members: []state.Member{s.member}}
		default:
			s.Etcd = shared
			s.Etcd.Member, s.Etcd.JustDefragmented = id, s.resting
			s.Etcd.DBSize, s.Etcd.DBUnused, s.Etcd.DBQuota = s.size, s.size-s.used, 1000<<20
			if id == shared.Leader {
				s.Etcd.Disconnected = down
			}
		}
	}
}
