package balancer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-capi/drover/test/lab/api/v1alpha1"
	"github.com/drover-capi/drover/test/lab/balancer"
	"github.com/drover-capi/drover/test/lab/relay"
)

type server struct {
	address             string
	off, sick, excluded atomic.Bool
}

func (s *server) Address() string { return s.address }
func (s *server) PoweredOn() bool { return !s.off.Load() }
func (s *server) Excluded() bool  { return s.excluded.Load() }
func (s *server) Ready(context.Context) error {
	if s.sick.Load() || s.off.Load() {
		return errors.New("not ready")
	}
	return nil
}

var addresses atomic.Int32

func address() string { return fmt.Sprintf("127.99.%d.%d", os.Getpid()%256, addresses.Add(1)%250+1) }

// start returns a balancer whose first server is in service before the second is added.
func start(t *testing.T, behaviour v1alpha1.BalancerBehaviour) (g *WithT, b *balancer.Balancer, front string, first, second *server) {
	g, front = NewWithT(t), address()
	g.SetDefaultEventuallyTimeout(time.Minute)
	behaviour.CheckInterval = &metav1.Duration{Duration: 5 * time.Millisecond}
	b, err := balancer.Start(t.Context(), front, func() v1alpha1.BalancerBehaviour { return behaviour }, func(string, bool) {})
	g.Expect(err).NotTo(HaveOccurred())
	first, second = &server{address: address()}, &server{address: address()}
	b.Add(t.Context(), first)
	g.Eventually(b.Backends).Should(ConsistOf(first.address))
	b.Add(t.Context(), second)
	return g, b, front, first, second
}

func TestRoundRobinCutsASickServer(t *testing.T) {
	g, b, front, first, second := start(t, v1alpha1.BalancerBehaviour{})
	_, err := relay.Listen(t.Context(), first.address+":6443", func(_ context.Context, conn net.Conn) { _, _ = io.Copy(conn, conn) })
	g.Expect(err).NotTo(HaveOccurred())
	first.excluded.Store(true)
	g.Eventually(b.Backends).Should(ConsistOf(first.address, second.address))
	// The second server refuses connections, so this one reaches the first whoever's turn it is.
	conn, err := net.Dial("tcp", front+":6443")
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	g.Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	g.Expect(conn.Write([]byte("x"))).To(Equal(1))
	g.Expect(conn.Read(make([]byte, 1))).To(Equal(1))

	first.sick.Store(true)

	g.Expect(io.ReadAll(conn)).To(BeEmpty())
	g.Expect(b.Backends()).To(ConsistOf(second.address))
}

func TestVirtualIPStaysUntilExcludedOrOff(t *testing.T) {
	g, b, _, first, second := start(t, v1alpha1.BalancerBehaviour{Mode: v1alpha1.VirtualIP, HonourExclusion: true})
	first.sick.Store(true)
	g.Consistently(b.Backends).Should(ConsistOf(first.address))
	first.excluded.Store(true)
	g.Eventually(b.Backends).Should(ConsistOf(second.address))
	second.off.Store(true)
	g.Eventually(b.Backends).Should(BeEmpty())
}
