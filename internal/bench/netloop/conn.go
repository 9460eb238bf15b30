package netloop

import "time"

// Conn is one connection of a Loop.
type Conn struct {
	// Out is output that has not been written. Append to it, then call Queue or
	// Flush.
	Out []byte

	loop    *Loop
	handler Handler
	socket  socket
	rest    []byte // input that the handler has not used

	queued, blocked, closed bool
}

// Queue has the next Poll write Out, so that many packets share one write.
func (c *Conn) Queue() {
	if !c.queued {
		c.queued = true
		c.loop.queued = append(c.loop.queued, c)
	}
}

// Flush writes Out now, or as soon as the connection is no longer blocked.
func (c *Conn) Flush() {
	if len(c.Out) > 0 && !c.Blocked() {
		c.socket.write()
	}
}

// Blocked reports whether more output would have to wait.
func (c *Conn) Blocked() bool { return c.blocked || c.closed }

// Ignore stops reading for good, so that the peer's output backs up.
func (c *Conn) Ignore() { c.socket.ignore() }

// Close drops the connection, without calling its handler.
func (c *Conn) Close() {
	if !c.closed {
		c.closed = true
		c.socket.close()
	}
}

func (c *Conn) unblock() {
	c.blocked = false
	c.Flush()
	if !c.Blocked() {
		c.handler.Writable()
	}
}

// deliver copies data only if a packet spans reads.
func (c *Conn) deliver(data []byte, now time.Duration) {
	continued := len(c.rest) > 0
	if continued {
		c.rest = append(c.rest, data...)
		data = c.rest
	}
	used, err := c.handler.Received(data, now)
	if err != nil {
		c.fail(err)
	} else if used > 0 || !continued {
		c.rest = append(c.rest[:0], data[used:]...)
	}
}

func (c *Conn) fail(err error) {
	if !c.closed {
		c.Close()
		c.handler.Closed(err)
	}
}
