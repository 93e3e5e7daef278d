package rke2

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/disk"
)

const (
	serverDir      = "/var/lib/rancher/rke2/server"
	tlsDir         = serverDir + "/tls"
	serviceKeyFile = tlsDir + "/service.key"
	tokenFile      = serverDir + "/token"

	serverCA = "server-ca"
	clientCA = "client-ca"
	etcdCA   = "etcd/server-ca"
	peerCA   = "etcd/peer-ca"
)

// secrets are what all servers of a cluster share.
type secrets struct {
	CAs        map[string]certs.Pair
	ServiceKey []byte
	// The passwords come from each server's own configuration.
	serverPassword, agentPassword string
}

// loadSecrets reads the secrets from disk, and makes those that are missing. A certificate without its key is replaced.
func loadSecrets(d disk.Disk, c config) (*secrets, error) {
	s := &secrets{CAs: map[string]certs.Pair{}}
	var err error
	for _, name := range []string{serverCA, clientCA, etcdCA, peerCA} {
		cert, certErr := d.Read(path.Join(tlsDir, name+".crt"))
		key, keyErr := d.Read(path.Join(tlsDir, name+".key"))
		if s.CAs[name] = (certs.Pair{Cert: cert, Key: key}); certErr != nil || keyErr != nil {
			if s.CAs[name], err = certs.NewCA("rke2-" + path.Base(name)); err != nil {
				return nil, err
			}
		}
	}
	if s.ServiceKey, err = d.Read(serviceKeyFile); err != nil {
		if s.ServiceKey, err = certs.NewKey(); err != nil {
			return nil, err
		}
	}
	s.serverPassword = cmp.Or(parseToken(c.secret(d, "token")).password, d.Text(tokenFile), rand.Text())
	s.agentPassword = cmp.Or(parseToken(c.secret(d, "agent-token")).password, s.serverPassword)
	if stored := d.Text(tokenFile); stored != "" && stored != s.serverPassword {
		return nil, errOtherToken
	}
	return s, errors.Join(s.save(d), d.Write(tokenFile, []byte(s.serverPassword), 0o600))
}

var errOtherToken = errors.New("bootstrap data already found and encrypted with different token")

func (s *secrets) files() map[string][]byte {
	files := map[string][]byte{serviceKeyFile: s.ServiceKey}
	for name, ca := range s.CAs {
		files[path.Join(tlsDir, name+".crt")], files[path.Join(tlsDir, name+".key")] = ca.Cert, ca.Key
	}
	return files
}

