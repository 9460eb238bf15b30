package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// maxUnreadAnswers is how many bytes of answers may go to a full socket.
const maxUnreadAnswers = 64 << 10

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
