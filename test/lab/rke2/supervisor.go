package rke2

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/test/lab/certs"
)

// orphanedPasswordLife is how long a node password outlives a Node that never came.
const orphanedPasswordLife = 10 * time.Minute

var (
	errNotReady         = errors.New("the server is not ready")
	errPasswordRejected = errors.New("node password rejected, duplicate hostname")
)

// supervise serves port 9345.
func (s *server) supervise(ctx context.Context) error {
	mux := http.NewServeMux()
	route := func(path string, admits func(*http.Request) bool, answer func(*http.Request) (any, error)) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			if !admits(r) {
				http.Error(w, "not authorized", http.StatusUnauthorized)
				return
			}
			reply, err := answer(r)
			if err == nil {
				err = json.NewEncoder(w).Encode(reply)
			}
			if errors.Is(err, errPasswordRejected) {
				http.Error(w, err.Error(), http.StatusForbidden)
			} else if err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			}
		})
	}
	anyone := func(*http.Request) bool { return true }
	route(pingRoute, anyone, func(*http.Request) (any, error) { return "pong", nil })
	route(caRoute, anyone, func(*http.Request) (any, error) { return s.secrets.CAs[serverCA].Cert, nil })
	route(configRoute, s.admitsNode, func(*http.Request) (any, error) { return s.config.critical(), nil })
	route(apiServersRoute, s.admitsNode, s.listAPIServers)
	route(kubeletRoute, s.admitsNode, s.admitKubelet)
	route(bootstrapRoute, s.admitsServer, func(*http.Request) (any, error) { return s.secrets, nil })
	route(membersRoute, s.admitsServer, s.listVoters)

	supervisor, err := certs.Serve(ctx, net.JoinHostPort(s.Address, supervisorPort), s.leaves.apiServing, tls.VerifyClientCertIfGiven, mux)
	if err == nil {
		s.onEnd(ctx, supervisor.Close)
	}
	return err
}

func (s *server) listAPIServers(*http.Request) (any, error) {
	addresses := []string{s.Address}
	for _, node := range s.knownNodes() {
		if address := internalIP(node); node.Labels[controlPlaneLabel] != "" && address != s.Address {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func internalIP(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

// listVoters returns the voters' addresses, this server's first.
func (s *server) listVoters(r *http.Request) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), etcdTimeout)
	defer cancel()
	list, err := s.etcd.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return nil, fmt.Errorf("failed to get etcd member list: %w", err)
	}
	addresses := []string{s.Address}
	for _, member := range list.Members {
		if address := peerAddress(member); !member.IsLearner && address != s.Address {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func (s *server) admitKubelet(r *http.Request) (any, error) {
	if !s.serving.Load() {
		return nil, errNotReady
	}
	node := r.Header.Get(nameHeader)
	if err := s.checkPassword(r.Context(), node, r.Header.Get(passwordHeader)); err != nil {
		return nil, err
	}
	return s.secrets.kubelet(node, r.Header.Get(addressHeader))
}

func passwordSecret(node string) string { return node + ".node-password.rke2" }

// checkPassword ties a node name to the first host that uses it.
func (s *server) checkPassword(ctx context.Context, node, password string) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(password)))
	secrets := s.api.CoreV1().Secrets(metav1.NamespaceSystem)
	wanted := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: passwordSecret(node)}, StringData: map[string]string{"hash": hash}}
	stored, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	}
	if err != nil || string(stored.Data["hash"]) == hash {
		return err
	}
	_, err = s.api.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && time.Since(stored.CreationTimestamp.Time) > orphanedPasswordLife {
		_, err = secrets.Update(ctx, wanted, metav1.UpdateOptions{})
		return err
	}
	return errPasswordRejected
}
