package v1beta2

// InPlace has Drover's updater change servers and workers on the hosts that they have.
type InPlace struct {
	// policy says what happens to a server whose change cannot be made in place. With Prefer it is replaced. With
	// Require the rollout waits. Repairs, scaling and workers are the same under both.
	// +required
	Policy InPlacePolicy `json:"policy,omitempty"`

	// allowAPIPause lets a cluster of one or two servers be updated, though its API stops while a server restarts.
	// +optional
	AllowAPIPause *bool `json:"allowAPIPause,omitempty"`

	// healthTimeoutSeconds is how long a restarted node has to become healthy before its host undoes the update.
	// The default is 600.
	// +optional
	// +kubebuilder:validation:Minimum=30
	// +kubebuilder:validation:Maximum=86400
	HealthTimeoutSeconds int32 `json:"healthTimeoutSeconds,omitempty"`

	// artifactURL is a mirror of RKE2's releases, with a folder for each version. The default is RKE2's own releases
	// or, for an air-gapped node, its folder /opt/rke2-artifacts. It cannot hold credentials.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^https?://[^@?#$\s]+$`
	ArtifactURL string `json:"artifactURL,omitempty"`
}

// InPlacePolicy says whether a rollout may replace a server.
//
// +kubebuilder:validation:Enum=Prefer;Require
type InPlacePolicy string

// The policies.
const (
	PreferInPlace  InPlacePolicy = "Prefer"
	RequireInPlace InPlacePolicy = "Require"
)
