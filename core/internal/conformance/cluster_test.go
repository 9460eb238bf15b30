package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage/kafka/streams"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// departures are the ways in which one node leaves a cluster.
var departures = map[string]func(*broker, int){"stopped": (*broker).stopNode, "killed": (*broker).killNode}

// One owner, Once, Wills: both directions of QoS 2 go on where they stood.
func TestTakeoverAcrossNodesKeepsExchangesAndPublishesTheWill(t *testing.T) {
	each(t, persistentKinds, func(t *testing.T, k kind) {
		b := startCluster(t, setup{nodes: 3})
		watcher, sent := b.subscriber(v5, b.at(0, "watcher"), "wills/#", 2), series("a", 2, 0, 3)
		old := b.subscriber(v5, b.at(1, k.id), "a", 2, k.session, willOf(lastWords()))
		b.connect(v5, b.at(0, "publisher")).publishAll(sent[:2])
		released, open := old.take(sent[0]), old.take(sent[1])
		old.Send(ack(codec.TypePubrec, released.PacketID))
		old.expectAck(codec.TypePubrel, released.PacketID, codec.Success)
		unreleased := withID(message("wills/own", "once", 2), 7)
		old.Send(unreleased)
		old.expectAck(codec.TypePubrec, 7, codec.Success)

		heir := b.resume(v5, b.at(2, k.id))
		old.ExpectDisconnect(codec.SessionTakenOver)
		heir.expectAck(codec.TypePubrel, released.PacketID, codec.Success)
		heir.Send(ack(codec.TypePubcomp, released.PacketID))
		heir.expect(repeated(open))
		heir.Publish(repeated(unreleased))
		b.connect(v5, b.at(1, "publisher")).Publish(sent[2])
		heir.expect(sent[2])
		watcher.expect(message("wills/own", "once", 2), lastWords())
		watcher.expectQuiet()
	})
}

// Wills, MQTT-4.1.0-2: the others see to the clients of a node that has gone.
func TestSurvivorsPublishWillsAndExpireSessions(t *testing.T) {
	each(t, departures, func(t *testing.T, leave func(*broker, int)) {
		b := startCluster(t, setup{nodes: 3})
		watcher := b.subscriber(v5, b.at(0, "watcher"), "wills/#", 2)
		b.subscriber(v311, b.at(1, "prompt"), "a", 1, willOf(message("wills/prompt", "gone", 2)))
		b.subscriber(v5, b.at(1, "tardy"), "a", 1, expiring(100), willOf(delayed(60)))
		leave(b, 1)
		watcher.expect(message("wills/prompt", "gone", 2))
		b.awaitLeads()
		b.awaitUnclaimed("tardy")
		b.expectWillAfter(watcher, time.Minute)

		b.advance(40 * time.Second)
		b.awaitSessionEnd("tardy", control.Expired)
		b.expectCount("subscriptions", 1, func() int64 { return b.stats().Subscriptions })
		b.await("the node's inbox is removed", func() bool { return len(b.logsNamed("inbox-")) == 2 })
		watcher.expectQuiet()
	})
}

// Wills, Delivered: nobody tells the survivor. It waits out the lease, on the real clock.
func TestSilentNodeIsDeclaredDead(t *testing.T) {
	b := startCluster(t, setup{lease: 8 * time.Second})
	watcher := b.subscriber(v5, b.at(0, "watcher"), "wills/#", 2)
	b.subscriber(v5, b.at(1, "stranded"), "a", 1, persistent, willOf(lastWords()))
	b.killNode(1)
	b.publisher().Publish(message("a", "meanwhile", 1))
	b.resume(v5, "stranded").expect(message("a", "meanwhile", 1))
	watcher.expect(lastWords())
	watcher.expectQuiet()
}

// One owner, Stored: a node that was declared dead while it ran acknowledges nothing more.
func TestFencedNodeClosesItsClients(t *testing.T) {
	b := startCluster(t, setup{})
	watcher := b.subscriber(v5, b.at(0, "watcher"), "wills/#", 2)
	ghost := b.subscriber(v5, b.at(1, "ghost"), "a", 1, persistent, willOf(lastWords()))
	zombie, backend := b.takeDown(1), b.site.retire(1)
	t.Cleanup(func() {
		zombie.Abort()
		b.must("close storage", backend.close())
	})
	b.must("declare it dead", b.site.declareDead(backend))
	// It may have found out already, and closed the socket.
	_ = ghost.Write(withID(retained("wills/ghost", "from the grave", 1), 1))
	ghost.ExpectClosed()
	<-zombie.Dead()

	watcher.expect(lastWords())
	b.publisher().Publish(message("a", "heard", 1))
	b.resume(v5, "ghost").expect(message("a", "heard", 1))
	watcher.Subscribe("wills/ghost", 1)
	watcher.expectQuiet()
}

// Section 4.8.2: members that found a group on several nodes at once share one.
func TestGroupFoundedOnSeveralNodesIsOne(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := startCluster(t, setup{nodes: 3, sharedStrategy: "round_robin"})
		var members []*client
		for node := range 3 {
			members = append(members, b.connect(v5, b.at(node, fmt.Sprint(k.id, node)), k.session))
		}
		for _, c := range members {
			c.Send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: jobs, QoS: 1}}})
		}
		for _, c := range members {
			expectReasons(t, wire.Expect[*codec.Suback](c.Client).Reasons, codec.GrantedQoS1)
		}
		b.publisher().publishAll(series("jobs", 1, 0, 30))
		if shares := b.pool(members...).expectEachOnce(0, 30); len(shares) != len(members) {
			t.Fatalf("only %d members got any", len(shares))
		}
	})
}

