package kubelet

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"

	"github.com/drover-capi/drover/test/lab/certs"
)

func (k *Kubelet) serve(ctx context.Context) (*certs.Server, error) {
	mux := http.NewServeMux()
	mux.Handle("/portForward/{namespace}/{pod}", Forwarder(ctx, k.Forward))
	return certs.Serve(ctx, net.JoinHostPort(k.Address, strconv.Itoa(port)), k.Serving, tls.RequireAndVerifyClientCert, mux)
}

// Forward joins a stream to a port of a pod, until either ends or ctx does.
type Forward func(ctx context.Context, pod, port string, stream io.ReadWriter) error

// Forwarder serves port-forwards to the {pod} of its pattern, with the code that container runtimes use, until ctx ends.
func Forwarder(ctx context.Context, forward Forward) http.Handler {
	const idleTimeout, creationTimeout = 4 * time.Hour, 30 * time.Second
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		options, err := portforward.NewV4Options(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		portforward.ServePortForward(w, r, forwarder{ctx, forward}, r.PathValue("pod"), "", options, idleTimeout, creationTimeout, portforward.SupportedProtocols)
	})
}

type forwarder struct {
	life    context.Context // The library passes on none that ends.
	forward Forward
}

func (f forwarder) PortForward(_ context.Context, pod, _ string, port int32, stream io.ReadWriteCloser) error {
	return f.forward(f.life, pod, strconv.Itoa(int(port)), stream)
}
