package act

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drover-capi/drover/controlplane/internal/plan"
)

const (
	// jobWait is how long a pass waits for a job that it starts, so that a quick one costs no second pass.
	jobWait = time.Second
	// resultLifetime keeps an old snapshot or verification from standing in for a new one.
	resultLifetime = time.Minute
	minRetryDelay  = 5 * time.Second

	transferTimeout        = time.Hour
	defragmentationTimeout = 5 * time.Minute

	// MaxSaves is how many snapshots a manager saves at once. Each buffers a part of its upload, so this keeps the
	// manager within its memory limit when a whole fleet is upgraded. A restore is rare and urgent, and does not count.
	MaxSaves = 8
)

// Jobs holds the steps of one control plane that take longer than a pass may. They run in the background, so that
// health is still reported. Nothing is lost with the process: the planner asks for the step again.
//
// It needs no lock, because passes over one control plane never overlap.
type Jobs struct {
	latest map[jobKey]*job
}

// jobKey identifies a job. The machine is set only for a defragmentation.
type jobKey struct {
	action  plan.Action
	machine string
}

// task describes a job.
type task struct {
	jobKey
	// subject tells apart the jobs with one key. A result is good only for the same subject.
	subject string
	timeout time.Duration
	urgent  bool
	// limit, if set, is held while the job runs.
	limit *semaphore.Weighted
	work  func(context.Context) (string, error)
}

type job struct {
	subject string
	urgent  bool
	cancel  context.CancelFunc
	// earlier is why the previous attempt failed. It is reported until this one ends.
	earlier error

	// done is closed when the job ends. The fields below it may be read only then.
	done   chan struct{}
	result string
	err    error
	took   time.Duration
	end    time.Time
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// expired reports whether the job's result is too old to use. A failure is kept for as long as the job ran, so that a
// long transfer is not repeated at once.
func (j *job) expired() bool {
	switch {
	case !j.ended():
		return false
	case j.err != nil:
		return time.Since(j.end) > max(minRetryDelay, j.took)
	}
	return time.Since(j.end) > resultLifetime
}

// cooldown is how long a member is left alone after its defragmentation. An urgent one that failed is tried again
// soon: under an alarm the kubelet keeps restarting the member, and may have cut it short.
func (j *job) cooldown() time.Duration {
	if j.urgent && j.err != nil {
		return plan.DefragmentationCooldown(0)
	}
	return plan.DefragmentationCooldown(j.took)
}

// run starts a job, or reports on the one that was started for the same subject.
func (j *Jobs) run(ctx context.Context, t task) (string, Outcome) {
	current := j.latest[t.jobKey]
	if current == nil || current.subject != t.subject || current.expired() {
		if t.limit != nil && !t.limit.TryAcquire(1) {
			return "", Outcome{Result: Queued}
		}
		current = j.start(ctx, t)
		select {
		case <-current.done:
		case <-time.After(jobWait):
		}
	}
	switch {
	case current.ended():
		return current.result, outcomeOf(current.err)
	case current.earlier != nil:
		return "", outcomeOf(current.earlier)
	}
	return "", Outcome{Result: Running}
}

func (j *Jobs) start(ctx context.Context, t task) *job {
	started := &job{subject: t.subject, urgent: t.urgent, done: make(chan struct{})}
	if previous := j.latest[t.jobKey]; previous != nil && previous.subject == t.subject {
		started.earlier = previous.err
	}
	j.drop(t.jobKey)
	if j.latest == nil {
		j.latest = map[jobKey]*job{}
	}
	j.latest[t.jobKey] = started
	ctx, started.cancel = context.WithTimeout(context.WithoutCancel(ctx), t.timeout)
	go func() {
		defer close(started.done)
		defer started.cancel()
		if t.limit != nil {
			defer t.limit.Release(1)
		}
		began := time.Now()
		started.result, started.err = t.work(ctx)
		started.took, started.end = time.Since(began), time.Now()
		if started.err != nil {
			// The planner may never ask for this step again, and then no pass would report the failure.
			ctrl.LoggerFrom(ctx).Error(started.err, "A step failed in the background",
				"action", t.action, "Machine", t.machine)
		}
	}()
	return started
}

func (j *Jobs) drop(key jobKey) {
	if found := j.latest[key]; found != nil {
		found.cancel()
		delete(j.latest, key)
	}
}

// Close ends every job.
func (j *Jobs) Close() {
	for key := range j.latest {
		j.drop(key)
	}
}

// Defragmentations maps each Machine whose member is being defragmented to true, and each that is in the cool-down after
// that to false. It forgets the rest.
func (j *Jobs) Defragmentations() map[string]bool {
	running := map[string]bool{}
	for key, found := range j.latest {
		switch {
		case key.action != plan.Defragment:
		case !found.ended():
			running[key.machine] = true
		case time.Since(found.end) < found.cooldown():
			running[key.machine] = false
		default:
			j.drop(key)
		}
	}
	return running
}
