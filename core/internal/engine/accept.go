package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/link"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
)

const (
	// reservedFiles are kept from clients, so that storage can always open its own.
	reservedFiles = 320
	// spareSockets is how many may be open beyond the limit on connections. They
	// let a client at the limit be told so, or take over its own session.
	spareSockets = 1024
	// maxLongConnects is the bytes that clients may hold before anything is known of them.
	maxLongConnects = 64 << 20
)

// fitConnections lowers the limit on connections to what the process may open.
func (e *Engine) fitConnections(files uint64) {
	usable := int64(min(files, math.MaxInt32))
	usable -= min(reservedFiles, usable/2)
	limit := &e.node.Limits.Connections
	if most := int(usable - min(64, usable/8)); most < *limit {
		if e.config.Limits.Connections != 0 {
			e.log.Warn("limits.connections is more than the limit on open files allows; raise that with ulimit -n",
				"configured", *limit, "allowed", most)
		}
		*limit = most
	}
	e.maxSockets = min(usable, int64(*limit)+spareSockets)
}

// Admit implements transport.Handler.
func (e *Engine) Admit() bool {
	if e.sockets.Add(1) <= e.maxSockets && e.admitting.Err() == nil {
		return true
	}
	cause := control.TooManyConnections
	if e.admitting.Err() != nil {
		cause = control.ShuttingDown
	}
	e.turnAway(transport.Peer{}, cause, "")
	return false
}

// Abandon implements transport.Handler.
func (e *Engine) Abandon(peer transport.Peer, err error) {
	var timeout net.Error
	switch {
	case err == nil:
		e.sockets.Add(-1)
	case e.admitting.Err() != nil:
		e.turnAway(peer, control.ShuttingDown, "")
	case errors.Is(err, transport.ErrTooFast):
		e.turnAway(peer, control.RateLimited, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded) || errors.As(err, &timeout) && timeout.Timeout():
		e.turnAway(peer, control.ConnectTimeout, "no CONNECT within "+e.node.Limits.ConnectTimeout.String())
	default:
		e.turnAway(peer, control.ConnectionLost, err.Error())
	}
}

func (e *Engine) turnAway(peer transport.Peer, cause control.Cause, detail string) {
	e.sockets.Add(-1)
	e.reportRefusal(peer, control.Event{Cause: cause, Detail: detail})
}

// reportRefusal completes event.
func (e *Engine) reportRefusal(peer transport.Peer, event control.Event) {
	event.Kind, event.Time, event.Listener, event.Remote = control.Refused, e.config.Now(), peer.Listener, peer.Remote
	e.emit(event)
	e.logRefusal(event)
}

// Handle implements transport.Handler. It waits for the CONNECT, whose client ID
// says which shard the connection belongs to.
func (e *Engine) Handle(a transport.Accepted) {
	unwatch := context.AfterFunc(e.admitting, func() { _ = a.Conn.Close() })
	connect, size, rest, refusal, err := e.readConnect(a)
	if !unwatch() && connect != nil {
		// The socket is closed, so the client may be on another node, where this would evict it.
		connect, err = nil, net.ErrClosed
	}
	switch {
	case refusal != nil:
		refuse(a.Conn, refusal.Reply)
		e.turnAway(a.Peer, refusal.Cause, refusal.Detail)
		return
	case connect == nil:
		_ = a.Conn.Close()
		e.Abandon(a.Peer, err)
		return
	}
	if refusal = e.bar(connect, a); refusal != nil {
		e.reportRefusal(a.Peer, control.Event{ClientID: connect.ClientID, Username: connect.Username, Cause: refusal.Cause, Detail: refusal.Detail})
		refuse(a.Conn, refusal.Reply)
		e.sockets.Add(-1)
		return
	}
	e.handOver(link.NewPort(a.Conn), connect, size, rest, a)
}

// Adopt implements transport.Adopter. All but a whole CONNECT that is let in is left
// to Handle.
func (e *Engine) Adopt(socket link.Port, a transport.Accepted) bool {
	connect, size, _ := session.Greet(a.Buffered, e.node.Limits.PacketSize)
	if connect == nil || e.bar(connect, a) != nil {
		return false
	}
	e.handOver(socket, connect, size, slices.Clone(a.Buffered[size:]), a)
	return true
}

// handOver gives a connection to its shard. rest is what came behind the CONNECT.
func (e *Engine) handOver(port link.Port, connect *codec.Connect, size int, rest []byte, a transport.Accepted) {
	arrival := &session.Arrival{Connect: connect, Size: size, Assigned: connect.ClientID == "", Peer: a.Peer, Patience: time.Until(a.Deadline)}
	if arrival.Assigned {
		connect.ClientID = "weir-" + rand.Text()
	}
	s := e.shardOf(connect.ClientID)
	add := func() {
		s.loop.Add(port, rest, func(k *link.Link) link.Handler { return s.hub.Open(k, arrival) }, e.onReleased)
	}
	if !s.loop.Post(add) {
		port.Close()
		e.sockets.Add(-1)
	}
}

// readConnect returns nothing at all for a probe, which leaves without a byte.
func (e *Engine) readConnect(a transport.Accepted) (connect *codec.Connect, size int, rest []byte, refusal *session.Refusal, err error) {
	if err := a.Conn.SetDeadline(a.Deadline); err != nil { // in TLS, a read may write
		return nil, 0, nil, nil, err
	}
	data, counted := a.Buffered, int64(0)
	defer func() { e.longConnects.Add(-counted) }()
	for {
		if connect, size, refusal = session.Greet(data, e.node.Limits.PacketSize); connect != nil || refusal != nil {
			return connect, size, slices.Clone(data[size:]), refusal, a.Conn.SetDeadline(time.Time{})
		}
		if err != nil {
			if len(data) == 0 && errors.Is(err, io.EOF) {
				err = nil
			}
			return nil, 0, nil, nil, err
		}
		if len(data) == cap(data) { // it grows with what arrives, not with what is declared
			data = slices.Grow(data, max(256, len(data)))
			if more := int64(cap(data)) - counted; len(data) >= session.LongPacket {
				if counted += more; e.longConnects.Add(more) > min(maxLongConnects, e.node.Limits.QueueBudget) {
					return nil, 0, nil, session.RefuseUnfinished(data), nil
				}
			}
		}
		size, err = a.Conn.Read(data[len(data):cap(data)])
		data = data[:len(data)+size]
	}
}

// refuse sends a last packet. Closing with input unread would reset the
// connection, and could destroy it on its way.
func refuse(conn net.Conn, reply []byte) {
	defer func() { _ = conn.Close() }()
	if len(reply) == 0 || conn.SetDeadline(time.Now().Add(time.Second)) != nil {
		return
	}
	_, err := conn.Write(reply)
	if tcp, ok := conn.(interface{ CloseWrite() error }); ok && err == nil && tcp.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}
