package session

import (
	"strings"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/internal/control"
)

// Lost says that the network connection has ended. err is nil if the peer closed it.
func (c *Conn) Lost(err error) {
	detail := ""
	if err != nil {
		detail = err.Error()
	}
	c.close(control.ConnectionLost, detail)
}

// Fail says that the session's stored state cannot be read.
func (c *Conn) Fail(err error) {
	c.tell(codec.UnspecifiedError, "the session's stored data cannot be read")
	c.close(control.StorageFailed, err.Error())
}

func (c *Conn) onDisconnect(p *codec.Disconnect) {
	if expiry, ok := p.Properties.Number(codec.PropSessionExpiry); ok && c.session != nil {
		if c.session.expiry == 0 && expiry != 0 {
			c.violation("DISCONNECT sets a Session Expiry Interval, and CONNECT did not")
			return
		}
		c.session.expiry = expiry
	}
	if p.Reason == codec.Success { // MQTT-3.14.4-3
		c.discardWill()
		c.close(control.ClientDisconnect, "")
	} else {
		c.close(control.ClientDisconnect, p.Reason.String())
	}
}

func (c *Conn) violation(detail string) {
	c.fail(codec.ProtocolError, control.ProtocolError, detail)
}

// fail closes the connection and tells the client why, detail included.
func (c *Conn) fail(reason codec.Reason, cause control.Cause, detail string) {
	c.tell(reason, detail)
	c.close(cause, detail)
}

// tell sends the packet that gives the reason for closing, if the protocol has one.
func (c *Conn) tell(reason codec.Reason, detail string) {
	var properties codec.Properties
	if detail != "" {
		const longest = 256
		properties = properties.AddText(codec.PropReasonString, strings.ToValidUTF8(detail[:min(len(detail), longest)], ""))
	}
	switch {
	case c.phase == closed:
	case c.phase != connected: // no DISCONNECT before CONNACK (MQTT-3.14.0-1)
		if reason == codec.SessionTakenOver || reason == codec.ServerShuttingDown || reason == codec.AdministrativeAction {
			reason = codec.ServerUnavailable
		}
		_ = c.send(&codec.Connack{Reason: reason, Properties: properties}) || c.send(&codec.Connack{Reason: reason})
	case c.version == codec.V5:
		switch reason { // DISCONNECT has none of these
		case codec.BadUsernameOrPassword, codec.Banned:
			reason = codec.NotAuthorized
		case codec.ServerUnavailable:
			reason = codec.ServerBusy
		}
		_ = c.send(&codec.Disconnect{Reason: reason, Properties: properties}) || c.send(&codec.Disconnect{Reason: reason})
	}
}

// close is the one way in which a connection ends. Nothing that it still has
// under way can touch the session afterwards, as every answer checks the phase.
func (c *Conn) close(cause control.Cause, detail string) {
	if c.phase == closed {
		return
	}
	h := c.hub
	event := c.event(control.Disconnected)
	if c.phase != connected {
		event.Kind = control.Refused
		c.discardWill()
	} else {
		event.Reauthentication = c.hello != nil && c.hello.refused
		h.Counts.Connections--
		h.connected.Delete(c)
	}
	if c.phase == claiming {
		h.relent(c)
	}
	c.phase = closed
	c.socket.Close()
	h.clock.Cancel(&c.alarm)
	if c.partial >= LongPacket {
		c.setUnfinished(0)
	}
	c.endPace()
	c.endScreening()
	c.dropMemo()
	c.endErrand(ErrBusy)
	h.forget(c)
	if s := c.session; s != nil {
		h.node.connections.Add(-1)
		c.closeOutbound()
		s.detach(c, cause)
		c.session = nil
		if h.cluster != nil && cause != control.TakenOver {
			h.release(c.clientID, nil)
		}
	}
	event.Cause, event.Detail = cause, detail
	h.host.Emit(event)
	successors := h.successors[c]
	delete(h.successors, c)
	for _, successor := range successors {
		successor()
	}
}

// lastWords is how long a takeover waits for the packets of a client that has
// already closed its old connection. Its DISCONNECT may be among them.
const lastWords = time.Second

// letFinish has then called once c has closed, and reports true, if c is about to
// close by itself.
func (c *Conn) letFinish(then func()) bool {
	if !c.socket.HungUp() {
		return false
	}
	h := c.hub
	if h.successors[c] = append(h.successors[c], then); len(h.successors[c]) == 1 {
		h.clock.Set(&alarm.Alarm{Ring: func() { c.Lost(nil) }}, lastWords)
	}
	return true
}

func (h *Hub) forget(c *Conn) {
	last := len(h.conns) - 1
	h.conns[c.index] = h.conns[last]
	h.conns[c.index].index = c.index
	h.conns[last] = nil
	h.conns = h.conns[:last]
	h.intake.forget(c)
}
