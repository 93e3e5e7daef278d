package explore

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-capi/drover/controlplane/internal/state"
)

// Transition is one change of a cluster's committed member list.
type Transition struct {
	Before []state.Member `json:"before"`
	After  []state.Member `json:"after"`
}

// Allowed says why the model has no such transition, or nil if it has. In the model, one thing changes at a time: a
// cluster is founded by one voter, the only learner is added or promoted, or a member other than the last voter is
// removed. A nameless member may get its name at any time.
func Allowed(before, after []state.Member) error {
	changes := 0
	for _, is := range after {
		changed, err := arrivalAllowed(before, is)
		if err != nil {
			return err
		}
		if changed {
			changes++
		}
	}
	for _, was := range before {
		if find(after, was.ID) == nil {
			changes++
		}
	}
	learners := len(slices.DeleteFunc(slices.Clone(after), func(m state.Member) bool { return !m.Learner }))
	switch {
	case changes > 1:
		return fmt.Errorf("%d members change at once", changes)
	case learners > 1:
		return fmt.Errorf("there are %d learners", learners)
	case changes > 0 && learners == len(after):
		return errors.New("no voter is left")
	}
	return nil
}

// arrivalAllowed reports whether a member is new or newly promoted, and whether it may be.
func arrivalAllowed(before []state.Member, is state.Member) (bool, error) {
	was := find(before, is.ID)
	switch {
	case was == nil && !is.Learner && len(before) > 0:
		return true, fmt.Errorf("member %s votes without having been a learner", is)
	case was == nil:
		return true, nil
	case is.Learner && !was.Learner:
		return true, fmt.Errorf("voter %s becomes a learner", is)
	case was.Name != "" && was.Name != is.Name:
		return true, fmt.Errorf("member %s is renamed %q", was, is.Name)
	}
	return was.Learner != is.Learner, nil
}

func find(members []state.Member, id state.ID) *state.Member {
	if i := slices.IndexFunc(members, func(m state.Member) bool { return m.ID == id }); i >= 0 {
		return &members[i]
	}
	return nil
}

// CheckRecord holds a JSON list of transitions against the model. It returns how many there are.
func CheckRecord(record []byte) (int, error) {
	var transitions []Transition
	if err := json.Unmarshal(record, &transitions); err != nil {
		return 0, fmt.Errorf("not a list of transitions: %w", err)
	}
	var errs []error
	for i, t := range transitions {
		err := Allowed(t.Before, t.After)
		if len(t.Before) == 0 && len(t.After) == 0 {
			err = errors.New("it lists no member")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("transition %d, from %v to %v: %w", i+1, t.Before, t.After, err))
		}
	}
	return len(transitions), errors.Join(errs...)
}
