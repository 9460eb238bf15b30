package conformance

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// expectNewest requires the rest of sent, from wherever the first message to
// arrive stands in it, and returns how many were lost before that.
func (c *client) expectNewest(sent []*codec.Publish) (lost int) {
	c.b.t.Helper()
	lost = numberOf(c.b.t, c.Receive())
	c.expect(sent[lost+1:]...)
	return lost
}

// Delivered: a full DEVICE mailbox, or a group's, drops its oldest and counts
// them. An APPLICATION stream has no such limit.
func TestMailboxMessageLimit(t *testing.T) {
	eachPair(t, byName("a", "$share/g/a"), outagesOrNone, func(t *testing.T, filter string, o outage) {
		b := startLimited(t, limits.Limits{MailboxMessages: 10})
		b.subscriber(v5, device.id, filter, 1, persistent).disconnect()
		b.subscriber(v5, application.id, "a", 1, persistent).disconnect()
		sent := series("a", 1, 0, 30)
		b.publisher().publishAll(sent[:25])
		b.expectDropped(control.BacklogFull, 15)
		o.strike(b)
		b.connect(v5, "publisher").publishAll(sent[25:])
		b.awaitDispatch()
		b.resume(v5, device.id).expect(sent[20:]...)
		b.resume(v5, application.id).expect(sent...)
	})
}

// Delivered, MQTT-4.4.0-1: what is in flight is never what is dropped.
func TestFullMailboxKeepsWhatIsInFlight(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		b := startLimited(t, limits.Limits{MailboxMessages: 10})
		c, sent := b.subscriber(v5, device.id, "a", 2, persistent), series("a", qos, 0, 30)
		b.publisher().publishAll(sent[:2])
		first, second := c.take(sent[0]), c.take(sent[1])
		b.restart()
		b.publisher().publishAll(sent[2:])
		b.expectDropped(control.BacklogFull, 18)
		b.awaitEvent("the loss is reported", 0, func(e control.Event) bool {
			return e.Kind == control.Dropped && e.ClientID == device.id && e.Cause == control.BacklogFull && e.Count > 0
		})
		c = b.resume(v5, device.id)
		c.expect(repeated(first), repeated(second))
		c.expect(sent[20:]...)
	})
}

// Delivered: for a reader that is connected but slow, each message either
// arrives or is counted, and never both.
func TestMailboxLimitCountsExactlyForASlowReader(t *testing.T) {
	each(t, byName("a", "$share/g/a"), func(t *testing.T, filter string) {
		const total = 50
		b := startLimited(t, limits.Limits{MailboxMessages: 10})
		c, publisher := b.subscriber(v5, device.id, filter, 1, persistent, receiveMaximum(1)), b.publisher()
		publisher.Publish(message("a", "0", 1))
		p := c.take(message("a", "0", 1))
		for _, m := range series("a", 1, 1, total) {
			publisher.Publish(m)
		}
		b.awaitDispatch()
		c.Acknowledge(p)
		arrived := 1
		for ; numberOf(t, p) < total-1; arrived++ {
			p = c.Receive()
		}
		b.expectDropped(control.BacklogFull, total-arrived)
	})
}

// Delivered: the limit is on what waits, so a reader that keeps up loses nothing.
func TestMailboxLimitSparesAReaderThatKeepsUp(t *testing.T) {
	b := startLimited(t, limits.Limits{MailboxMessages: 40})
	c, publisher := b.subscriber(v5, device.id, "a", 1, persistent), b.publisher()
	for some := range slices.Chunk(series("a", 1, 0, 200), 20) {
		for _, p := range some {
			publisher.Publish(p)
			c.expect(p)
		}
		b.await("it has saved its progress", func() bool {
			usages, err := b.mailboxes().List(t.Context())
			return err == nil && len(usages) == 1 && usages[0].Waiting < 20
		})
	}
	b.expectDropped(control.BacklogFull, 0)
}

