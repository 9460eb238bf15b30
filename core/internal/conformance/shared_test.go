package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const jobs = "$share/workers/jobs"

// Section 4.8.2, for 3.x clients too: each message goes to one member, in turn.
func TestSharedMembersTakeTurns(t *testing.T) {
	eachPair(t, versions, byName[byte](0, 1), func(t *testing.T, v codec.Version, qos byte) {
		b := start(t)
		members := []*client{b.subscriber(v, "a", jobs, qos), b.subscriber(v, "b", jobs, qos, persistent), b.subscriber(v5, "c", jobs, qos)}
		b.subscriber(v, "absent", jobs, qos, persistent).disconnect()
		pool := b.pool(members...)
		b.publisher().publishAll(series("jobs", qos, 0, 30))
		shares := pool.expectEachOnce(0, 30)
		for _, member := range members {
			// The group may hear late of the member that left, and hand on its turns.
			if shares[member] < 9 || shares[member] > 11 {
				t.Errorf("%q got %d of 30", member.id, shares[member])
			}
		}
	})
}

// Section 4.8.2, MQTT-3.3.4-5: a group is its name and its filter, and gives a
// copy of its own beside a plain subscription's.
func TestEachGroupGetsItsOwnCopy(t *testing.T) {
	b := start(t)
	c := b.connect(v5, "joiner")
	filters := []string{"jobs", "$share/one/jobs", "$share/two/jobs", "$share/one/+"}
	for i, filter := range filters {
		c.subscribeWith(codec.Subscription{Filter: filter, QoS: 1}, uint32(i+1))
	}
	b.publisher().Publish(message("jobs", "hello", 1))
	var identifiers codec.Properties
	for range filters {
		identifiers = identifiers.AddExcept(c.expect(message("jobs", "hello", 1)).Properties)
	}
	expectNumbers(t, identifiers, codec.PropSubscriptionID, 1, 2, 3, 4)
	c.expectQuiet()
}

// MQTT-4.8.2-3, MQTT-3.3.4-3: each member gets a message on its own terms.
func TestSharedMembersKeepTheirOwnOptions(t *testing.T) {
	b := start(t)
	low, high := b.connect(v5, "low"), b.connect(v5, "high")
	low.subscribeWith(codec.Subscription{Filter: jobs, QoS: 0}, 10)
	high.subscribeWith(codec.Subscription{Filter: jobs, QoS: 1}, 11)
	pool := b.pool(low, high)
	b.publisher().publishAll(series("jobs", 2, 0, 6))
	for range 6 {
		member, p := pool.next()
		granted := map[*client]byte{low: 0, high: 1}[member]
		if p.QoS != granted {
			t.Fatalf("%q got %s", member.id, wire.Describe(p))
		}
		expectNumbers(t, p.Properties, codec.PropSubscriptionID, 10+uint32(granted))
	}
}

// Section 4.8.2, MQTT-4.7.2-1.
func TestSharedSubscriptionGetsNoRetainedOrDollarMessages(t *testing.T) {
	b := start(t)
	publisher := b.publisher()
	publisher.Publish(retained("jobs", "kept", 1))
	c := b.subscriber(v5, "member", "$share/workers/#", 1)
	publisher.publishAll([]*codec.Publish{message("$private", "hidden", 1), message("jobs", "live", 1)})
	c.expect(message("jobs", "live", 1))
	c.expectQuiet()
}

// Section 4.8.2: QoS 1 messages are not stranded on a member that left.
func TestUnacknowledgedMessagesAreReassigned(t *testing.T) {
	eachPair(t, kinds, map[string]func(*broker, *client){
		"disconnect":  func(_ *broker, c *client) { c.disconnect() },
		"loss":        func(_ *broker, c *client) { c.drop() },
		"time-out":    func(b *broker, _ *client) { b.advance(time.Minute) },
		"clean start": func(b *broker, c *client) { b.connect(v5, c.id) },
	}, func(t *testing.T, k kind, leave func(*broker, *client)) {
		b := start(t)
		leaver, sent := b.subscriber(v5, k.id, jobs, 1, k.session, keepAlive(10)), series("jobs", 1, 0, 4)
		b.publisher().publishAll(sent)
		leaver.expect(sent[0])
		for _, p := range sent[1:] {
			leaver.take(p)
		}
		leaver.Ping()
		stayer := b.subscriber(v5, "stayer", jobs, 1)
		leave(b, leaver)
		// They are new to this member, so DUP is not set (MQTT-3.3.1-3).
		stayer.expect(sent[1:]...)
		stayer.expectQuiet()
		b.dial(v5).login(k.id, persistent).expectQuiet()
	})
}

