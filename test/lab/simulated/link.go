package simulated

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// link is a cluster's listener, which can be made to refuse or to hang.
type link struct {
	net.Listener

	hangs atomic.Bool
	// open holds each *linkConn.
	open sync.Map
}

func (l *link) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	tracked := &linkConn{Conn: conn, link: l}
	l.open.Store(tracked, nil)
	return tracked, nil
}

func (l *link) sever(hang bool) {
	if l.hangs.Store(hang); hang || l.Listener == nil {
		return
	}
	_ = l.Close()
	l.open.Range(func(conn, _ any) bool {
		_ = conn.(*linkConn).Close()
		return true
	})
}

type linkConn struct {
	net.Conn

	link *link
}

// Read drops what comes while the link hangs, and Write what would go.
func (c *linkConn) Read(into []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(into); err != nil || !c.link.hangs.Load() {
			return n, err
		}
	}
}

func (c *linkConn) Write(data []byte) (int, error) {
	if c.link.hangs.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (c *linkConn) Close() error {
	c.link.open.Delete(c)
	return c.Conn.Close()
}

// streamConn makes a forwarded stream a connection. Its remote address tells a server whom it is for.
type streamConn struct {
	io.ReadWriter

	address net.Addr
	closed  chan struct{}
	close   func()
}

func newStreamConn(stream io.ReadWriter, address net.Addr) *streamConn {
	c := &streamConn{ReadWriter: stream, address: address, closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() { close(c.closed) })
	return c
}

func (c *streamConn) Close() error                   { c.close(); return nil }
func (c *streamConn) LocalAddr() net.Addr            { return c.address }
func (c *streamConn) RemoteAddr() net.Addr           { return c.address }
func (*streamConn) SetDeadline(time.Time) error      { return nil }
func (*streamConn) SetReadDeadline(time.Time) error  { return nil }
func (*streamConn) SetWriteDeadline(time.Time) error { return nil }
