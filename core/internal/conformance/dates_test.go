package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

const datesMustAgree = "the nodes of a cluster go by their dates, which must be right"

var bootDate = time.Unix(30, 0)

// mishaps each take ten seconds, by the broker's count, and leave the date off.
var mishaps = map[string]func(b *broker){
	"set forward": func(b *broker) { b.setDate(b.now().Add(30 * 24 * time.Hour)); b.advance(10 * time.Second) },
	"set back":    func(b *broker) { b.setDate(b.now().Add(-time.Hour)); b.advance(10 * time.Second) },
	"set forward, then a crash": func(b *broker) {
		b.setDate(b.now().Add(30 * 24 * time.Hour))
		b.kill()
		b.advance(10 * time.Second)
		b.boot()
	},
	"boots in 1970 and is corrected": func(b *broker) {
		right := b.now()
		b.kill()
		b.setDate(bootDate)
		b.boot()
		b.advance(8 * time.Second)
		b.setDate(right.Add(time.Minute))
		b.restart()
	},
	"boots ten years ahead": func(b *broker) {
		b.stop()
		b.setDate(b.now().Add(10 * year))
		b.boot()
		b.advance(8 * time.Second)
	},
}

// Delivered, Wills: whatever has a lifetime has all of it, and no more.
func TestLifetimesIgnoreTheDate(t *testing.T) {
	skipOnCluster(t, datesMustAgree)
	each(t, mishaps, func(t *testing.T, mishap func(*broker)) {
		const life = 100
		b := startLimited(t, limits.Limits{MailboxAge: 3 * life * time.Second, StreamAge: 3 * life * time.Second})
		fleeting := func(p *codec.Publish) *codec.Publish { return withNumber(p, codec.PropMessageExpiry, life) }
		b.watchWills().disconnect()
		for _, id := range []string{"early", "late", "too late"} {
			b.subscriber(v5, id, "queued", 1, persistent).disconnect()
			b.connect(v5, "brief, "+id, expiring(life)).disconnect()
		}
		b.connect(v5, "testator", persistent, willOf(delayed(life))).drop()
		b.publisher().publishAll([]*codec.Publish{fleeting(message("queued", "fleeting", 1)), message("queued", "lasting", 1), fleeting(retained("kept", "x", 1))})
		b.awaitDispatch()
		b.restart()
		mishap(b)

		b.advance((life - 11) * time.Second)
		early := b.resume(v5, "early")
		expectNumbers(t, early.expect(message("queued", "fleeting", 1)).Properties, codec.PropMessageExpiry, 1)
		early.expect(message("queued", "lasting", 1))
		b.subscriber(v5, "reader", "kept", 1).expect(retained("kept", "x", 1))
		b.resume(v5, "brief, early")
		watcher := b.resumeWatcher()
		watcher.expectQuiet()
		detail := b.describe(control.Stored, "testator")
		if due, since := detail.Will.Due.Sub(b.now()), b.now().Sub(detail.Since); due != time.Second || since != (life-1)*time.Second {
			t.Errorf("an operator sees a client that left %v ago, and whose will is due in %v", since, due)
		}

		b.advance(2 * time.Second)
		watcher.expect(lastWords())
		b.resume(v5, "late").expect(message("queued", "lasting", 1))
		b.subscriber(v5, "second reader", "kept", 1).expectQuiet()
		b.connect(v5, "brief, late", persistent)

		b.advance(2 * life * time.Second)
		b.resume(v5, "too late").expectQuiet()
	})
}

