package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// signOfLife is how much of one long packet restarts the keep-alive, since a
// client cannot ping in the middle of it.
const signOfLife = 16 << 10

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
