package session

import "github.com/weirmq/weir/core/internal/message"

// maxUnconfirmedEvents is beyond where publishers wait, as an event cannot.
const maxUnconfirmedEvents = 4 * maxUnconfirmed

// LogEvent logs an event for sinks, behind its client's messages so far. It returns
// false, and does not, while the log is too far behind.
func (h *Hub) LogEvent(event *message.Event) bool {
	if h.intake.unconfirmed >= maxUnconfirmedEvents {
		return false
	}
	b, msg := h.batchFor(event.ClientID), event.Message()
	size := b.add(message.ClientEvent, message.Guard{}, &msg) + replyCost
	h.intake.unconfirmed += size
	b.then = append(b.then, func() { h.intake.unconfirmed -= size })
	return true
}