// Delivered: sessions and subscriptions are in different topics, yet a crash during
// a clean start leaves no session that is present without its subscriptions.
func TestHalfEndedSessionIsNotResumed(t *testing.T) {
	b := startCluster(t, setup{})
	b.subscriber(v5, device.id, "a", 1, persistent).disconnect()
	b.awaitUnclaimed(device.id)
	b.table.shut(torn)
	b.dial(v5).Send(hello(v5, device.id))
	b.await("the session's end reaches the table", b.table.hasCaught)
	b.crash()
	c := b.resume(v5, device.id)
	expectReasons(t, c.Unsubscribe("a"), codec.Success)
}

// Once, Ordered: a clean session on a node that stays notices no change of leads.
func TestStreamGoesOnWhileNodesLeaveAndJoin(t *testing.T) {
	eachPair(t, kinds, departures, func(t *testing.T, k kind, leave func(*broker, int)) {
		b := startCluster(t, setup{nodes: 3})
		c, publisher := b.subscriber(v5, b.at(2, k.id), "a", 2, k.session), b.connect(v5, b.at(2, "publisher"))
		sent := series("a", 2, 0, 100)
		for i, change := range []func(){
			func() { leave(b, 0) }, func() { leave(b, 1) }, func() { b.addNode(0) }, func() { b.addNode(1) }, b.awaitLeads,
		} {
			publisher.publishAll(sent[20*i : 20*i+20])
			change()
		}
		c.expect(sent...)
		c.expectQuiet()
	})
}

// Delivered, Once, section 4.8.2: a group moves with its backlog and its members.
func TestSharedGroupOutlivesItsLead(t *testing.T) {
	eachPair(t, persistentKinds, departures, func(t *testing.T, k kind, leave func(*broker, int)) {
		b := startCluster(t, setup{nodes: 3, sharedStrategy: "round_robin"})
		lead := b.nodeRunning(jobs)
		var members []*client
		for i, suffix := range []string{"1", "2"} {
			members = append(members, b.subscriber(v5, b.at((lead+1+i)%3, k.id+suffix), jobs, 2, k.session, receiveMaximum(2)))
		}
		publisher, sent := b.connect(v5, b.at((lead+1)%3, "publisher")), series("jobs", 2, 0, 40)
		publisher.publishAll(sent[:20])
		held := [][]*codec.Publish{members[0].takeAny(2), members[1].takeAny(2)}
		leave(b, lead)
		publisher.publishAll(sent[20:])

		seen := map[int]bool{}
		for i, member := range members {
			for _, p := range held[i] {
				seen[numberOf(t, p)] = true
				member.Send(ack(codec.TypePubrec, p.PacketID))
			}
		}
		pool := b.pool(members...)
		for len(seen) < len(sent) {
			member, p := pool.take()
			if seen[numberOf(t, p)] {
				t.Fatalf("%q got a second copy of number %d", member.id, numberOf(t, p))
			}
			seen[numberOf(t, p)] = true
			member.Send(ack(codec.TypePubrec, p.PacketID))
			if len(seen) == len(sent)/2 {
				b.addNode(lead)
			}
		}
	})
}

func TestApplicationsTopicEndsWithItsSession(t *testing.T) {
	each(t, map[string]func(*broker){
		"expiry":      func(b *broker) { b.advance(time.Minute) },
		"clean start": func(b *broker) { b.connect(v5, application.id) },
	}, func(t *testing.T, end func(*broker)) {
		b := startCluster(t, setup{})
		b.subscriber(v5, application.id, "a", 1, expiring(10)).disconnect()
		b.publisher().publishAll(series("a", 1, 0, 3))
		b.awaitDispatch()
		if topics := b.logsNamed(streams.TopicPrefix); len(topics) != 1 {
			t.Fatalf("the streams are %q, want one", topics)
		}
		end(b)
		b.await("the topic is removed", func() bool { return len(b.logsNamed(streams.TopicPrefix)) == 0 })
		b.expectDropped(control.SubscriptionEnded, 3)
	})
}

// It passes through the log, an inbox, both kinds of mailbox and the Table.
func TestLargestPacketCrossesTheCluster(t *testing.T) {
	b := startCluster(t, setup{})
	sent := ofSize(v5, "a", 1, limits.WithDefaults(limits.Limits{}).PacketSize)
	sent.Retain = true
	live := message("a", string(sent.Payload), 1)
	connected := []*client{b.subscriber(v5, b.at(0, "near"), "a", 1), b.subscriber(v5, b.at(1, "far"), "a", 1)}
	for _, k := range persistentKinds {
		b.subscriber(v5, k.id, "a", 1, k.session).disconnect()
	}
	b.connect(v5, b.at(0, "publisher")).Publish(sent)
	for _, c := range connected {
		c.expect(live)
	}
	for _, k := range persistentKinds {
		b.resume(v5, k.id).expect(live)
	}
	b.subscriber(v5, b.at(1, "latecomer"), "a", 1).expect(sent)
	b.site.spent = true
}

func (c *client) takeAny(count int) (messages []*codec.Publish) {
	c.b.t.Helper()
	for range count {
		messages = append(messages, wire.Expect[*codec.Publish](c.Client))
	}
	return messages
}
