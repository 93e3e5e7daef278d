package etcd_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/drover-capi/drover/controlplane/internal/etcd"
	"github.com/drover-capi/drover/pkg/pki"
)

// member is a real etcd.
type member struct {
	ca      pki.KeyPair
	socket  string
	process *os.Process
}

// startMembers can have etcd serve gRPC itself, as RKE2's does, or through Go's HTTP server.
func startMembers(t *testing.T, count int, nativeGRPC bool) []*member {
	t.Helper()
	g := NewWithT(t)
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	g.Expect(assets).NotTo(BeEmpty(), "KUBEBUILDER_ASSETS is not set: use `make test`")
	// A socket's path must be short, and a subtest's folder is not.
	dir, err := os.MkdirTemp("", "etcd") //nolint:usetesting // See above.
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(os.RemoveAll(dir)).To(Succeed()) })

	ca := newCA(g)
	serving := servingPair(g, ca)
	for name, content := range map[string][]byte{"ca.crt": ca.Cert, "tls.crt": serving.Cert, "tls.key": serving.Key} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
	}
	var peers []string
	for i := range count {
		peers = append(peers, fmt.Sprintf("m%d=unix://localhost:2%d", i, i))
	}
	var members []*member
	for i, peer := range peers {
		name, peerURL, _ := strings.Cut(peer, "=")
		socket := fmt.Sprint("localhost:1", i)
		cmd := exec.CommandContext(t.Context(), filepath.Join(assets, "etcd"), "--unsafe-no-fsync", "--enable-grpc-gateway=false",
			"--name="+name, "--initial-cluster="+strings.Join(peers, ","), "--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL,
			"--listen-client-urls=unixs://"+socket, "--advertise-client-urls=unixs://"+socket,
			"--client-cert-auth", "--trusted-ca-file=ca.crt", "--cert-file=tls.crt", "--key-file=tls.key")
		if cmd.Dir = dir; nativeGRPC {
			cmd.Args = append(cmd.Args, fmt.Sprint("--listen-client-http-urls=unixs://localhost:3", i))
		}
		if count > 1 {
			// As RKE2 has it.
			cmd.Args = append(cmd.Args, "--heartbeat-interval=500", "--election-timeout=5000")
		}
		g.Expect(cmd.Start()).To(Succeed())
		t.Cleanup(func() { _ = cmd.Wait() })
		members = append(members, &member{ca: ca, socket: filepath.Join(dir, socket), process: cmd.Process})
	}
	return members
}

