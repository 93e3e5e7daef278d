package plan

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestWhichMembersAreDown(t *testing.T) {
	withLearner := []state.Member{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4, Learner: true}}
	fourVoters := []state.Member{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}}
	idle := func(d time.Duration) []state.IdlePeer { return []state.IdlePeer{{Member: 3, For: d}} }
	for name, test := range map[string]struct {
		members            []state.Member
		disconnected, down []state.ID
		idle               []state.IdlePeer
		proven             state.ID
	}{
		"all are heard":                          {members: withLearner},
		"a voter is not":                         {members: withLearner, disconnected: []state.ID{3}, down: []state.ID{3}},
		"a lost learner costs no vote":           {members: withLearner, disconnected: []state.ID{3, 4}, down: []state.ID{3, 4}},
		"the report misses a member that runs":   {members: withLearner, disconnected: []state.ID{3, 4}, proven: 3},
		"the report leaves the leader no quorum": {members: withLearner, disconnected: []state.ID{2, 3}},
		"three of four are a quorum":             {members: fourVoters, disconnected: []state.ID{4}, down: []state.ID{4}},
		"half the voters are no quorum":          {members: fourVoters, disconnected: []state.ID{3, 4}},
		"a short silence":                        {members: withLearner, idle: idle(9 * time.Second)},
		"a long silence":                         {members: withLearner, idle: idle(10 * time.Second), down: []state.ID{3}},
	} {
		t.Run(name, func(t *testing.T) {
			observed := &state.ControlPlane{Machines: []state.Machine{{Name: "leader", Etcd: state.MemberStatus{
				Member: 1, Leader: 1, Members: test.members, Disconnected: test.disconnected, IdlePeers: test.idle,
			}}}}
			if test.proven != 0 {
				status := state.MemberStatus{Member: test.proven, Leader: 1, Members: test.members}
				observed.Machines = append(observed.Machines, state.Machine{Name: "other", Etcd: status})
			}
			var down []state.ID
			for _, member := range Assess(observed).Members {
				if member.Liveness == Down {
					down = append(down, member.ID)
				}
			}
			NewWithT(t).Expect(down).To(Equal(test.down))
		})
	}
}
