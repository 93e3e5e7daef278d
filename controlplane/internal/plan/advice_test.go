package plan_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/plan"
)

// advice is one way out that a blocker offers. The scenes are in the words of notation_test.go.
type advice struct {
	reason, scene string
	// says is the part of the blocker's Until that is followed, and followed the scene once it has been.
	says, followed string
	// then is the step that is taken next. If there is none, nothing may be held back any more.
	then plan.Action
}

const threeOutdated = " | A outdated | B outdated | C outdated leader"

var advised = []advice{
	{"Paused", "cp paused" + threeOutdated, "clear the Cluster's spec.paused", threeOutdated, plan.CreateMachine},
	{"NoCluster", "cp new no-cluster", "a Cluster names it", "cp new", plan.CreateMachine},
	{"InfrastructureNotReady", "cp new no-infrastructure", "has provisioned it", "cp new", plan.CreateMachine},
	{"NoEndpoint", "cp new no-endpoint", "set it", "cp new", plan.CreateMachine},
	{"SecretUnusable", "cp no-token | A | B", "you restore it", "A | B", plan.CreateMachine},
	{"TemplateMissing", "cp no-template | A | B", "you create it", "A | B", plan.CreateMachine},
	{"ReferenceUnusable", "cp unrenderable | A | B", "create or correct", "A | B", plan.CreateMachine},
	{"ForeignMachine", "A | B | C | X foreign", "you delete it", "A | B | C | X stray down", plan.RemoveMember},
	{"ForeignMachine", "A | B | C foreign", "can adopt", "A | B | C orphan", plan.AdoptMachine},
	{"ForeignMachine", "A orphan asked-for=v1.32.9+rke2r1", "set spec.version", "cp version=v1.33.1+rke2r1 | A orphan asked-for=v1.32.9+rke2r1", plan.AdoptMachine},
	{"TopologyUpgradePending", "cp topology=v1.35.0+rke2r1 | A | B", "passes the new version on", "cp version=v1.35.0+rke2r1 | A outdated | B outdated", plan.CreateMachine},
	{"WaitingForWorkersDeletion", "cp deleted workers=w | A", "every worker is deleted", "cp deleted | A", plan.DeleteMachines},
	{"StepRunning", "cp replicas=5 | A | B defragmenting | C", "has ended", "cp replicas=5 | A | B | C", plan.CreateMachine},
	{"StepQueued", "cp unread" + threeOutdated, "has been read", threeOutdated, plan.CreateMachine},
	{"OutsideMaintenanceWindow", "cp closed=3h" + threeOutdated, "the next one opens", threeOutdated, plan.CreateMachine},
	{"RolloutHeld", "cp held" + threeOutdated, "drover rollout resume", threeOutdated, plan.CreateMachine},
	{"RolloutQueued", "cp slots=1 taken=1" + threeOutdated, "has finished", "cp slots=1" + threeOutdated, plan.TakeSlot},
	{"InvalidSpec", "cp replicas=0 | A", "correct the spec", "cp replicas=1 | A", ""},
	{"UnsupportedVersionChange", "cp version=v1.36.0+rke2r1" + threeOutdated, "the version of the oldest server", "A | B | C", ""},
	{"UnsupportedVersionChange", "cp version=v1.36.0+rke2r1" + threeOutdated, "up to the next minor version", "cp version=v1.35.0+rke2r1" + threeOutdated, plan.CreateMachine},
	{"CriticalSettingChanged", "cp replicas=1 | A outdated conflict", "undo the change", "cp replicas=1 | A", ""},

	{"EndpointInUse", "cp new endpoint-serves", "power its servers off", "cp new", plan.CreateMachine},
	{"EndpointInUse", "cp new endpoint-serves", "restore that cluster's Machines", "cp new endpoint-serves serving | A", plan.MarkInitialized},
	{"JoinRefused", "cp wrong-token | A | B", "put back the token", "A | B", plan.CreateMachine},
	{"JoinRefused", "cp uncovered=new.example.com | A | B | C", "roll the new name out", threeOutdated, plan.CreateMachine},
	{"FirstServerStarting", "cp new | A booting", "it has started", "cp new serving | A", plan.MarkInitialized},
	{"FirstServerStarting", "cp new | A booting", "is deleted", "cp new | A booting drained", plan.ReleaseMachine},
	{"NoServersLeft", "cp disconnected", "or a snapshot", "cp disconnected restore=1m", plan.BeginRestore},
	{"NoServersLeft", "cp disconnected", "restore its Machines", "A orphan | B orphan | C orphan", plan.AdoptMachine},
	{"MachineJoining", "A | B booting", "it has joined", "A | B", plan.CreateMachine},
	{"MachineJoining", "A | B booting", "fails its health check", "A | B booting unhealthy", plan.DeleteMachine},
	{"MachineJoining", "A | B booting", "is deleted", "A | B booting drained", plan.AddPlaceholder},
	{"MachineJoining", threeOutdated + " | D no-host", "maxSurge to 0", "cp surge=0" + threeOutdated + " | D no-host", plan.DeleteMachine},
	{"MachineJoining", "cp replicas=1 | A outdated | B no-host", "undo the change", "cp replicas=1 | A | B outdated no-host", plan.DeleteMachine},
	{"NodeDeleting", "cp deleted-node=C | A | B", "finalizer is removed", "A | B", plan.CreateMachine},
	{"ServerUnhealthy", "A | B | C failing=kube-scheduler", "it recovers", "A | B | C", ""},
	{"ServerUnhealthy", "A | B | C failing=kube-scheduler", "fails its health check", "A | B | C failing=kube-scheduler unhealthy", plan.DeleteMachine},
	{"ServerUnhealthy", "A | B | C failing=kube-scheduler", "is deleted", "A | B | C failing=kube-scheduler drained", plan.RemoveMember},
	{"MachineDeleting", "A | B | C released", "it is gone", "A | B", plan.CreateMachine},
	{"Draining", "A | B | C | D draining", "its pods are evicted", "A | B | C | D drained", plan.RemoveMember},
	{"Draining", "A | B | C | D draining deadline=2m", "its timeout ends", "A | B | C | D drained timed-out", plan.RemoveMember},
	{"ForeignHook", "A | B | C | D drained other-hook", "removes its annotation", "A | B | C | D drained", plan.RemoveMember},
	{"MachinePaused", "cp replicas=1 | A outdated paused", "remove its annotation", "cp replicas=1 | A outdated", plan.CreateMachine},
	{"OnlyServer", "cp replicas=1 surge=0 | A outdated", "maxSurge to 1", "cp replicas=1 | A outdated", plan.CreateMachine},
	{"OnlyServer", "cp replicas=1 surge=0 | A outdated", "raise spec.replicas", "cp surge=0 | A outdated", plan.CreateMachine},
	{"OnlyServer", "cp replicas=1 | A unhealthy", "raise spec.replicas", "A unhealthy", plan.CreateMachine},
	{"OnlyServer", "cp replicas=1 | A unhealthy", "delete the Machine", "cp replicas=1 | A unhealthy drained", plan.CreateMachine},
	{"OnlyServer", "cp replicas=1 | A drained", "its successor has joined", "cp replicas=1 | A drained | B", plan.MoveLeader},
	{"OnlyServer", "cp legacy replicas=1 | A outdated", "three servers are wanted", "cp legacy | A outdated", plan.CreateMachine},
	{"OnlyServer", "cp legacy replicas=1 | A outdated", "remove the annotation", "cp replicas=1 | A outdated", plan.CreateMachine},
	{
		"RemediationRetryPeriod", "cp retry-period=30m | A | B | D booting unhealthy replaces=C/0/10m",
		"ends at 2026-01-01T12:20:00Z", "cp retry-period=30m | A | B | D booting unhealthy replaces=C/0/30m", plan.DeleteMachine,
	},
	{
		"RemediationRetriesExhausted", "cp max-retry=2 | A | B | D booting unhealthy replaces=C/2/10m",
		"ends at 2026-01-01T12:50:00Z", "cp max-retry=2 | A | B | D booting unhealthy replaces=C/2/1h", plan.DeleteMachine,
	},
	{
		"RemediationRetriesExhausted", "cp max-retry=2 | A | B | D booting unhealthy replaces=C/2/10m",
		"delete the Machine", "cp max-retry=2 | A | B | D booting unhealthy replaces=C/2/10m drained", plan.ReleaseMachine,
	},
	{"ReplacementPending", "A | B unhealthy | C released", "the missing servers have joined", "A | B unhealthy | D", plan.DeleteMachine},
	{"UpdatingInPlace", "A | B | C update=Running", "it has been updated", "A | B | C", ""},
	{"UpdatingInPlace", "A | B | C update=Running", "fails its health check", "A | B | C update=Running unhealthy", plan.DeleteMachine},
	{"UpdateFailed", "cp in-place=Prefer | A outdated update=Failed | B | C", "correct the spec", "cp in-place=Prefer | A | B | C", ""},
	{
		"UpdateFailed", "cp in-place=Prefer | A outdated update=Failed | B | C",
		"remove the annotation", "cp in-place=Prefer | A outdated update=Approved | B | C", plan.UpdateMachine,
	},
	{
		"ReplacementForbidden", "cp in-place=Require | A outdated declined | B | C",
		"policy to Prefer", "cp in-place=Prefer | A outdated declined | B | C", plan.CreateMachine,
	},
	{
		"QuorumAtRisk", "cp in-place=Prefer replicas=1 | A outdated update=Prepared",
		"allowAPIPause", "cp in-place=Prefer replicas=1 api-pause | A outdated update=Prepared", plan.RestartServer,
	},

	{"ClusterUnreachable", "cp disconnected | A | B | C", "the endpoint reaches one", "A | B | C down unhealthy", plan.DeleteMachine},
	{"NoQuorum", "cp no-quorum | A | B | C", "a majority of the members runs", "A | B | C down unhealthy", plan.DeleteMachine},
	{"PortForwardFailed", "cp api-reads | A no-forward | B no-forward | C no-forward", "forwards a port", "A | B | C", ""},
	{"ServersDisagree", "A reset | B | C", "stop RKE2 on the servers whose view is wrong", "A down unreachable drained | B | C", plan.RemoveMember},
	{"MemberUnhealthy", "A | B | C down", "the server recovers", "A | B | C", ""},
	{"MemberUnhealthy", "A | B | C down", "fails its health check", "A | B | C down unhealthy", plan.DeleteMachine},
	{"MemberUnhealthy", "A | B | C silent", "is deleted", "A | B | C silent drained", plan.RemoveMember},
	{
		"MemberUnhealthy", "A alarm db=990/1000 | B db=990/1000 | C db=990/1000",
		"set spec.maintenance.defragmentation", "cp defragment=50 | A alarm db=990/1000 | B db=990/1000 | C db=990/1000", plan.Defragment,
	},
	{"MemberUnhealthy", "cp corrupt | A | B | C", "restore a snapshot with --force", "cp corrupt restore=1m force | A | B | C", plan.BeginRestore},
	{"UnownedMember", "A | B | C booting | X stray", "a Machine turns out to own it", "A | B | C", ""},
	{"QuorumAtRisk", "A | B unhealthy | C down", "the other members are healthy", "A | B unhealthy | C", plan.DeleteMachine},
	{"QuorumAtRisk", "A | B unhealthy | C down", "the dead ones' Machines are deleted", "A | B unhealthy | C down drained", plan.RemoveMember},
	{"NoLeaderSuccessor", "cp replicas=1 | A drained", "another voter is healthy", "cp replicas=1 | A drained | B", plan.MoveLeader},
	{"EtcdCredentialsRejected", "A untrusted | B untrusted | C untrusted", "put RKE2's etcd server CA", "A | B | C", ""},
	{"Restoring", "cp restore=5s disconnected allow-unreachable | A", "for 15s", "cp restore=15s disconnected allow-unreachable | A", plan.BeginRestore},
	{"Restoring", "cp restoring=Tidying/1s going=A | D", "finalizers are removed", "cp restoring=Tidying/1s leftovers | D", plan.AdvanceRestore},
	{
		"Restoring", "cp restoring=Tidying/1m leftovers worker=w/1h | D",
		"given up at 2026-01-01T12:01:00Z", "cp restoring=Tidying/2m leftovers worker=w/1h | D", plan.AdvanceRestore,
	},
	{
		"ClusterUnreachable", "cp restoring=Tidying/1m disconnected | D",
		"request the restore anew", "cp restoring=Tidying/1m disconnected restore=20s allow-unreachable | D", plan.BeginRestore,
	},
}

