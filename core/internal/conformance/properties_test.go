package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// everyProperty is all that a message carries to its subscribers.
func everyProperty() codec.Properties {
	return codec.Properties(nil).
		AddUser("z", "first").
		AddNumber(codec.PropPayloadFormat, 1).
		AddNumber(codec.PropMessageExpiry, 600).
		AddUser("a", "").
		AddText(codec.PropContentType, "text/plain; charset=utf-8").
		AddText(codec.PropResponseTopic, "replies/ü").
		AddData(codec.PropCorrelationData, []byte{0, 0xff, 1}).
		AddUser("z", "again").
		AddUser("z", "first")
}

// MQTT-3.3.2-4, MQTT-3.3.2-15, MQTT-3.3.2-16, MQTT-3.3.2-17, MQTT-3.3.2-18,
// MQTT-3.3.2-20, on every path. A 3.x subscriber gets the bare message.
func TestPropertiesAreForwarded(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		receivers := []*client{b.subscriber(v5, k.id, "a", 2, k.session), b.subscriber(v5, k.id+"2", "$share/g/a", 2, k.session)}
		old, publisher := b.subscriber(v311, "old", "a", 2), b.publisher()
		for qos := range byte(3) {
			sent := retained("a", "hello", qos)
			sent.Properties = everyProperty()
			publisher.Publish(sent)
			for _, c := range receivers {
				expectProperties(t, c.expect(message("a", "hello", qos)).Properties, everyProperty())
			}
			old.expect(message("a", "hello", qos))
		}
		expectProperties(t, b.subscriber(v5, "late", "a", 2).expect(retained("a", "hello", 2)).Properties, everyProperty())
	})
}

// Section 3.3.3: a payload is any bytes, or none.
func TestPayloadIsOpaque(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		c := start(t).subscriber(v, "echo", "a", 1, persistent)
		// The sizes lie either side of the first steps in the encoding of a length.
		sent := []*codec.Publish{message("a", "", 1), message("a", "\x00\xff\xc0", 1)}
		for _, size := range []int{129, 131, 16386, 16388} {
			sent = append(sent, ofSize(v, "a", 1, size))
		}
		for _, p := range sent {
			c.Publish(p)
			expectProperties(t, c.expect(p).Properties, nil)
		}
	})
}

// Section 3.3.2.3.2.
func TestPayloadMustMatchItsFormat(t *testing.T) {
	b := start(t)
	c := b.subscriber(v5, "echo", "a", 1)
	for qos := range byte(3) {
		garbled := withNumber(retained("a", "\xff", qos), codec.PropPayloadFormat, 1)
		if qos == 0 {
			c.Publish(garbled)
		} else {
			c.expectRejected(garbled, codec.PayloadFormatInvalid)
		}
	}
	b.expectDropped(control.InvalidPayload, 3)
	c.Publish(withNumber(message("a", "\xff", 1), codec.PropPayloadFormat, 0))
	expectNumbers(t, c.expect(message("a", "\xff", 1)).Properties, codec.PropPayloadFormat, 0)
	// A null is valid UTF-8, although an MQTT string may not hold one.
	c.Publish(withNumber(message("a", "\x00", 1), codec.PropPayloadFormat, 1))
	c.expect(message("a", "\x00", 1))
	c.Subscribe("a", 1)
	c.expectQuiet()
}

// Section 4.10, MQTT-3.1.2-28. Response Information is a usable topic prefix
// whatever the client ID holds.
func TestRequestAndResponse(t *testing.T) {
	each(t, byName("requester", "odd+#"), func(t *testing.T, id string) {
		b := start(t)
		responder := b.subscriber(v5, "responder", "time", 1, asking(codec.PropRequestResponseInfo, 0))
		requester := b.connect(v5, id, asking(codec.PropRequestResponseInfo, 1))
		prefix, _ := requester.connack.Properties.Data(codec.PropResponseInfo)
		if !codec.ValidTopic(string(prefix)) {
			t.Fatalf("the Response Information is %q", prefix)
		}
		inbox := string(prefix) + "/time"
		requester.Subscribe(inbox, 1)
		request := message("time", "?", 1)
		request.Properties = request.Properties.AddText(codec.PropResponseTopic, inbox).AddText(codec.PropCorrelationData, "42")
		requester.Publish(request)

		got := responder.expect(request).Properties
		topic, _ := got.Data(codec.PropResponseTopic)
		response := message(string(topic), "noon", 1)
		response.Properties = response.Properties.AddExcept(got, codec.PropResponseTopic)
		responder.Publish(response)
		expectProperties(t, requester.expect(message(inbox, "noon", 1)).Properties, codec.Properties(nil).AddText(codec.PropCorrelationData, "42"))
	})
}

