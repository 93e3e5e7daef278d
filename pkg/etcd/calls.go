package etcd

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// Status is the member's own view, which it gives even without a quorum.
func (c *Client) Status(ctx context.Context) (*pb.StatusResponse, error) {
	reply := &pb.StatusResponse{}
	return reply, c.call(ctx, "Maintenance/Status", &pb.StatusRequest{}, reply)
}

// Members is linearizable: an answer proves that the member has a quorum and has caught up.
func (c *Client) Members(ctx context.Context) ([]*pb.Member, error) {
	reply := &pb.MemberListResponse{}
	err := c.call(ctx, "Cluster/MemberList", &pb.MemberListRequest{Linearizable: true}, reply)
	return reply.Members, err
}

// Remove takes a member out of the cluster. A member that is already gone counts as removed.
func (c *Client) Remove(ctx context.Context, id uint64) error {
	err := c.call(ctx, "Cluster/MemberRemove", &pb.MemberRemoveRequest{ID: id}, &pb.MemberRemoveResponse{})
	if errors.Is(err, rpctypes.ErrMemberNotFound) {
		return nil
	}
	return err
}

// A handover takes milliseconds, but etcd looks for its end only once a heartbeat, which RKE2 makes half a second.
const handoverPoll = 50 * time.Millisecond

// MoveLeader has the member, which must lead, hand over to another. It returns once the member follows that one.
func (c *Client) MoveLeader(ctx context.Context, successor uint64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan error, 1)
	go func() {
		answered <- c.call(ctx, "Maintenance/MoveLeader", &pb.MoveLeaderRequest{TargetID: successor}, &pb.MoveLeaderResponse{})
	}()
	for {
		select {
		case err := <-answered:
			return err
		case <-time.After(handoverPoll):
			if status, err := c.Status(ctx); err == nil && status.Leader == successor {
				return nil
			}
		}
	}
}

// Alarms lists those of the whole cluster, and is a write to its raft log.
func (c *Client) Alarms(ctx context.Context) ([]*pb.AlarmMember, error) {
	reply := &pb.AlarmResponse{}
	err := c.call(ctx, "Maintenance/Alarm", &pb.AlarmRequest{Action: pb.AlarmRequest_GET}, reply)
	return reply.Alarms, err
}

// Disarm clears one alarm of any member.
func (c *Client) Disarm(ctx context.Context, member uint64, kind pb.AlarmType) error {
	return c.call(ctx, "Maintenance/Alarm", &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: member, Alarm: kind}, &pb.AlarmResponse{})
}

// Defragment rewrites the member's database. It serves nothing meanwhile.
func (c *Client) Defragment(ctx context.Context) error {
	return c.call(ctx, "Maintenance/Defragment", &pb.DefragmentRequest{}, &pb.DefragmentResponse{})
}
