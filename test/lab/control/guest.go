package control

import (
	"context"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/timeline"
)

// This file is what only a lab of real hosts has: its folders in a host, what hosts tell it, and a few more calls.

// The releases of the RKE2 stand-in that real hosts can install.
const (
	Release     = "v1.33.11+rke2r1"
	NextRelease = "v1.34.3+rke2r1"
	LastRelease = "v1.35.7+rke2r1"
)

const (
	// MirrorName is the name of the container that has the installer, the releases and the images.
	MirrorName = "lab.test"
	// BusyboxImage serves as the pods' sandbox, and for any pod of a spec.
	BusyboxImage = MirrorName + "/busybox:latest"
)

// The lab's folders in a real host.
const (
	GuestDir    = "/lab"
	GuestTools  = GuestDir + "/tools"
	GuestMirror = GuestDir + "/mirror"
	// GuestHome is shared with the lab, and holds GuestFile.
	GuestHome = GuestDir + "/host"
	GuestFile = "guest.json"
)

// Guest is what a real host is told of itself.
type Guest struct {
	Container  string                 `json:"container"`
	Address    string                 `json:"address"`
	ProviderID string                 `json:"providerID"`
	Network    netip.Prefix           `json:"network"`
	RKE2       v1alpha1.RKE2Behaviour `json:"rke2"`
}

// ReadGuest returns the host in which it is called.
func ReadGuest() (guest Guest, err error) {
	text, err := os.ReadFile(filepath.Join(GuestHome, GuestFile))
	if err != nil {
		return guest, err
	}
	return guest, json.Unmarshal(text, &guest)
}

// News is something that a host tells the lab.
type News[T any] struct {
	Container string `json:"container"`
	Item      T      `json:"item"`
}

// Sighting is what runs on a host.
type Sighting struct {
	// Processes holds the ID of each that runs.
	Processes      map[timeline.Process]int `json:"processes"`
	BootstrapEnded bool                     `json:"bootstrapEnded"`
	BootstrapError string                   `json:"bootstrapError"`
}

// Service is the state of RKE2 on a host.
type Service struct{ Version, Node, Member, Error string }

// Admin holds an administrator's credentials for a cluster.
type Admin struct{ API, Etcd Credentials }

// The methods for hosts, and then those for their users.
const (
	SightingMethod Method[News[Sighting], Nothing]       = "sighting"
	ServiceMethod  Method[News[Service], Nothing]        = "service"
	AdmitMethod    Method[News[Admin], Nothing]          = "admit"
	HappenedMethod Method[News[timeline.Event], Nothing] = "happened"
	LookMethod     Method[News[Nothing], Nothing]        = "look"

	RunMethod     Method[RunRequest, []byte]           = "run"
	InstallMethod Method[types.NamespacedName, string] = "install"
	ObserveMethod Method[ObserveRequest, Nothing]      = "observe"
)

// Tell sends news from a host.
func Tell[T any](ctx context.Context, c *Client, from Guest, method Method[News[T], Nothing], item T) error {
	return method.do(ctx, c, News[T]{Container: from.Container, Item: item})
}

// RunRequest names a command for a Machine's host.
type RunRequest struct {
	Machine types.NamespacedName `json:"machine"`
	Command []string             `json:"command"`
}

// ObserveRequest names a cluster, and the kubeconfig of the cluster that holds its objects.
type ObserveRequest struct {
	Cluster    types.NamespacedName `json:"cluster"`
	Kubeconfig string               `json:"kubeconfig"`
}

// Run runs a command as root on a real host, and returns its output.
func (c *Client) Run(ctx context.Context, machine types.NamespacedName, command ...string) ([]byte, error) {
	return RunMethod.call(ctx, c, RunRequest{Machine: machine, Command: command})
}

// Install makes a management cluster of a workload cluster on real hosts, and returns the path of its kubeconfig.
func (c *Client) Install(ctx context.Context, cluster types.NamespacedName) (string, error) {
	return InstallMethod.call(ctx, c, cluster)
}

// Observe starts the observer and its writer for a cluster on CAPD, whose objects are where the kubeconfig leads.
func (c *Client) Observe(ctx context.Context, cluster types.NamespacedName, kubeconfig string) error {
	return ObserveMethod.do(ctx, c, ObserveRequest{Cluster: cluster, Kubeconfig: kubeconfig})
}
