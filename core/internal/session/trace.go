package session

import (
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/trace"
	"github.com/weirmq/weir/internal/control"
)

// traced comes before each of the calls below. Those on a message's path take
// their packet by value, and make one on the heap only for an entry.
func (c *Conn) traced() bool { return c.hub.traces.On() }

func (c *Conn) tracePacket(kind control.TraceKind, packet codec.Packet) {
	c.hub.traces.Note(c.clientID, nil, func() control.TraceEntry { return trace.Packet(kind, packet) })
}

func (c *Conn) tracePublish(kind control.TraceKind, p codec.Publish, topic []byte) {
	c.hub.traces.Note(c.clientID, topic, func() control.TraceEntry { return trace.Packet(kind, new(p)) })
}

func (c *Conn) traceAck(kind control.TraceKind, ack codec.Ack) {
	c.hub.traces.Note(c.clientID, nil, func() control.TraceEntry { return trace.Packet(kind, new(ack)) })
}

func (c *Conn) traceGrant(grant *access.Grant) {
	c.hub.traces.Note(c.clientID, nil, func() control.TraceEntry {
		entry := control.TraceEntry{Kind: control.Decision, Name: "authenticated", Detail: "with no identity"}
		if grant.Identity != "" {
			entry.Detail = fmt.Sprintf("as %.200s", grant.Identity)
		}
		return entry
	})
}

func (c *Conn) traceDecision(name string, msg *message.Message, detail string) {
	c.hub.traces.Note(c.clientID, msg.Topic, func() control.TraceEntry { return trace.Decision(name, msg, detail) })
}

// traceInterception returns what to call once the interceptors have had messages.
// Their refusals are traced as drops.
func (c *Conn) traceInterception(messages []*message.Message) func(refusals map[int]access.Ruling) {
	hooks, before := c.hub.node.Gate.Hooks(), make([]message.Message, len(messages))
	for i, msg := range messages {
		before[i] = *msg
	}
	return func(refusals map[int]access.Ruling) {
		for i, msg := range messages {
			was := &before[i]
			switch _, refused := refusals[i]; {
			case refused || !hooks.Intercepts(was.Topic):
			case &was.Topic[0] == &msg.Topic[0]:
				c.traceDecision("intercepted", was, "kept")
			default:
				c.hub.traces.Note(c.clientID, was.Topic, func() control.TraceEntry {
					return trace.Decision("intercepted", msg, fmt.Sprintf("replaced by this, on %.200s", msg.Topic))
				})
			}
		}
	}
}
