package etcd

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
)

func TestParseActivePeers(t *testing.T) {
	g := NewWithT(t)
	const metrics = `etcd_server_has_leader 1
# TYPE etcd_network_peer_sent_bytes_total counter
etcd_network_peer_sent_bytes_total{To="dead"} 9
# HELP etcd_network_active_peers Connections to peers.
# TYPE etcd_network_active_peers gauge
etcd_network_active_peers{Local="a1",Remote="f00dfacef00dface"} 1
etcd_network_active_peers{Local="a1",Remote="dead"} 0
etcd_network_active_peers{Local="a1",Remote="b2"} 2
# TYPE etcd_network_peer_received_bytes_total counter
etcd_network_peer_received_bytes_total{From="0"} 120
etcd_network_peer_received_bytes_total{From="dead"} 7
etcd_network_peer_received_bytes_total{From="f00dfacef00dface"} 1.2345678901e+10
`
	g.Expect(parseActivePeers(strings.NewReader(metrics))).To(Equal(Traffic{0xf00dfacef00dface: 12345678901, 0xb2: 0}))
	// Another program's metrics name no peers either, which must not read as every peer being dead.
	g.Expect(parseActivePeers(strings.NewReader("up 1\n"))).Error().To(MatchError("the metrics are not etcd's"))
	// Nor may an answer that breaks off before it has named them all.
	brokenOff := io.MultiReader(strings.NewReader(metrics), iotest.ErrReader(io.ErrUnexpectedEOF))
	g.Expect(parseActivePeers(brokenOff)).Error().To(MatchError(io.ErrUnexpectedEOF))
}
