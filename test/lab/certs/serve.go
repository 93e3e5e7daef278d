package certs

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
)

// Server is a running HTTPS server.
type Server struct {
	server   *http.Server
	listener net.Listener
}

// Serve serves HTTPS on a host and port, until ctx ends or the server is closed.
func Serve(ctx context.Context, hostPort string, c control.Credentials, clients tls.ClientAuthType, handler http.Handler) (*Server, error) {
	config, err := ServerTLS(c, clients)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", hostPort)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, TLSConfig: config, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	s := &Server{server: server, listener: listener}
	context.AfterFunc(ctx, s.Close)
	go func() { _ = server.ServeTLS(listener, "", "") }() // It ends only when it is closed.
	return s, nil
}

// URL returns where it listens.
func (s *Server) URL() string { return "https://" + s.listener.Addr().String() }

// Close frees the port and cuts all connections.
func (s *Server) Close() {
	_ = s.listener.Close()
	_ = s.server.Close()
}
