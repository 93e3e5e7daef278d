package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

const idleTimeout = 30 * time.Second

// APIAddress returns the host and port of the API server at an address.
func APIAddress(address string) string { return address + ":6443" }

// APIServer describes a kube-apiserver process.
type APIServer struct {
	Address string
	Log     string
	// Serving is its certificate, and the CA of its clients.
	Serving           certs.Files
	EtcdEndpoint      string
	Etcd              certs.Files
	ServiceAccountKey string
	AuditPolicy       string
	AuditLog          string
	Args              []string
	// Env tunes its collector. Most of a start goes into collecting garbage, unless the heap may grow.
	Env []string
}

// Spec returns the process to start.
func (a APIServer) Spec(set tools.Set) process.Spec {
	return process.Spec{Path: set.Path(tools.APIServer), Log: a.Log, Env: a.Env, Args: append([]string{
		"--bind-address=" + a.Address,
		"--advertise-address=" + a.Address,
		// Endpoints may not hold loopback addresses.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.43.0.0/16",
		"--tls-cert-file=" + a.Serving.Cert,
		"--tls-private-key-file=" + a.Serving.Key,
		"--client-ca-file=" + a.Serving.CA,
		"--anonymous-auth=false",
		"--authorization-mode=Node,RBAC",
		"--etcd-servers=" + a.EtcdEndpoint,
		"--etcd-cafile=" + a.Etcd.CA,
		"--etcd-certfile=" + a.Etcd.Cert,
		"--etcd-keyfile=" + a.Etcd.Key,
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + a.ServiceAccountKey,
		"--service-account-signing-key-file=" + a.ServiceAccountKey,
		"--audit-policy-file=" + a.AuditPolicy,
		"--audit-log-path=" + a.AuditLog,
		"--audit-log-maxsize=10000",
		"--enable-priority-and-fairness=false",
		"--etcd-count-metric-poll-period=0",
		"--etcd-db-metric-poll-interval=0",
		"--profiling=false",
	}, a.Args...)}
}

// RESTConfig returns the configuration of a client of the API server at a host and port.
func RESTConfig(hostPort string, credentials control.Credentials) *rest.Config {
	config := control.Cluster{API: credentials}.RESTConfig(hostPort)
	config.QPS = -1
	return config
}

// WriteKubeconfig writes a kubeconfig for a client with a certificate or a token.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "lab"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// HTTPClient returns a client that presents the credentials and uses no proxy.
func HTTPClient(credentials control.Credentials) (*http.Client, error) {
	config, err := credentials.TLS()
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config, IdleConnTimeout: idleTimeout}}, err
}

// Probe succeeds if the URL answers 200.
func Probe(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return nil
}

// Ready succeeds if the API server at an address is ready.
func Ready(ctx context.Context, client *http.Client, address string) error {
	return Probe(ctx, client, "https://"+APIAddress(address)+"/readyz")
}

// ControllerManager returns a kube-controller-manager that runs only the named controllers.
func ControllerManager(set tools.Set, kubeconfig, log string, controllers []string, args ...string) process.Spec {
	return process.Spec{Path: set.Path(tools.ControllerManager), Log: log, Args: append([]string{
		"--kubeconfig=" + kubeconfig,
		"--controllers=" + strings.Join(controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=100",
		"--kube-api-burst=200",
	}, args...)}
}