func TestMailboxByteLimit(t *testing.T) {
	b := startLimited(t, limits.Limits{MailboxBytes: 10_500})
	b.subscriber(v5, device.id, "a", 1, persistent).disconnect()
	b.subscriber(v5, application.id, "a", 1, persistent).disconnect()
	sent := padded("a", 1, 0, 25, 2000)
	b.publisher().publishAll(sent)
	b.expectDropped(control.BacklogFull, 20)
	b.resume(v5, device.id).expect(sent[20:]...)
	b.resume(v5, application.id).expect(sent...)
}

// Delivered: each type has its own age limit, which runs through an outage.
func TestBacklogAgeLimit(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		const slack = 2 * storage.AgeSlack
		b := startLimited(t, limits.Limits{MailboxAge: time.Hour, StreamAge: 3 * time.Hour})
		for _, id := range []string{device.id, application.id + "prompt", application.id + "tardy"} {
			b.subscriber(v5, id, "a", 1, persistent).disconnect()
		}
		sent := series("a", 1, 0, 5)
		b.publisher().publishAll(sent[:3])
		// After a crash, a mailbox that is rebuilt from the log counts from then.
		b.awaitDispatch()
		b.restart()
		b.advance(time.Hour - slack)
		b.publisher().publishAll(sent[3:])
		b.awaitDispatch()
		b.expectDropped(control.BacklogAge, 0)
		o.strike(b)

		b.advance(2 * slack)
		b.expectDropped(control.BacklogAge, 3)
		b.resume(v5, device.id).expect(sent[3:]...)
		prompt := b.resume(v5, application.id+"prompt")
		prompt.expect(sent...)
		prompt.disconnect()
		b.restart()

		// Delivered messages age out too, but are no loss.
		b.advance(2 * time.Hour)
		b.expectDropped(control.BacklogAge, 3)
		b.resume(v5, application.id+"tardy").expect(sent[3:]...)
	})
}

func (b *broker) sweepUntilWithin(budget int64) {
	b.t.Helper()
	b.await("the backlogs are within their budget", func() bool {
		b.advance(0)
		s := b.stats()
		return s.BacklogBudget == budget && s.BacklogBytes > 0 && s.BacklogBytes <= budget
	})
}

// Delivered: past the budget the largest backlog loses its oldest, with a count.
// The budget comes with an outage, so that no sweep meets a half-built backlog.
func TestBudgetShedsTheLargestBacklog(t *testing.T) {
	eachPair(t, persistentKinds, outages, func(t *testing.T, k kind, o outage) {
		const budget = 200_000
		b := start(t)
		b.subscriber(v5, k.id, "large", 1, persistent).disconnect()
		b.subscriber(v5, "modest", "small", 1, persistent).disconnect()
		small, large := padded("small", 1, 0, 10, 1000), padded("large", 1, 0, 300, 1000)
		b.publisher().publishAll(append(small, large...))
		b.awaitDispatch()
		o.begin(b)
		b.limits.BacklogBudget = budget
		b.boot()
		b.awaitDispatch()
		b.sweepUntilWithin(budget)

		b.resume(v5, "modest").expect(small...)
		lost := b.resume(v5, k.id).expectNewest(large)
		if lost < 100 || lost > 200 {
			t.Fatalf("%d of 300 kB were shed for a budget of 200 kB", lost)
		}
		b.expectDropped(control.BacklogBudget, lost)
	})
}

// Delivered: what an APPLICATION has been sent makes room before anything is lost.
func TestBudgetShedsDeliveredMessagesFirst(t *testing.T) {
	const budget = 200_000
	b := startLimited(t, limits.Limits{BacklogBudget: budget})
	b.subscriber(v5, device.id, "waiting", 1, persistent).disconnect()
	c, delivered := b.subscriber(v5, application.id, "delivered", 1, persistent), padded("delivered", 1, 0, 120, 1000)
	b.publisher().publishAll(delivered)
	c.expect(delivered...)
	c.disconnect()
	b.restart()

	waiting := padded("waiting", 1, 0, 140, 1000)
	b.publisher().publishAll(waiting)
	b.awaitDispatch()
	b.restart()
	b.sweepUntilWithin(budget)
	b.resume(v5, device.id).expect(waiting...)
	b.expectDropped(control.BacklogBudget, 0)
}

