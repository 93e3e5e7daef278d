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

// maxTurns is several times what replacing the largest control plane takes.
const maxTurns = 2000

// rehearsal is a world in which every step works, every new server joins and every drain ends. What is broken in it
// stays so, and nothing else breaks.
type rehearsal struct {
	*state.ControlPlane

	members []state.Member
	leader  state.ID
	down    []state.ID
	alarms  []state.Alarm
	created int
}

// rehearse runs the real planner forward until it has nothing left to do.
func (f *ControlPlane) rehearse(observed *state.ControlPlane) error {
	r := newRehearsal(observed)
	for range maxTurns {
		decision := plan.Decide(r.ControlPlane)
		if len(f.Steps) > 0 {
			f.measure(decision.View)
		}
		r.Now = r.Now.Add(time.Second)
		switch {
		case decision.Step.Action != "":
			f.Steps = append(f.Steps, Step{Step: report.StepOf(r.take(decision.Step))})
		case r.advance():
		case len(decision.Blockers) > 0 && decision.View.RestoreRequested() && r.Now.Sub(observed.Now) < time.Minute:
			// Time alone confirms a loss of quorum.
		default:
			for _, blocker := range decision.Blockers {
				blocker.Since = time.Time{}
				f.Blockers = append(f.Blockers, report.BlockerOf(blocker))
			}
			return nil
		}
		r.answer()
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

func newRehearsal(observed *state.ControlPlane) *rehearsal {
	r := &rehearsal{ControlPlane: new(*observed)}
	r.Machines = slices.Clone(r.Machines)
	v := plan.Assess(r.ControlPlane)
	r.alarms = v.Alarms
	for _, member := range v.Members {
		r.members = append(r.members, member.Member)
		if member.Leader {
			r.leader = member.ID
		}
		if member.Liveness == plan.Down {
			r.down = append(r.down, member.ID)
		}
	}
	return r
}

// AssumeHealthy fills in what was not seen of the workload cluster as if all were well there. It takes the oldest
// server for etcd's leader, as a founder is until something happens.
func AssumeHealthy(observed *state.ControlPlane) {
	r := &rehearsal{ControlPlane: observed}
	observed.Workload = state.Workload{Connected: true, Attempted: true}
	for _, server := range plan.Assess(observed).Servers {
		server.Etcd = state.MemberStatus{}
		if server.Node.Name != "" && (!server.Deleting() || server.Hooks.Member) {
			r.join(server.Machine)
		}
	}
	r.answer()
}

// take returns the step with the name that a new Machine got.
func (r *rehearsal) take(step plan.Step) plan.Step {
	machine := r.Machine(step.Machine)
	//exhaustive:enforce
	switch step.Action {
	case plan.GenerateCAs:
		r.Secrets.CAs = slices.DeleteFunc(slices.Clone(r.Secrets.CAs), func(f state.SecretFault) bool { return f.Cause == "" })
		r.Secrets.EtcdCAUnusable = false
	case plan.AdoptMachine:
		machine.Orphan = false
	case plan.CreateMachine:
		step.Machine = r.create(step)
	case plan.SweepMachine:
		r.Intent.NextMachine = ""
	case plan.MarkInitialized:
		r.Initialized, r.Intent.Initialized = true, true
	case plan.MoveLeader:
		r.leader = r.Machine(step.Via[0]).Etcd.Member
	case plan.DeleteMachine:
		machine.Hooks.Member, machine.Hooks.LoadBalancer = true, r.Spec.ExcludeFromLoadBalancers
		machine.Deletion = state.Deletion{Phase: state.PreDrain, Since: r.Now}
		if step.Remediation != nil {
			r.Intent.Remediation = step.Remediation
		}
	case plan.ExcludeNode:
		machine.Hooks.LoadBalancer = false
	case plan.AddPlaceholder:
		r.members = append(r.members, state.Member{ID: math.MaxUint64, Learner: true, PeerHosts: []string{state.PlaceholderHost}})
	case plan.RemoveMember, plan.RemovePlaceholder:
		r.members = slices.DeleteFunc(r.members, func(m state.Member) bool { return m.ID == step.Member })
	case plan.ReleaseMachine:
		machine.Hooks.Member = false
	case plan.DeleteMachines:
		r.Machines, r.members, r.down, r.alarms = nil, nil, nil, nil
	case plan.RemoveFinalizers:
		// With no control plane left, the planner has only that to say.
		r.Deleting, r.Cluster = false, state.Cluster{}
	case plan.TakeSlot, plan.SaveSnapshot, plan.AskExtension, plan.UpdateMachine, plan.Defragment,
		plan.RefuseRestore, plan.BeginRestore, plan.AdvanceRestore, plan.DeleteNodes:
		r.maintain(step, machine)
	}
	return step
}

// maintain takes the steps that add or remove no server.
func (r *rehearsal) maintain(step plan.Step, machine *state.Machine) {
	switch step.Action {
	case plan.TakeSlot:
		r.Fleet.Holding = true
	case plan.SaveSnapshot:
		r.Spec.Maintenance.SnapshotRequested, r.Intent.LastSnapshot = false, state.SavedSnapshot{Time: r.Now, Version: r.Spec.Version}
	case plan.AskExtension:
		machine.Update = state.Update{}
	case plan.UpdateMachine:
		machine.Update, machine.Differences = state.Update{Stage: state.UpdateRunning}, nil
		machine.Version, machine.KubeletVersion = r.Spec.Version, ""
	case plan.Defragment:
		machine.Etcd.DBSize, machine.Etcd.DBUnused = machine.Etcd.DBSize-machine.Etcd.DBUnused, 0
		machine.Etcd.JustDefragmented = true
	case plan.RefuseRestore:
		r.Intent.RestoreAnswered = r.Spec.Restore.RequestedAt
	case plan.BeginRestore, plan.AdvanceRestore:
		// It has no Since, so that its pauses have passed.
		r.Intent.RestoreAnswered, r.Intent.Restore = r.Spec.Restore.RequestedAt, state.Restore{Snapshot: step.Snapshot, Phase: step.Phase}
		r.Workload.Leftovers = &state.Leftovers{}
	case plan.DeleteNodes:
		r.Workload.Leftovers, r.Workload.RemovedNodes = &state.Leftovers{}, nil
	default:
	}
}

func (r *rehearsal) create(step plan.Step) string {
	r.created++
	r.Intent.NextMachine = ""
	machine := state.Machine{
		Name: fmt.Sprintf("new-%d", r.created), Created: r.Now, FailureDomain: step.FailureDomain, Version: r.Spec.Version,
		Replaces: step.Remediation, Hooks: state.Hooks{Member: true},
	}
	r.Machines = append(r.Machines, machine)
	return machine.Name
}

// advance does one thing that Cluster API or a host would, and reports whether there was any.
func (r *rehearsal) advance() bool {
	for i := range r.Machines {
		switch machine := &r.Machines[i]; {
		case !machine.Deleting() && !machine.Unhealthy && (machine.Node.Name == "" || r.learns(machine)):
			r.join(machine)
		case machine.Updating():
			machine.Update = state.Update{}
		case !machine.Deleting() || machine.Hooks.LoadBalancer:
			continue
		case !machine.Hooks.Member:
			r.Machines = slices.Delete(r.Machines, i, i+1)
		case machine.Deletion.Phase == state.PreTerminate && len(machine.Hooks.ForeignPreTerminate) == 0:
			continue
		default:
			machine.Deletion.Phase, machine.Hooks = state.PreTerminate, state.Hooks{Member: true}
		}
		return true
	}
	return false
}

func (r *rehearsal) learns(machine *state.Machine) bool {
	member := r.memberOf(machine)
	return member != nil && member.Learner
}

func (r *rehearsal) memberOf(machine *state.Machine) *plan.Member {
	for _, server := range plan.Assess(r.ControlPlane).Servers {
		if server.Name == machine.Name {
			return server.Member
		}
	}
	return nil
}

// join makes a Machine a healthy server, with the member that it has or a new one.
func (r *rehearsal) join(machine *state.Machine) {
	member := state.Member{ID: state.ID(len(r.members) + r.created + 1), Name: machine.Name}
	if has := r.memberOf(machine); has != nil {
		member.ID = has.ID
		r.members = slices.DeleteFunc(r.members, func(m state.Member) bool { return m.ID == has.ID })
		r.down = slices.DeleteFunc(r.down, func(id state.ID) bool { return id == has.ID })
	}
	for slices.ContainsFunc(r.members, func(m state.Member) bool { return m.ID == member.ID }) {
		member.ID++
	}
	machine.Bootstrapped, machine.Provisioned = true, true
	machine.Node = state.Node{Name: machine.Name, Exists: state.Yes, Ready: state.Yes}
	r.Workload.Connected, r.Workload.Serving = true, true
	if r.Spec.Datastore == state.External {
		return
	}
	if len(r.members) == 0 {
		r.leader = member.ID
	}
	r.members = append(r.members, member)
	machine.Etcd = state.MemberStatus{Member: member.ID, Members: r.members}
}

// answer has each working member tell the present state of etcd.
func (r *rehearsal) answer() {
	for i := range r.Machines {
		status := &r.Machines[i].Etcd
		switch {
		case !slices.ContainsFunc(r.members, func(m state.Member) bool { return m.ID == status.Member }):
			*status = state.MemberStatus{Problem: status.Problem}
		case status.Quorate():
			*status = state.MemberStatus{
				Member: status.Member, Members: slices.Clone(r.members), Alarms: r.alarms, Disconnected: r.down,
				DBSize: status.DBSize, DBUnused: status.DBUnused, DBQuota: status.DBQuota, JustDefragmented: status.JustDefragmented,
			}
			// Without credentials the controller knows no leader.
			if r.Spec.Datastore == state.ManagedEtcd {
				status.Leader = r.leader
			}
		default:
			status.Cluster = 0
		}
	}
}
