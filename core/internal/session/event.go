package session

import "github.com/weirmq/weir/core/internal/message"

// maxUnconfirmedEvents is beyond where publishers wait, as an event cannot.
const maxUnconfirmedEvents = 4 * maxUnconfirmed

// LogEvent logs an event for sinks, behind its client's messages so far. It returns
// false, and does not, while the log is too far behind.
func (h *Hub) LogEvent(event *message.Event) bool {
	return h.logUnawaited(event.ClientID, message.ClientEvent, new(event.Message()))
}

func (h *Hub) logUnawaited(clientID string, kind message.ItemKind, msg *message.Message) bool {
	if h.intake.unconfirmed >= maxUnconfirmedEvents {
		return false
	}
	b := h.batchFor(clientID)
	size := b.add(kind, message.Guard{}, msg) + replyCost
	h.intake.unconfirmed += size
	b.then = append(b.then, func() { h.intake.unconfirmed -= size })
	return true
}
