package status_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/controlplane/internal/plan"
	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/controlplane/internal/status"
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// healthy is three servers at rest, of which a leads.
func healthy() *state.ControlPlane {
	observed := &state.ControlPlane{
		Now: now, Initialized: true,
		Spec:     state.Spec{Replicas: 3, Version: "v1.34.3+rke2r1"},
		Cluster:  state.Cluster{Name: "prod", InfrastructureReady: true, HasEndpoint: true},
		Workload: state.Workload{Connected: true, Attempted: true, LastContact: now},
	}
	members := []state.Member{{ID: 1, Name: "a-00000001"}, {ID: 2, Name: "b-00000002"}, {ID: 3, Name: "c-00000003"}}
	for _, member := range members {
		name := member.Name[:1]
		observed.Machines = append(observed.Machines, state.Machine{
			Name: name, Version: observed.Spec.Version, Bootstrapped: true, Provisioned: true,
			Node: state.Node{Name: name, Exists: state.Yes, Ready: state.Yes, Pods: []state.Pod{{Component: state.APIServer, Ready: state.Yes}}},
			Etcd: state.MemberStatus{Member: member.ID, Cluster: 9, Leader: 1, Members: members},
		})
	}
	return observed
}

func silence(s *state.ControlPlane, lasting time.Duration, machines ...int) {
	for _, i := range machines {
		s.Machines[i].Etcd = state.MemberStatus{Problem: "does not answer", FailingSince: now.Add(-lasting)}
	}
}

func disconnect(s *state.ControlPlane, lasting time.Duration) {
	s.Workload = state.Workload{Attempted: true, LastContact: now.Add(-lasting)}
	for i := range s.Machines {
		s.Machines[i].Etcd, s.Machines[i].Node = state.MemberStatus{}, state.Node{Name: s.Machines[i].Name, Pods: []state.Pod{{Component: state.APIServer}}}
	}
}

func TestConditionsAfterAHealthyPass(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*state.ControlPlane)
		// want lists conditions of the control plane and of Machine c as Type=Status.
		want string
	}{
		"nothing changes": {
			func(*state.ControlPlane) {},
			"Available=True EtcdClusterHealthy=True EtcdMemberHealthy=True APIServerPodHealthy=True UpToDate=True Waiting=False",
		},
		"a member dies": {
			func(s *state.ControlPlane) {
				silence(s, time.Minute, 2)
				s.Machines[0].Etcd.Disconnected = []state.ID{3}
			},
			"Available=True EtcdClusterHealthy=False EtcdMemberHealthy=False Waiting=True",
		},
		"only its kubelet is gone": {
			func(s *state.ControlPlane) { silence(s, time.Minute, 2) },
			"Available=True EtcdClusterHealthy=False EtcdMemberHealthy=Unknown",
		},
		"every port-forward fails while the API reads from etcd": {
			func(s *state.ControlPlane) {
				silence(s, time.Minute, 0, 1, 2)
				s.Workload.ReadsEtcd = true
				for i := range s.Machines {
					s.Machines[i].Etcd.PortForwardFailed = true
				}
			},
			"EtcdClusterHealthy=Unknown EtcdMemberHealthy=Unknown Waiting=True",
		},
		"every tunnel breaks for a moment": {
			func(s *state.ControlPlane) { silence(s, time.Second, 0, 1, 2) },
			"Available=True EtcdClusterHealthy=True EtcdMemberHealthy=True",
		},
		"a second member follows a dead one": {
			func(s *state.ControlPlane) { silence(s, time.Minute, 2); silence(s, time.Second, 0, 1) },
			"Available=False EtcdClusterHealthy=False",
		},
		"quorum is lost": {
			func(s *state.ControlPlane) { silence(s, time.Minute, 0, 1, 2) },
			"Available=False EtcdClusterHealthy=False EtcdMemberHealthy=Unknown Waiting=True",
		},
		"a member raises an alarm": {
			func(s *state.ControlPlane) { s.Machines[0].Etcd.Alarms = []state.Alarm{{Member: 3, Kind: "NOSPACE"}} },
			"EtcdClusterHealthy=False EtcdMemberHealthy=False",
		},
		"a server is in another cluster": {
			func(s *state.ControlPlane) { s.Machines[2].Etcd.Cluster = 8 },
			"Available=False EtcdClusterHealthy=False Waiting=True",
		},
		"a server Node has no Machine": {
			func(s *state.ControlPlane) { s.Workload.UnclaimedNodes = []string{"d"} },
			"Available=True ControlPlaneComponentsHealthy=False",
		},
		"the cluster has been out of reach for a minute": {
			func(s *state.ControlPlane) { disconnect(s, time.Minute) },
			"Available=False EtcdClusterHealthy=Unknown ControlPlaneComponentsHealthy=True APIServerPodHealthy=True",
		},
		"the cluster has been out of reach past the grace period": {
			func(s *state.ControlPlane) { disconnect(s, time.Hour) },
			"Available=False ControlPlaneComponentsHealthy=Unknown APIServerPodHealthy=Unknown",
		},
		"the manager has just started": {
			func(s *state.ControlPlane) { disconnect(s, 0); s.Workload = state.Workload{} },
			"Available=True EtcdClusterHealthy=True EtcdMemberHealthy=True APIServerPodHealthy=True Waiting=False",
		},
		"a kubelet runs another version": {
			func(s *state.ControlPlane) { s.Machines[2].KubeletVersion = "v1.34.1+rke2r1" },
			"UpToDate=False MachinesUpToDate=False RollingOut=False",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cp, machine := &controlplanev1.RKE2ControlPlane{}, &clusterv1.Machine{}
			changed := healthy()
			tc.change(changed)
			for _, observed := range []*state.ControlPlane{healthy(), changed} {
				report := status.Report{Decision: plan.Decide(observed), Grace: 5 * time.Minute}
				report.ControlPlane(cp)
				report.Machine(machine, report.View.Servers[2])
			}
			NewWithT(t).Expect(summary(cp.Status.Conditions, machine.Status.Conditions)).To(ContainElements(strings.Fields(tc.want)))
		})
	}
}

func summary(lists ...[]metav1.Condition) []string {
	var all []string
	for _, list := range lists {
		for _, condition := range list {
			all = append(all, condition.Type+"="+string(condition.Status))
		}
	}
	return all
}

func TestVersionsAreListedOldestFirst(t *testing.T) {
	observed, cp := healthy(), &controlplanev1.RKE2ControlPlane{}
	observed.Machines[0].KubeletVersion, observed.Machines[1].KubeletVersion = "v1.34.3+rke2r10", "v1.34.3+rke2r2"
	(&status.Report{Decision: plan.Decide(observed)}).ControlPlane(cp)
	NewWithT(t).Expect(cp.Status.Versions).To(Equal([]clusterv1.StatusVersion{
		{Version: "v1.34.3+rke2r1", Replicas: 1}, {Version: "v1.34.3+rke2r2", Replicas: 1}, {Version: "v1.34.3+rke2r10", Replicas: 1},
	}))
}
