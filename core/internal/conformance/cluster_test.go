package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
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
	b := startCluster(t, setup{lease: 3 * time.Second})
	watcher := b.subscriber(v5, b.at(0, "watcher"), "wills/#", 2)
	b.subscriber(v5, b.at(1, "stranded"), "a", 1, persistent, willOf(lastWords()))
	b.killNode(1)
	b.publisher().Publish(message("a", "meanwhile", 1))
	b.resume(v5, "stranded").expect(message("a", "meanwhile", 1))
	watcher.expect(lastWords())
	watcher.expectQuiet()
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

var garbage = []byte("\xffnot one of Weir's records")

// An unreadable record is reported and stops nothing else, now or at the next start.
func TestUnreadableRecordStopsNothingElse(t *testing.T) {
	ctx := context.Background()
	toLogs := func(b *broker, names ...string) {
		for _, name := range names {
			partitions, err := b.site.own.kafka.Log().Open(ctx, name, 1)
			b.must("open a log", err)
			for _, p := range partitions {
				_, err = p.Append(ctx, [][]byte{garbage})
				b.must("append", err)
			}
		}
	}
	each(t, map[string]func(*broker){
		"log":   func(b *broker) { toLogs(b, messageLog) },
		"inbox": func(b *broker) { toLogs(b, inboxOf(b.writers()[0]), inboxOf(b.writers()[1])) },
		"table": func(b *broker) {
			for space := storage.Sessions; space <= storage.Claims; space++ {
				for _, key := range []string{"odd", "an odd key that is longer than an ID"} {
					b.must("write", b.site.table().Write(ctx, []storage.Change{{Space: space, Key: key, Value: garbage}}))
				}
			}
		},
	}, func(t *testing.T, spoil func(*broker)) {
		b := startCluster(t, setup{})
		b.site.spent = true
		listeners := []*client{b.subscriber(v5, b.at(0, "near"), "a", 1), b.subscriber(v5, b.at(1, "far"), "a", 1, persistent)}
		spoil(b)
		b.publisher().Publish(retained("a", "after", 1))
		for _, c := range listeners {
			c.expect(message("a", "after", 1))
			c.expectQuiet()
		}
		b.await("the record is reported", func() bool { return b.logged.has("cannot be read") })
		b.advance(longAfter)
		b.stopNode(0)
		b.addNode(0)
		b.subscriber(v5, b.at(0, "latecomer"), "#", 1).expect(retained("a", "after", 1))
		b.must("be ready", b.engine.Ready())
	})
}

// A session that cannot be read refuses only its own client, and a clean start mends it.
func TestUnreadableSessionCanBeStartedClean(t *testing.T) {
	b := startCluster(t, setup{})
	b.subscriber(v5, "victim", "a", 1, persistent).disconnect()
	b.restart()
	b.must("write", b.site.table().Write(t.Context(), []storage.Change{{Space: storage.Sessions, Key: "victim", Value: garbage}}))
	b.expectRefused(codec.UnspecifiedError, hello(v5, "victim", persistent))
	b.subscriber(v5, "victim", "b", 1, persistent, cleanStart).disconnect()
	b.publisher().publishAll([]*codec.Publish{message("a", "unheard", 1), message("b", "heard", 1)})
	b.resume(v5, "victim").expect(message("b", "heard", 1))
}

func (c *client) takeAny(count int) (messages []*codec.Publish) {
	c.b.t.Helper()
	for range count {
		messages = append(messages, wire.Expect[*codec.Publish](c.Client))
	}
	return messages
}
