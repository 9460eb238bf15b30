package conformance

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/integration"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

func TestSinkGetsEveryMessageOnItsTopicsOnce(t *testing.T) {
	b, sink := start(t), &target{}
	b.integrate(integrations{"out": sink.on("sensors/#", "sensors/+/temperature")})

	c := b.connect(v5, "meter", user("ann"))
	rich := withNumber(retained("sensors/1/temperature", "0", 2), codec.PropMessageExpiry, 60)
	rich.Properties = rich.Properties.AddText(codec.PropContentType, "text/plain").AddUser("unit", "K")
	c.Publish(rich)
	b.expectTaken(sink, "meter", []int{0})
	want := &sdk.Message{
		Topic: "sensors/1/temperature", Payload: []byte("0"), Qos: 2, Retain: true, ExpirySeconds: new(uint32(60)), ContentType: "text/plain",
		UserProperties: []*sdk.Pair{{Name: "unit", Value: "K"}}, ClientId: "meter", Username: "ann", TimeUnixMs: b.now().UnixMilli(),
	}
	got := sink.distinct()[0].Message
	if want.Id = got.Id; got.Id == "" || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v with an ID", got, want)
	}

	// With nothing logged ahead of it, QoS 0 would skip a lone node's log.
	quiet := b.connect(v5, "quiet")
	quiet.Publish(withNumber(message("sensors/2", "0", 0), codec.PropTopicAlias, 1))
	b.expectTaken(sink, "quiet", []int{0})
	quiet.Publish(message("other", "-1", 1))
	for n := 1; n < 1000; n += 333 {
		quiet.publishAll(series("sensors/2", byte(n/333), n, n+333))
	}
	b.expectTaken(sink, "quiet", counting(0, 1000))
	b.awaitIntegration("out", "has caught up", func(i control.Integration) bool {
		return i.Delivered == 1001 && i.Lag == 0 && i.LagAge == 0 && i.State == control.Running
	})

	b.restart()
	b.integrate(integrations{"out": sink.on("sensors/#")})
	b.connect(v5, "quiet").Publish(message("sensors/2", "1000", 1))
	b.expectTaken(sink, "quiet", counting(0, 1001))
	if delivered := b.integration("out").Delivered; delivered > 1 {
		t.Fatalf("%d messages were delivered after a clean restart, want 1", delivered)
	}
}

func TestSinkResumesAfterAnOutageAndCrashes(t *testing.T) {
	b, sink := start(t), &target{}
	config := integrations{"out": sink.on("data")}
	b.integrate(config)
	b.publishFromEach("data", 0, 50)
	b.expectFromEach(sink, counting(0, 50))

	sink.setDown(true)
	live := b.subscriber(v5, "live", "data", 1)
	b.connect(v5, "a").publishAll(series("data", 1, 50, 60))
	live.expect(series("data", 1, 50, 60)...)
	live.disconnect()
	b.advance(time.Minute)
	b.awaitIntegration("out", "shows the outage", func(i control.Integration) bool {
		return i.State == control.Retrying && i.Lag == 10 && i.LagAge == time.Minute && i.LastError == errTargetDown.Error() && i.Retried > 0
	})

	b.crash()
	b.publishFromEach("data", 60, 400) // before the extensions are loaded
	b.crash()
	b.integrate(config)
	b.awaitIntegration("out", "has measured its backlog", func(i control.Integration) bool { return i.Lag >= int64(10+340*len(spread)) })
	sink.setDown(false)
	b.integrate(config) // which ends the back-off
	b.expectTaken(sink, "a", counting(0, 400))
	for _, id := range spread[1:] {
		b.expectTaken(sink, id, slices.Concat(counting(0, 50), counting(60, 400)))
	}
	sink.change(func() {
		if ids, want := len(sink.offered), 10+390*len(spread); ids != want {
			t.Errorf("the sink saw %d IDs for %d messages", ids, want)
		}
	})
}

