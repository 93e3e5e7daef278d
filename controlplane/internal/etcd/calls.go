package etcd

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Status returns the member's own view, which it gives even without a quorum.
func (c *Client) Status(ctx context.Context) (*clientv3.StatusResponse, error) {
	return c.maintenance.Status(ctx, serverName)
}

// Members returns the linearizable member list. An answer proves that the member has a quorum and has caught up.
func (c *Client) Members(ctx context.Context) ([]*pb.Member, error) {
	list, err := c.cluster.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	return list.Members, nil
}

// AddLearner adds a member that does not vote. One that already has the peer URL counts as added.
func (c *Client) AddLearner(ctx context.Context, peerURL string) error {
	_, err := c.cluster.MemberAddAsLearner(ctx, []string{peerURL})
	if errors.Is(err, rpctypes.ErrPeerURLExist) {
		return nil
	}
	return err
}

// Remove takes a member out of the cluster. A member that is already gone counts as removed.
func (c *Client) Remove(ctx context.Context, id uint64) error {
	_, err := c.cluster.MemberRemove(ctx, id)
	if errors.Is(err, rpctypes.ErrMemberNotFound) {
		return nil
	}
	return err
}

// transferPoll is how often MoveLeader looks for the new leader. A transfer takes milliseconds, but etcd checks for its
// end only once a heartbeat, which RKE2 sets to half a second.
const transferPoll = 50 * time.Millisecond

// MoveLeader transfers leadership from this member to another. It returns once this member follows that one.
func (c *Client) MoveLeader(ctx context.Context, successor uint64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan error, 1)
	go func() {
		_, err := c.maintenance.MoveLeader(ctx, successor)
		answered <- err
	}()
	for {
		select {
		case err := <-answered:
			return err
		case <-time.After(transferPoll):
			if status, err := c.Status(ctx); err == nil && status.Leader == successor {
				return nil
			}
		}
	}
}

// Alarms lists the alarms of the whole cluster. The call is a write to its raft log.
func (c *Client) Alarms(ctx context.Context) ([]*pb.AlarmMember, error) {
	list, err := c.maintenance.AlarmList(ctx)
	if err != nil {
		return nil, err
	}
	return list.Alarms, nil
}

// Disarm clears one alarm of any member.
func (c *Client) Disarm(ctx context.Context, member uint64, kind pb.AlarmType) error {
	_, err := c.maintenance.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: member, Alarm: kind})
	return err
}

// Compact drops the history of the whole cluster, and returns once this member has freed its pages.
func (c *Client) Compact(ctx context.Context) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	_, err = c.kv.Compact(ctx, &pb.CompactionRequest{Revision: status.Header.GetRevision(), Physical: true})
	if errors.Is(rpctypes.Error(err), rpctypes.ErrCompacted) {
		return nil
	}
	return err
}

// Defragment rewrites the member's database. The member serves nothing meanwhile.
func (c *Client) Defragment(ctx context.Context) error {
	_, err := c.maintenance.Defragment(ctx, serverName)
	return err
}
