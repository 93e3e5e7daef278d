package etcd

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	maxMetricsSize = 16 << 20

	hasLeaderMetric   = "etcd_server_has_leader"
	activePeersMetric = "etcd_network_active_peers"
	receivedMetric    = "etcd_network_peer_received_bytes_total"
)

// Traffic is how many bytes a member has received from each of its active peers, by their IDs.
//
// A dead peer may stay in the map for good: a member that sends to a peer while it restores a snapshot counts that peer
// as active twice, and subtracts it only once.
type Traffic map[uint64]float64

// ActivePeers asks a member's metrics port about the members to which it is connected, and closes the connection.
// etcd's API has no such call, yet only a peer can tell a dead member from one that we merely cannot reach.
func ActivePeers(ctx context.Context, conn net.Conn) (Traffic, error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/metrics", http.NoBody)
	if err != nil {
		return nil, err
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("etcd's metrics: %s", response.Status)
	}
	return parseActivePeers(http.MaxBytesReader(nil, response.Body, maxMetricsSize))
}

func parseActivePeers(metrics io.Reader) (Traffic, error) {
	wanted, err := wantedLines(metrics)
	if err != nil {
		return nil, fmt.Errorf("etcd's metrics: %w", err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(wanted)
	if err != nil {
		return nil, fmt.Errorf("etcd's metrics: %w", err)
	}
	if families[hasLeaderMetric] == nil {
		return nil, errors.New("the metrics are not etcd's")
	}
	connections, connectionsErr := byPeer(families[activePeersMetric], "Remote")
	received, receivedErr := byPeer(families[receivedMetric], "From")
	if err := errors.Join(connectionsErr, receivedErr); err != nil {
		return nil, fmt.Errorf("etcd's metrics: %w", err)
	}
	active := Traffic{}
	for id, metric := range connections {
		if metric.GetGauge().GetValue() >= 1 {
			active[id] = received[id].GetCounter().GetValue()
		}
	}
	return active, nil
}

// byPeer indexes metrics by the member ID in one of their labels.
func byPeer(family *dto.MetricFamily, name string) (map[uint64]*dto.Metric, error) {
	metrics := map[uint64]*dto.Metric{}
	for _, metric := range family.GetMetric() {
		for _, label := range metric.GetLabel() {
			if label.GetName() != name {
				continue
			}
			id, err := strconv.ParseUint(label.GetValue(), 16, 64)
			if err != nil {
				return nil, err
			}
			metrics[id] = metric
		}
	}
	return metrics, nil
}

// wantedLines drops the other metrics, whose parsing would cost more than a whole probe.
func wantedLines(metrics io.Reader) (io.Reader, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		subject := bytes.TrimPrefix(lines.Bytes(), []byte("# TYPE "))
		begins := func(name string) bool { return bytes.HasPrefix(subject, []byte(name)) }
		if begins(hasLeaderMetric) || begins(activePeersMetric) || begins(receivedMetric) {
			wanted.Write(lines.Bytes())
			wanted.WriteByte('\n')
		}
	}
	return &wanted, lines.Err()
}
