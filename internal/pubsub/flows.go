package pubsub

import (
	"errors"
	"fmt"

	"github.com/weirmq/weir/core/codec"
)

// packetID serves every exchange, as none begins before the last has ended.
const packetID = 1

// Publish returns once the broker has acknowledged the message or, at QoS 0, has read it.
func (c *Client) Publish(message codec.Publish) error {
	if message.QoS == 0 {
		_ = c.send(&message) // ask learns why it failed
		_, err := ask[*codec.Pingresp](c, codec.Pingreq{})
		return err
	}
	message.PacketID = packetID
	ack, err := ask[*codec.Ack](c, &message)
	if err == nil && message.QoS == 2 && !ack.Reason.Failed() {
		ack, err = ask[*codec.Ack](c, &codec.Ack{Kind: codec.TypePubrel, PacketID: packetID})
	}
	if err == nil && ack.Reason.Failed() {
		return refusal("refused the message", ack.Reason, ack.Properties)
	}
	return err
}

// Subscribe lends take each message before it acknowledges it, until it has had
// count of them. A count of 0 is no limit.
func (c *Client) Subscribe(subscriptions []codec.Subscription, count int, take func(*codec.Publish) error) error {
	err := c.send(&codec.Subscribe{PacketID: packetID, Subscriptions: subscriptions})
	for taken := 0; err == nil && (count == 0 || taken < count); {
		var packet codec.Packet
		if packet, err = c.receive(); err != nil {
			break
		}
		switch p := packet.(type) {
		case *codec.Suback:
			for i, reason := range p.Reasons[:min(len(p.Reasons), len(subscriptions))] {
				if reason.Failed() {
					err = errors.Join(err, refusal(fmt.Sprintf("refused the filter %q", subscriptions[i].Filter), reason, p.Properties))
				}
			}
		case *codec.Publish:
			taken++
			if err = take(p); err == nil && p.QoS > 0 {
				err = c.send(&codec.Ack{Kind: [...]codec.Type{1: codec.TypePuback, 2: codec.TypePubrec}[p.QoS], PacketID: p.PacketID})
			}
		case *codec.Ack:
			err = c.send(&codec.Ack{Kind: codec.TypePubcomp, PacketID: p.PacketID})
		}
	}
	return err
}
