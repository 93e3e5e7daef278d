package control

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drover-capi/drover/test/lab/timeline"
)

// Info describes a running lab.
type Info struct {
	PID int `json:"pid"`
	// Kubeconfig is the path of the management cluster's admin kubeconfig.
	Kubeconfig string `json:"kubeconfig"`
	// AuditLog is the path of the management cluster's audit log.
	AuditLog string `json:"auditLog"`
	// Tools is the folder that holds clusterctl and the other binaries, and ClusterctlConfig the file for its --config.
	Tools            string    `json:"tools"`
	ClusterctlConfig string    `json:"clusterctlConfig"`
	Managers         []Manager `json:"managers"`
	// Hosts is set in a lab of real hosts.
	Hosts *Hosts `json:"hosts,omitempty"`
	// Clusters includes those that have been deleted.
	Clusters []types.NamespacedName `json:"clusters"`
}

// Hosts is what a manifest must know of a lab of real hosts.
type Hosts struct {
	// PodCIDR lies within the hosts' network, because Docker drops packets for any other.
	PodCIDR string `json:"podCIDR"`
	// Artifacts is a folder for an air-gapped install of Release.
	Artifacts string `json:"artifacts"`
}

// RESTConfig returns the management cluster's admin configuration.
func (i Info) RESTConfig() (*rest.Config, error) {
	return clientcmd.BuildConfigFromFlags("", i.Kubeconfig)
}

// Cluster is the lab's own knowledge of a workload cluster.
type Cluster struct {
	// Endpoint is the load balancer's host and port for the API.
	Endpoint string `json:"endpoint"`
	// Backends are the addresses to which the load balancer now sends connections.
	Backends []string `json:"backends"`
	// Machines are in the order of their first power-on, and include deleted ones.
	Machines []Machine `json:"machines"`
	// API and Etcd are an administrator's credentials, good for every server. They are empty until a server has its CAs.
	API  Credentials `json:"api"`
	Etcd Credentials `json:"etcd"`
}

// RESTConfig returns an admin configuration for the API server at a host and port, such as the Endpoint.
func (c Cluster) RESTConfig(address string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.API.CA, CertData: c.API.Cert, KeyData: c.API.Key},
	}
}

// EtcdEndpoints returns the client URL of every running etcd.
func (c Cluster) EtcdEndpoints() []string {
	var urls []string
	for _, m := range c.Machines {
		if m.EtcdRunning {
			urls = append(urls, m.EtcdEndpoint())
		}
	}
	return urls
}

// Machine is the state of a host.
type Machine struct {
	// Name is the Cluster API Machine's name.
	Name     string `json:"name"`
	Address  string `json:"address"`
	Hostname string `json:"hostname"`
	// Root is the folder that stands for its file system, unless it is a real host. Logs holds its processes' output.
	// Both outlive it.
	Root string `json:"root"`
	Logs string `json:"logs"`

	PoweredOn bool    `json:"poweredOn"`
	Deleted   bool    `json:"deleted"`
	Faults    []Fault `json:"faults,omitempty"`
	// PausedAt is set once it has stopped at a trap's stage.
	PausedAt Stage `json:"pausedAt,omitempty"`

	// Commands lists each program that its bootstrap data has run, with the arguments.
	Commands [][]string `json:"commands,omitempty"`
	// BootstrapEnded is set once the bootstrap data has run to its end, and BootstrapError if that end was a failure.
	BootstrapEnded bool   `json:"bootstrapEnded"`
	BootstrapError string `json:"bootstrapError,omitempty"`
	// Version is the RKE2 release that is installed.
	Version string `json:"version,omitempty"`

	// Node is its node name, and Member its etcd member's name.
	Node        string `json:"node,omitempty"`
	Member      string `json:"member,omitempty"`
	EtcdRunning bool   `json:"etcdRunning"`
	// ServiceError is why RKE2 last failed to start. It is empty once RKE2 is up.
	ServiceError string `json:"serviceError,omitempty"`
}

// EtcdEndpoint returns the client URL of its etcd.
func (m Machine) EtcdEndpoint() string { return "https://" + m.Address + ":2379" }

// Credentials are a client's certificate and key, with the CA that it trusts, as PEM.
type Credentials struct {
	CA   []byte `json:"ca,omitempty"`
	Cert []byte `json:"cert,omitempty"`
	Key  []byte `json:"key,omitempty"`
}

// TLS returns the client's configuration.
func (c Credentials) TLS() (*tls.Config, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(c.CA) {
		return nil, errors.New("there is no CA yet")
	}
	pair, err := tls.X509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, fmt.Errorf("client certificate: %w", err)
	}
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// Datastore is an etcd outside the cluster, for RKE2's datastore-endpoint.
type Datastore struct {
	Endpoint    string      `json:"endpoint"`
	Credentials Credentials `json:"credentials"`
}

// ReinstallRequest asks for another RKE2 release on a machine.
type ReinstallRequest struct {
	Machine types.NamespacedName `json:"machine"`
	Version string               `json:"version"`
}

// SeverRequest asks for a simulated cluster's endpoint to fail.
type SeverRequest struct {
	Cluster types.NamespacedName `json:"cluster"`
	Hang    bool                 `json:"hang,omitempty"`
}

// EventsRequest asks for all but the first Since events of a cluster.
type EventsRequest struct {
	Cluster types.NamespacedName `json:"cluster"`
	Since   int                  `json:"since"`
}

// RecordRequest adds an event to a cluster's timeline.
type RecordRequest struct {
	Cluster types.NamespacedName `json:"cluster"`
	Event   timeline.Event       `json:"event"`
}