func (s *secrets) save(d disk.Disk) error {
	for file, content := range s.files() {
		if !d.Exists(file) || !bytes.Equal(bytes.TrimSpace(content), []byte(d.Text(file))) {
			if err := d.Write(file, content, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt saves the cluster's secrets on a joining server, unless it was given others.
func (s *secrets) adopt(d disk.Disk) error {
	files := s.files()
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if d.Exists(file) && d.Text(file) != string(bytes.TrimSpace(files[file])) {
			return fmt.Errorf("%s newer than datastore and could cause a cluster outage", file)
		}
	}
	return s.save(d)
}

// join fetches the cluster's secrets from the configured server, if that accepts this one.
func (s *server) join(ctx context.Context) error {
	inviter, err := s.inviter(ctx)
	if err != nil {
		return err
	}
	var theirs map[string]string
	if err := inviter.get(ctx, configRoute, nil, &theirs); err != nil {
		return err
	}
	ours := s.config.critical()
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		if ours[key] != theirs[key] {
			return fmt.Errorf("critical configuration value mismatch between servers: %s", key)
		}
	}
	var shared secrets
	if err := inviter.get(ctx, bootstrapRoute, nil, &shared); err != nil {
		return err
	}
	return shared.adopt(s.Disk)
}

// inviter returns the configured server's supervisor, whose CA is learned once in a run.
func (s *server) inviter(ctx context.Context) (_ *remote, err error) {
	if s.invited == nil {
		s.invited, err = dialSupervisor(ctx, s.Cluster.Network(), s.config.text("server"), serverUser, s.config.secret(s.Disk, "token"))
	}
	return s.invited, err
}

const bootstrapPrefix = "/bootstrap/"

func bootstrapKey(token string) string {
	return fmt.Sprintf("%s%.6x", bootstrapPrefix, sha256.Sum256([]byte(parseToken(token).password)))
}

// shareThroughDatastore takes the secrets from the datastore, or leaves them there if this server is the first.
func (s *server) shareThroughDatastore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	key := bootstrapKey(s.config.secret(s.Disk, "token"))
	stored, err := s.etcd.Get(ctx, bootstrapPrefix, clientv3.WithPrefix())
	if err != nil {
		return fmt.Errorf("datastore: %w", err)
	}
	if len(stored.Kvs) > 0 {
		if string(stored.Kvs[0].Key) != key {
			return errOtherToken
		}
		var shared secrets
		if err := json.Unmarshal(stored.Kvs[0].Value, &shared); err != nil {
			return err
		}
		return shared.adopt(s.Disk)
	}
	own, err := loadSecrets(s.Disk, s.config)
	if err != nil {
		return err
	}
	value, err := json.Marshal(own)
	if err != nil {
		return err
	}
	_, err = s.etcd.Put(ctx, key, string(value))
	return err
}

func (s *secrets) kubelet(node, address string) (kubeletCredentials, error) {
	server, client := s.CAs[serverCA], s.CAs[clientCA]
	identity, identityErr := client.Identity(certs.Subject{Name: "system:node:" + node, Groups: []string{"system:nodes"}}, server.Cert)
	serving, servingErr := server.Identity(certs.Subject{Name: node, Hosts: []string{node, address}}, client.Cert)
	proxy, proxyErr := client.Identity(certs.Subject{Name: "system:kube-proxy"}, server.Cert)
	return kubeletCredentials{Client: identity, Serving: serving, Proxy: proxy}, errors.Join(identityErr, servingErr, proxyErr)
}

// leaves are one server's certificates.
type leaves struct {
	apiServing, supervisor, labAdmin  control.Credentials
	etcdServing, etcdClient, etcdPeer control.Credentials
	// kubeletClient is the API server's identity towards kubelets.
	kubeletClient control.Credentials
}

func (s *server) issueLeaves() error {
	hosts := append([]string{s.Address, s.node, "localhost", "127.0.0.1", "::1"}, s.config.list("tls-san")...)
	lifetime := v1alpha1.DurationOr(s.Cluster.Behaviour().CertificateLifetime, 0)
	var errs []error
	issue := func(signer, trusts string, subject certs.Subject) control.Credentials {
		credentials, err := s.secrets.CAs[signer].Identity(subject, s.secrets.CAs[trusts].Cert)
		errs = append(errs, err)
		return credentials
	}
	inCluster := append(nthAddresses(s.config.critical()["service-cidr"], 1), "kubernetes", "kubernetes.default.svc")
	s.leaves = leaves{
		apiServing:    issue(serverCA, clientCA, certs.Subject{Name: "kube-apiserver", Hosts: append(hosts, inCluster...), Lifetime: lifetime}),
		supervisor:    issue(clientCA, serverCA, certs.Admin("system:rke2-supervisor")),
		labAdmin:      issue(clientCA, serverCA, certs.Admin("lab-admin")),
		kubeletClient: issue(clientCA, serverCA, certs.Admin("system:apiserver")),
		etcdServing:   issue(etcdCA, etcdCA, certs.Subject{Name: "etcd-server", Hosts: hosts, Lifetime: lifetime}),
		etcdClient:    issue(etcdCA, etcdCA, certs.Subject{Name: "etcd-client"}),
		etcdPeer:      issue(peerCA, peerCA, certs.Subject{Name: "etcd-peer", Hosts: []string{s.Address}}),
	}
	return errors.Join(errs...)
}
