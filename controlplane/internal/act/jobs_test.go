package act

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var jobs Jobs
		key, starts, failure := jobKey{kind: saving}, 0, errors.New("no bucket")
		run := func(subject string, outcome error) (string, error) {
			return jobs.run(t.Context(), key, subject, func(ctx context.Context) (string, error) {
				starts++
				select {
				case <-ctx.Done():
					return "", ctx.Err()
				case <-time.After(10 * time.Second):
					if outcome != nil {
						return "", outcome
					}
					return subject, nil
				}
			})
		}
		after := func(d time.Duration) { time.Sleep(d); synctest.Wait() }

		g.Expect(run("a", failure)).Error().To(MatchError(ErrRunning))
		g.Expect(run("a", nil)).Error().To(MatchError(ErrRunning))
		after(10 * time.Second)
		g.Expect(run("a", nil)).Error().To(MatchError(failure))
		g.Expect(starts).To(Equal(1), "a failure is not repeated at once")

		after(11 * time.Second)
		g.Expect(run("a", nil)).Error().To(MatchError(failure), "it stays the news during the next attempt")
		after(10 * time.Second)
		g.Expect(run("a", nil)).To(Equal("a"))
		g.Expect(run("b", nil)).Error().To(MatchError(ErrRunning), "a result is good only for its subject")

		after(10*time.Second + resultLifetime)
		g.Expect(run("b", nil)).Error().To(MatchError(ErrRunning), "an old result is not used")
		g.Expect(starts).To(Equal(4))
		// The test fails if that leaves a goroutine behind.
		jobs.Forget(key.controlPlane)
	})
}
