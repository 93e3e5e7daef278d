package process

import "context"

// Task is a goroutine that can be stopped and waited for.
type Task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Go runs work until it returns, ctx ends or the task is stopped.
func Go(ctx context.Context, work func(context.Context)) *Task {
	ctx, cancel := context.WithCancel(ctx)
	t := &Task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		defer cancel()
		work(ctx)
	}()
	return t
}

// Stop cancels the task and waits for it. A nil Task has already stopped.
func (t *Task) Stop() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

// Trigger wakes a loop. Pulls that come while the loop is busy count as one.
type Trigger chan struct{}

// NewTrigger returns a Trigger that has not been pulled.
func NewTrigger() Trigger { return make(Trigger, 1) }

// Pull wakes the loop, without blocking.
func (t Trigger) Pull() {
	select {
	case t <- struct{}{}:
	default:
	}
}
