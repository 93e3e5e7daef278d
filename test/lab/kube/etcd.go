// Package kube knows how to run etcd and Kubernetes' own programs, and how to reach them.
package kube

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

// EtcdURL returns the client URL of the etcd at an address.
func EtcdURL(address string) string { return "https://" + address + ":2379" }

// Etcd describes an etcd process.
type Etcd struct {
	Address string
	DataDir string
	Log     string
	// Serving is its certificate, and the CA of its clients.
	Serving certs.Files
	Args    []string
}

// Spec returns the process to start.
func (e Etcd) Spec(set tools.Set) process.Spec {
	return process.Spec{Path: set.Path(tools.Etcd), Log: e.Log, Env: []string{"GOGC=200"}, Args: append([]string{
		"--data-dir=" + e.DataDir,
		"--listen-client-urls=" + EtcdURL(e.Address),
		"--advertise-client-urls=" + EtcdURL(e.Address),
		"--client-cert-auth",
		"--trusted-ca-file=" + e.Serving.CA,
		"--cert-file=" + e.Serving.Cert,
		"--key-file=" + e.Serving.Key,
		"--enable-grpc-gateway=false",
		"--unsafe-no-fsync",
	}, e.Args...)}
}

// EtcdClient connects lazily, and reconnects quickly.
func EtcdClient(credentials control.Credentials, endpoints ...string) (*clientv3.Client, error) {
	config, err := credentials.TLS()
	if err != nil {
		return nil, err
	}
	quickly := grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.3, MaxDelay: time.Second},
		MinConnectTimeout: 5 * time.Second,
	})
	return clientv3.New(clientv3.Config{Endpoints: endpoints, TLS: config, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{quickly}})
}

// Store is an etcd of one member, with a CA of its own.
type Store struct {
	control.Datastore

	Process *process.Process
	// Files hold the credentials.
	Files certs.Files
}

// StartStore starts a Store in dir, and returns once it serves.
func StartStore(ctx context.Context, set tools.Set, address, dir, log string) (*Store, error) {
	ca, err := certs.NewCA("store")
	if err != nil {
		return nil, err
	}
	s := &Store{Datastore: control.Datastore{Endpoint: EtcdURL(address)}}
	if s.Credentials, err = ca.Identity(certs.Subject{Name: "store", Hosts: []string{address}}, ca.Cert); err != nil {
		return nil, err
	}
	if s.Files, err = certs.Save(dir, "etcd", s.Credentials); err != nil {
		return nil, err
	}
	client, err := EtcdClient(s.Credentials, s.Endpoint)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	peer := "http://" + address + ":2380"
	etcd := Etcd{Address: address, DataDir: filepath.Join(dir, "etcd"), Log: log, Serving: s.Files, Args: []string{
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}}
	if s.Process, err = process.Start(ctx, etcd.Spec(set)); err != nil {
		return nil, err
	}
	err = s.Process.Await(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_, err := client.Get(ctx, "health")
		return err
	})
	if err != nil {
		s.Process.Kill()
		return nil, fmt.Errorf("starting etcd: %w", err)
	}
	return s, nil
}
