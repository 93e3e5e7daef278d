package etcd

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAStreamWaitsForItsReaderButNotForASilentMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		body, member := io.Pipe()
		go func() { _, _ = io.WriteString(member, "dbdb") }()
		s := &stream{snapshot: body, abort: func() { _ = body.Close() }}

		into := make([]byte, 2)
		g.Expect(s.Read(into)).To(Equal(2))
		time.Sleep(2 * idleTimeout)
		g.Expect(s.Read(into)).To(Equal(2))

		asked := time.Now()
		g.Expect(s.Read(into)).Error().To(MatchError(errIdle))
		g.Expect(time.Since(asked)).To(Equal(idleTimeout))
	})
}
