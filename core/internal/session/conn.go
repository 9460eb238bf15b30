package session

import (
	"net/netip"
	"time"
	"unique"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/message"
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

const (
	// maxUnreadAnswers is how many bytes of answers may go to a full socket.
	maxUnreadAnswers = 64 << 10
	// signOfLife is how much of one long packet restarts the keep-alive, since a
	// client cannot ping in the middle of it.
	signOfLife = 16 << 10
	// lookAtDate bounds how long credentials outlast a jump of the date past their end.
	lookAtDate = time.Minute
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

// Receive handles the whole packets at the start of data, and returns how many
// bytes it used.
func (c *Conn) Receive(data []byte) int {
	used := 0
	for c.holds == 0 && c.phase != closed {
		frame, size, err := codec.Split(data[used:], c.hub.limits.PacketSize)
		if err != nil {
			c.unreadable(err)
			break
		}
		if size == 0 || size > len(data)-used || c.screening != nil && !c.screening.admits(frame) || !c.handle(frame, size) {
			break
		}
		used += size
		c.hub.Counts.PacketsIn++
	}
	c.hub.Counts.BytesIn += int64(used)
	if c.screening != nil && c.holds&heldForScreening == 0 {
		c.startScreening()
	}
	if left := int32(len(data) - used); used > 0 || left >= c.partial+signOfLife {
		if max(left, c.partial) >= LongPacket && c.phase != closed {
			c.setUnfinished(left)
			c.boundUnfinished()
		}
		c.heard, c.partial = c.hub.clock.Elapsed(), left
	}
	c.Wake()
	return used
}

// handle acts on one packet, or returns false to be given it again later.
func (c *Conn) handle(frame codec.Frame, size int) bool {
	kind := frame.Type()
	if c.phase != connected && kind != codec.TypeAuth && kind != codec.TypeDisconnect {
		c.violation(kind.String() + " before CONNACK")
		return true
	}
	var err error
	switch kind {
	case codec.TypePublish:
		var p codec.Publish
		if err = p.Decode(frame, c.version); err == nil {
			return c.onPublish(&p, size)
		}
	case codec.TypePuback, codec.TypePubrec, codec.TypePubrel, codec.TypePubcomp:
		var a codec.Ack
		if err = a.Decode(frame, c.version); err == nil {
			if kind == codec.TypePubrel && c.session.persistent() && c.throttle() {
				return false
			}
			if c.traced() {
				c.traceAck(control.PacketIn, a)
			}
			if kind == codec.TypePubrel {
				c.onPubrel(a.PacketID)
			} else {
				c.onAck(&a)
			}
		}
	case codec.TypeSubscribe, codec.TypeUnsubscribe, codec.TypePingreq, codec.TypeDisconnect, codec.TypeAuth:
		err = c.handleRare(frame)
	default: // a second CONNECT (MQTT-3.1.0-2), or what only a server sends
		c.violation("unexpected " + kind.String())
	}
	return err == nil || c.unreadable(err)
}

// unreadable closes the connection over a bad packet, or returns false to be given
// that again once the messages before it are taken.
func (c *Conn) unreadable(err error) bool {
	if c.screening == nil {
		c.fail(explain(err))
	}
	return c.phase == closed
}

func (c *Conn) handleRare(frame codec.Frame) error {
	packet, err := codec.Decode(frame, c.version)
	if err != nil {
		return err
	}
	if c.traced() {
		c.tracePacket(control.PacketIn, packet)
	}
	switch p := packet.(type) {
	case *codec.Subscribe:
		c.onSubscribe(p)
	case *codec.Unsubscribe:
		c.onUnsubscribe(p)
	case *codec.Pingreq:
		c.answer(&codec.Pingresp{})
	case *codec.Disconnect:
		c.onDisconnect(p)
	case *codec.Auth:
		c.onAuth(p)
	}
	return nil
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

// Drained says that the socket is no longer full.
func (c *Conn) Drained() {
	c.unreadAnswers = 0
	c.release(heldForPeer)
	c.Wake()
}

// send queues a packet however full the socket is, unless it is larger than the
// client allows (MQTT-3.1.2-24).
func (c *Conn) send(packet codec.Packet) bool {
	buffer := c.socket.Buffer()
	grown := packet.Append(buffer, c.version)
	size := len(grown) - len(buffer)
	if size > int(c.out.maxPacket) {
		c.socket.Queue(grown[:len(buffer)])
		return false
	}
	if c.traced() {
		c.tracePacket(control.PacketOut, packet)
	}
	c.socket.Queue(grown)
	c.countAnswer(size)
	return true
}

// answer sends a packet that the client cannot do without.
func (c *Conn) answer(packet codec.Packet) {
	if !c.send(packet) {
		c.fail(codec.PacketTooLarge, control.PacketTooLarge, "a "+packet.Type().String()+" would pass the client's Maximum Packet Size")
	}
}

// sendAck is send for the smallest and most frequent packets.
func (c *Conn) sendAck(kind codec.Type, id uint16, reason codec.Reason) {
	ack := codec.Ack{Kind: kind, PacketID: id, Reason: reason}
	if c.traced() {
		c.traceAck(control.PacketOut, ack)
	}
	buffer := c.socket.Buffer()
	grown := ack.Append(buffer, c.version)
	c.socket.Queue(grown)
	c.countAnswer(len(grown) - len(buffer))
}

func (c *Conn) countAnswer(size int) {
	c.hub.Counts.PacketsOut++
	c.hub.Counts.BytesOut += int64(size)
	if c.socket.Full() {
		if c.unreadAnswers += int32(size); c.unreadAnswers > maxUnreadAnswers {
			c.hold(heldForPeer)
		}
	}
}

// watch sets the alarm for the keep-alive or the end of the credentials. Packets
// do not move it: when it rings, it works out whether it is early.
func (c *Conn) watch() {
	clock := c.hub.clock
	if c.holds&^heldForPeer != 0 {
		c.heard = clock.Elapsed() // the broker is the one that is not listening
	}
	const never = time.Duration(1<<63 - 1)
	silence, validity := never, never
	if c.patience > 0 {
		silence = c.heard + c.patience - clock.Elapsed()
	}
	if !c.grant.Expires.IsZero() {
		validity = min(c.grant.Expires.Sub(clock.Now()), lookAtDate)
	}
	switch left := min(silence, validity); {
	case validity <= 0:
		c.fail(codec.MaximumConnectTime, control.CredentialsExpired, "")
	case silence <= 0: // MQTT-3.1.2-22
		c.fail(codec.KeepAliveTimeout, control.KeepAliveTimeout, "")
	case left == never:
		clock.Cancel(&c.alarm)
	default:
		clock.Set(&c.alarm, left)
	}
}

func (c *Conn) ring() {
	switch {
	case c.phase == connected:
		c.watch()
	case c.hello.consulting:
		c.fail(codec.ServerUnavailable, control.AuthUnavailable, "authorization did not finish in time")
	case c.phase == claiming || c.phase == opening:
		c.fail(codec.ServerUnavailable, control.StorageFailed, "storage did not confirm the session in time")
	case c.holds&heldForAnswer != 0:
		c.fail(codec.ServerUnavailable, control.AuthUnavailable, "authentication did not finish in time")
	default:
		c.fail(codec.NotAuthorized, control.ConnectTimeout, "the challenge was not answered in time")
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