func TestRetryHoldsUpOnlyItsPublisher(t *testing.T) {
	b, sink := start(t), &target{}
	sink.answer = func(d *sdk.Delivery) *sdk.Receipt {
		if d.Message.ClientId == "stuck" {
			return &sdk.Receipt{Outcome: sdk.Receipt_RETRY, Reason: "its row is locked"}
		}
		return nil
	}
	config := integrations{"out": sink.on("data")}
	b.integrate(config)
	b.connect(v5, "stuck").publishAll(series("data", 1, 0, 100))
	b.publishFromEach("data", 0, 100)
	b.expectFromEach(sink, counting(0, 100))
	b.awaitIntegration("out", "waits for one publisher", func(i control.Integration) bool { return i.Lag == 100 && i.LastError == "its row is locked" })

	b.restart() // progress has passed the messages that wait
	sink.change(func() { sink.answer = nil })
	b.integrate(config)
	b.expectTaken(sink, "stuck", counting(0, 100))
	b.awaitIntegration("out", "has delivered only those", func(i control.Integration) bool { return i.Delivered == 100 && i.Lag == 0 })
}

func TestRejectedMessagesBecomeDeadLetters(t *testing.T) {
	b, sink := startLimited(t, limits.Limits{MailboxMessages: 4}), &target{}
	sink.answer = func(d *sdk.Delivery) *sdk.Receipt {
		if d.Message.Topic == "data/bad" {
			return &sdk.Receipt{Outcome: sdk.Receipt_REJECT, Reason: "no such column"}
		}
		return nil
	}
	config := integrations{"out": sink.on("data/#")}
	b.integrate(config)
	b.publisher().publishAll(slices.Concat(series("data/bad", 1, 0, 4), series("data/good", 1, 6, 8)))
	b.expectTaken(sink, "publisher", []int{6, 7})
	// The sink sees them, and they are listed, before they are synced. They are counted after.
	b.awaitIntegration("out", "has stored them", func(i control.Integration) bool { return i.Rejected >= 4 })

	b.crash()
	b.integrate(config)
	ctx, node := t.Context(), b.anyNode()
	first, next, err := node.DeadLetters(ctx, "out", "", 3)
	b.must("list dead letters", err)
	rest, next, err := node.DeadLetters(ctx, "out", next, 3)
	b.must("list more", err)
	letters := slices.Concat(first, rest)
	if len(first) != 3 || len(rest) != 1 || next != "" {
		t.Fatalf("got pages of %d and %d, and then %q; want 3, 1 and no more", len(first), len(rest), next)
	}
	for n, l := range letters {
		if l.Topic != "data/bad" || l.Payload[0] != byte('0'+n) || l.Reason != "no such column" || l.ClientID != "publisher" || l.QoS != 1 {
			t.Fatalf("dead letter %d is %+v", n, l)
		}
	}

	act := func(do func(context.Context, string, control.Selection) (int, error), which control.Selection, want int) {
		t.Helper()
		if count, err := do(ctx, "out", which); count != want || err != nil {
			t.Fatalf("got %d, %v for %+v, want %d", count, err, which, want)
		}
	}
	act(node.RetryDeadLetters, control.Selection{IDs: []string{letters[0].ID}}, 1)
	b.await("it is rejected again", func() bool {
		page, _, _ := node.DeadLetters(ctx, "out", "", 0)
		return len(page) == 4 && !page[0].Retrying
	})
	// What the crash made it forget has been rejected again by the time this is finished.
	b.publisher().Publish(message("data/good", "8", 1))
	b.expectTaken(sink, "publisher", []int{6, 7, 8})
	b.awaitIntegration("out", "has caught up", func(i control.Integration) bool { return i.Lag == 0 })

	act(node.DeleteDeadLetters, control.Selection{IDs: []string{letters[1].ID}}, 1)
	if _, err := node.RetryDeadLetters(ctx, "out", control.Selection{IDs: []string{letters[1].ID}}); !errors.Is(err, control.ErrNotFound) {
		t.Fatalf("retrying a deleted letter gave %v", err)
	}
	sink.change(func() { sink.answer = nil })
	act(node.RetryDeadLetters, control.Selection{All: true}, 3)
	b.expectTaken(sink, "publisher", []int{6, 7, 8, 0, 2, 3})
	if id := sink.distinct()[3].Message.Id; id != letters[0].ID {
		t.Fatalf("a retried letter has the ID %s, want %s", id, letters[0].ID)
	}
	b.awaitIntegration("out", "has no dead letters", func(i control.Integration) bool { return i.DeadLetters == 0 })
}

