package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// longAfter is beyond every will's delay.
const longAfter = time.Hour

// lastWords is a will at QoS 2, so that a second copy is always a fault.
func lastWords() *codec.Publish { return message("wills/client", "gone", 2) }

func delayed(seconds uint32) *codec.Publish {
	return withNumber(lastWords(), codec.PropWillDelay, seconds)
}

func (b *broker) watchWills() *client {
	b.t.Helper()
	return b.subscriber(v5, "watcher", "wills/#", 2, persistent)
}

func (b *broker) resumeWatcher() *client {
	b.t.Helper()
	c := b.resume(v5, "watcher")
	c.CompleteOldReleases = true
	return c
}

// MQTT-3.1.2-7, MQTT-3.1.2-8, MQTT-3.1.2-10, MQTT-3.1.2-14; 3.1.1: MQTT-3.1.2-16.
func TestWillIsPublishedWhenTheConnectionBreaks(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		watcher := b.watchWills()
		for qos := range byte(3) {
			will := message("wills/client", "gone", qos)
			b.dial(v).login(k.id, k.session, willOf(will)).drop()
			watcher.expect(will)
		}
		b.dial(v).login(k.id, k.session).drop()
		watcher.Subscribe("wills/client", 2)
		watcher.expectQuiet()
	})
}

// MQTT-3.1.2-8.
func TestWillIsPublishedAfterBadInput(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		watcher := b.watchWills()
		b.connect(v, "garbled", willOf(lastWords())).SendRaw(packet(0x00))
		watcher.expect(lastWords())
	})
}

// MQTT-3.14.4-3, MQTT-3.1.2-10.
func TestDisconnectDiscardsTheWill(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		b.watchWills().disconnect()
		b.connect(v, k.id, k.session, willOf(lastWords())).disconnect()
		b.restart()
		b.advance(longAfter)
		b.resumeWatcher().expectQuiet()
	})
}

// MQTT-3.1.2-8: only the reason 0x00 discards it.
func TestDisconnectMayKeepTheWill(t *testing.T) {
	b := start(t)
	watcher := b.watchWills()
	for _, reason := range []codec.Reason{codec.DisconnectWithWill, codec.UnspecifiedError} {
		b.connect(v5, "dramatic", willOf(lastWords())).disconnectWith(&codec.Disconnect{Reason: reason})
		watcher.expect(lastWords())
	}
}

// Ordered: a will is its client's last message.
func TestWillFollowsItsClientsMessages(t *testing.T) {
	b := start(t)
	watcher := b.subscriber(v5, "watcher", "wills/#", 2)
	c := b.connect(v5, "talker", willOf(lastWords()))
	c.publishAll(series("wills/chatter", 0, 0, 200))
	c.Close()
	watcher.expect(append(series("wills/chatter", 0, 0, 200), lastWords())...)
}

// MQTT-3.1.2-15, MQTT-3.1.3-10, however the will comes to be published. Its
// expiry starts then (section 3.1.3.2.4), and its delay is not passed on.
func TestWillKeepsItsRetainFlagAndProperties(t *testing.T) {
	each(t, map[string]func(*broker, *client){
		"loss":     func(_ *broker, c *client) { c.drop() },
		"takeover": func(b *broker, c *client) { b.connect(v5, c.id) },
		"restart":  func(b *broker, _ *client) { b.restart() },
		"crash":    func(b *broker, _ *client) { b.crash() },
	}, func(t *testing.T, end func(*broker, *client)) {
		b := start(t)
		watcher := b.connect(v5, "watcher", persistent)
		watcher.subscribeWith(codec.Subscription{Filter: "wills/#", QoS: 2, RetainAsPublished: true}, 0)
		watcher.disconnect()
		will := retained("wills/client", "gone", 2)
		will.Properties = everyProperty().AddNumber(codec.PropWillDelay, 0)
		c := b.connect(v5, "testator", willOf(will))
		b.advance(longAfter)
		end(b, c)
		expectProperties(t, b.resumeWatcher().expect(will).Properties, everyProperty())
		expectProperties(t, b.subscriber(v5, "latecomer", "wills/#", 2).expect(will).Properties, everyProperty())
	})
}

// MQTT-3.3.1-6 holds for wills.
func TestEmptyRetainedWillClearsItsTopic(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		watcher := b.watchWills()
		c := b.connect(v, "present", willOf(retained("wills/state", "", 1)))
		c.Publish(retained("wills/state", "online", 1))
		c.drop()
		watcher.expect(message("wills/state", "online", 1), message("wills/state", "", 1))
		b.subscriber(v, "latecomer", "wills/#", 1).expectQuiet()
	})
}

