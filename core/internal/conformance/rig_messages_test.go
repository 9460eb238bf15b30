package conformance

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func message(topic, payload string, qos byte) *codec.Publish {
	return &codec.Publish{Topic: []byte(topic), Payload: []byte(payload), QoS: qos}
}

func retained(topic, payload string, qos byte) *codec.Publish {
	p := message(topic, payload, qos)
	p.Retain = true
	return p
}

func withNumber(p *codec.Publish, id codec.PropertyID, n uint32) *codec.Publish {
	p.Properties = p.Properties.AddNumber(id, n)
	return p
}

func withID(p *codec.Publish, id uint16) *codec.Publish {
	p.PacketID = id
	return p
}

// repeated is p as it must look when it is sent again.
func repeated(p *codec.Publish) *codec.Publish {
	again := *p
	again.Dup = true
	return &again
}

func ack(kind codec.Type, id uint16) *codec.Ack { return &codec.Ack{Kind: kind, PacketID: id} }

// take requires the very next packet to be want and does not acknowledge it.
// It compares the packet identifier only if want has one, and no properties.
func (c *client) take(want *codec.Publish) *codec.Publish {
	c.b.t.Helper()
	got := wire.Expect[*codec.Publish](c.Client)
	for c.b.isOldSentinel(got) {
		c.Acknowledge(got)
		got = wire.Expect[*codec.Publish](c.Client)
	}
	if string(got.Topic) != string(want.Topic) || string(got.Payload) != string(want.Payload) ||
		got.QoS != want.QoS || got.Retain != want.Retain || got.Dup != want.Dup ||
		want.PacketID != 0 && got.PacketID != want.PacketID {
		c.b.t.Fatalf("%q got %s, want %s", c.id, wire.Describe(got), wire.Describe(want))
	}
	return got
}

// expect takes and acknowledges each message in turn, and returns the last.
func (c *client) expect(want ...*codec.Publish) (last *codec.Publish) {
	c.b.t.Helper()
	for _, p := range want {
		last = c.take(p)
		c.Acknowledge(last)
	}
	return last
}

// series is the messages whose payloads count from first up to end.
func series(topic string, qos byte, first, end int) []*codec.Publish {
	return padded(topic, qos, first, end, 0)
}

// padded is a series whose payloads are filled up to size with spaces.
func padded(topic string, qos byte, first, end, size int) []*codec.Publish {
	var messages []*codec.Publish
	for n := first; n < end; n++ {
		number := strconv.Itoa(n)
		messages = append(messages, message(topic, number+strings.Repeat(" ", max(0, size-len(number))), qos))
	}
	return messages
}

// numberOf is a message's place in its series.
func numberOf(t *testing.T, p *codec.Publish) int {
	t.Helper()
	number, _, _ := bytes.Cut(p.Payload, []byte(" "))
	n, err := strconv.Atoi(string(number))
	if err != nil {
		t.Fatalf("%s is not part of a series", wire.Describe(p))
	}
	return n
}

// publishAll publishes many messages at a time, and requires the broker to
// accept them in order (MQTT-4.6.0-2, MQTT-4.6.0-3).
func (c *client) publishAll(messages []*codec.Publish) {
	c.b.t.Helper()
	for window := range slices.Chunk(messages, 250) {
		var packets, releases []codec.Packet
		for _, m := range window {
			p := *m
			if p.QoS > 0 {
				p.PacketID = c.NextID()
			}
			packets = append(packets, &p)
		}
		c.Send(packets...)
		for _, packet := range packets {
			switch p := packet.(*codec.Publish); p.QoS {
			case 1:
				c.expectAck(codec.TypePuback, p.PacketID, codec.Success)
			case 2:
				c.expectAck(codec.TypePubrec, p.PacketID, codec.Success)
				releases = append(releases, ack(codec.TypePubrel, p.PacketID))
			}
		}
		if len(releases) > 0 {
			c.Send(releases...)
		}
		for _, release := range releases {
			c.expectAck(codec.TypePubcomp, release.(*codec.Ack).PacketID, codec.Success)
		}
	}
}

func (c *client) expectAck(kind codec.Type, id uint16, want codec.Reason) {
	c.b.t.Helper()
	if got := c.AwaitAck(kind, id); got != want {
		c.b.t.Fatalf("%v %d says %v, want %v", kind, id, got, want)
	}
}

// expectRejected requires the broker to refuse a QoS 1 or 2 message: with a
// reason in MQTT 5, and by closing the connection before that.
func (c *client) expectRejected(p *codec.Publish, want codec.Reason) {
	c.b.t.Helper()
	if c.Version != v5 {
		c.Send(withID(p, c.NextID()))
		c.ExpectClosed()
	} else if got := c.Offer(p); got != want {
		c.b.t.Fatalf("%s gave %v, want %v", wire.Describe(p), got, want)
	}
}

// subscribeWith requires a subscription to be granted. Identifier 0 is none.
func (c *client) subscribeWith(s codec.Subscription, identifier uint32) {
	c.b.t.Helper()
	request := codec.Subscribe{Subscriptions: []codec.Subscription{s}}
	if identifier != 0 {
		request.Properties = request.Properties.AddNumber(codec.PropSubscriptionID, identifier)
	}
	expectReasons(c.b.t, c.Request(request), codec.Reason(s.QoS))
}

// expectSuback subscribes to filters at QoS 1 and requires these reasons, or
// 0x80 for each failure before MQTT 5.
func (c *client) expectSuback(filters []string, want ...codec.Reason) {
	c.b.t.Helper()
	var request codec.Subscribe
	for i, filter := range filters {
		request.Subscriptions = append(request.Subscriptions, codec.Subscription{Filter: filter, QoS: 1})
		if c.Version != v5 && want[i].Failed() {
			want[i] = codec.UnspecifiedError
		}
	}
	expectReasons(c.b.t, c.Request(request), want...)
}

func expectReasons(t *testing.T, got []codec.Reason, want ...codec.Reason) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got the reasons %v, want %v", got, want)
	}
}

// expectNumbers requires exactly these values of a property, in any order.
func expectNumbers(t *testing.T, properties codec.Properties, id codec.PropertyID, want ...uint32) {
	t.Helper()
	var got []uint32
	for p := range properties.All() {
		if p.ID == id {
			got = append(got, p.Number)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the property %v is %v, want %v", id, got, want)
	}
}

// expectProperties requires the same properties, and user properties in order.
func expectProperties(t *testing.T, got, want codec.Properties) {
	t.Helper()
	render := func(properties codec.Properties) string {
		all := slices.SortedStableFunc(properties.All(), func(a, b codec.Property) int { return int(a.ID) - int(b.ID) })
		var text strings.Builder
		for _, p := range all {
			fmt.Fprintf(&text, "\n\t%v: %d %q %q", p.ID, p.Number, p.Name, p.Data)
		}
		return text.String()
	}
	if render(got) != render(want) {
		t.Fatalf("got the properties%s\nwant%s", render(got), render(want))
	}
}