func TestFollowingABlockersAdviceEndsTheWait(t *testing.T) {
	for _, a := range advised {
		t.Run(a.reason+"/"+a.says, func(t *testing.T) {
			g := NewWithT(t)
			decide := plan.Decide
			if a.reason == "NoLeaderSuccessor" {
				// It is a backstop behind this guard.
				decide = plan.Without("not-the-last-voter", "quorum-remains")
			}
			before := decide(parseSnapshot(t, strings.TrimPrefix(a.scene, " |")))
			g.Expect(slices.ContainsFunc(before.Blockers, func(b plan.Blocker) bool {
				return string(b.Reason) == a.reason && strings.Contains(b.Until, a.says)
			})).To(BeTrue(), "that is not the advice:\n%s", describe(before))

			after := decide(parseSnapshot(t, strings.TrimPrefix(a.followed, " |")))
			g.Expect(after.Step.Action).To(Equal(a.then), describe(after))
			if a.then == "" {
				g.Expect(after.Blockers).To(BeEmpty())
			} else {
				g.Expect(after.Step.Same(before.Step)).To(BeFalse(), "the step is taken without the advice too")
			}
		})
	}
}

func TestEveryReasonsAdviceIsFollowed(t *testing.T) {
	for _, reason := range waitReasons(t) {
		// The controller gives StepFailed, and ends it by trying again.
		if reason != "StepFailed" && !slices.ContainsFunc(advised, func(a advice) bool { return a.reason == reason }) {
			t.Errorf("advice_test.go does not follow the advice of the reason %s", reason)
		}
	}
}
