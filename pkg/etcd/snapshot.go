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
	if _, err := c.Members(ctx); err != nil {
		return nil, err
	}
	parts, err := c.send(ctx, "Maintenance/Snapshot", &etcdserverpb.SnapshotRequest{})
	return &stream{parts: parts}, err
}

type stream struct {
	parts  replies
	unread []byte
}

func (s *stream) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		var part etcdserverpb.SnapshotResponse
		if err := s.parts.next(&part); err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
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
