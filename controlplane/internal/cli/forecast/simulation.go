package forecast

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/cli/report"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
)

// maxTurns bounds a simulation. It is several times what replacing the largest control plane takes.
const maxTurns = 2000

// simulation is a cluster in which every step works, every new server joins and every drain ends. What is broken in it
// stays so, and nothing else breaks.
type simulation struct {
	*state.ControlPlane

	members []state.Member
	leader  state.ID
	down    []state.ID
	alarms  []state.Alarm
	created int
}

// simulate runs the real planner forward until it has nothing left to do.
func (f *ControlPlane) simulate(observed *state.ControlPlane) error {
	s := newSimulation(observed)
	for range maxTurns {
		decision := plan.Decide(s.ControlPlane)
		if len(f.Steps) > 0 {
			f.measure(decision.View)
		}
		s.Now = s.Now.Add(time.Second)
		switch {
		case decision.Step.Action != "":
			f.Steps = append(f.Steps, Step{Step: report.StepOf(s.take(decision.Step))})
		case s.advance():
		case len(decision.Blockers) > 0 && decision.View.RestoreRequested() && s.Now.Sub(observed.Now) < time.Minute:
			// A restore waits for a loss of quorum to last, so time is allowed to pass.
		default:
			for _, blocker := range decision.Blockers {
				blocker.Since = time.Time{}
				f.Blockers = append(f.Blockers, report.BlockerOf(blocker))
			}
			return nil
		}
		s.answer()
	}
	return fmt.Errorf("the planner does not come to rest within %d turns", maxTurns)
}

// measure notes the state of the cluster after the latest step.
func (f *ControlPlane) measure(v *plan.View) {
	step := &f.Steps[len(f.Steps)-1]
	step.Machines = len(v.Servers)
	if !v.Quorate() {
		return
	}
	step.FaultTolerance = new(v.FaultTolerance())
	if f.LeastFaultTolerance == nil || *step.FaultTolerance < *f.LeastFaultTolerance {
		f.LeastFaultTolerance = step.FaultTolerance
	}
}

func newSimulation(observed *state.ControlPlane) *simulation {
	s := &simulation{ControlPlane: new(*observed)}
	s.Machines = slices.Clone(s.Machines)
	v := plan.Assess(s.ControlPlane)
	s.alarms = v.Alarms
	for _, member := range v.Members {
		s.members = append(s.members, member.Member)
		if member.Leader {
			s.leader = member.ID
		}
		if member.Liveness == plan.Down {
			s.down = append(s.down, member.ID)
		}
	}
	return s
}

// AssumeHealthy fills in what was not seen of the workload cluster as if all were well there. It assumes that the
// oldest server leads etcd, as the founder does at first.
func AssumeHealthy(observed *state.ControlPlane) {
	s := &simulation{ControlPlane: observed}
	observed.Workload = state.Workload{Connected: true, Attempted: true}
	for _, server := range plan.Assess(observed).Servers {
		server.Etcd = state.MemberStatus{}
		if server.Node.Name != "" && (!server.Deleting() || server.Hooks.Member) {
			s.join(server.Machine)
		}
	}
	s.answer()
}