// MQTT-4.8.2-4, MQTT-4.8.2-5: QoS 2 stays with its member, or ends with it.
func TestSharedQoS2StaysWithItsMember(t *testing.T) {
	eachPair(t, outagesOrNone, map[string]bool{"resumed": true, "ended": false}, func(t *testing.T, o outage, resumes bool) {
		b := start(t)
		chosen := b.subscriber(v5, "chosen", jobs, 2, persistent)
		b.publisher().Publish(message("jobs", "0", 2))
		begun := chosen.take(message("jobs", "0", 2))
		b.subscriber(v5, "other", jobs, 2, persistent)
		chosen.drop()
		o.strike(b)

		other := b.resume(v5, "other")
		b.publisher().Publish(message("jobs", "1", 2))
		other.expect(message("jobs", "1", 2))
		if resumes {
			chosen = b.resume(v5, "chosen")
			chosen.expect(repeated(begun))
			chosen.expectQuiet()
		} else {
			b.connect(v5, "chosen")
		}
		other.expectQuiet()
	})
}

// MQTT-4.8.2-6.
func TestRefusedSharedMessageIsDiscarded(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		b := start(t)
		fussy, publisher := b.subscriber(v5, "fussy", jobs, 2), b.publisher()
		publisher.Publish(message("jobs", "0", qos))
		p := fussy.take(message("jobs", "0", qos))
		other := b.subscriber(v5, "other", jobs, 2)
		fussy.refuse(p)
		fussy.disconnect()
		publisher.Publish(message("jobs", "1", qos))
		other.expect(message("jobs", "1", qos))
	})
}

// MQTT-3.1.2-25 lets the message be dropped, but the group must go on.
func TestSharedMessageTooLargeForItsMember(t *testing.T) {
	b := start(t)
	c := b.subscriber(v5, "small", jobs, 1, asking(codec.PropMaximumPacketSize, 100), receiveMaximum(1))
	b.publisher().publishAll([]*codec.Publish{ofSize(v5, "jobs", 1, 101), message("jobs", "small", 1)})
	c.expect(message("jobs", "small", 1))
	b.expectDropped(control.PacketTooLarge, 1)
}

// Isolated: a member that acknowledges nothing holds its window and no more.
func TestSlowMemberDoesNotStallItsGroup(t *testing.T) {
	type member struct {
		version codec.Version
		option  option
		window  int
	}
	each(t, map[string]member{
		"Receive Maximum 2": {v5, receiveMaximum(2), 2},
		"3.1.1":             {v311, cleanStart, 256},
	}, func(t *testing.T, m member) {
		const total = 700
		b := start(t)
		slow, sent := b.subscriber(m.version, "slow", jobs, 1, m.option), series("jobs", 1, 0, total)
		b.publisher().publishAll(sent)
		for _, p := range sent[:m.window] {
			slow.take(p)
		}
		quick := b.subscriber(v5, "quick", jobs, 1)
		quick.expect(sent[m.window:]...)
		slow.drop()
		quick.expect(sent[:m.window]...)
	})
}

// Delivered: the backlog waits for whichever member comes first.
func TestSharedBacklogIsResumed(t *testing.T) {
	eachPair(t, persistentKinds, outagesOrNone, func(t *testing.T, k kind, o outage) {
		b := start(t)
		first, sent := b.subscriber(v5, k.id, jobs, 1, k.session, receiveMaximum(5)), series("jobs", 1, 0, 300)
		b.subscriber(v311, k.id+"2", jobs, 1, k.session).disconnect()
		b.publisher().publishAll(sent)
		first.take(sent[0])
		first.drop()
		o.strike(b)
		second := b.resume(v311, k.id+"2")
		second.expect(sent...)
		second.disconnect()
		b.restart()
		b.resume(v5, k.id).expectQuiet()
	})
}

