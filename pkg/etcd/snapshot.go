package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

// longestSilence tells a member that has gone dark from a database that is merely large.
const longestSilence = time.Minute

var errSilent = errors.New("the member has sent nothing for a minute")

// Stream reads the member's database, followed by its SHA-256, until the context ends. It holds every write that was
// acknowledged before the call.
func (c *Client) Stream(ctx context.Context) (io.Reader, error) {
	s := &stream{}
	ctx, s.abort = context.WithCancel(ctx)
	return s, s.await(func() (err error) {
		if _, err := c.Members(ctx); err != nil {
			return err
		}
		s.parts, err = c.send(ctx, "Maintenance/Snapshot", &etcdserverpb.SnapshotRequest{})
		return err
	})
}

type stream struct {
	parts  replies
	abort  context.CancelFunc
	unread []byte
}

// await times only the member, and not a reader that is slow to come back for more.
func (s *stream) await(answer func() error) error {
	silence := time.AfterFunc(longestSilence, s.abort)
	err := answer()
	if !silence.Stop() {
		return errSilent
	}
	return err
}

func (s *stream) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		var part etcdserverpb.SnapshotResponse
		if err := s.await(func() error { return s.parts.next(&part) }); err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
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
