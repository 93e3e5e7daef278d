package plan

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

// ballot is a naive etcd: one entry for each voter, true if it can be counted on.
type ballot []bool

// carried pairs off ayes and noes, and asks whether an aye is left over.
func (b ballot) carried() bool {
	for {
		aye, no := slices.Index(b, true), slices.Index(b, false)
		if aye < 0 || no < 0 {
			return aye >= 0
		}
		b = slices.Delete(slices.Clone(b), max(aye, no), max(aye, no)+1)
		b = slices.Delete(b, min(aye, no), min(aye, no)+1)
	}
}

// tolerance tries every set of failures, and gives the size up to which all leave the ballot carried.
func (b ballot) tolerance() int {
	fatal := len(b)
	for failed := range uint(1) << len(b) {
		rest := slices.Clone(b)
		for i := range rest {
			rest[i] = rest[i] && failed&(1<<i) == 0
		}
		if !rest.carried() {
			fatal = min(fatal, bits.OnesCount(failed))
		}
	}
	return max(0, fatal-1)
}

func ballotWithout(members []*Member, leaver *Member) ballot {
	var b ballot
	for _, m := range members {
		if m != leaver && !m.Learner {
			b = append(b, m.Liveness == Live && m.Alarm == "")
		}
	}
	return b
}

func randomView(r *rand.Rand) *View {
	v := &View{ControlPlane: &state.ControlPlane{}}
	for i := range 2 + r.IntN(7) {
		m := &Member{Member: state.Member{ID: state.ID(i + 1), Learner: i > 1 && r.IntN(6) == 0}}
		m.Liveness = []Liveness{Live, Live, Live, Live, Silent, Down}[r.IntN(6)]
		if r.IntN(10) == 0 {
			m.Alarm = "NOSPACE"
		}
		v.Members = append(v.Members, m)
	}
	return v
}

func TestQuorumArithmeticMatchesCountingByHand(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		v := randomView(r)
		all, rest := ballotWithout(v.Members, nil), ballotWithout(v.Members, v.Members[0])
		if got, want := v.FaultTolerance(), all.tolerance(); got != want {
			t.Fatalf("%v tolerates %d failures, want %d", all, got, want)
		}
		if got, want := len(v.quorumWithout(v.Members[0])) == 0, rest.carried(); got != want {
			t.Fatalf("the first of %v may leave: %t, want %t", all, got, want)
		}
		// A lone voter has to grow though a failed newcomer would stop it.
		want := append(slices.Clone(all), false).carried() || !slices.Contains(all, false)
		if got := len(quorumWithNewcomer(v, nil)) == 0; got != want {
			t.Fatalf("%v may grow: %t, want %t", all, got, want)
		}
		// Without credentials the leaver may stop first. Two voters are notTheLastVoter's concern.
		v.Spec.Datastore = state.EtcdWithoutCredentials
		if got, want := len(v.quorumWithout(v.Members[0])) == 0, append(rest, false).carried(); got != want && len(all) > 2 {
			t.Fatalf("the first of %v may leave without credentials: %t, want %t", all, got, want)
		}
	}
}
