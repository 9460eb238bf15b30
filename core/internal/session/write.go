package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

const (
	// publishOverhead is more than a PUBLISH adds to a message and its tag.
	publishOverhead = 32
	// longestAliased bounds the memory that a connection's aliases take.
	longestAliased = 1024
)

// packet fills in the PUBLISH that delivers a message, without an alias. Its
// properties are valid until the next call.
func (c *Conn) packet(p *codec.Publish, msg *message.Message, tag dispatch.Tag) {
	p.Topic, p.Payload = msg.Topic, msg.Payload
	p.QoS, p.Retain = min(msg.QoS, tag.QoS()), msg.Retain && tag.KeepsRetain()
	if c.version < codec.V5 {
		return
	}
	h := c.hub
	properties := append(h.outboundProps[:0], msg.Properties...)
	if msg.HasExpiry {
		properties = properties.AddNumber(codec.PropMessageExpiry, msg.Remaining(h.clock.Millis()))
	}
	h.outboundProps = append(properties, tag.Identifiers()...)
	p.Properties = h.outboundProps
}

func (c *Conn) surelyFits(msg *message.Message, tag dispatch.Tag) bool {
	return len(msg.Topic)+len(msg.Properties)+len(msg.Payload)+len(tag)+publishOverhead <= int(c.out.maxPacket)
}

func (c *Conn) tooLarge(msg *message.Message, tag dispatch.Tag) bool {
	return !c.surelyFits(msg, tag) && c.packetSize(msg, tag) > int(c.out.maxPacket)
}

func (c *Conn) packetSize(msg *message.Message, tag dispatch.Tag) int {
	var p codec.Publish
	c.packet(&p, msg, tag)
	return p.Size(c.version)
}

// write puts a PUBLISH on the socket, and returns its size.
func (c *Conn) write(msg *message.Message, tag dispatch.Tag, id uint16, dup bool) int {
	large := len(msg.Payload) >= message.Large && msg.Body != nil
	p := codec.Publish{PacketID: id, Dup: dup}
	c.packet(&p, msg, tag)
	if c.out.maxAliases > 0 && c.surelyFits(msg, tag) {
		c.useAlias(&p)
	}
	if c.traced() {
		c.tracePublish(control.PacketOut, p, msg.Topic)
	}
	if large {
		c.socket.Queue(p.AppendHeader(c.socket.Buffer(), c.version))
		c.socket.Share(p.Payload)
	} else {
		c.socket.Queue(p.Append(c.socket.Buffer(), c.version))
	}
	counts, size := &c.hub.Counts, int64(p.Size(c.version))
	c.traffic.MessagesOut++
	c.traffic.BytesOut += size
	counts.MessagesOut++
	counts.PacketsOut++
	counts.BytesOut += size
	// What waited for its subscriber to come says nothing about the broker.
	if msg.Time >= c.since && !p.Retain {
		counts.DeliveryLatency.Observe(1000 * (c.hub.clock.Millis() - msg.Time))
	}
	return int(size)
}

// useAlias gives aliases to the first topics that a connection is sent.
func (c *Conn) useAlias(p *codec.Publish) {
	o := &c.out
	alias, known := o.aliases[string(p.Topic)]
	switch {
	case known:
		p.Topic = nil
	case len(o.aliases) < int(o.maxAliases) && len(p.Topic) <= longestAliased:
		if o.aliases == nil {
			o.aliases = map[string]uint16{}
		}
		alias = uint16(len(o.aliases) + 1)
		o.aliases[string(p.Topic)] = alias
	default:
		return
	}
	c.hub.outboundProps = p.Properties.AddNumber(codec.PropTopicAlias, uint32(alias))
	p.Properties = c.hub.outboundProps
}
