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

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	maxMetricsSize = 16 << 20

	hasLeaderMetric   = "etcd_server_has_leader"
	activePeersMetric = "etcd_network_active_peers"
)

// ActivePeers asks a member's metrics port to which members it is connected, and closes the connection.
// etcd's API has no such call, yet only a peer can tell a dead member from one that we merely cannot reach.
func ActivePeers(ctx context.Context, conn net.Conn) ([]uint64, error) {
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

func parseActivePeers(metrics io.Reader) ([]uint64, error) {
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
	var active []uint64
	for _, metric := range families[activePeersMetric].GetMetric() {
		for _, label := range metric.GetLabel() {
			if label.GetName() != "Remote" || metric.GetGauge().GetValue() < 1 {
				continue
			}
			id, err := strconv.ParseUint(label.GetValue(), 16, 64)
			if err != nil {
				return nil, fmt.Errorf("etcd's metrics: %w", err)
			}
			active = append(active, id)
		}
	}
	return active, nil
}

// wantedLines drops the other metrics, whose parsing would cost more than a whole probe.
func wantedLines(metrics io.Reader) (io.Reader, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		subject := bytes.TrimPrefix(lines.Bytes(), []byte("# TYPE "))
		if bytes.HasPrefix(subject, []byte(hasLeaderMetric)) || bytes.HasPrefix(subject, []byte(activePeersMetric)) {
			wanted.Write(lines.Bytes())
			wanted.WriteByte('\n')
		}
	}
	return &wanted, lines.Err()
}
