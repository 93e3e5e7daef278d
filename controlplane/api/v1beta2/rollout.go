package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RolloutStrategy says how outdated servers are replaced.
type RolloutStrategy struct {
	// type is RollingUpdate, the only strategy and the default.
	// +optional
	Type RolloutStrategyType `json:"type,omitempty"`

	// rollingUpdate tunes that strategy.
	// +optional
	RollingUpdate *RollingUpdate `json:"rollingUpdate,omitempty"`
}

// RolloutStrategyType names a rollout strategy.
type RolloutStrategyType string

// RollingUpdateStrategyType replaces one server at a time.
const RollingUpdateStrategyType RolloutStrategyType = "RollingUpdate"

// RollingUpdate tunes the replacement of one server at a time.
type RollingUpdate struct {
	// maxSurge is 1, the default, to add the new server before the old one leaves. It is 0 to remove the old one
	// first, which needs no spare machine. The only server of a cluster is never removed first.
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
}

// Rollout holds the reasons, other than a changed spec, to replace servers.
//
// +kubebuilder:validation:MinProperties=1
type Rollout struct {
	// after is a time. Once it has passed, every server that was created before it is replaced.
	// +optional
	After metav1.Time `json:"after,omitempty,omitzero"`

	// before replaces servers ahead of a deadline.
	// +optional
	Before RolloutBefore `json:"before,omitempty,omitzero"`
}

// RolloutBefore holds the deadlines ahead of which servers are replaced.
//
// +kubebuilder:validation:MinProperties=1
type RolloutBefore struct {
	// certificatesExpiryDays replaces a server when its certificates have this many days left, from 7 to 364.
	// +optional
	// +kubebuilder:validation:Minimum=7
	CertificatesExpiryDays int32 `json:"certificatesExpiryDays,omitempty"`
}

// RemediationStrategy limits the replacement of servers that fail a MachineHealthCheck.
type RemediationStrategy struct {
	// maxRetry is how many times in a row a failed replacement is itself replaced. Unset, there is no limit.
	// +optional
	MaxRetry *int32 `json:"maxRetry,omitempty"`

	// retryPeriod is the least time between a remediation and its retry, such as "10m". The default is none.
	// +optional
	RetryPeriod metav1.Duration `json:"retryPeriod,omitempty,omitzero"`

	// minHealthyPeriod is how long after a remediation a new failure still counts as its retry. The default is "1h".
	// +optional
	MinHealthyPeriod *metav1.Duration `json:"minHealthyPeriod,omitempty"`
}
