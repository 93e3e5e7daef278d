package rke2

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/fault"
	"github.com/drover-capi/drover/test/lab/relay"
)

// cutLinkWait is how long a connection over a cut link hangs. Refused at once, etcd would spend the CPU on handshakes.
const cutLinkWait = 5 * time.Second

func (s *server) behindPeerGate() string { return s.Address + ":12380" }

// openPeerGate serves etcd's peer port, so that links can be cut. Every connection comes from 127.0.0.1, and only the
// caller's certificate tells who it is; so TLS ends here.
func (s *server) openPeerGate(ctx context.Context) (closeGate func(), err error) {
	config, err := certs.ServerTLS(s.leaves.etcdPeer, tls.RequireAndVerifyClientCert)
	if err != nil {
		return nil, err
	}
	return relay.Listen(ctx, s.Address+":2380", func(ctx context.Context, raw net.Conn) {
		conn := tls.Server(raw, config)
		if conn.HandshakeContext(ctx) != nil {
			return
		}
		ends := []*fault.State{s.Faults}
		for _, ip := range conn.ConnectionState().PeerCertificates[0].IPAddresses {
			if caller := s.Cluster.FaultsAt(ip.String()); caller != nil {
				ends = append(ends, caller)
			}
		}
		s.pass(ctx, conn, ends)
	})
}

// pass relays a connection while neither end is cut off.
func (s *server) pass(ctx context.Context, conn net.Conn, ends []*fault.State) {
	if len(ends) == 0 {
		_ = relay.To(ctx, conn, s.behindPeerGate()) // The caller tries again.
		return
	}
	waiting, cancel := context.WithTimeout(ctx, cutLinkWait)
	defer cancel()
	if ends[0].Await(waiting, control.CutPeers, false) == nil {
		linked, cancel := ends[0].Until(ctx, control.CutPeers)
		defer cancel()
		s.pass(linked, conn, ends[1:])
	}
}
