package workload

import (
	"context"
	"time"

	"github.com/drover-capi/drover/controlplane/internal/state"
	"github.com/drover-capi/drover/pkg/etcd"
)

// longestSilence is twice RKE2's election timeout. A member that answers none of the twenty heartbeats in that time
// takes no part in the quorum, whether it is dead or stalled.
const longestSilence = 10 * time.Second

// HeardBy lists the members that the leader of a term, on a Node, is connected to and still hears from.
func (c *Cluster) HeardBy(ctx context.Context, node string, term uint64) ([]state.ID, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Dial)
	defer cancel()
	conn, err := c.dial(ctx, state.Etcd, node, etcd.MetricsPort)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	traffic, err := etcd.ActivePeers(ctx, conn)
	if err != nil {
		return nil, err
	}
	leader := c.site.on(node)
	leader.Lock()
	defer leader.Unlock()
	return leader.hearing.note(reading{term: term, traffic: traffic, asked: asked, answered: time.Now()}), nil
}

// reading is what a leader had received at some time between the question and its answer.
type reading struct {
	term            uint64
	traffic         etcd.Traffic
	asked, answered time.Time
}

// hearing remembers, of each of a leader's peers, the first reading that showed its present count.
type hearing map[uint64]*reading

// note takes in a reading, and lists the peers in it that have not fallen silent.
func (h *hearing) note(latest reading) []state.ID {
	var heard []state.ID
	next := hearing{}
	for id, received := range latest.traffic {
		first := (*h)[id]
		// Between two terms the member may have followed, and followers do not talk to each other.
		if first == nil || first.term != latest.term || first.traffic[id] != received {
			first = &latest
		}
		next[id] = first
		if latest.asked.Sub(first.answered) < longestSilence {
			heard = append(heard, state.ID(id))
		}
	}
	*h = next
	return heard
}
