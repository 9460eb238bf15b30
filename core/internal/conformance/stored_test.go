package conformance

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

var faults = byName(held, failing, unconfirmed)

func expectPacket(t *testing.T, got, want codec.Packet) {
	t.Helper()
	if string(got.Append(nil, v311)) != string(want.Append(nil, v311)) {
		t.Fatalf("got %s, want %s", wire.Describe(got), wire.Describe(want))
	}
}

// Stored, Once: each step of the publisher's side waits for the log. A write that
// is retried, although it had happened, gives no second copy.
func TestAcknowledgementWaitsForTheLog(t *testing.T) {
	each(t, faults, func(t *testing.T, f fault) {
		b := start(t)
		watcher, c := b.subscriber(v5, "watcher", "a", 2), b.connect(v311, "publisher", persistent)
		for _, step := range []struct{ sent, answer codec.Packet }{
			{withID(message("a", "0", 1), 1), ack(codec.TypePuback, 1)},
			{withID(message("a", "1", 2), 2), ack(codec.TypePubrec, 2)},
			{ack(codec.TypePubrel, 2), ack(codec.TypePubcomp, 2)},
		} {
			expectPacket(t, c.answerBehind(&b.log, f, func() { c.Send(step.sent) }), step.answer)
		}
		watcher.expect(message("a", "0", 1), message("a", "1", 2))
		watcher.expectQuiet()
	})
}

// Stored: a repeat is not acknowledged before its original is stored.
func TestRepeatedQoS2WaitsForTheLogToo(t *testing.T) {
	b := start(t)
	c, p := b.connect(v311, "publisher", persistent), withID(message("a", "0", 2), 7)
	answer := c.answerBehind(&b.log, held, func() {
		c.Send(p)
		b.await("the message reaches the log", b.log.hasCaught)
		c.Send(repeated(p))
	})
	expectPacket(t, answer, ack(codec.TypePubrec, 7))
}

// Stored: a retained copy, a persistent session and its subscriptions wait for
// the table.
func TestAcknowledgementWaitsForTheTable(t *testing.T) {
	each(t, faults, func(t *testing.T, f fault) {
		b := start(t)
		c := b.dial(v311)
		for _, step := range []struct{ sent, answer codec.Packet }{
			{hello(v311, "careful", persistent), &codec.Connack{}},
			{
				&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "a"}, {Filter: "b", QoS: 1}}},
				&codec.Suback{PacketID: 1, Reasons: []codec.Reason{codec.Success, codec.GrantedQoS1}},
			},
			{&codec.Unsubscribe{PacketID: 2, Filters: []string{"a"}}, &codec.Unsuback{PacketID: 2}},
			{withID(retained("c", "kept", 1), 3), ack(codec.TypePuback, 3)},
		} {
			expectPacket(t, c.answerBehind(&b.table, f, func() { c.Send(step.sent) }), step.answer)
		}
		b.crash()
		c = b.resume(v311, "careful")
		b.publisher().publishAll([]*codec.Publish{message("a", "", 1), message("b", "", 1)})
		c.expect(message("b", "", 1))
		c.Subscribe("c", 1)
		c.expect(retained("c", "kept", 1))
	})
}

// Wills: a client is not told that it is in until its will is safe.
func TestConnackWaitsForTheWill(t *testing.T) {
	b := start(t)
	c := b.dial(v311)
	answer := c.answerBehind(&b.table, held, func() { c.Send(hello(v311, "testator", willOf(lastWords()))) })
	expectPacket(t, answer, &codec.Connack{})
}

// Once: the identifier is recoverable before PUBLISH leaves, and the PUBREC
// before PUBREL does.
func TestOutboundQoS2WaitsForTheStore(t *testing.T) {
	eachPair(t, persistentKinds, faults, func(t *testing.T, k kind, f fault) {
		b := start(t)
		c, sent := b.subscriber(v5, k.id, "a", 2, k.session, receiveMaximum(1)), series("a", 2, 0, 2)
		b.publisher().publishAll(sent)
		id := c.take(sent[0]).PacketID
		b.awaitDispatch()
		expectPacket(t, c.answerBehind(&b.store, f, func() { c.Send(ack(codec.TypePubrec, id)) }), ack(codec.TypePubrel, id))
		next := c.answerBehind(&b.store, f, func() { c.Send(ack(codec.TypePubcomp, id)) })
		if p, ok := next.(*codec.Publish); !ok || numberOf(t, p) != 1 {
			t.Fatalf("got %s, want the next message", wire.Describe(next))
		}
	})
}

