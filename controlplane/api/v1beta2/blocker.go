package v1beta2

// Blocker is one thing that a control plane waits for.
type Blocker struct {
	// reason is one of the reasons of the Waiting condition.
	// +required
	Reason WaitReason `json:"reason"`

	// action is the step that has failed, if one has. It is the reason of that step's Event.
	// +optional
	Action string `json:"action,omitempty"`

	// machine is the Machine that the wait concerns, if one does.
	// +optional
	Machine string `json:"machine,omitempty"`

	// what says what is wrong.
	// +required
	What string `json:"what"`

	// until says what ends the wait.
	// +required
	Until string `json:"until"`
}
