// Package fault holds what is wrong with one machine, for its parts to watch.
package fault

import (
	"context"
	"slices"
	"sync"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// State is a machine's faults and its pause. It puts each change on the timeline before it takes effect.
type State struct {
	record func(timeline.Event)

	mu       sync.Mutex
	faults   []control.Fault
	pauseAt  control.Stage
	pausedAt control.Stage
	changed  chan struct{}
}

// NewState returns the state of a sound machine that is to pause at a stage, if one is given.
func NewState(pauseAt control.Stage, record func(timeline.Event)) *State {
	return &State{record: record, pauseAt: pauseAt, changed: make(chan struct{})}
}

func (s *State) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *State) await(ctx context.Context, condition func() bool) error {
	for {
		s.mu.Lock()
		met, changed := condition(), s.changed
		s.mu.Unlock()
		if met {
			return ctx.Err()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

// Inject begins a fault.
func (s *State) Inject(fault control.Fault) {
	s.change(func() {
		if !slices.Contains(s.faults, fault) {
			s.record(timeline.Event{Kind: timeline.FaultInjected, Actor: timeline.User, Detail: string(fault)})
			s.faults = append(s.faults, fault)
		}
	})
}

// End ends one fault.
func (s *State) End(fault control.Fault) {
	s.change(func() {
		if i := slices.Index(s.faults, fault); i >= 0 {
			s.record(timeline.Event{Kind: timeline.FaultHealed, Actor: timeline.User, Detail: string(fault)})
			s.faults = slices.Delete(s.faults, i, i+1)
		}
	})
}

// Heal ends every fault, and the pause.
func (s *State) Heal() {
	s.change(func() {
		s.record(timeline.Event{Kind: timeline.FaultHealed, Actor: timeline.User})
		s.faults, s.pauseAt, s.pausedAt = nil, "", ""
	})
}

// Current returns the faults, and the stage at which the machine has stopped.
func (s *State) Current() ([]control.Fault, control.Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.faults), s.pausedAt
}

// Has reports whether a fault is in effect.
func (s *State) Has(fault control.Fault) bool {
	faults, _ := s.Current()
	return slices.Contains(faults, fault)
}

// Await returns once the fault is in effect or not, as asked.
func (s *State) Await(ctx context.Context, fault control.Fault, inEffect bool) error {
	return s.await(ctx, func() bool { return slices.Contains(s.faults, fault) == inEffect })
}

// Until returns a context that ends when the fault begins.
func (s *State) Until(ctx context.Context, fault control.Fault) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_ = s.Await(ctx, fault, true)
	}()
	return ctx, cancel
}

// Unless runs work whenever the fault is not in effect, again and again until ctx ends.
func (s *State) Unless(ctx context.Context, fault control.Fault, work func(context.Context)) {
	for s.Await(ctx, fault, false) == nil {
		sound, cancel := s.Until(ctx, fault)
		work(sound)
		cancel()
	}
}

// PausesAt reports whether the machine is to pause at the stage.
func (s *State) PausesAt(stage control.Stage) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pauseAt == stage
}

// Reach holds the caller for as long as the machine is to pause at the stage.
func (s *State) Reach(ctx context.Context, stage control.Stage) error {
	s.change(func() {
		if s.pauseAt == stage && s.pausedAt != stage {
			s.record(timeline.Event{Kind: timeline.FaultInjected, Actor: timeline.User, Detail: string(stage)})
			s.pausedAt = stage
		}
	})
	return s.await(ctx, func() bool { return s.pauseAt != stage })
}

// Advance moves the pause to another stage.
func (s *State) Advance(to control.Stage) {
	s.change(func() {
		if s.pausedAt != "" && s.pausedAt != to {
			s.record(timeline.Event{Kind: timeline.FaultHealed, Actor: timeline.User, Detail: string(s.pausedAt)})
			s.pausedAt = ""
		}
		s.pauseAt = to
	})
}
