package etcd

import (
	"context"
	"fmt"
	"io"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

// Stream reads the member's database, followed by its SHA-256, until the context ends. It holds every write that was
// acknowledged before the call.
func (c *Client) Stream(ctx context.Context) (io.Reader, error) {
	// The list is linearizable, so the member has caught up once it answers.
	if _, err := c.MemberList(ctx); err != nil {
		return nil, err
	}
	// clientv3's own Snapshot needs a logger, and a connection that it manages.
	parts, err := etcdserverpb.NewMaintenanceClient(c.grpc).Snapshot(ctx, &etcdserverpb.SnapshotRequest{})
	return &stream{parts: parts}, err
}

type stream struct {
	parts  etcdserverpb.Maintenance_SnapshotClient
	unread []byte
}

func (s *stream) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		part, err := s.parts.Recv()
		if err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
			return 0, io.EOF
		} else if err != nil {
			return 0, fmt.Errorf("reading from etcd: %w", err)
		}
		s.unread = part.Blob
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
