package observe

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

func TestUnheard(t *testing.T) {
	leader := &state.MemberStatus{Member: 1, Leader: 1, Members: []state.Member{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4, Learner: true}}}
	for name, test := range map[string]struct {
		heard, unheard []state.ID
		proven         map[state.ID]bool
	}{
		"all are heard":                          {heard: []state.ID{2, 3, 4}},
		"a voter is not":                         {heard: []state.ID{2, 4}, unheard: []state.ID{3}},
		"a lost learner costs no vote":           {heard: []state.ID{2}, unheard: []state.ID{3, 4}},
		"the report misses a member that runs":   {heard: []state.ID{2}, proven: map[state.ID]bool{3: true}},
		"the report leaves the leader no quorum": {heard: []state.ID{4}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(inactivePeers(leader, test.heard, test.proven)).To(Equal(test.unheard))
		})
	}
}

func TestHalfTheVotersAreNoQuorum(t *testing.T) {
	g := NewWithT(t)
	leader := &state.MemberStatus{Member: 1, Leader: 1, Members: []state.Member{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}}}
	g.Expect(inactivePeers(leader, []state.ID{2, 3}, nil)).To(Equal([]state.ID{4}))
	g.Expect(inactivePeers(leader, []state.ID{2}, nil)).To(BeEmpty())
}
