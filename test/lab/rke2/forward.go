package rke2

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/relay"
)

const metricsPort = "2381"

// forward serves a port-forward. Every pod is on the host's network.
func (r *run) forward(ctx context.Context, _, port string, stream io.ReadWriter) error {
	hostPort := net.JoinHostPort(r.Address, port)
	if port == metricsPort && r.Faults.Has(control.MiscountPeers) {
		return serveMiscounted(ctx, stream, hostPort)
	}
	return relay.To(ctx, stream, hostPort)
}

// serveMiscounted answers one request with etcd's own metrics, but for one more connection to each peer. etcd gets
// there by a race, which cannot be had on demand.
func serveMiscounted(ctx context.Context, stream io.ReadWriter, hostPort string) error {
	request, err := http.ReadRequest(bufio.NewReader(stream))
	if err != nil {
		return err
	}
	request.URL.Scheme, request.URL.Host = "http", hostPort
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return err
	}
	for _, peer := range families["etcd_network_active_peers"].GetMetric() {
		*peer.Gauge.Value++
	}
	var metrics bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&metrics, family); err != nil {
			return err
		}
	}
	answer := http.Response{StatusCode: response.StatusCode, ProtoMajor: 1, ContentLength: int64(metrics.Len()), Body: io.NopCloser(&metrics)}
	return answer.Write(stream)
}