func TestFullDeadLettersDropOnlyWhileTheSinkTakesOthers(t *testing.T) {
	b, sink := startLimited(t, limits.Limits{MailboxMessages: 2}), &target{}
	rejecting := func(topic string) {
		sink.change(func() {
			sink.answer = func(d *sdk.Delivery) *sdk.Receipt {
				if d.Message.Topic == topic {
					return &sdk.Receipt{Outcome: sdk.Receipt_REJECT, Reason: "no such table"}
				}
				return nil
			}
		})
	}
	rejecting("data/good")
	config := integrations{"out": sink.on("data/#")}
	b.integrate(config)
	b.publisher().publishAll(series("data/good", 1, 0, 10))
	b.awaitIntegration("out", "holds the rest", func(i control.Integration) bool {
		return i.State == control.Retrying && i.DeadLetters == 2 && i.Lag == 8 && strings.Contains(i.LastError, "dead letters are full")
	})
	b.restart()
	rejecting("data/bad")
	b.integrate(config)
	b.expectTaken(sink, "publisher", counting(2, 10))

	b.publisher().publishAll(slices.Concat(series("data/bad", 1, 10, 13), series("data/good", 1, 13, 14)))
	b.expectTaken(sink, "publisher", append(counting(2, 10), 13))
	b.expectDropped(control.DeadLettersFull, 3)
}

func TestPausedSinkKeepsItsBacklogWithinTheLimits(t *testing.T) {
	// The first two bound only a DEVICE's mailbox.
	b, sink := startLimited(t, limits.Limits{MailboxMessages: 5, MailboxAge: time.Second, StreamAge: time.Hour}), &target{}
	config := integrations{"out": sink.on("data")}
	b.integrate(config)
	b.pause("out", true)
	b.restart()
	b.integrate(config)

	c := b.publisher()
	c.publishAll(series("data", 1, 0, 10))
	b.awaitIntegration("out", "shows its backlog", func(i control.Integration) bool { return i.State == control.Paused && i.Lag == 10 })
	b.advance(50 * time.Minute)
	c.Publish(withNumber(message("data", "10", 1), codec.PropMessageExpiry, 60))
	c.publishAll(series("data", 1, 11, 20))
	b.awaitIntegration("out", "shows all of it", func(i control.Integration) bool { return i.Lag == 20 && i.LagAge == 50*time.Minute })
	b.advance(20 * time.Minute)
	b.pause("out", false)
	b.expectTaken(sink, "publisher", counting(11, 20))
	b.expectDropped(control.BacklogAge, 10)
	b.expectDropped(control.Expired, 1)
	b.awaitIntegration("out", "counts its drops", func(i control.Integration) bool { return i.Dropped == 11 })

	paused := sink.on("data")
	paused.Paused = true
	b.integrate(integrations{"out": paused})
	if _, refused := errors.AsType[control.Conflict](b.anyNode().PauseIntegration(t.Context(), "out", false)); !refused {
		t.Fatal("a sink that its configuration pauses was resumed")
	}
	if err := b.anyNode().PauseIntegration(t.Context(), "other", true); !errors.Is(err, control.ErrNotFound) {
		t.Fatalf("pausing an unknown sink gave %v", err)
	}
}

func TestSinkLosesItsOldestToTheBudget(t *testing.T) {
	const count, size = 2000, 1 << 10
	b, sink := startLimited(t, limits.Limits{BacklogBudget: count * size / 2}), &target{}
	b.integrate(integrations{"out": sink.on("data")})
	b.pause("out", true)
	b.publisher().publishAll(padded("data", 1, 0, count, size))
	b.awaitDispatch()
	b.await("the backlog is cut", func() bool {
		b.advance(0)
		return b.stats().Dropped[control.BacklogBudget] >= count/3
	})
	b.pause("out", false)
	b.awaitIntegration("out", "accounts for all", func(i control.Integration) bool { return i.Lag == 0 && i.Delivered+i.Dropped >= count })
	got := sink.numbersFrom("publisher")
	if len(got) > count*2/3 || !slices.IsSorted(got) || got[len(got)-1] != count-1 {
		t.Fatalf("the sink got %v, want at most two thirds, in order and with the newest", got)
	}
}

func TestChangedTopicsHoldFromTheReloadOn(t *testing.T) {
	b, sink := start(t), &target{}
	b.integrate(integrations{"out": sink.on("old")})
	c := b.publisher()

	// These are acknowledged, and still to be dispatched when the topics change.
	b.store.shut(held)
	c.Publish(message("old", "0", 1))
	b.await("dispatch is stuck", b.store.hasCaught)
	c.Publish(message("old", "1", 1))
	b.must("load", b.gate.Extensions().Apply(t.Context(), integrations{"out": sink.on("new")}, nil))
	b.awaitIntegration("out", "has its new topics", func(i control.Integration) bool { return slices.Equal(i.Topics, []string{"new"}) })
	c.giveTurns()
	b.store.open()

	b.integrate(integrations{"out": sink.on("new")})
	c.Publish(message("old", "-1", 1))
	c.Publish(message("new", "2", 1))
	b.expectTaken(sink, "publisher", counting(0, 3))
}