// Delivered: extensions and operators see the dates that the system gave.
func TestCorrectedDateCostsASinkNothing(t *testing.T) {
	skipOnCluster(t, datesMustAgree)
	intercepted := make(chan int64, 2)
	b := startWith(t, setup{hooks: sole(interceptor("t", func(m *sdk.Message) *sdk.Interception {
		intercepted <- m.TimeUnixMs
		return &sdk.Interception{Outcome: sdk.Interception_KEEP}
	}))})
	dates, sink := []time.Time{bootDate, b.now().Add(time.Hour)}, &target{down: true}
	b.setDate(dates[0])
	configs := integrations{"out": sink.on("t")}
	b.addHooks(configs)
	b.integrate(configs)
	c, publisher := b.subscriber(v5, "app-1", "t", 1, persistent), b.publisher()
	publisher.publishAll(series("t", 1, 0, 1))
	b.advance(time.Second)
	b.setDate(dates[1])
	publisher.publishAll(series("t", 1, 1, 2))

	sink.setDown(false)
	b.expectTaken(sink, publisher.id, counting(0, 2))
	b.await("both are intercepted", func() bool { return len(intercepted) == 2 })
	for i, d := range sink.distinct() {
		if seen, want := <-intercepted, dates[i].UnixMilli(); seen != want || d.Message.TimeUnixMs != want {
			t.Errorf("message %d is dated %d for the interceptor and %d for the sink, want %d", i, seen, d.Message.TimeUnixMs, want)
		}
	}
	c.expect(series("t", 1, 0, 2)...)
	c.Ping()
	b.rewind("app-1", dates[1].Add(-time.Minute))
	c.expect(series("t", 1, 1, 2)...)
}

func TestKeepAliveAndRatesIgnoreTheDate(t *testing.T) {
	skipOnCluster(t, datesMustAgree)
	eachPair(t, map[string]time.Duration{"forward": year, "back": -year}, map[string]limits.Rates{
		"client": {ClientMessagesIn: 2}, "total": {TotalMessages: 2},
	}, func(t *testing.T, jump time.Duration, rates limits.Rates) {
		b := startWith(t, setup{rates: rates})
		sleeper, watcher := b.connect(v5, "sleeper", keepAlive(20)), b.subscriber(v5, "watcher", "a", 1)
		b.connect(v5, "limited").burst(series("a", 1, 0, 4))
		watcher.expect(series("a", 1, 0, 2)...)

		b.setDate(b.now().Add(jump))
		sleeper.Ping()
		b.expectCount("messages", 2, func() int64 { return b.stats().MessagesIn })
		b.advance(time.Second)
		watcher.expect(series("a", 1, 2, 4)...)
		b.advance(30 * time.Second)
		sleeper.ExpectDisconnect(codec.KeepAliveTimeout)
	})
}

// A token names a date, so it goes by the system's.
func TestCredentialsFollowTheDate(t *testing.T) {
	skipOnCluster(t, datesMustAgree)
	end := time.Now().Add(24 * time.Hour)
	b := startWith(t, setup{authenticator: granting(map[string]*sdk.Grant{"ann": {ExpiresUnixMs: end.UnixMilli()}})})
	c := b.connect(v5, "ann", user("ann"), keepAlive(0))
	b.setDate(bootDate)
	b.advance(48 * time.Hour)
	c.Ping()
	b.setDate(end)
	b.advance(time.Minute)
	c.ExpectDisconnect(codec.MaximumConnectTime)
}

// An idle broker would otherwise wake its disk a second time each minute.
func TestTheTimeIsStoredWithASetting(t *testing.T) {
	skipOnCluster(t, datesMustAgree)
	b := start(t)
	table := b.storage.Seams().Table
	forget := func() {
		b.must("remove the timeline", table.Write(t.Context(), []storage.Change{{Space: storage.Cursors, Key: "clock"}}))
	}
	isStored := func() bool {
		b.must("catch up", table.CatchUp(t.Context(), storage.Cursors))
		record, err := table.Get(t.Context(), storage.Cursors, "clock")
		b.must("read the timeline", err)
		return record != nil
	}
	forget()
	b.must("write a setting", b.anyNode().WriteSetting(t.Context(), "test", []byte{1}))
	if !isStored() {
		t.Fatal("the setting was written without the time")
	}
	forget()
	b.advance(2 * time.Minute)
	b.await("the time is stored without one too", isStored)
}
