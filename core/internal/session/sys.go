package session

import (
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

// Sys is where the broker's figures under $SYS come from. It outlasts a node's engines.
type Sys struct {
	current atomic.Pointer[func() []control.SysValue]
}

// ServeSys implements control.Watching.
func (s *Sys) ServeSys(current func() []control.SysValue) { s.current.Store(&current) }

var sysSender = message.NewSender("", "", dispatch.SysRoot, 0)

// SysMessage returns a QoS 0 message of the broker's own.
func (h *Hub) SysMessage(topic, text string) message.Message {
	return message.Message{Time: h.clock.Millis(), Sender: sysSender, Topic: []byte(topic), Payload: []byte(text)}
}

// replaySys queues the current figures for a new subscription, as if they were
// retained. One SUBSCRIBE has them worked out once.
func (c *Conn) replaySys(p *subscribeRequest, route *dispatch.Route) {
	h := c.hub
	if !dispatch.UnderSys(route.Filter) || h.node.Sys == nil {
		return
	}
	if current := h.node.Sys.current.Load(); current != nil && p.sys == nil {
		p.sys = (*current)()
	}
	for _, value := range p.sys {
		if !trie.Matches(route.Filter, value.Topic) {
			continue
		}
		msg := h.SysMessage(value.Topic, value.Text)
		if msg.Retain = true; route.Wants(&msg) && c.grant.MayReceive(msg.Topic) {
			c.enqueue(&msg, route.Tag.ForRetained())
		}
	}
}

// OfferSys sends a figure to a session that is connected to this Hub. Any other
// loses nothing, as there will be a newer one.
func (h *Hub) OfferSys(hit dispatch.Hit, msg *message.Message) {
	if s := h.sessions[hit.To.Name]; s != nil && s.conn != nil && s.self.Mailbox == hit.To.Mailbox {
		s.offer(msg, hit.Tag)
	}
}

// LogSys logs a message about a client, behind that client's own. It returns
// false, and does not, while the log is too far behind.
func (h *Hub) LogSys(clientID string, msg *message.Message) bool {
	return h.logUnawaited(clientID, message.Plain, msg)
}
