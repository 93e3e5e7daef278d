package act

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/controlplane/internal/plan"
)

var running = Outcome{Result: Running}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var jobs Jobs
		// The test fails if this leaves a goroutine behind.
		defer jobs.Close()
		starts, result, failure := 0, "", errors.New("no bucket")
		run := func(subject string, err error) (outcome Outcome) {
			result, outcome = jobs.run(t.Context(), task{subject: subject, timeout: time.Hour, work: func(ctx context.Context) (string, error) {
				starts++
				select {
				case <-ctx.Done():
					return "", ctx.Err()
				case <-time.After(10 * time.Second):
					return subject, err
				}
			}})
			return outcome
		}

		g.Expect(run("a", failure)).To(Equal(running))
		g.Expect(run("a", nil)).To(Equal(running))
		sleep(10 * time.Second)
		g.Expect(run("a", nil)).To(Equal(Outcome{Failed, failure}))
		g.Expect(starts).To(Equal(1), "a failure is not repeated at once")

		sleep(11 * time.Second)
		g.Expect(run("a", nil)).To(Equal(Outcome{Failed, failure}), "it is reported during the next attempt")
		sleep(10 * time.Second)
		g.Expect(run("a", nil)).To(BeZero())
		g.Expect(result).To(Equal("a"))
		g.Expect(run("b", nil)).To(Equal(running), "a result is good only for its subject")

		sleep(10*time.Second + resultLifetime)
		g.Expect(run("b", nil)).To(Equal(running), "an old result is not used")
		synctest.Wait()
		g.Expect(starts).To(Equal(4))
	})
}

func TestOnlySoManySnapshotsAreSavedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		const late, later = MaxSaves, MaxSaves + 1
		var planes [later + 1]Jobs
		saves := semaphore.NewWeighted(MaxSaves)
		run := func(i int, action plan.Action, limit *semaphore.Weighted) Outcome {
			_, outcome := planes[i].run(t.Context(), task{
				jobKey: jobKey{action: action}, timeout: transferTimeout, limit: limit,
				work: func(ctx context.Context) (string, error) {
					<-ctx.Done()
					return "", ctx.Err()
				},
			})
			return outcome
		}
		save := func(i int) Outcome { return run(i, plan.SaveSnapshot, saves) }

		for i := range MaxSaves {
			g.Expect(save(i)).To(Equal(running))
		}
		g.Expect(save(late).Result).To(Equal(Queued))
		g.Expect(save(0)).To(Equal(running), "one that has begun goes on")
		g.Expect(run(late, plan.BeginRestore, nil)).To(Equal(running), "a restore does not wait")

		planes[0].Close()
		synctest.Wait()
		g.Expect(save(late)).To(Equal(running))
		g.Expect(save(later).Result).To(Equal(Queued))

		sleep(transferTimeout)
		g.Expect(save(later)).To(Equal(running), "a failure makes room too")
		planes[later].Close()
	})
}

func TestADefragmentationThatFailsLateIsLoggedAndCoolsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var jobs Jobs
		logged := make(chan string, 1)
		ctx := ctrl.LoggerInto(t.Context(), funcr.New(func(_, line string) { logged <- line }, funcr.Options{}))
		jobs.run(ctx, task{jobKey: jobKey{plan.Defragment, "a"}, timeout: time.Hour, work: func(context.Context) (string, error) {
			time.Sleep(10 * time.Second)
			return "", errors.New("the disk is full")
		}})
		g.Expect(jobs.Defragmentations()).To(Equal(map[string]bool{"a": true}))
		sleep(100 * time.Second)
		g.Expect(logged).To(Receive(ContainSubstring("the disk is full")))
		g.Expect(jobs.Defragmentations()).To(Equal(map[string]bool{"a": false}))
		sleep(10 * time.Second)
		g.Expect(jobs.Defragmentations()).To(BeEmpty())

		jobs.run(t.Context(), task{jobKey: jobKey{plan.Defragment, "a"}, timeout: time.Hour, urgent: true, work: func(context.Context) (string, error) {
			time.Sleep(time.Minute)
			return "", errors.New("etcd was restarted")
		}})
		sleep(95 * time.Second)
		g.Expect(jobs.Defragmentations()).To(BeEmpty(), "an urgent one is tried again after 30 s")
	})
}
