package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// burst sends the messages in one write, and waits for no answer.
func (c *client) burst(messages []*codec.Publish) {
	var packets []codec.Packet
	for _, p := range messages {
		packets = append(packets, withID(p, c.NextID()))
	}
	c.Send(packets...)
}

// expectTwoASecond takes six messages of a series. The rig's own markers are subject
// to the rates too, so it is the broker's count that shows that no more have gone.
func (c *client) expectTwoASecond(qos byte, count func(control.Stats) int64) {
	c.b.t.Helper()
	for first := 0; first < 6; first += 2 {
		if first > 0 {
			c.b.advance(time.Minute) // no more than a second's worth is saved up
		}
		c.expect(series("a", qos, first, first+2)...)
		c.Ping()
		c.b.expectCount("messages", first+2, func() int64 { return count(c.b.stats()) })
	}
}

func TestConfiguredRatesSlowAPublisher(t *testing.T) {
	size := int64(len(encode(v5, withID(message("a", "0", 1), 1))))
	each(t, map[string]limits.Rates{"messages": {ClientMessagesIn: 2}, "bytes": {ClientBytesIn: 2 * size}}, func(t *testing.T, rates limits.Rates) {
		b := startWith(t, setup{rates: rates})
		watcher, c := b.subscriber(v5, "watcher", "a", 1), b.connect(v5, "limited")
		c.burst(series("a", 1, 0, 6))
		watcher.expectTwoASecond(1, func(s control.Stats) int64 { return s.MessagesIn })
	})
}

func TestRatesSlowWhatASubscriberIsSent(t *testing.T) {
	size := len(encode(v5, withID(message("a", "0", 1), 1)))
	eachPair(t, map[string]setup{
		"messages":      {rates: limits.Rates{ClientMessagesOut: 2}},
		"bytes":         {rates: limits.Rates{ClientBytesOut: int64(2 * size)}},
		"granted":       {rates: limits.Rates{ClientMessagesOut: 1}, authenticator: granting(map[string]*sdk.Grant{"slow": {Limits: &sdk.RateLimits{MessagesOutPerSecond: 2}}})},
		"granted bytes": {authenticator: granting(map[string]*sdk.Grant{"slow": {Limits: &sdk.RateLimits{BytesOutPerSecond: uint64(2 * size)}}})},
	}, map[string]option{"clean": cleanStart, "persistent": persistent}, func(t *testing.T, s setup, kind option) {
		b, qos := startWith(t, s), byte(2)
		slow := b.subscriber(v5, "slow", "a", qos, kind, user("slow"))
		b.publisher().publishAll(series("a", qos, 0, 6))
		slow.expectTwoASecond(qos, func(s control.Stats) int64 { return s.MessagesOut })
	})
}

func TestOutboundRateHoldsForAGroupsMessages(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		b := startWith(t, setup{rates: limits.Rates{ClientMessagesOut: 2}})
		slow := b.subscriber(v5, "slow", "$share/g/a", qos, persistent)
		b.publisher().publishAll(series("a", qos, 0, 6))
		slow.expectTwoASecond(qos, func(s control.Stats) int64 { return s.MessagesOut })
	})
}

func TestOutboundRateHoldsForRetainedMessages(t *testing.T) {
	b := startWith(t, setup{rates: limits.Rates{ClientMessagesOut: 2}})
	kept := []*codec.Publish{retained("a/0", "x", 1), retained("a/1", "x", 1), retained("a/2", "x", 0), retained("a/3", "x", 1)}
	b.publisher().publishAll(kept)
	slow := b.subscriber(v5, "slow", "a/+", 1, persistent)
	slow.expect(kept[:2]...)
	slow.Ping()
	b.expectCount("messages", 2, func() int64 { return b.stats().MessagesOut })
	b.advance(time.Second)
	slow.expect(kept[2:]...)
}