// MQTT-3.1.2-8, MQTT-3.1.3-9: at the delay or the session's end, whichever is first.
func TestWillDelay(t *testing.T) {
	type timing struct{ delay, expiry, due uint32 }
	each(t, map[string]timing{
		"delay first":  {delay: 60, expiry: 100, due: 60},
		"expiry first": {delay: 100, expiry: 60, due: 60},
		"both at once": {delay: 60, expiry: 60, due: 60},
		"no session":   {delay: 60},
	}, func(t *testing.T, c timing) {
		b := start(t)
		watcher := b.watchWills()
		testator := b.connect(v5, "testator", expiring(c.expiry), willOf(delayed(c.delay)))
		b.advance(longAfter)
		testator.drop()
		if c.due > 0 {
			b.expectWillAfter(watcher, time.Duration(c.due)*time.Second)
		} else {
			watcher.expect(lastWords())
		}
		b.advance(longAfter)
		watcher.expectQuiet()
	})
}

func (b *broker) expectWillAfter(watcher *client, d time.Duration) {
	b.t.Helper()
	b.advance(d - time.Second)
	watcher.expectQuiet()
	b.advance(2 * time.Second)
	watcher.expect(lastWords())
}

// MQTT-3.1.3-9, and the cancelled will does not come back from storage.
func TestResumingCancelsADelayedWill(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := start(t)
		b.watchWills().disconnect()
		b.connect(v5, "flaky", persistent, willOf(delayed(60))).drop()
		b.advance(59 * time.Second)
		b.resume(v5, "flaky")
		o.strike(b)
		b.advance(longAfter)
		b.resumeWatcher().expectQuiet()
	})
}

// MQTT-3.1.2-8: a clean start ends the session, and with it the delay.
func TestCleanStartPublishesADelayedWill(t *testing.T) {
	b := start(t)
	watcher := b.watchWills()
	b.connect(v5, "flaky", persistent, willOf(delayed(60))).drop()
	b.connect(v5, "flaky")
	watcher.expect(lastWords())
	b.advance(longAfter)
	watcher.expectQuiet()
}

// Wills: it outlives the process, and is published once.
func TestWillOutlivesTheBroker(t *testing.T) {
	eachPair(t, kinds, outages, func(t *testing.T, k kind, o outage) {
		b := start(t)
		b.watchWills().disconnect()
		b.connect(v311, k.id, k.session, willOf(lastWords()))
		o.strike(b)
		watcher := b.resumeWatcher()
		watcher.expect(lastWords())
		watcher.disconnect()
		o.strike(b)
		b.resumeWatcher().expectQuiet()
	})
}

// Wills: a crash between publishing a will and forgetting it gives no second copy.
func TestWillIsNotRepeatedAfterACrash(t *testing.T) {
	b := start(t)
	watcher := b.watchWills()
	c := b.connect(v5, "testator", willOf(lastWords()))
	b.table.shut(held)
	c.Close()
	c.expectCause(control.ConnectionLost)
	watcher.expect(lastWords())
	b.crash()
	b.resumeWatcher().expectQuiet()
}

// Wills: a crash before the will reaches the log does not lose it.
func TestWillSurvivesACrashOnItsWayToTheLog(t *testing.T) {
	b := start(t)
	b.watchWills().disconnect()
	c := b.connect(v5, "testator", willOf(lastWords()))
	b.log.shut(held)
	c.Close()
	b.await("the will reaches the log", b.log.hasCaught)
	b.crash()
	watcher := b.resumeWatcher()
	watcher.expect(lastWords())
	watcher.expectQuiet()
}

// Wills: the delay of a client that was connected counts from the restart.
func TestWillDelayAfterACrash(t *testing.T) {
	b := start(t)
	b.watchWills().disconnect()
	b.connect(v5, "testator", persistent, willOf(delayed(60)))
	b.connect(v5, "survivor", persistent, willOf(withNumber(message("wills/survivor", "gone", 2), codec.PropWillDelay, 60)))
	b.kill()
	b.advance(longAfter)
	b.boot()
	b.resume(v5, "survivor")
	watcher := b.resumeWatcher()
	b.expectWillAfter(watcher, time.Minute)
	watcher.expectQuiet()
}

// Wills: a delay that is running does not start again with the broker.
func TestWillDelayRunsThroughARestart(t *testing.T) {
	b := start(t)
	b.watchWills().disconnect()
	b.connect(v5, "testator", persistent, willOf(delayed(60))).drop()
	b.advance(20 * time.Second)
	b.stop()
	b.advance(20 * time.Second)
	b.boot()
	b.expectWillAfter(b.resumeWatcher(), 20*time.Second)
}

// Section 3.1.3.2.3.
func TestWillThatContradictsItsFormatIsRefused(t *testing.T) {
	will := withNumber(message("wills/client", "\xff", 1), codec.PropPayloadFormat, 1)
	start(t).expectRefused(codec.PayloadFormatInvalid, hello(v5, "garbled", willOf(will)))
}
