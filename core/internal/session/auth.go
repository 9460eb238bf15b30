package session

import (
	"bytes"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/internal/control"
)

func (c *Conn) authenticate(data []byte) {
	c.hold(heldForAnswer)
	request := access.Request{
		Connect: c.hello.Connect, Peer: c.hello.Peer, Data: bytes.Clone(data),
		Reauthentication: c.phase == connected, Pending: c.hello.challenge,
	}
	c.hello.challenge = nil
	c.hub.host.Authenticate(request, c.onVerdict)
}

func (c *Conn) onVerdict(v access.Verdict) {
	if c.traced() && v.Grant != nil {
		c.traceGrant(v.Grant)
	}
	switch {
	case c.phase == closed:
	case v.Reason == codec.ContinueAuthentication:
		c.hello.challenge = v.Pending
		c.answer(&codec.Auth{Reason: v.Reason, Properties: c.hello.authProperties(nil, v.Data)})
		c.release(heldForAnswer)
	case v.Reason.Failed():
		cause := control.NotAuthorized
		if v.Reason == codec.ServerUnavailable {
			cause = control.AuthUnavailable
		}
		c.hello.refused = true
		c.tell(v.Reason, "") // the detail is for the operator
		c.close(cause, v.Detail)
	case c.phase == connected:
		c.reauthenticated(v)
	default:
		c.grant, c.hello.authData = v.Grant, v.Data
		if c.welcome() {
			c.screenWill(func() {
				c.mayClaim(func() { c.hub.own(c, c.admit) })
			})
		}
	}
}

func (c *Conn) onAuth(p *codec.Auth) {
	method, _ := p.Properties.Data(codec.PropAuthMethod)
	data, _ := p.Properties.Data(codec.PropAuthData)
	switch {
	case c.hello == nil || c.hello.method == nil: // MQTT-4.12.0-7
		c.violation("AUTH, and CONNECT had no Authentication Method")
	case !bytes.Equal(method, c.hello.method): // MQTT-4.12.0-5, MQTT-4.12.1-1
		c.violation("AUTH changes the Authentication Method")
	case p.Reason == codec.ContinueAuthentication && c.hello.challenge != nil,
		p.Reason == codec.Reauthenticate && c.hello.challenge == nil && c.phase == connected:
		c.authenticate(data)
	default:
		c.violation("unexpected AUTH: " + p.Reason.String())
	}
}

func (c *Conn) reauthenticated(v access.Verdict) {
	if v.Grant.Identity != c.grant.Identity {
		c.hello.refused = true
		c.fail(codec.NotAuthorized, control.NotAuthorized, "re-authentication changes the identity")
		return
	}
	c.grant = v.Grant
	c.dropMemo()
	c.setRates()
	c.watch()
	if c.phase == closed {
		return
	}
	s, rechecks := c.session, c.hub.reviews.rechecks
	changes := c.holdToGrant()
	if s.persistent() {
		changes = append(changes, s.record(c, 0))
	}
	c.afterWriting(changes, func() {
		c.afterReview(c.will, func(unsettled string) {
			if unsettled != "" {
				c.doubt()
				c.hub.startReviews()
			}
			c.doubtSince(rechecks)
			c.answer(&codec.Auth{Reason: codec.Success, Properties: c.hello.authProperties(nil, v.Data)})
			c.release(heldForAnswer)
		})
	})
}

// authProperties adds the method, if the client named one, and data.
func (h *hello) authProperties(p codec.Properties, data []byte) codec.Properties {
	if h.method == nil {
		return p
	}
	p = p.AddData(codec.PropAuthMethod, h.method)
	if len(data) > 0 {
		p = p.AddData(codec.PropAuthData, data)
	}
	return p
}
