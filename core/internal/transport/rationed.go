package transport

import (
	"context"
	"net"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
)

// connectionCost is about what a connection takes from its accept to its close,
// without TLS. Most of that is spent where it cannot be told from messages.
const connectionCost = 150 * time.Microsecond

// rationedConn has a TLS handshake compute in turns. Its costly steps each follow a
// read, and end with the next read or write.
type rationedConn struct {
	net.Conn
	// handshake is nil once that has ended.
	handshake *rationedHandshake
}

type rationedHandshake struct {
	ration *flow.Ration
	// ctx ends with the time for connecting, so that nothing is computed in vain.
	ctx   context.Context
	turn  flow.Turn
	since time.Time
}

func (h *rationedHandshake) endTurn() {
	if h != nil {
		h.turn.End(time.Since(h.since))
		h.turn = flow.Turn{}
	}
}

func (c *rationedConn) Read(p []byte) (int, error) {
	h := c.handshake
	h.endTurn()
	n, err := c.Conn.Read(p)
	if h != nil && err == nil {
		h.turn, err = h.ration.Take(h.ctx)
		if h.since = time.Now(); err != nil {
			n = 0
		}
	}
	return n, err
}

func (c *rationedConn) Write(p []byte) (int, error) {
	c.handshake.endTurn()
	return c.Conn.Write(p)
}

// secure runs the TLS handshake.
func (l *Listener) secure(ctx context.Context, stream net.Conn, a *Accepted) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, a.Deadline)
	defer cancel()
	rationed := &rationedConn{stream, &rationedHandshake{ration: l.config.Ration, ctx: ctx}}
	defer func() {
		rationed.handshake.endTurn()
		rationed.handshake = nil
	}()
	return l.tls.handshake(rationed, &a.Peer)
}
