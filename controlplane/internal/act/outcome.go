package act

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Outcome is how an attempt at a step, or at a write, ended.
type Outcome struct {
	Result Result
	// Err is the cause of a failure.
	Err error
}

// Result is a kind of outcome.
type Result int

// The results, the least serious first.
const (
	// Done means that the work is finished, or that there was none.
	Done Result = iota
	// Conflict means that an object has changed or gone since it was read. It is not a failure: the next pass plans
	// from the new state.
	Conflict
	// Running means that the step goes on in the background. Executing it again tells how it has ended.
	Running
	// Queued means that the step was not begun, because the manager runs as many of its kind as it may.
	Queued
	// Failed means that the attempt met an error.
	Failed
)

// conflictError marks the API's answer to a conditional write whose condition no longer held.
type conflictError struct{ error }

// markConflict wraps the error of a conditional write whose object has changed or gone. Use it for no other call, where
// NotFound is a failure.
func markConflict(err error) error {
	// A patch with the UID of an earlier object of that name is refused as an edit of the UID.
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || cause.Field == "metadata.uid" {
		return conflictError{err}
	}
	return err
}

func outcomeOf(err error) Outcome {
	if _, conflict := errors.AsType[conflictError](err); conflict {
		return Outcome{Result: Conflict}
	} else if err != nil {
		return Outcome{Result: Failed, Err: err}
	}
	return Outcome{}
}