func TestRefusingRateAcknowledgesWhatItTookAndThenDisconnects(t *testing.T) {
	b := startWith(t, setup{rates: limits.Rates{ClientMessagesIn: 2, Refuse: true}})
	watcher, c := b.subscriber(v5, "watcher", "a", 1), b.connect(v5, "limited")
	c.burst(series("a", 1, 0, 6))
	c.expectAck(codec.TypePuback, 1, codec.Success)
	c.expectAck(codec.TypePuback, 2, codec.Success)
	c.ExpectDisconnect(codec.MessageRateTooHigh)
	c.expectCause(control.RateLimited)
	watcher.expect(series("a", 1, 0, 2)...)
}

func TestTotalRateIsSharedByAllPublishers(t *testing.T) {
	if clustered {
		t.Skip("nodes divide it by the real clock")
	}
	each(t, map[string]bool{"slow": false, "refuse": true}, func(t *testing.T, refuse bool) {
		b := startWith(t, setup{rates: limits.Rates{TotalMessages: 2, Refuse: refuse}})
		watcher, first, second := b.subscriber(v5, "watcher", "a", 1), b.connect(v5, "first"), b.connect(v5, "second")
		first.publishAll(series("a", 1, 0, 2))
		watcher.expect(series("a", 1, 0, 2)...)
		if refuse {
			second.expectRejected(message("a", "excess", 1), codec.QuotaExceeded)
			b.expectDropped(control.RateLimited, 1)
			b.advance(time.Second)
		}
		second.burst(series("a", 1, 2, 4))
		if !refuse {
			first.Ping()
			b.expectCount("messages", 2, func() int64 { return b.stats().MessagesIn })
			b.advance(time.Second)
		}
		watcher.expect(series("a", 1, 2, 4)...)
	})
}

func TestSessionLimitRefusesOnlyNewSessions(t *testing.T) {
	if clustered {
		t.Skip("a cluster's count trails")
	}
	b := startLimited(t, limits.Limits{Sessions: 2})
	b.connect(v5, "offline", persistent).disconnect()
	b.restart()
	b.connect(v5, "online")
	b.expectRefused(codec.QuotaExceeded, hello(v5, "third"))
	b.expectEnded(control.TooManySessions, 1)
	b.resume(v5, "offline")
	b.connect(v5, "online").disconnect()
	b.connect(v5, "third")
}

// Nodes tell each other what they use by the real clock, so these two wait for that.
func TestClusterDividesTheTotalRateByDemand(t *testing.T) {
	b := startCluster(t, setup{rates: limits.Rates{TotalMessages: 40, Refuse: true}})
	first, second := b.connect(v5, b.at(0, "first")), b.connect(v5, b.at(1, "second"))
	taken := func(c *client) (count int) {
		b.clock.Add(int64(time.Minute))
		c.burst(series("a", 1, 0, 50))
		for range 50 {
			if wire.Expect[*codec.Ack](c.Client).Reason != codec.QuotaExceeded {
				count++
			}
		}
		return count
	}
	b.await("one busy node has nearly all", func() bool { return taken(second) == 39 })
	b.await("two have half each", func() bool { return [2]int{taken(first), taken(second)} == [2]int{20, 20} })
}

func TestClusterCountsTheSessionsOfEveryNode(t *testing.T) {
	b := startCluster(t, setup{limits: limits.Limits{Sessions: 2}})
	b.connect(v5, b.at(0, "offline"), persistent).disconnect()
	online := b.connect(v5, b.at(0, "online"))
	answers := func(want codec.Reason) func() bool {
		return func() bool {
			c := b.dial(v5)
			defer c.Close()
			c.Send(hello(v5, b.at(1, "third")))
			return wire.Expect[*codec.Connack](c.Client).Reason == want
		}
	}
	b.await("the other node is full", answers(codec.QuotaExceeded))
	b.resume(v5, b.at(1, "offline"))
	online.disconnect()
	b.await("it has room again", answers(codec.Success))
}
