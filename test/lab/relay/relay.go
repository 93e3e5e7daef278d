// Package relay passes TCP connections on.
package relay

import (
	"context"
	"io"
	"net"
	"time"
)

// Listen hands each connection on a host and port to its own call of handle, and closes it afterwards. It returns at
// once; the listener ends with ctx or stop.
func Listen(ctx context.Context, hostPort string, handle func(context.Context, net.Conn)) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", hostPort)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(ctx, conn)
			}()
		}
	}()
	return func() { cancel(); _ = listener.Close() }, nil
}

// To joins a stream to a new connection to a host and port, until either ends or ctx does.
func To(ctx context.Context, stream io.ReadWriter, hostPort string) error {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", hostPort)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pass := func(to io.Writer, from io.Reader) {
		defer cancel()
		_, _ = io.Copy(to, from) // However one side ends, the other is closed.
	}
	go pass(conn, stream)
	go pass(stream, conn)
	<-ctx.Done()
	return nil
}