// take applies a step to the simulation, and returns it with the name that a new Machine got.
func (s *simulation) take(step plan.Step) plan.Step {
	machine := s.Machine(step.Machine)
	//exhaustive:enforce
	switch step.Action {
	case plan.GenerateCAs:
		s.Secrets.CAs = slices.DeleteFunc(slices.Clone(s.Secrets.CAs), func(f state.SecretFault) bool {
			return f.Cause == ""
		})
		s.Secrets.EtcdCAUnusable = false
	case plan.AdoptMachine:
		machine.Orphan = false
	case plan.CreateMachine:
		step.Machine = s.create(step)
	case plan.SweepMachine:
		s.Intent.NextMachine = ""
	case plan.MarkInitialized:
		s.Initialized, s.Intent.Initialized = true, true
	case plan.MoveLeader:
		s.leader = s.Machine(step.Via[0]).Etcd.Member
	case plan.DeleteMachine:
		machine.Hooks.Member, machine.Hooks.LoadBalancer = true, s.Spec.ExcludeFromLoadBalancers
		machine.Deletion = state.Deletion{Phase: state.PreDrain, Since: s.Now}
		if step.Remediation != nil {
			s.Intent.Remediation = step.Remediation
		}
	case plan.ExcludeNode:
		machine.Hooks.LoadBalancer = false
	case plan.AddPlaceholder:
		s.members = append(s.members, state.Member{
			ID: math.MaxUint64, Learner: true, PeerHosts: []string{state.PlaceholderHost},
		})
	case plan.RemoveMember, plan.RemovePlaceholder:
		s.members = slices.DeleteFunc(s.members, func(m state.Member) bool { return m.ID == step.Member })
	case plan.ReleaseMachine:
		machine.Hooks.Member = false
	case plan.DeleteMachines:
		s.Machines, s.members, s.down, s.alarms = nil, nil, nil, nil
	case plan.RemoveFinalizers:
		// The control plane is gone, so the planner will only report that there is no Cluster.
		s.Deleting, s.Cluster = false, state.Cluster{}
	case plan.TakeSlot, plan.SaveSnapshot, plan.AskExtension, plan.UpdateMachine, plan.RestartServer, plan.Defragment,
		plan.RefuseRestore, plan.BeginRestore, plan.CopySnapshot, plan.AdvanceRestore, plan.DeleteNodes:
		s.maintain(step, machine)
	}
	return step
}

// maintain takes the steps that add or remove no server.
func (s *simulation) maintain(step plan.Step, machine *state.Machine) {
	switch step.Action {
	case plan.TakeSlot:
		s.Fleet.Holding = true
	case plan.SaveSnapshot:
		s.Spec.Maintenance.SnapshotRequested, s.Intent.LastSnapshot =
			false, state.SavedSnapshot{Time: s.Now, Version: s.Spec.Version}
	case plan.AskExtension:
		// Drover's updater is taken to approve, and any other extension to decline.
		if machine.Update.Stage = ""; s.Spec.Maintenance.InPlace != "" {
			machine.Update.Stage = state.UpdateApproved
		}
	case plan.UpdateMachine, plan.RestartServer:
		if step.Action == plan.UpdateMachine && s.Spec.Maintenance.InPlace != "" {
			machine.Update.Stage = state.UpdatePrepared
			return
		}
		machine.Update, machine.Differences = state.Update{Stage: state.UpdateRunning, Last: s.Now}, nil
		machine.Version, machine.KubeletVersion = s.Spec.Version, ""
	case plan.Defragment:
		machine.Etcd.DBSize, machine.Etcd.DBUnused = machine.Etcd.DBSize-machine.Etcd.DBUnused, 0
		machine.Etcd.JustDefragmented = true
	case plan.RefuseRestore:
		s.Intent.RestoreAnswered = s.Spec.Restore.RequestedAt
	case plan.BeginRestore, plan.AdvanceRestore:
		// The restore has no Since, so its waiting periods count as over.
		s.Intent.RestoreAnswered, s.Intent.Restore =
			s.Spec.Restore.RequestedAt, state.Restore{Snapshot: step.Snapshot, Phase: step.Phase}
		s.Workload.Leftovers = &state.Leftovers{}
	case plan.CopySnapshot:
		s.Intent.Restore.NoCopy, s.Intent.Restore.Founder = false, ""
	case plan.DeleteNodes:
		s.Workload.Leftovers, s.Workload.RemovedNodes = &state.Leftovers{}, nil
	default:
	}
}

