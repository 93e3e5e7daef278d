package control

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
)

// This file is what the infrastructure provider asks of a lab. It need not be the provider's own lab: as real hosts
// would, a cluster's machines stay where they are when `clusterctl move` takes its objects elsewhere.

// The provider's methods.
const (
	ProvisionMethod Method[ProvisionRequest, string]      = "provision"
	EndMethod       Method[types.NamespacedName, Nothing] = "end"
	PowerOnMethod   Method[HostRequest, *Machine]         = "power-on"
	ReleaseMethod   Method[HostRequest, time.Duration]    = "release"
)

// ProvisionRequest asks for a cluster's surroundings.
type ProvisionRequest struct {
	Cluster types.NamespacedName    `json:"cluster"`
	Spec    v1alpha1.LabClusterSpec `json:"spec"`
}

// HostRequest asks for a machine.
type HostRequest struct {
	Cluster types.NamespacedName `json:"cluster"`
	// Name is the LabMachine's name, and Machine that of its owner.
	Name             string `json:"name"`
	Machine          string `json:"machine,omitempty"`
	ControlPlane     bool   `json:"controlPlane,omitempty"`
	Version          string `json:"version,omitempty"`
	ProviderID       string `json:"providerID,omitempty"`
	FailureDomain    string `json:"failureDomain,omitempty"`
	UserData         []byte `json:"userData,omitempty"`
	PreloadedVersion string `json:"preloadedVersion,omitempty"`
}

// Provision applies a LabCluster's spec, and returns the load balancer's address.
func (c *Client) Provision(ctx context.Context, request ProvisionRequest) (string, error) {
	return ProvisionMethod.call(ctx, c, request)
}

// End stops everything of a cluster.
func (c *Client) End(ctx context.Context, cluster types.NamespacedName) error {
	return EndMethod.do(ctx, c, cluster)
}

// PowerOn boots a machine unless it has been booted. It returns nil while no host is free.
func (c *Client) PowerOn(ctx context.Context, request HostRequest) (*Machine, error) {
	return PowerOnMethod.call(ctx, c, request)
}

// Release deletes a machine, or returns how long that is still to run.
func (c *Client) Release(ctx context.Context, cluster types.NamespacedName, labMachine string) (time.Duration, error) {
	return ReleaseMethod.call(ctx, c, HostRequest{Cluster: cluster, Name: labMachine})
}
