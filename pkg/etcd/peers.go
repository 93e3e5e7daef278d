package etcd

import (
	"bufio"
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

const maxMetricsSize = 16 << 20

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
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(metrics)
	if err != nil {
		return nil, fmt.Errorf("etcd's metrics: %w", err)
	}
	if families["etcd_server_has_leader"] == nil {
		return nil, errors.New("the metrics are not etcd's")
	}
	var active []uint64
	for _, metric := range families["etcd_network_active_peers"].GetMetric() {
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
