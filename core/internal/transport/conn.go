package transport

import (
	"net"
	"sync/atomic"
	"time"
)

// closeGrace is how long a closing connection may take to say goodbye.
const closeGrace = 250 * time.Millisecond

// prefixedConn puts back bytes that were read ahead.
type prefixedConn struct {
	net.Conn
	prefix []byte
}

func (c *prefixedConn) Read(p []byte) (int, error) {
	if len(c.prefix) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.prefix)
	if c.prefix = c.prefix[n:]; len(c.prefix) == 0 {
		c.prefix = nil
	}
	return n, nil
}

// layeredConn is a TLS or WebSocket stream that closes as promptly as a bare
// socket. Their own Close writes a goodbye, and so waits seconds for a peer
// that does not read.
type layeredConn struct {
	net.Conn
	socket net.Conn
	closed atomic.Bool
}

func (c *layeredConn) Read(p []byte) (int, error)  { return c.whileOpen(c.Conn.Read, p) }
func (c *layeredConn) Write(p []byte) (int, error) { return c.whileOpen(c.Conn.Write, p) }

func (c *layeredConn) whileOpen(transfer func([]byte) (int, error), p []byte) (int, error) {
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	n, err := transfer(p)
	if err != nil && c.closed.Load() {
		err = net.ErrClosed
	}
	return n, err
}

// Close wakes the reader at once, and a stuck writer within closeGrace.
func (c *layeredConn) Close() error {
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
	go func() {
		cut := time.AfterFunc(closeGrace, func() { _ = c.socket.Close() })
		_ = c.Conn.Close()
		cut.Stop()
		_ = c.socket.Close()
	}()
	return nil
}