func newCA(g Gomega) pki.KeyPair {
	ca, err := pki.NewCA(pki.EtcdServerCA, time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	return ca
}

func servingPair(g Gomega, ca pki.KeyPair) pki.KeyPair {
	signer, err := ca.TLS()
	g.Expect(err).NotTo(HaveOccurred())
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	g.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	g.Expect(err).NotTo(HaveOccurred())
	var pair pki.KeyPair
	pair.Cert, err = cert.EncodeCertificates(&x509.Certificate{Raw: der})
	g.Expect(err).NotTo(HaveOccurred())
	pair.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	g.Expect(err).NotTo(HaveOccurred())
	return pair
}

func (m *member) open(t *testing.T, ca pki.KeyPair) (*etcd.Client, error) {
	t.Helper()
	var conn net.Conn
	NewWithT(t).Eventually(func() (err error) {
		conn, err = new(net.Dialer).DialContext(t.Context(), "unix", m.socket)
		return err
	}, time.Minute, 50*time.Millisecond).Should(Succeed())
	// What bounds the opening must not bound the connection.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client, err := etcd.Open(ctx, conn, ca)
	if err == nil {
		t.Cleanup(client.Close)
	}
	return client, err
}

func TestClient(t *testing.T) {
	for name, nativeGRPC := range map[string]bool{"gRPC's server": true, "Go's HTTP server": false} {
		t.Run(name, func(t *testing.T) {
			m := startMembers(t, 1, nativeGRPC)[0]
			for _, step := range []func(*testing.T, *WithT, *member, *etcd.Client){answers, refuses, streams, hangs, dies} {
				g := NewWithT(t)
				client, err := m.open(t, m.ca)
				g.Expect(err).NotTo(HaveOccurred())
				step(t, g, m, client)
			}
		})
	}
}

func TestALeadershipTransferEndsOnlyOnceTheSuccessorLeads(t *testing.T) {
	g := NewWithT(t)
	clients, processes := map[uint64]*etcd.Client{}, map[uint64]*os.Process{}
	var first, second uint64
	for _, m := range startMembers(t, 2, true) {
		client, err := m.open(t, m.ca)
		g.Expect(err).NotTo(HaveOccurred())
		g.Eventually(client.Members, time.Minute).WithArguments(t.Context()).Should(HaveLen(2))
		status, err := client.Status(t.Context())
		g.Expect(err).NotTo(HaveOccurred())
		id := status.Header.MemberId
		clients[id], processes[id] = client, m.process
		if first = status.Leader; id != first {
			second = id
		}
	}

	g.Expect(clients[first].MoveLeader(t.Context(), second)).To(Succeed())
	g.Expect(clients[first].Status(t.Context())).To(HaveField("Leader", second))

	g.Expect(processes[first].Kill()).To(Succeed())
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	g.Expect(clients[second].MoveLeader(ctx, first)).NotTo(Succeed())
}

func answers(t *testing.T, g *WithT, _ *member, client *etcd.Client) {
	members, err := client.Members(t.Context())
	g.Expect(members, err).To(HaveLen(1))
	g.Expect(client.Status(t.Context())).To(HaveField("Leader", members[0].ID))
	g.Expect(client.Alarms(t.Context())).To(BeEmpty())
	g.Expect(client.Defragment(t.Context())).To(Succeed())
	g.Expect(client.Remove(t.Context(), members[0].ID+1)).To(Succeed(), "a member that is gone")
}

func refuses(t *testing.T, g *WithT, m *member, client *etcd.Client) {
	err := client.MoveLeader(t.Context(), 1)
	g.Expect(err).To(And(MatchError(rpctypes.ErrBadLeaderTransferee), Satisfy(etcd.Refused)))
	g.Expect(client.Status(t.Context())).Error().NotTo(HaveOccurred())

	_, err = m.open(t, newCA(g))
	g.Expect(err).To(Satisfy(etcd.Untrusted))
}

func streams(t *testing.T, g *WithT, _ *member, client *etcd.Client) {
	stream, err := client.Stream(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	whole, err := io.ReadAll(stream)
	g.Expect(len(whole), err).To(BeNumerically(">", sha256.Size))
	sum := sha256.Sum256(whole[:len(whole)-sha256.Size])
	g.Expect(bytes.HasSuffix(whole, sum[:])).To(BeTrue(), "the snapshot ends with its hash")
}

// hangs has more calls time out than gRPC's server would tolerate pings.
func hangs(t *testing.T, g *WithT, m *member, client *etcd.Client) {
	for range 5 {
		g.Expect(client.Status(t.Context())).Error().NotTo(HaveOccurred())
		g.Expect(m.process.Signal(syscall.SIGSTOP)).To(Succeed())
		// The signal takes a moment.
		g.Eventually(func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			_, err := client.Members(ctx)
			return err
		}, time.Minute).Should(And(MatchError(context.DeadlineExceeded), Not(Satisfy(etcd.Refused))))
		g.Expect(m.process.Signal(syscall.SIGCONT)).To(Succeed())
	}
	g.Expect(client.Members(t.Context())).To(HaveLen(1), "the connection outlasts its timeouts")
}

func dies(t *testing.T, g *WithT, m *member, client *etcd.Client) {
	g.Expect(m.process.Kill()).To(Succeed())
	g.Eventually(func() error {
		_, err := client.Status(t.Context())
		return err
	}, time.Minute).Should(And(HaveOccurred(), Not(Satisfy(etcd.Refused))))
	g.Expect(client.Members(t.Context())).Error().To(HaveOccurred(), "a call neither waits for the member nor dials again")
}
