package timeline

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// Report is the observer's account of a cluster so far.
type Report struct {
	Events     []Event     `json:"events"`
	Writes     Writes      `json:"writes"`
	Violations []Violation `json:"violations"`
	// FailedWrites holds the latest of the failures that Writes counts, oldest first.
	FailedWrites []FailedWrite `json:"failedWrites,omitempty"`
}

// Writes sums up the steady writer.
type Writes struct {
	Acknowledged int `json:"acknowledged"`
	Failed       int `json:"failed"`
	Lost         int `json:"lost"`
	// Unchecked counts acknowledged writes that could not be looked for, because no server answered.
	Unchecked    int           `json:"unchecked"`
	LongestStall time.Duration `json:"longestStall"`
}

// FailedWrite is a write of the steady writer that was not acknowledged.
type FailedWrite struct {
	At    time.Time `json:"at"`
	Error string    `json:"error"`
}

// Violation is a breach of an invariant.
type Violation struct {
	At        time.Time `json:"at"`
	Invariant string    `json:"invariant"`
	Message   string    `json:"message"`
}

const clock = "15:04:05.000"

func (v Violation) String() string {
	return fmt.Sprintf("%s %s: %s", v.At.Format(clock), v.Invariant, v.Message)
}

// Print writes the timeline and the verdict for a person to read.
func (r Report) Print(w io.Writer) error {
	var text strings.Builder
	for _, e := range r.Events {
		fmt.Fprintln(&text, e)
	}
	fmt.Fprintf(&text, "\n%s\n", r.Verdict())
	_, err := io.WriteString(w, text.String())
	return err
}

// Verdict sums up the writes and lists the violations.
func (r Report) Verdict() string {
	var text strings.Builder
	w := r.Writes
	fmt.Fprintf(&text, "Writes: %d acknowledged, %d failed, %d lost", w.Acknowledged, w.Failed, w.Lost)
	if w.Unchecked > 0 {
		fmt.Fprintf(&text, ", %d not read back", w.Unchecked)
	}
	fmt.Fprintf(&text, "; longest stall %.2f s\nViolations: %d", w.LongestStall.Seconds(), len(r.Violations))
	for _, v := range r.Violations {
		fmt.Fprintf(&text, "\n  %s", v)
	}
	return text.String()
}
