// Package management runs the management cluster, and installs providers in it with clusterctl.
package management

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

// AuditPolicy records every write, and the providers' reads.
//
//go:embed audit-policy.yaml
var AuditPolicy []byte

// Cluster is a running management cluster.
type Cluster struct {
	Admin      *rest.Config
	Kubeconfig string
	AuditLog   string
	// CA signs its clients and servers, webhooks included.
	CA        certs.Pair
	Processes []*process.Process

	dir   string
	logs  string
	tools tools.Set
}

// Start starts etcd, kube-apiserver and kube-controller-manager in the lab's folder. They end with ctx.
func Start(ctx context.Context, set tools.Set, address, lab string) (*Cluster, error) {
	c := &Cluster{
		Kubeconfig: filepath.Join(lab, "kubeconfig"),
		AuditLog:   filepath.Join(lab, "logs", "audit.log"),
		dir:        filepath.Join(lab, "management"),
		logs:       filepath.Join(lab, "logs"),
		tools:      set,
	}
	var err error
	if c.CA, err = certs.NewCA("lab"); err != nil {
		return nil, err
	}
	admin, err := c.CA.Identity(certs.Admin("lab-admin"), c.CA.Cert)
	if err != nil {
		return nil, err
	}
	c.Admin = kube.RESTConfig(kube.APIAddress(address), admin)
	if err := kube.WriteKubeconfig(c.Kubeconfig, c.Admin); err != nil {
		return nil, err
	}
	store, err := kube.StartStore(ctx, set, address, c.dir, filepath.Join(c.logs, "etcd.log"))
	if err != nil {
		return nil, err
	}
	apiServer, err := c.startAPIServer(ctx, address, store, admin)
	if err != nil {
		return nil, fmt.Errorf("starting the management cluster: %w", err)
	}
	controllers, err := process.Start(ctx, kube.ControllerManager(set, c.Kubeconfig, filepath.Join(c.logs, "kube-controller-manager.log"),
		[]string{"clusterrole-aggregation", "garbagecollector", "namespace", "serviceaccount"}))
	if err != nil {
		return nil, err
	}
	c.Processes = []*process.Process{store.Process, apiServer, controllers}
	return c, nil
}

func (c *Cluster) startAPIServer(ctx context.Context, address string, store *kube.Store, admin control.Credentials) (*process.Process, error) {
	server := kube.APIServer{
		Address:           address,
		Log:               filepath.Join(c.logs, "kube-apiserver.log"),
		EtcdEndpoint:      store.Endpoint,
		Etcd:              store.Files,
		ServiceAccountKey: filepath.Join(c.dir, "service-account.key"),
		AuditPolicy:       filepath.Join(c.dir, "audit-policy.yaml"),
		AuditLog:          c.AuditLog,
		// As on OpenShift, changing an object's owners needs further rights.
		Args: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"},
		// Its heap grows with the number of clusters, so it gets no limit.
		Env: []string{"GOGC=150"},
	}
	serving, err := c.CA.Identity(certs.Subject{Name: "kube-apiserver", Hosts: []string{address}}, c.CA.Cert)
	if err != nil {
		return nil, err
	}
	if server.Serving, err = certs.Save(c.dir, "kube-apiserver", serving); err != nil {
		return nil, err
	}
	key, err := certs.NewKey()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.WriteFile(server.ServiceAccountKey, key, 0o600), os.WriteFile(server.AuditPolicy, AuditPolicy, 0o600)); err != nil {
		return nil, err
	}
	client, err := kube.HTTPClient(admin)
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	p, err := process.Start(ctx, server.Spec(c.tools))
	if err != nil {
		return nil, err
	}
	return p, p.Await(ctx, func(ctx context.Context) error { return kube.Ready(ctx, client, address) })
}