func TestRemovedSinkKeepsItsStreamForAGrace(t *testing.T) {
	b, sink := start(t), &target{}
	config := integrations{"out": sink.on("data")}
	b.integrate(config)
	isRemoved := func(i control.Integration) bool {
		return i.State == control.Removed && i.ReclaimTime.Equal(b.now().Add(integration.Grace))
	}

	b.restart()
	b.integrate(nil) // the wrong file
	b.awaitIntegration("out", "is removed", isRemoved)
	b.publisher().publishAll(series("data", 1, 0, 10))
	b.advance(integration.Grace - time.Second)
	b.restart()
	b.integrate(config)
	b.expectTaken(sink, "publisher", counting(0, 10))
	if _, refused := errors.AsType[control.Conflict](b.anyNode().DiscardIntegration(t.Context(), "out")); !refused {
		t.Fatal("the backlog of a configured sink was discarded")
	}

	b.integrate(nil)
	b.awaitIntegration("out", "is removed again", isRemoved)
	b.publisher().publishAll(series("data", 1, 10, 15))
	b.awaitIntegration("out", "still collects", func(i control.Integration) bool { return i.Lag == 5 })
	b.advance(integration.Grace)
	b.awaitIntegration("out", "is reclaimed", func(i control.Integration) bool { return i.Name == "" })
	b.expectDropped(control.SubscriptionEnded, 5)

	b.integrate(config)
	b.publisher().Publish(message("data", "15", 1))
	b.expectTaken(sink, "publisher", append(counting(0, 10), 15))
}

func TestDiscardCountsNothingThatWasJustDelivered(t *testing.T) {
	b, sink := start(t), &target{}
	b.integrate(integrations{"out": sink.on("data")})
	publisher := b.publisher()
	for count := 1; count <= 3; count++ { // a cluster saves only the first at once
		publisher.publishAll(series("data", 1, count-1, count))
		b.expectTaken(sink, "publisher", counting(0, count))
	}
	b.integrate(nil)
	publisher.publishAll(series("data", 1, 3, 4))
	b.awaitIntegration("out", "still collects", func(i control.Integration) bool { return i.Lag == 1 })
	b.must("discard", b.anyNode().DiscardIntegration(t.Context(), "out"))
	b.expectDropped(control.SubscriptionEnded, 1)
}

func TestSinksMoveWithTheirPartitions(t *testing.T) {
	b, sink := startCluster(t, setup{}), &target{}
	b.integrate(integrations{"out": sink.on("data")})
	b.publishFromEach("data", 0, 20)
	b.expectFromEach(sink, counting(0, 20))
	for e := range b.engine.running {
		b.await("each node has done a share", func() bool { return e.Integrations()[0].Delivered > 0 })
	}
	b.await("the streams have let go of what was delivered", func() bool {
		b.clock.Add(int64(time.Second))
		usages, err := b.mailboxes().List(t.Context())
		return err == nil && len(usages) == sitePartitions &&
			!slices.ContainsFunc(usages, func(u storage.Usage) bool { return u.WaitingBytes+u.DeliveredBytes > 0 })
	})

	sink.setDown(true)
	b.publishFromEach("data", 20, 40)
	b.killNode(0)
	sink.setDown(false)
	b.publishFromEach("data", 40, 60)
	b.expectFromEach(sink, counting(0, 60))

	// A rolling change: the new node wants other topics, and undoes nothing of the old one's.
	old := b.gate
	t.Cleanup(func() { b.must("close the old gate", old.Extensions().Close()) })
	b.gate = b.newGate()
	b.must("load", b.gate.Extensions().Apply(t.Context(), integrations{"out": sink.on("more")}, nil))
	b.addNode(0)
	b.publishFromEach("data", 60, 70)
	b.publishFromEach("more", 70, 80)
	b.stopNode(1)
	b.publishFromEach("more", 80, 90)
	b.expectFromEach(sink, counting(0, 90))
	b.await("only the living node's declaration is left", func() bool {
		_, subscriptions := b.site.countStored()
		return subscriptions == 1
	})
}
