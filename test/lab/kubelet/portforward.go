package kubelet

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/drover-capi/drover/test/lab/certs"
	"github.com/drover-capi/drover/test/lab/relay"
)

func (k *Kubelet) serve(ctx context.Context) (*certs.Server, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) { k.portForward(ctx, w, r) })
	return certs.Serve(ctx, net.JoinHostPort(k.Address, strconv.Itoa(port)), k.Serving, tls.RequireAndVerifyClientCert, mux)
}

// portForward treats every pod as one on the host's network.
func (k *Kubelet) portForward(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams := make(chan httpstream.Stream)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			select {
			case streams <- stream:
			case <-ctx.Done():
			}
		}()
		return nil
	})
	if conn == nil {
		return
	}
	defer conn.Close()
	// Each forwarded connection is a pair of streams: one for data, one for an error.
	unpaired := map[string]httpstream.Stream{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-conn.CloseChan():
			return
		case stream := <-streams:
			id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
			if other, found := unpaired[id]; found {
				delete(unpaired, id)
				go k.forward(ctx, stream, other)
			} else {
				unpaired[id] = stream
			}
		}
	}
}

func (k *Kubelet) forward(ctx context.Context, data, failure httpstream.Stream) {
	if data.Headers().Get(corev1.StreamType) != corev1.StreamTypeData {
		data, failure = failure, data
	}
	defer data.Close()
	defer failure.Close()
	port := data.Headers().Get(corev1.PortHeader)
	if err := relay.To(ctx, data, net.JoinHostPort(k.Address, port)); err != nil {
		fmt.Fprintf(failure, "error forwarding port %s: %v", port, err)
	}
}
