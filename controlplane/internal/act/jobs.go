package act

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// jobPatience is how long a pass waits for a job, so that a quick one costs no second pass.
	jobPatience = time.Second
	// resultLifetime keeps an old snapshot or verification from standing in for a new one.
	resultLifetime = time.Minute
	leastRetryWait = 5 * time.Second
	// mostSaves keeps a manager within its memory limit when a whole fleet is upgraded, as each save buffers a part of
	// its upload. A restore is rare and urgent, and does not count.
	mostSaves = 8
)

var (
	// ErrRunning means that a step goes on in the background. Taking it again tells how it has ended.
	ErrRunning = errors.New("the step is under way")
	// ErrTooManySaves means that a snapshot was not begun, and can be once another has ended.
	ErrTooManySaves = errors.New("the manager is saving as many snapshots as it may at once")
)

// Jobs runs the steps that take longer than a pass may, so that health is still reported and repairs are still made.
// Nothing is lost with the process: the planner asks for the step again.
type Jobs struct {
	// byOwner maps a jobKey to its *job. Passes over one control plane never overlap.
	byOwner sync.Map

	mu    sync.Mutex
	saves int
}

type jobKey struct {
	controlPlane types.NamespacedName
	kind         jobKind
}

type jobKind int

const (
	saving jobKind = iota
	verifying
	defragmenting
)

var jobTimeouts = [...]time.Duration{saving: time.Hour, verifying: time.Hour, defragmenting: 5 * time.Minute}

type job struct {
	// subject tells apart the jobs of a kind. A result is good only for the same one.
	subject string
	cancel  context.CancelFunc
	// earlier is why the previous attempt failed, which stays the news until this one ends.
	earlier error

	done    chan struct{}
	result  string
	err     error
	expires time.Time
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *Jobs) find(key jobKey) *job {
	stored, _ := j.byOwner.Load(key)
	found, _ := stored.(*job)
	return found
}

// run starts a job, or tells of the one that was started for the same subject.
func (j *Jobs) run(ctx context.Context, key jobKey, subject string, work func(context.Context) (string, error)) (string, error) {
	current := j.find(key)
	if current == nil || current.subject != subject || current.ended() && time.Now().After(current.expires) {
		leave, admitted := j.admit(key.kind)
		if !admitted {
			return "", ErrTooManySaves
		}
		current = j.start(ctx, key, subject, func(ctx context.Context) (string, error) {
			defer leave()
			return work(ctx)
		})
		select {
		case <-current.done:
		case <-time.After(jobPatience):
		}
	}
	switch {
	case current.ended():
		return current.result, current.err
	case current.earlier != nil:
		return "", current.earlier
	}
	return "", ErrRunning
}

func (j *Jobs) admit(kind jobKind) (leave func(), admitted bool) {
	if kind != saving {
		return func() {}, true
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.saves == mostSaves {
		return nil, false
	}
	j.saves++
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.saves--
	}, true
}

func (j *Jobs) start(ctx context.Context, key jobKey, subject string, work func(context.Context) (string, error)) *job {
	started := &job{subject: subject, done: make(chan struct{})}
	if previous := j.find(key); previous != nil && previous.subject == subject {
		started.earlier = previous.err
	}
	j.drop(key)
	ctx, started.cancel = context.WithTimeout(context.WithoutCancel(ctx), jobTimeouts[key.kind])
	j.byOwner.Store(key, started)
	go func() {
		defer close(started.done)
		defer started.cancel()
		began := time.Now()
		started.result, started.err = work(ctx)
		started.expires = time.Now().Add(resultLifetime)
		if started.err != nil {
			// A failure after minutes of streaming is not repeated at once.
			started.expires = time.Now().Add(max(leastRetryWait, time.Since(began)))
		}
	}()
	return started
}

func (j *Jobs) drop(key jobKey) {
	if found := j.find(key); found != nil {
		found.cancel()
		j.byOwner.Delete(key)
	}
}

// Forget ends the jobs of a control plane.
func (j *Jobs) Forget(controlPlane types.NamespacedName) {
	for kind := range jobTimeouts {
		j.drop(jobKey{controlPlane, jobKind(kind)})
	}
}

// Defragmenting names the Machine whose member is paused by a job, if one is.
func (j *Jobs) Defragmenting(controlPlane types.NamespacedName) string {
	if found := j.find(jobKey{controlPlane, defragmenting}); found != nil && !found.ended() {
		return found.subject
	}
	return ""
}