// Section 4.8.2: a group and its backlog end with the last subscription.
func TestGroupEndsWithItsLastMember(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := start(t)
		b.subscriber(v5, "last", jobs, 1, expiring(10)).disconnect()
		b.publisher().publishAll(series("jobs", 1, 0, 3))
		b.awaitDispatch()
		b.advance(11 * time.Second)
		b.expectDropped(control.SubscriptionEnded, 3)
		o.strike(b)
		c := b.subscriber(v5, "founder", jobs, 1)
		b.connect(v5, "publisher").Publish(message("jobs", "new", 1))
		c.expect(message("jobs", "new", 1))
	})
}

// Ordered: by publisher, each device's messages go to one member, in order.
func TestSharingByPublisher(t *testing.T) {
	type group struct {
		strategy string
		members  kind
		isSticky bool
	}
	each(t, map[string]group{
		"APPLICATION default":     {"", application, true},
		"DEVICE default":          {"", device, false},
		"chosen":                  {"by_publisher", clean, true},
		"APPLICATION round robin": {"round_robin", application, false},
	}, func(t *testing.T, g group) {
		const publishers, length = 24, 4
		b := startWith(t, setup{sharedStrategy: g.strategy})
		pool := b.pool(
			b.subscriber(v5, g.members.id+"1", "$share/g/+", 1, g.members.session),
			b.subscriber(v5, g.members.id+"2", "$share/g/+", 1, g.members.session),
		)
		busy := map[*client]bool{}
		for n := range publishers {
			id := fmt.Sprint("sensor-", n)
			b.connect(v5, id).publishAll(series(id, 1, 0, length))
			receivers := map[*client]bool{}
			for want := range length {
				member, p := pool.next()
				receivers[member], busy[member] = true, true
				if g.isSticky && numberOf(t, p) != want {
					t.Fatalf("got %s, want number %d", wire.Describe(p), want)
				}
			}
			if g.isSticky != (len(receivers) == 1) {
				t.Fatalf("the messages of %s went to %d members", id, len(receivers))
			}
		}
		if len(busy) != 2 {
			t.Fatal("one member got every publisher")
		}
	})
}

// Isolated: by publisher, a member that is stuck for 10 s loses those who wait for it.
func TestStuckMemberLosesItsPublishers(t *testing.T) {
	b := startWith(t, setup{sharedStrategy: "by_publisher"})
	members := []*client{b.subscriber(v5, "a", jobs, 1, receiveMaximum(1)), b.subscriber(v5, "b", jobs, 1, receiveMaximum(1))}
	for _, c := range members {
		c.Subscribe("sentinel", 0)
	}
	pool, publisher := b.pool(members...), b.publisher()
	publisher.publishAll(series("jobs", 1, 0, 4))
	stuck, _ := pool.take()
	b.awaitDispatch()

	b.advance(9 * time.Second)
	publisher.Publish(message("sentinel", "", 1))
	for range members {
		if _, p := pool.take(); string(p.Topic) != "sentinel" {
			t.Fatalf("got %s before the time was up", wire.Describe(p))
		}
	}
	b.advance(2 * time.Second)
	if shares := pool.expectEachOnce(1, 4); shares[stuck] > 0 {
		t.Fatal("the stuck member got more")
	}
}

// Delivered: a QoS 2 loan goes to no second member, so none may go to a client
// whose subscription a crash could still undo.
func TestNothingIsLentBeforeTheSubscriptionIsStored(t *testing.T) {
	b := startWith(t, setup{sharedStrategy: "round_robin", oneNode: true})
	member, publisher := b.subscriber(v5, "member", jobs, 2, persistent), b.publisher()
	newcomer, sent := b.connect(v5, "newcomer", persistent), series("jobs", 2, 0, 4)
	b.table.shut(unconfirmed)
	newcomer.Send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: jobs, QoS: 2}}})
	b.await("the subscription reaches the table", b.table.hasCaught)
	for _, p := range sent {
		publisher.Publish(p)
		member.expect(p)
	}
}
