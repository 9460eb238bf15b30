package session

import (
	"net/netip"
	"time"
	"unique"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// Socket is a connection's way out. None of its methods blocks or calls back.
type Socket interface {
	// Buffer returns the output to append to, and Queue takes it back.
	Buffer() []byte
	Queue(buffer []byte)
	// Share queues bytes that never change, without copying them.
	Share(data []byte)
	// Full reports that the peer is not keeping up. Conn.Drained follows when it
	// has caught up.
	Full() bool
	// Pause stops or restarts input. What Receive left is offered again.
	Pause(paused bool)
	// HungUp reports that the peer has closed, although input is left.
	HungUp() bool
	// Close sends what is queued, if the peer takes it soon, and closes.
	Close()
}

type phase byte

const (
	// authenticating has no session yet.
	authenticating phase = iota
	// claiming waits for another connection to let go of its client ID.
	claiming
	// opening owns its session, and waits for storage before CONNACK.
	opening
	connected
	closed
)

// holds are the reasons why a connection's input waits.
type holds uint16

const (
	// heldForAnswer keeps packets in order behind one that waits for an
	// extension or for storage.
	heldForAnswer holds = 1 << iota
	// heldForLog: the log has yet to confirm too much.
	heldForLog
	// heldForPeer: the client does not read the answers to what it sends.
	heldForPeer
	// heldForTurn: this turn has done its share of work.
	heldForTurn
	// heldForScreening: its last messages wait for an authorizer or an interceptor.
	heldForScreening
	// heldForRate: it publishes faster than it may.
	heldForRate
	// heldForOperator: a subscription that it did not ask for is being made.
	heldForOperator
	heldForShutdown
)

// Conn is one network connection that has sent a CONNECT.
type Conn struct {
	hub     *Hub
	socket  Socket
	session *Session // nil while authenticating and once closed
	index   int32    // in hub.conns

	version     codec.Version
	phase       phase
	holds       holds
	bridge      bool
	problemInfo bool
	// doubted needs a review that has yet to start, and linedUp is among hub.reviews.
	doubted, linedUp bool

	clientID string
	username string
	entrance unique.Handle[entrance]
	remote   netip.AddrPort
	// hello is kept until CONNACK, or for good if it allows re-authentication.
	hello *hello
	grant *access.Grant
	will  *will
	// These are nil until it needs them.
	screening *screening
	memo      *memo
	pace      *pace

	alarm alarm.Alarm
	// patience is how long it may be silent, or 0 for ever; heard is when it
	// last was not.
	patience, heard time.Duration
	partial         int32
	unreadAnswers   int32

	// since is the stamp of when it was accepted.
	since   int64
	traffic control.Traffic

	in  inbound
	out outbound
}

// entrance is the listener that a client came through, and the name that it asked for there.
type entrance struct{ listener, serverName string }

// inbound is the state of what a client publishes.
type inbound struct {
	sender  message.Sender
	aliases map[uint16][]byte
	// unfinished counts against the broker's Receive Maximum.
	unfinished int32
	partition  int32
	// unconfirmed is the size of what it has put in batches that the log has yet
	// to confirm, and lastBatch is the serial of the last of those.
	unconfirmed int
	lastBatch   uint64
}

func (c *Conn) hold(reason holds) {
	if c.holds == 0 {
		c.socket.Pause(true)
	}
	c.holds |= reason
}

func (c *Conn) release(reason holds) {
	if c.holds&reason == 0 || c.phase == closed {
		return
	}
	c.heard = c.hub.clock.Elapsed()
	if c.holds &^= reason; c.holds == 0 {
		c.socket.Pause(false)
	}
}

func (c *Conn) describe() *access.Client {
	via := c.entrance.Value()
	return &access.Client{
		ID: c.clientID, Username: c.username, Listener: via.listener, ServerName: via.serverName,
		Remote: c.remote, Version: c.version, Grant: c.grant,
	}
}

func (c *Conn) origin() Origin {
	return Origin{c.clientID, c.username, c.entrance.Value().listener, c.remote}
}

func (c *Conn) event(kind control.EventKind) control.Event { return c.hub.event(kind, c.describe()) }

func (h *Hub) event(kind control.EventKind, who *access.Client) control.Event {
	event := control.Event{
		Kind: kind, Time: h.clock.Now(),
		ClientID: who.ID, Username: who.Username, ProtocolVersion: byte(who.Version), Listener: who.Listener, Remote: who.Remote,
	}
	if who.Grant != nil {
		event.Identity = who.Grant.Identity
	}
	return event
}

// afterWriting calls then once changes, if any, are durable, unless the
// connection has closed by then.
func (c *Conn) afterWriting(changes []storage.Change, then func()) {
	if len(changes) == 0 {
		then()
	} else {
		c.hub.write(c.unlessClosed(then), changes...)
	}
}

func (c *Conn) unlessClosed(then func()) func() {
	return func() {
		if c.phase != closed {
			then()
		}
	}
}
