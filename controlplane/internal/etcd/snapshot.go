package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// idleTimeout bounds each wait for the member. Unlike an overall deadline, it tells a member that hangs from a large
// database.
const idleTimeout = time.Minute

var errIdle = errors.New("the member has sent nothing for a minute")

// Stream reads the member's database, followed by its SHA-256, until the context ends. It holds every write that was
// acknowledged before the call.
func (c *Client) Stream(ctx context.Context) (io.Reader, error) {
	s := &stream{}
	ctx, s.abort = context.WithCancel(ctx)
	return s, s.await(func() error {
		if _, err := c.Members(ctx); err != nil {
			return err
		}
		snapshot, err := c.maintenance.Snapshot(ctx)
		if err == nil {
			s.snapshot = snapshot
			context.AfterFunc(ctx, func() { _ = snapshot.Close() })
		}
		return err
	})
}

type stream struct {
	snapshot io.Reader
	abort    context.CancelFunc
}

// await applies idleTimeout to one call, so a reader that is slow to come back for more is not cut off.
func (s *stream) await(call func() error) error {
	idle := time.AfterFunc(idleTimeout, s.abort)
	err := call()
	if !idle.Stop() {
		return errIdle
	}
	return err
}

func (s *stream) Read(into []byte) (n int, err error) {
	err = s.await(func() (err error) {
		n, err = s.snapshot.Read(into)
		return err
	})
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped one is a failure.
		err = fmt.Errorf("reading from etcd: %w", err)
	}
	return n, err
}
