package fleet

import (
	"net"

	"github.com/weirmq/weir/core/codec"
)

const (
	// ghostTopic is published to only by connections that have been superseded.
	ghostTopic = "ghost"
	// ghostID is the packet ID of their UNSUBSCRIBE.
	ghostID = requestID + 1
)

// abandon leaves a connection open, as a client does whose network has changed.
// Once the client has been accepted on another, the old one publishes and
// unsubscribes. Neither may have any effect, even on a broker that was frozen.
func (c *client) abandon(conn net.Conn, in *input) {
	if c.resumed == nil {
		c.resumed = make(chan struct{})
	}
	f, entry, resumed := c.fleet, c.entry, c.resumed
	attempt := (&codec.Publish{Topic: []byte(ghostTopic), Payload: payload(ID{c.name, c.attempts}, 0, nil)}).Append(nil, c.version)
	if c.lasting != "" {
		attempt = (&codec.Unsubscribe{PacketID: ghostID, Filters: []string{c.lasting}}).Append(attempt, c.version)
	}
	f.running.Go(func() {
		select {
		case <-resumed:
			f.note(func(h *History, now Moment) { h.Connections[entry].Superseded = now })
			_, _ = conn.Write(attempt) // it should be closed by now
		case <-f.ctx.Done():
		}
	})
	f.running.Go(func() {
		defer in.close()
		for packets := range in.packets {
			for _, p := range packets {
				if answer, ok := p.(*codec.Unsuback); ok && answer.PacketID == ghostID {
					f.note(func(h *History, now Moment) { h.Connections[entry].Answered = now })
				}
			}
		}
		f.note(func(h *History, now Moment) { h.Connections[entry].Closed = now })
	})
}