// Stored, Delivered: only the log is on a message's path. Mailboxes catch up,
// with nothing skipped and nothing twice.
func TestMailboxesCatchUpAfterTheStoreFails(t *testing.T) {
	eachPair(t, faults, map[string]bool{"recovers": false, "crashes": true}, func(t *testing.T, f fault, crashes bool) {
		b := start(t)
		b.subscriber(v5, "listener", "a", 1, persistent).disconnect()
		publisher, sent := b.publisher(), series("a", 1, 0, 20)
		b.store.shut(f)
		publisher.publishAll(sent[:10])
		b.await("dispatch reaches the store", b.store.hasCaught)
		publisher.publishAll(sent[10:])
		if crashes {
			b.crash()
		}
		b.store.open()
		c := b.resume(v5, "listener")
		c.expect(sent...)
		c.expectQuiet()
	})
}

func (c *client) expectPubacks(count int) {
	c.b.t.Helper()
	for id := range uint16(count) {
		c.expectAck(codec.TypePuback, id+1, codec.Success)
	}
}

// Stored: while the log lags the broker stops reading, which bounds its memory.
// It does not time out a client that it paused, and then takes all in order.
func TestPublisherIsPausedWhileTheLogLags(t *testing.T) {
	eachPair(t, transports, byName[byte](0, 1), func(t *testing.T, listener string, qos byte) {
		b := start(t)
		watcher, bystander := b.subscriber(v5, "watcher", "a", 1), b.connect(v5, "bystander")
		c := b.dialOver(listener, v311).login("firehose", keepAlive(10)).shrinkBuffers()
		b.log.shut(held)
		// Ordered: QoS 0 needs no storage, but keeps its place behind this.
		c.Send(withID(message("a", "first", 1), 60000))
		b.await("the message reaches the log", b.log.hasCaught)
		finish := c.floodUntilPaused("a", qos, bystander)
		b.advance(longAfter)
		b.log.open()

		sent := finish()
		c.expectAck(codec.TypePuback, 60000, codec.Success)
		c.expectPubacks(sent * int(qos))
		c.Ping()
		watcher.expect(message("a", "first", 1))
		watcher.expect(padded("a", qos, 0, sent, floodSize)...)
		b.advance(longAfter)
		c.ExpectDisconnect(codec.KeepAliveTimeout)
	})
}

// Nor is a client timed out whose packets wait behind its SUBSCRIBE.
func TestClientWaitingForTheTableIsNotTimedOut(t *testing.T) {
	b := start(t)
	c := b.connect(v5, "patient", persistent, keepAlive(10))
	b.table.shut(held)
	c.Send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "a"}}})
	b.await("the subscription reaches the table", b.table.hasCaught)
	b.advance(longAfter)
	b.table.open()
	wire.Expect[*codec.Suback](c.Client)
	c.Ping()
}

// Ordered, MQTT-3.14.4-3: a client may send its last packets and close while
// they still wait behind one that needs storage.
func TestWaitingPacketsOutlastTheirSocket(t *testing.T) {
	b := start(t)
	watcher := b.subscriber(v5, "watcher", "#", 1)
	c := b.connect(v311, "hasty", persistent, willOf(lastWords()))
	b.table.shut(held)
	c.Send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "b"}}}, message("a", "last", 0), &codec.Disconnect{})
	b.must("close", c.socket.CloseWrite())
	b.await("the subscription reaches the table", b.table.hasCaught)
	watcher.giveTurns()
	b.table.open()
	c.expectCause(control.ClientDisconnect)
	watcher.expect(message("a", "last", 0))
	watcher.expectQuiet()
}

// Stored: the broker says that it is not ready while writes fail, and recovers by itself.
func TestReadinessFollowsStorage(t *testing.T) {
	b := start(t)
	b.must("be ready", b.engine.Ready())
	c := b.publisher()
	b.log.shut(failing)
	c.Send(withID(message("a", "", 1), 1))
	b.await("the broker is not ready", func() bool { return b.engine.Ready() != nil })
	b.log.open()
	c.expectPubacks(1)
	b.await("the broker is ready", func() bool { return b.engine.Ready() == nil })
}
