// Package netloop drives many client connections from one goroutine. Plain TCP
// on Linux goes through epoll; everything else through goroutines that hand
// their bytes to the loop. Either way, handlers run only inside calls to the
// Loop or a Conn, so they need no locks.
package netloop

import (
	"crypto/tls"
	"net/url"
	"slices"
	"time"
)

var epoch = time.Now()

// Now reads the monotonic clock that deadlines and arrival times refer to.
func Now() time.Duration { return time.Since(epoch) }

// Target is where connections go.
type Target struct {
	// URL has the scheme tcp, tls, ws or wss, and a port.
	URL *url.URL
	TLS *tls.Config
	// Portable selects goroutines even where epoll would do.
	Portable bool
}

// Handler receives the events of one connection.
type Handler interface {
	// Received returns how much of data it used; the rest comes again with the
	// next bytes. It must not keep data. An error closes the connection.
	Received(data []byte, now time.Duration) (int, error)
	// Writable says that the connection is no longer blocked.
	Writable()
	// Closed is the last call, unless the whole Loop is closed first.
	Closed(err error)
}

// driver moves bytes for a Loop.
type driver interface {
	open(c *Conn, target int) (socket, error)
	// wait dispatches one batch of events, or none if the deadline passes.
	wait(deadline time.Duration) error
	close()
}

type socket interface {
	// write takes what it can of Conn.Out and sets Conn.blocked if it has to wait.
	write()
	ignore()
	close()
}

// Loop is a set of connections to a few targets.
type Loop struct {
	driver driver
	conns  []*Conn
	queued []*Conn
}

// New returns a Loop without connections.
func New(targets ...Target) (*Loop, error) {
	if slices.ContainsFunc(targets, func(t Target) bool { return t.URL.Scheme != "tcp" || t.Portable }) {
		return &Loop{driver: newPortable(targets)}, nil
	}
	d, err := newNative(targets)
	if err != nil {
		return nil, err
	}
	return &Loop{driver: d}, nil
}

// Dial starts to connect to one of New's targets. Output may be queued at once; a
// connection that then fails is reported to h. Handlers must not call Dial.
func (l *Loop) Dial(target int, h Handler) (*Conn, error) {
	c := &Conn{loop: l, handler: h}
	var err error
	if c.socket, err = l.driver.open(c, target); err != nil {
		return nil, err
	}
	l.conns = append(l.conns, c)
	return c, nil
}

// Poll writes all queued output, then handles one batch of events. It may
// return before the deadline without having handled any. With a deadline of 0
// it does not wait.
func (l *Loop) Poll(deadline time.Duration) error {
	for i := 0; i < len(l.queued); i++ { // a handler may queue more
		c := l.queued[i]
		c.queued = false
		c.Flush()
		if c.closed {
			deadline = 0 // the caller has news already
		}
	}
	l.queued = l.queued[:0]
	return l.driver.wait(deadline)
}

// Close drops every connection, without calling its handler.
func (l *Loop) Close() {
	for _, c := range l.conns {
		c.Close()
	}
	l.driver.close()
}