// Space comes back when messages are delivered and when sessions end.
func TestBacklogSpaceIsReclaimed(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := start(t)
		b.subscriber(v5, "reader", "a", 1, persistent).disconnect()
		b.subscriber(v5, application.id, "a", 1, persistent).disconnect()
		b.subscriber(v5, "member", "$share/g/a", 1, expiring(60)).disconnect()
		sent := padded("a", 1, 0, 50, 1000)
		b.publisher().publishAll(sent)
		b.await("the backlog is measured", func() bool {
			b.advance(0)
			return b.stats().BacklogBytes >= 50_000
		})
		b.connect(v5, application.id)
		o.strike(b)
		reader := b.resume(v5, "reader")
		reader.expect(sent...)
		reader.disconnect()
		b.expectCount("backlog bytes", 0, func() int64 {
			b.advance(time.Minute)
			return b.stats().BacklogBytes
		})
	})
}

// The first sweep leaves it, as whoever ended its session may be counting it too.
func TestMailboxWithoutAnOwnerIsRemoved(t *testing.T) {
	each(t, map[string]storage.Kind{"DEVICE": storage.Device, "APPLICATION": storage.Stream}, func(t *testing.T, kind storage.Kind) {
		b := start(t)
		store, entries := b.mailboxes(), []storage.Entry{{Position: 1, Body: []byte("late")}}
		additions := []storage.Addition{{Mailbox: storage.Mailbox{ID: storage.MailboxID{1}, Kind: kind}, Entries: entries}}
		b.must("append", errors.Join(store.Append(t.Context(), 0, b.now(), additions), store.Sync(t.Context())))
		b.advance(0)
		b.expectDropped(control.SubscriptionEnded, 0)
		b.await("it is removed", func() bool {
			b.advance(time.Minute)
			usages, err := store.List(t.Context())
			return err == nil && len(usages) == 0
		})
		b.expectDropped(control.SubscriptionEnded, 1)
	})
}

// Delivered: a default budget that was measured on a full disk takes nothing that had
// been acknowledged, and grows when there is room again.
func TestBudgetOfAFullDiskCostsNothing(t *testing.T) {
	skipOnCluster(t, "its budgets are not those of a disk")
	const size = 4 << 10
	var room atomic.Int64
	b, sent := startWith(t, setup{remeasure: room.Load, limits: limits.Limits{BacklogBudget: 1 << 30}}), padded("a", 1, 0, 20, size)
	b.subscriber(v5, "absent", "a", 1, persistent).disconnect()
	b.store.shut(held)
	b.publisher().publishAll(sent[:10])
	b.kill()
	b.limits.BacklogBudget = size
	b.boot()
	b.await("the log's messages are measured", func() bool { return b.stats().BacklogBytes >= 10*size })

	room.Store(100 * size)
	b.publisher().publishAll(sent[10:])
	b.await("the budget has grown", func() bool { return b.stats().BacklogBudget == 100*size })
	b.resume(v5, "absent").expect(sent...)
}

// What is kept only for rewinds must not keep publishers waiting.
func TestFullDiskShedsOnlyDeliveredMessages(t *testing.T) {
	skipOnCluster(t, "its backlogs are not on a node's disk")
	const size = 1000
	b, sent := start(t), padded("a", 1, 0, 20, size)
	c, publisher := b.subscriber(v5, application.id, "a", 1, persistent), b.publisher()
	publisher.publishAll(sent[:15])
	c.expect(sent[:15]...)
	c.disconnect()
	publisher.publishAll(sent[15:])
	b.await("all are kept", func() bool { return b.stats().BacklogBytes >= 20*size })

	b.log.shut(full)
	publisher.Send(withID(message("b", "waits", 1), 1))
	b.await("the delivered have gone", func() bool { return b.stats().BacklogBytes < 6*size })
	b.log.open()
	b.resume(v5, application.id).expect(sent[15:]...)
}
