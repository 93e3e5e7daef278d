package act

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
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

func TestOnlySoManySnapshotsAreSavedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var jobs Jobs
		plane := func(i int) types.NamespacedName { return types.NamespacedName{Name: strconv.Itoa(i)} }
		run := func(i int, kind jobKind) error {
			_, err := jobs.run(t.Context(), jobKey{plane(i), kind}, "", func(ctx context.Context) (string, error) {
				<-ctx.Done()
				return "", ctx.Err()
			})
			return err
		}
		const late, later = mostSaves, mostSaves + 1

		for i := range mostSaves {
			g.Expect(run(i, saving)).To(MatchError(ErrRunning))
		}
		g.Expect(run(late, saving)).To(MatchError(ErrTooManySaves))
		g.Expect(run(0, saving)).To(MatchError(ErrRunning), "one that has begun goes on")
		g.Expect(run(late, verifying)).To(MatchError(ErrRunning), "a restore does not wait")

		jobs.Forget(plane(0))
		synctest.Wait()
		g.Expect(run(late, saving)).To(MatchError(ErrRunning))
		g.Expect(run(later, saving)).To(MatchError(ErrTooManySaves))

		time.Sleep(jobTimeouts[saving])
		synctest.Wait()
		g.Expect(run(later, saving)).To(MatchError(ErrRunning), "a failure makes room too")
		jobs.Forget(plane(later))
	})
}
