package bench

import (
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// control handles the packets that carry no message.
func (c *client) control(frame codec.Frame) error {
	packet, err := codec.Decode(frame, c.fleet.version)
	if err != nil {
		return fmt.Errorf("the broker sent a bad %v: %w", frame.Type(), err)
	}
	switch p := packet.(type) {
	case *codec.Connack:
		if c.state == connecting {
			return c.connected(p)
		}
	case *codec.Suback:
		if c.state == subscribing && len(p.Reasons) == 1 {
			return c.subscribed(p)
		}
	case *codec.Pingresp:
		return nil
	case *codec.Disconnect:
		return refusal("ended the connection", p.Reason, p.Properties)
	}
	return unexpected(frame)
}

func (c *client) connected(p *codec.Connack) error {
	f := c.fleet
	if p.Reason.Failed() {
		return refusal("refused to connect", p.Reason, p.Properties)
	}
	f.accepted++
	if qos, ok := p.Properties.Number(codec.PropMaximumQoS); ok && int(qos) < f.config.QoS && c.role != nil {
		return fmt.Errorf("the broker supports QoS %d at most", qos)
	}
	if seconds, _ := p.Properties.Number(codec.PropServerKeepAlive); seconds > 0 {
		f.keepAlive = min(f.keepAlive, time.Duration(seconds)*time.Second)
	}
	c.receiveMaximum = maxWindow
	if limit, ok := p.Properties.Number(codec.PropReceiveMaximum); ok {
		c.receiveMaximum = int(limit)
	}
	if limit, ok := p.Properties.Number(codec.PropMaximumPacketSize); ok {
		if sender, publishes := c.role.(*publisher); publishes && int64(sender.largestPacket()) > int64(limit) {
			return fmt.Errorf("the broker takes packets of %d bytes at most, and these would have %d: lower --size", limit, sender.largestPacket())
		}
	}
	if c.filter == "" {
		c.state = ready
		f.ready++
		return nil
	}
	c.state = subscribing
	c.send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: c.filter, QoS: byte(f.config.QoS)}}})
	return nil
}

func (c *client) subscribed(p *codec.Suback) error {
	granted := p.Reasons[0]
	if granted.Failed() {
		return refusal(fmt.Sprintf("refused the subscription to %q", c.filter), granted, p.Properties)
	}
	if int(granted) != c.fleet.config.QoS {
		return fmt.Errorf("the broker granted QoS %d instead of %d", byte(granted), c.fleet.config.QoS)
	}
	c.state = ready
	c.fleet.ready++
	if c.stalls {
		c.state = deaf
		c.conn.Ignore()
	}
	return nil
}

func refusal(action string, reason codec.Reason, properties codec.Properties) error {
	if text, ok := properties.Data(codec.PropReasonString); ok {
		return fmt.Errorf("the broker %s: %v: %q", action, reason, text)
	}
	return fmt.Errorf("the broker %s: %v", action, reason)
}