// Section 2.2.2.2: a client may annotate every packet that has properties.
func TestUserPropertiesAndReasonStringsAreAccepted(t *testing.T) {
	note := codec.Properties(nil).AddUser("k", "v").AddUser("k", "v")
	explained := codec.Properties(nil).AddUser("k", "v").AddText(codec.PropReasonString, "because")
	c := start(t).connect(v5, "wordy", func(p *codec.Connect) { p.Properties = note })
	expectReasons(t, c.Request(codec.Subscribe{Subscriptions: []codec.Subscription{{Filter: "a", QoS: 1}}, Properties: note}), codec.GrantedQoS1)
	c.Publish(message("a", "hello", 1))
	got := c.take(message("a", "hello", 1))
	expectProperties(t, got.Properties, nil)
	c.Send(&codec.Ack{Kind: codec.TypePuback, PacketID: got.PacketID, Reason: codec.NoMatchingSubscribers, Properties: explained})
	c.disconnectWith(&codec.Disconnect{Properties: explained})
}

func expiringIn(seconds uint32, p *codec.Publish) *codec.Publish {
	return withNumber(p, codec.PropMessageExpiry, seconds)
}

// MQTT-3.3.2-5, MQTT-3.3.2-6, in mailboxes, in shared groups and when retained.
// The interval does not start again with the broker.
func TestMessageExpiry(t *testing.T) {
	eachPair(t, persistentKinds, outagesOrNone, func(t *testing.T, k kind, o outage) {
		b := start(t)
		b.subscriber(v5, k.id, "a/+", 1, k.session).disconnect()
		b.subscriber(v5, k.id+"-member", "$share/g/a/+", 1, k.session).disconnect()
		b.subscriber(v311, k.id+"-old", "a/+", 1, k.session).disconnect()
		b.publisher().publishAll([]*codec.Publish{
			expiringIn(59, retained("a/1", "short", 1)), expiringIn(100, retained("a/2", "long", 1)), retained("a/3", "lasting", 1),
		})
		b.advance(30 * time.Second)
		o.begin(b)
		b.advance(30 * time.Second)
		o.end(b)

		expectSurvivors := func(c *client, as func(string, string, byte) *codec.Publish) {
			t.Helper()
			expectNumbers(t, c.expect(as("a/2", "long", 1)).Properties, codec.PropMessageExpiry, 40)
			expectNumbers(t, c.expect(as("a/3", "lasting", 1)).Properties, codec.PropMessageExpiry)
		}
		expectSurvivors(b.resume(v5, k.id), message)
		expectSurvivors(b.resume(v5, k.id+"-member"), message)
		b.resume(v311, k.id+"-old").expect(message("a/2", "long", 1), message("a/3", "lasting", 1))
		b.expectDropped(control.Expired, 3)
		expectSurvivors(b.subscriber(v5, "late", "a/+", 1), retained)
	})
}

// MQTT-3.3.2-5, MQTT-3.3.2-6 for messages that wait behind the quota.
func TestMessageExpiresInTheQueue(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c := b.subscriber(v5, k.id, "a", 1, k.session, receiveMaximum(1))
		b.publisher().publishAll([]*codec.Publish{
			message("a", "first", 1), expiringIn(10, message("a", "short", 1)), expiringIn(100, message("a", "long", 1)),
		})
		first := c.take(message("a", "first", 1))
		b.advance(11 * time.Second)
		c.Acknowledge(first)
		expectNumbers(t, c.expect(message("a", "long", 1)).Properties, codec.PropMessageExpiry, 89)
		b.expectDropped(control.Expired, 1)
	})
}

// MQTT-4.3.3-7, MQTT-4.4.0-1, MQTT-4.3.3-13: an exchange that has begun is finished.
func TestExpiryDoesNotInterruptAnExchange(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		b := start(t)
		c, publisher := b.subscriber(v5, "slow", "#", 2, persistent), b.publisher()
		publisher.Publish(expiringIn(10, message("a", "begun", qos)))
		begun := c.take(message("a", "begun", qos))
		publisher.Send(withID(expiringIn(10, message("$elsewhere", "", 2)), 7))
		publisher.expectAck(codec.TypePubrec, 7, codec.Success)
		c.drop()
		b.advance(time.Minute)
		publisher.Release(7)
		b.resume(v5, "slow").expect(repeated(begun))
	})
}