func (s *simulation) create(step plan.Step) string {
	s.created++
	s.Intent.NextMachine = ""
	machine := state.Machine{
		Name: fmt.Sprintf("new-%d", s.created), Created: s.Now, FailureDomain: step.FailureDomain, Version: s.Spec.Version,
		Replaces: step.Remediation, Hooks: state.Hooks{Member: true},
	}
	s.Machines = append(s.Machines, machine)
	return machine.Name
}

// advance does one thing that Cluster API or a host would, and reports whether there was any.
func (s *simulation) advance() bool {
	for i := range s.Machines {
		switch machine := &s.Machines[i]; {
		case !machine.Deleting() && !machine.Unhealthy && (machine.Node.Name == "" || s.learns(machine)):
			s.join(machine)
		case machine.Update.Stage == state.UpdatePreparing:
			machine.Update.Stage = state.UpdatePrepared
		case machine.Updating() && len(machine.Differences) > 0 && s.Spec.Maintenance.InPlace != "":
			// What is under way may be for an earlier spec.
			machine.Update = state.Update{Stage: state.UpdateUnasked}
		case machine.Updating():
			machine.Update = state.Update{Last: machine.Update.Last}
		case !machine.Deleting() || machine.Hooks.LoadBalancer:
			continue
		case !machine.Hooks.Member:
			s.Machines = slices.Delete(s.Machines, i, i+1)
		case machine.Deletion.Phase == state.PreTerminate && len(machine.Hooks.ForeignPreTerminate) == 0:
			continue
		default:
			machine.Deletion.Phase, machine.Hooks = state.PreTerminate, state.Hooks{Member: true}
		}
		return true
	}
	return false
}

func (s *simulation) learns(machine *state.Machine) bool {
	member := s.memberOf(machine)
	return member != nil && member.Learner
}

func (s *simulation) memberOf(machine *state.Machine) *plan.Member {
	for _, server := range plan.Assess(s.ControlPlane).Servers {
		if server.Name == machine.Name {
			return server.Member
		}
	}
	return nil
}

// join makes a Machine a healthy server, with the member that it has or a new one.
func (s *simulation) join(machine *state.Machine) {
	member := state.Member{ID: state.ID(len(s.members) + s.created + 1), Name: machine.Name}
	if has := s.memberOf(machine); has != nil {
		member.ID = has.ID
		s.members = slices.DeleteFunc(s.members, func(m state.Member) bool { return m.ID == has.ID })
		s.down = slices.DeleteFunc(s.down, func(id state.ID) bool { return id == has.ID })
	}
	for slices.ContainsFunc(s.members, func(m state.Member) bool { return m.ID == member.ID }) {
		member.ID++
	}
	machine.Bootstrapped, machine.Provisioned = true, true
	machine.Node = state.Node{Name: machine.Name, Exists: state.Yes, Ready: state.Yes}
	s.Workload.Connected, s.Workload.Serving = true, true
	if s.Spec.Datastore == state.External {
		return
	}
	if len(s.members) == 0 {
		s.leader = member.ID
	}
	s.members = append(s.members, member)
	machine.Etcd = state.MemberStatus{Member: member.ID, Members: s.members}
}

// answer updates each working member's status to the present state of etcd.
func (s *simulation) answer() {
	for i := range s.Machines {
		status := &s.Machines[i].Etcd
		switch {
		case !slices.ContainsFunc(s.members, func(m state.Member) bool { return m.ID == status.Member }):
			*status = state.MemberStatus{Problem: status.Problem}
		case status.Quorate():
			*status = state.MemberStatus{
				Member: status.Member, Members: slices.Clone(s.members), Alarms: s.alarms, Disconnected: s.down,
				DBSize: status.DBSize, DBUnused: status.DBUnused, DBQuota: status.DBQuota,
				JustDefragmented: status.JustDefragmented,
			}
			// Without credentials the controller knows no leader.
			if s.Spec.Datastore == state.ManagedEtcd {
				status.Leader = s.leader
			}
		default:
			status.Cluster = 0
		}
	}
}
